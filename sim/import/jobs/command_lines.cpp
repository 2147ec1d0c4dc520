#include "sim/import/jobs/command_lines.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/import/jobs/shell_script.hpp"

namespace ringsim {
namespace {

/// Under the name that the framework's log gives the setting.
void set_flag(SettingSource& flags, std::string name, RawSetting value) {
  static const std::map<std::string_view, std::string> renamed{
      {"disable_bias_linear", "no_add_bias_linear"},
      {"no_rope_fusion", "no_apply_rope_fusion"},
      {"no_position_embedding", "no_add_position_embedding"},
      {"no_overlap_p2p_communication", "no_overlap_p2p_comm"},
      {"torch_fsdp2_no_reshard_after_forward", "no_torch_fsdp2_reshard_after_forward"},
      {"fp8_format", "fp8"},
      {"fp4_format", "fp4"},
      {"tp", "tensor_parallel_size"},
      {"pp", "pipeline_parallel_size"},
      {"dp", "data_parallel_size"},
      {"dcp", "decode_context_parallel_size"},
      {"pcp", "prefill_context_parallel_size"},
      {"ep", "enable_expert_parallel"},
      {"device_memory_utilization", "gpu_memory_utilization"}};
  std::ranges::replace(name, '-', '_');
  if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
  if (name == "q" && flags.find("model") != nullptr) name = "quantization";  // before that it is srun's
  if (value.text.empty()) value.text = "true";
  // To vLLM, 32k is 32,000 and 32K is 32,768.
  const std::size_t unit = std::string_view("kKmM").find(value.text.back());
  const std::optional<double> units = number_of(value.text.substr(0, value.text.size() - 1));
  if (name.starts_with("max_") && unit != std::string_view::npos && units)
    value.text = fmt::format("{:.0f}", *units * std::array{1e3, 1024.0, 1e6, 1024.0 * 1024}[unit]);
  const std::size_t last_part = name.rfind('.') + 1;
  if (std::string_view(name).substr(last_part).starts_with("no_")) {
    flags.set(name.erase(last_part, 3), {"false", value.origin});
  } else {
    flags.set(name, std::move(value));
  }
}

bool is_flag_word(const RawSetting& word) {
  return word.text.starts_with("--") ||
         std::ranges::count(std::array{"-tp", "-pp", "-dp", "-dcp", "-pcp", "-ep", "-q"}, word.text) > 0;
}

/// A list of numbers or of plain names goes on; a script's name, a redirection or a pipe ends it.
bool continues_value(const RawSetting& word, bool is_first) {
  if (is_flag_word(word) || word.text.starts_with("2>") || word.text.starts_with("1>")) return false;
  if (!word.text.empty() && holds_text("|>&<", word.text.substr(0, 1))) return false;
  return is_first || (word.unresolved.empty() && !word.text.ends_with(".py") && !holds_text(word.text, "/"));
}

bool takes_list(std::string name) {
  std::ranges::replace(name, '-', '_');
  return holds_text(name, "modules") || holds_text(name, "sizes") || holds_text(name, "cp_comm_type") ||
         holds_text(name, "components") || holds_text(name, "converters") || holds_text(name, "split_points") ||
         name == "fsdp" || holds_text(name, "layer_freq") || holds_text(name, "layout") || name == "window_size";
}

bool may_hold_flags(const std::string& variable) {
  return std::ranges::any_of(std::array{"$@", "arg", "opt", "flag", "extra", "param"},
                             [name = lower_case(variable)](const char* part) { return holds_text(name, part); });
}

struct CommandFlags {
  SettingSource flags{Authority::command_line};
  std::vector<RawSetting> stray;  // unresolved words that may hold more flags
};

CommandFlags flags_of(const ShellWords& words) {
  CommandFlags read;
  bool is_redirected = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const RawSetting& word = words[i];
    if (word.text == "serve" && i + 1 < words.size() && !is_flag_word(words[i + 1]))
      read.flags.set("model", words[i + 1]);
    if (word.text == "sft" && i > 0 && words[i - 1].text == "trl")
      read.flags.set("script.is_trl", {"true", word.origin});
    if (word.text.starts_with("activation-checkpoint:")) read.flags.set("activation_checkpoint", word);
    is_redirected |= word.text == "|" || holds_text(word.text, ">");
    if (word.text.empty() && !read.flags.empty() && !is_redirected) read.stray.push_back(word);
    if (!is_flag_word(word)) continue;
    const std::size_t equals = word.text.find('=');
    std::string name = word.text.substr(0, equals);
    name.erase(0, name.find_first_not_of('-'));
    RawSetting value{equals == std::string::npos ? "" : word.text.substr(equals + 1), word.origin, word.unresolved};
    const bool is_list = takes_list(name);
    for (bool is_first = equals == std::string::npos;
         (is_first || is_list) && i + 1 < words.size() && continues_value(words[i + 1], is_first); is_first = false) {
      const RawSetting& next = words[++i];
      value.text += (value.text.empty() ? "" : " ") + next.text;
      value.unresolved += next.unresolved;
      value.origin.is_guess |= next.origin.is_guess;
      if (next.text.empty() && may_hold_flags(next.unresolved)) read.stray.push_back(next);
    }
    set_flag(read.flags, name, std::move(value));
  }
  return read;
}

std::optional<JobFramework> framework_of_flags(const ShellWords& words) {
  using enum JobFramework;
  constexpr std::array<std::pair<std::string_view, JobFramework>, 15> marks{{{"--tensor_model_parallel_size", megatron},
                                                                             {"--num_attention_heads", megatron},
                                                                             {"--seq_length", megatron},
                                                                             {"--training.", torchtitan},
                                                                             {"--parallelism.", torchtitan},
                                                                             {"--job.config_file", torchtitan},
                                                                             {"--activation_checkpoint.", torchtitan},
                                                                             {"--compile.", torchtitan},
                                                                             {"--model.", torchtitan},
                                                                             {"torchtitan.train", torchtitan},
                                                                             {"./run_train.sh", torchtitan},
                                                                             {"--per_device_train_batch_size", trainer},
                                                                             {"vllm.entrypoints", vllm},
                                                                             {"--max_model_len", vllm},
                                                                             {"--gpu_memory_utilization", vllm}}};
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string text = words[i].text;
    if (text == "serve" && i > 0 && words[i - 1].text == "vllm") return vllm;
    if (text.size() > 2) std::replace(text.begin() + 2, text.end(), '-', '_');
    for (const auto& [mark, framework] : marks) {
      if (text.starts_with(mark)) return framework;
    }
  }
  return std::nullopt;
}

/// torchtitan's run_train.sh turns these into flags. A config's file is named for its model.
void add_run_train_variables(const ShellScript& script, SettingSource& flags) {
  for (const auto& [variable, flag] :
       {std::pair{"MODULE", "module"}, {"CONFIG", "config"}, {"CONFIG_FILE", "config"}}) {
    const auto found = script.variables.find(variable);
    if (found == script.variables.end() || found->second.size() != 1 || flags.find(flag) != nullptr) continue;
    RawSetting value = found->second.front();
    value.origin.is_guess |= holds_text(value.text, ".toml");
    flags.set(flag, {value.text.substr(value.text.rfind('/') + 1), value.origin});
  }
}

/// Its #SBATCH lines, and what Slurm would put into the script's environment for them.
std::map<std::string, ShellWords> read_slurm_header(const JobText& file, JobRecord& record) {
  SettingSource header(Authority::config);
  for (std::size_t i = 0; i < file.lines.size(); ++i) {
    const std::string& line = file.lines[i];
    if (!line.starts_with("#SBATCH")) continue;
    const ValueOrigin origin{file.name, static_cast<int>(i) + 1};
    for (const char* label : {"--nodes=", "--nodes ", " -N"})
      header.set_number("nodes", number_after(line, label), origin);
    for (const char* label : {"--gres=gpu:", "--gpus-per-node=", "--gpus-per-node "}) {
      const std::string_view request = text_after(line, label).value_or("");
      const std::size_t colon = request.substr(0, request.find(' ')).find(':');
      header.set_number("gpus_per_node", number_after(request.substr(colon + 1), ""), origin);
      if (colon != request.npos) record.surroundings.gpu_name = {std::string(request.substr(0, colon)), origin};
    }
  }
  std::map<std::string, ShellWords> known;
  for (const auto& [variable, name] : {std::pair{"SLURM_NNODES", "nodes"},
                                       {"SLURM_JOB_NUM_NODES", "nodes"},
                                       {"SLURM_GPUS_ON_NODE", "gpus_per_node"},
                                       {"SLURM_GPUS_PER_NODE", "gpus_per_node"}}) {
    if (const RawSetting* value = header.find(name)) known[variable] = {*value};
  }
  record.launcher.add(std::move(header));
  return known;
}

}  // namespace

std::optional<JobFramework> read_command_lines(const JobText& file, JobRecord& record) {
  constexpr int max_job_commands = 64;
  ShellScript script = read_shell_script(file, read_slurm_header(file, record));
  SettingSource assigned(Authority::config);
  for (const auto& [name, words] : script.variables) {
    if (words.size() != 1 || !words.front().unresolved.empty()) continue;
    record.surroundings.variables.set(name, words.front());
    if (name == "NGPU") assigned.set(name, words.front());  // run_train.sh hands it to torchrun
  }
  record.launcher.add(std::move(assigned));
  // A snippet may only define the lists of flags.
  if (std::ranges::none_of(script.commands, [](const auto& words) { return framework_of_flags(words).has_value(); })) {
    ShellWords& all = script.commands.emplace_back();
    for (const auto& [name, words] : script.variables) all.insert(all.end(), words.begin(), words.end());
  }
  std::optional<JobFramework> found;
  int commands = 0;
  for (const ShellWords& words : script.commands) {
    CommandFlags read = flags_of(words);
    const std::optional<JobFramework> framework = framework_of_flags(words);
    const bool launches = std::ranges::any_of(std::array{"nproc_per_node", "num_processes", "num_gpus"},
                                              [&](const char* name) { return read.flags.find(name) != nullptr; });
    if (!framework && !launches) continue;
    if (++commands > max_job_commands) throw words.front().origin.error("the script starts over 64 jobs; give one");
    if (launches) record.launcher.add(read.flags);
    if (!framework || (found && found != framework)) continue;
    found = framework;
    if (framework == JobFramework::torchtitan) add_run_train_variables(script, read.flags);
    record.settings.add(std::move(read.flags));
    for (std::size_t i = 0; i < std::min<std::size_t>(read.stray.size(), 8); ++i) {
      record.notes.push_back(fmt::format("{}: the file does not settle {}, so any flags there are missed.",
                                         read.stray[i].origin.text(), read.stray[i].unresolved));
    }
  }
  if (found && script.open_quote) throw script.open_quote->error("a quote is never closed");
  return found;
}

}  // namespace ringsim
