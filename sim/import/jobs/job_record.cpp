#include "sim/import/jobs/job_record.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/dump_text.hpp"
#include "sim/import/jobs/command_lines.hpp"
#include "sim/import/jobs/config_files.hpp"
#include "sim/import/jobs/log_readers.hpp"
#include "sim/import/jobs/python_values.hpp"

namespace ringsim {
namespace {

constexpr std::size_t max_script_bytes = 1'000'000;

struct JobFileKind {
  std::optional<JobFramework> framework;
  std::string name;
};

bool has_line_starting(const JobText& file, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(file.lines, [&](const std::string& line) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return without_spaces(line).starts_with(start); });
  });
}

/// Outside comments.
std::ptrdiff_t lines_holding(const JobText& file, std::initializer_list<std::string_view> parts) {
  return std::ranges::count_if(file.lines, [&](std::string_view line) {
    return std::ranges::any_of(parts,
                               [&](std::string_view part) { return holds_text(line.substr(0, line.find('#')), part); });
  });
}

std::string_view word_between(std::string_view line, std::string_view before, std::string_view after) {
  const std::string_view rest = text_after(line, before).value_or("");
  return rest.substr(0, rest.find(after));
}

/// Reads the job's description in a result of ringsim's, and returns the settings alone, on the lines that they had.
JobText printed_settings(const JobText& file, JobRecord& record) {
  JobText settings{file.name};
  SettingSource heading(Authority::command_line);
  int headings = 0;
  for (const std::string& line : file.lines) {
    const ValueOrigin origin{file.name, static_cast<int>(settings.lines.size()) + 1};
    const bool is_setting = headings > 0 && line.starts_with("  ");
    settings.lines.push_back(is_setting ? line.substr(2) : "");
    if (line.starts_with("Settings for ")) {
      if (++headings > 1) throw origin.error("the settings of a second job; keep one job's");
      heading.set_number("gpus", number_after(line, " on "), origin);
      if (line.starts_with("Settings for torchtitan")) heading.set("new_torchtitan", {"true", origin});
    } else if (holds_text(line, "# Assumed, but not set by these")) {
      record.notes.push_back(origin.text() + ": what these settings cannot ask for is not imported.");
    } else if (headings == 0 && holds_text(line, "Training ") && holds_text(line, " with ")) {
      heading.set("model", {std::string(word_between(line, "Training ", " on ")), origin});
      heading.set("cluster", {std::string(word_between(line, " on ", " with ")), origin});
    } else if (headings == 0 && line.starts_with("  batch ") && holds_text(line, " tokens")) {
      heading.set_number("context", number_after(line, " of "), origin);
    }
  }
  record.launcher.add(std::move(heading));
  return settings;
}

JobFileKind read_json_file(const JobText& file, JobRecord& record) {
  SettingSource config = read_yaml_config(file);
  const auto has = [&](const char* name) { return config.find(name) != nullptr; };
  JobFileKind kind{JobFramework::torchtitan, "a torchtitan config"};
  if (has("zero_optimization") || has("train_batch_size") || has("train_micro_batch_size_per_gpu")) {
    kind = {JobFramework::trainer, "a DeepSpeed config"};
    config.set("deepspeed_config", {"true", {file.name}});
  } else if (has("model_type") || has("architectures")) {
    throw dump_error(file.name, 0, "this is a model's config; give it with --model");
  } else if (!has("training") || !has("parallelism")) {
    return {};
  }
  record.settings.add(std::move(config));
  return kind;
}

JobFileKind read_python_file(const JobText& file, JobRecord& record, JobFramework framework) {
  if (lines_holding(file, {"Trainer.Config("}) > 1 || lines_holding(file, {"return config"}) > 1)
    throw dump_error(file.name, 0, "it defines several jobs; copy the function of one into a file of its own");
  SettingSource values(Authority::config, true);
  read_python_values(file.joined(), {file.name, 1}, "", values);
  values.set("python_config", {"true", {file.name}});
  for (std::size_t i = 0; i < file.lines.size(); ++i) {
    const std::string_view code = std::string_view(file.lines[i]).substr(0, file.lines[i].find('#'));
    const ValueOrigin origin{file.name, static_cast<int>(i) + 1};
    for (const auto& [call, name] : {std::pair{"SFTConfig(", "script.is_trl"},
                                     {"LoraConfig(", "script.has_lora"},
                                     {"TiledMLP.apply(", "script.tiles_mlp"},
                                     {"enable_cudnn_sdp(False)", "script.no_cudnn"}}) {
      if (holds_text(code, call)) values.set(name, {"true", origin});
    }
    if (holds_text(file.lines[i], "# Assumed, but not set by these"))
      values.set_number("max_length", number_after(file.lines[i], "rows of"), origin);
    if (code.starts_with("def ")) values.set("recipe", {std::string(code.substr(4)), origin});
  }
  record.settings.add(std::move(values));
  read_log_surroundings(file, record.surroundings);
  return {framework, framework == JobFramework::trainer ? "a trainer's script" : "a torchtitan config"};
}

JobFileKind read_config_or_script(const JobText& file, JobRecord& record) {
  using enum JobFramework;
  const auto first = std::ranges::find_if(file.lines, [](const auto& line) { return !without_spaces(line).empty(); });
  if (first == file.lines.end()) return {};
  // DeepSpeed's parser takes comments in JSON.
  JobText json = file;
  for (std::string& line : json.lines) {
    if (without_spaces(line).starts_with("//") || without_spaces(line).starts_with('#')) line.clear();
  }
  if (const std::string text = json.joined(); text[std::min(text.size(), text.find_first_not_of(" \t\n"))] == '{')
    return read_json_file(json, record);
  // A script may hold a config that it writes out.
  if (!first->starts_with("#!") && has_line_starting(file, {"[training]", "[parallelism]", "[model]", "[job]"})) {
    record.settings.add(read_toml_config(file));
    return {torchtitan, "a torchtitan config"};
  }
  if (!first->starts_with("#!") && has_line_starting(file, {"base_model:", "base_model :"})) {
    record.settings.add(read_yaml_config(file));
    return {trainer, "an axolotl config"};
  }
  if (lines_holding(file, {"TrainingArguments(", "SFTConfig("}) > 0) return read_python_file(file, record, trainer);
  if (lines_holding(file, {"config.parallelism.", "config.training.", "Trainer.Config("}) > 0)
    return read_python_file(file, record, torchtitan);
  const std::optional<JobFramework> framework = read_command_lines(file, record);
  if (framework) return {framework, "a command line of " + name_of(*framework)};
  const bool launches = lines_holding(file, {"nproc_per_node", "nproc-per-node", "num_processes", "num_gpus"}) > 0;
  return {std::nullopt, launches || has_line_starting(file, {"#SBATCH"}) ? "a launch script" : ""};
}

/// The first line with a NUL byte; 0 if there is none.
int damaged_line(const JobText& file) {
  const auto found =
      std::ranges::find_if(file.lines, [](const std::string& line) { return line.find('\0') != line.npos; });
  return found == file.lines.end() ? 0 : static_cast<int>(found - file.lines.begin()) + 1;
}

JobFileKind read_any_job_file(const JobText& file, JobRecord& record) {
  using enum JobFramework;
  const int damaged = damaged_line(file);
  if (has_line_starting(file, {"Settings for Megatron", "Settings for torchtitan", "Settings for DeepSpeed",
                               "Settings for Transformers"})) {
    return {read_config_or_script(printed_settings(file, record), record).framework, "ringsim's settings"};
  }
  for (const auto& [framework, read] :
       {std::pair{megatron, &read_megatron_log}, {torchtitan, &read_torchtitan_log}, {vllm, &read_vllm_log}}) {
    if (!read(file, record)) continue;
    read_log_surroundings(file, record.surroundings);
    if (damaged > 0) {
      record.notes.push_back(fmt::format("{}:{}: the log has NUL bytes, where text may be lost.", file.name, damaged));
      record.has_damaged_start |=
          framework != vllm && (record.runs.back().steps.empty() || damaged < record.runs.back().steps.front().line);
    }
    return {framework, "a " + name_of(framework) + " log"};
  }
  if (damaged > 0) throw dump_error(file.name, 0, "binary, compressed or UTF-16 data; give it as plain UTF-8 text");
  std::size_t bytes = 0;
  for (const std::string& line : file.lines) bytes += line.size() + 1;
  if (bytes > max_script_bytes) {
    throw dump_error(file.name, 0,
                     "no log of Megatron, torchtitan or vLLM, and over the 1 MB that a config or a script may have");
  }
  return read_config_or_script(file, record);
}

}  // namespace

void read_job_file(const JobText& file, JobRecord& record) {
  const JobFileKind kind = read_any_job_file(file, record);
  if (kind.name.empty()) {
    throw dump_error(file.name, 0,
                     "found no job. Give a log or a command line of Megatron, torchtitan or vLLM, or a config of "
                     "torchtitan, DeepSpeed or axolotl; a cluster's dumps go to `ringsim topology import`");
  }
  if (record.framework && kind.framework && record.framework != kind.framework) {
    throw dump_error(file.name, 0,
                     fmt::format("this is {}, but an earlier file is of {}; give the files of one job", kind.name,
                                 name_of(*record.framework)));
  }
  if (kind.framework) record.framework = kind.framework;
  record.files.push_back({file.name, kind.name});
}

}  // namespace ringsim
