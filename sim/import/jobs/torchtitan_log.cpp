// The lines that torchtitan's trainer, metrics and parallelize functions have logged since 2024.

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/import/jobs/log_readers.hpp"
#include "sim/import/jobs/python_values.hpp"

namespace ringsim {
namespace {

void read_step_line(std::string_view line, const ValueOrigin& origin, LoggedRun& run) {
  const std::optional<double> number = number_after(line, "step:");
  const char* rate_label = holds_text(line, "tps:") ? "tps:" : "wps:";
  const std::optional<double> tokens_per_s = number_after(line, rate_label);
  // Validation's lines have no MFU, nor has one that is cut short.
  if (!number || !tokens_per_s || *tokens_per_s <= 0 || !holds_text(line, "mfu:")) return;
  // Each line has the most that was reserved since the one before.
  if (!run.steps.empty() && *number > run.steps.front().number && std::exchange(run.saw_only_first_step, false))
    run.reserved_bytes = {};
  run.saw_only_first_step &= *number == 1;
  note_peak(run.reserved_bytes, number_after(line, "memory:").value_or(0) * gib, origin);
  run.steps.push_back({*number, 1 / *tokens_per_s, origin.line});
}

/// "['dp_shard', 'tp'], [4, 2]", or "pp=1, dp_replicate=1, dp_shard=4, ...".
void read_mesh(std::string_view text, const ValueOrigin& origin, SettingSource& settings) {
  std::vector<std::string> axes;
  std::vector<double> sizes;
  for (const std::string& word : names_in(text)) {
    if (const std::optional<double> size = number_of(word)) {
      sizes.push_back(*size);
    } else if (word != "parallelism") {
      axes.push_back(word);
    }
  }
  if (axes.size() != sizes.size()) return;
  const auto size_of = [&](const char* axis) {
    const auto found = std::ranges::find(axes, axis);
    return found == axes.end() ? 1 : sizes[found - axes.begin()];
  };
  const auto set = [&](const std::string& name, double size) {
    settings.set_number("parallelism." + name + "_degree", size, origin);
  };
  set("pipeline_parallel", size_of("pp"));
  set("data_parallel_replicate", size_of("dp_replicate"));
  set("data_parallel_shard",
      size_of("dp") * size_of("dp_shard") * size_of("dp_shard_mod_ep") * size_of("dp_shard_in_ep"));
  set("context_parallel", size_of("cp"));
  set("tensor_parallel", size_of("tp"));
  if (std::ranges::count(axes, "ep") > 0) set("expert_parallel", size_of("ep"));
  if (std::ranges::count(axes, "etp") > 0) set("expert_tensor_parallel", size_of("etp"));
  if (std::ranges::count(axes, "dp_shard_mod_ep") + std::ranges::count(axes, "dp_shard_in_ep") > 0)
    settings.set_number("log.shards_in_ep", size_of("dp_shard_in_ep"), origin);
}

/// The JSON that a line opens, without the prefix that a launcher gives each of its rank's lines.
/// Other ranks' lines stay empty, so that each keeps its number.
std::string printed_config(const JobText& file, std::size_t index) {
  const std::string_view heading = file.lines[index];
  const std::size_t colon = heading.find(':');
  const std::string_view rank = colon < 16 ? without_spaces(heading.substr(0, colon)) : "";
  const bool has_prefix = rank.starts_with("[rank") || rank.starts_with("[default") || number_of(rank);
  const std::string_view prefix = has_prefix ? heading.substr(0, colon + 1) : "";
  std::string text = "{";
  for (int depth = 1; depth > 0 && index + 1 < file.lines.size();) {
    const std::string_view line = file.lines[++index];
    if (holds_text(line, "mfu:") || holds_text(line, "local batch size")) break;  // it was cut short
    text += '\n';
    const std::string_view own = line.starts_with(prefix) ? without_spaces(line.substr(prefix.size())) : "";
    if (own.empty() || (own.starts_with('[') && own.size() > 3) || holds_text(own, " - INFO - ")) continue;
    text += own;
    depth += static_cast<int>(own.ends_with('{')) - static_cast<int>(own.starts_with('}'));
  }
  return text;
}

/// Primus's "arguments training.seq_len....... 2048".
void read_primus_argument(std::string_view text, const ValueOrigin& origin, SettingSource& settings) {
  const std::size_t space = std::min(text.size(), text.find(' '));
  const std::string_view name = text.substr(0, text.substr(0, space).find_last_not_of('.') + 1);
  if (holds_text(name, ".")) settings.set(std::string(name), {std::string(without_spaces(text.substr(space))), origin});
}

/// "llama3 8B with TransformerModelArgs(dim=4096, ...)". Releases 0.2.1 and 0.2.2 write "llama3 8Bwith {" and lines of
/// JSON, and 0.3 only the first two words.
void read_built_model(std::string_view text, const JobText& file, const ValueOrigin& origin, SettingSource& settings) {
  const std::size_t with = text.find("with ");
  const std::string_view names = without_spaces(text.substr(0, with));
  const std::size_t space = names.find(' ');
  if (space == names.npos || names.rfind(' ') != space) return;
  if (with != text.npos && !holds_text(text, "Args(") && !holds_text(text, "{")) return;
  settings.set("model.name", {std::string(names.substr(0, space)), origin});
  settings.set("model.flavor", {std::string(names.substr(space + 1)), origin});
  const bool is_old = with != text.npos && (holds_text(text, "Args(") || text[with - 1] != ' ');
  const bool is_first = settings.find("log.built") == nullptr;
  settings.set("log.built", {is_old ? "old" : "new", origin});
  if (with == text.npos) return;
  const std::string_view arguments = without_spaces(text.substr(with + 5));
  if (arguments != "{") return read_python_values(arguments, origin, "model_args", settings);
  if (is_old && is_first) read_python_values(printed_config(file, origin.line - 1), origin, "model_args", settings);
}

void read_applied_technique(std::string_view line, const ValueOrigin& origin, SettingSource& settings) {
  struct Mark {
    const char* text;
    const char* name;
    const char* value;
  };
  static constexpr std::array<Mark, 24> marks{{
      {"Applied full activation checkpointing", "activation_checkpoint.mode", "full"},
      {"Applied FullAC activation", "activation_checkpoint.mode", "full"},
      {"Applied selective activation checkpointing", "activation_checkpoint.mode", "selective"},
      {"Applied SelectiveAC activation", "activation_checkpoint.mode", "selective"},
      {" budget option", "activation_checkpoint.mode", "memory_budget"},
      {"Compiling each TransformerBlock", "compile.enable", "true"},
      {"Compiled each TransformerBlock", "compile.enable", "true"},
      {"Applied DDP to", "training.data_parallel_type", "ddp"},
      {"Applied CPU Offloading", "training.enable_cpu_offload", "true"},
      {"Async TP is enabled", "parallelism.enable_async_tensor_parallel", "true"},
      {"Async Tensor Parallelism", "parallelism.enable_async_tensor_parallel", "true"},
      {"Swapped to Float8Linear", "log.converted", "float8"},
      {" float8 linear layers", "log.converted", "float8"},
      {"enable_fsdp_float8_all_gather=True", "float8.enable_fsdp_float8_all_gather", "true"},
      {"active with recipe rowwise", "float8.recipe_name", "rowwise"},
      {"MX training active", "log.converted", "mx"},
      {"Swapped to MXLinear", "log.converted", "mx"},
      {"Float8 training active", "log.converted", "float8"},
      {"MXFP8 MoE training", "log.converted", "mx"},
      {"Converted Linear layers to MXFP8", "log.converted", "mx"},
      {"Converted Linear layers to NVFP4", "log.converted", "nvfp4"},
      {"Recorded CUDA graph", "training.disable_cuda_graphs", "false"},
      {"Applying DeepEP", "moe_comm_backend", "deepep"},
      {"Initializing HybridEP", "moe_comm_backend", "hybridep"},
  }};
  for (const Mark& mark : marks) {
    if (holds_text(line, mark.text)) settings.set(mark.name, {mark.value, origin});
  }
}

void read_start_line(const JobText& file, const ValueOrigin& origin, SettingSource& settings) {
  const std::string_view line = file.lines[origin.line - 1];
  if (const auto mesh = text_after(line, "device mesh with ")) return read_mesh(*mesh, origin, settings);
  if (const auto model = text_after(line, "Building ")) return read_built_model(*model, file, origin, settings);
  if (const auto argument = text_after(line, "] arguments ")) return read_primus_argument(*argument, origin, settings);
  if (const auto config = text_after(line, "Running with args: "))
    return read_python_values(*config, origin, "", settings);
  settings.set_number("log.lora_rank", number_after(line, "LoRA training active with rank="), origin);
  if (holds_text(line, " total parameters")) settings.set_number("log.parameters", number_after(line, "size:"), origin);
  if (holds_text(line, "local batch size") && holds_text(line, "total steps")) {
    settings.set_number("training.local_batch_size", number_after(line, "local batch size"), origin);
    settings.set_number("training.global_batch_size", number_after(line, "global batch size"), origin);
    settings.set_number("training.seq_len", number_after(line, "sequence length"), origin);
    settings.set("log.initialized", {"true", origin});
    // By now it has logged each of these that it applies.
    const bool saw_start = settings.find("log.built") != nullptr;
    for (const auto& [name, off] :
         {std::pair{"activation_checkpoint.mode", "none"}, {"compile.enable", "false"}, {"log.converted", "none"}}) {
      if (saw_start && settings.find(name) == nullptr) settings.set(name, {off, origin});
    }
  }
  if (const auto schedule = text_after(line, "Using pipeline schedule ")) {
    settings.set("parallelism.pipeline_parallel_schedule",
                 {std::string(schedule->substr(0, schedule->find(' '))), origin});
    settings.set_number("log.micro_batches", number_after(*schedule, " with"), origin);
    settings.set_number("log.stages", number_after(*schedule, "microbatches and"), origin);
  }
  read_applied_technique(line, origin, settings);
}

}  // namespace

bool read_torchtitan_log(const JobText& file, JobRecord& record) {
  const auto is_step = [](std::string_view line) { return holds_text(line, "mfu:") && holds_text(line, "step:"); };
  const auto is_start = [](std::string_view line) {
    return holds_text(line, "device mesh with ") || holds_text(line, "Running with configs: {") ||
           holds_text(line, "Running with args: {") || holds_text(line, "= TorchTitan Config =");
  };
  if (std::ranges::none_of(file.lines, is_step) && std::ranges::none_of(file.lines, is_start)) return false;
  LoggedStarts starts(file.name);
  for (std::size_t i = 0; i < file.lines.size(); ++i) {
    const std::string& line = file.lines[i];
    const ValueOrigin origin{file.name, static_cast<int>(i) + 1};
    if (is_start(line)) starts.begin();
    LoggedStart& start = starts.current();
    // A start that failed before its first step must not lend what it applied to the next.
    if (is_start(line) && start.settings.find("log.initialized") != nullptr) start = {};
    if (is_step(line)) {
      read_step_line(line, origin, start.run);
    } else if (holds_text(line, "Running with configs: {") && start.settings.find("training") == nullptr) {
      read_python_values(printed_config(file, i), origin, "", start.settings);
      start.settings.set("training", {std::string(section_text), origin});
    } else if (start.run.steps.empty() || holds_text(line, "Recorded CUDA graph")) {
      read_start_line(file, origin, start.settings);
    }
  }
  return starts.add_to(record);
}

}  // namespace ringsim
