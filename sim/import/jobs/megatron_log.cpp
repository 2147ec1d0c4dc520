// The formats are those of Megatron-LM's _print_args, training_log and report_memory.

#include "sim/core/units.hpp"
#include "sim/import/jobs/log_readers.hpp"

namespace ringsim {
namespace {

/// Without the output of another rank that follows it on the line. Nothing if a hole may have cut it short.
std::optional<std::string_view> dumped_value(std::string_view rest) {
  for (const std::string_view word : {"True", "False", "None"}) {
    if (rest.starts_with(word)) return word;
  }
  if (!rest.empty() && is_name_letter(rest.front())) rest = rest.substr(0, rest.find_first_of(" [>"));
  return rest.find('\0') == rest.npos ? std::optional(rest) : std::nullopt;
}

/// "  num_layers ........ 32", behind any prefix, which may have dots of its own.
void read_dumped_arguments(std::string_view line, const ValueOrigin& origin, SettingSource& settings) {
  constexpr int most_in_a_line = 16;
  int found = 0;
  for (std::size_t dots = 0; found < most_in_a_line && (dots = line.find(" .", dots)) != line.npos; ++dots) {
    std::size_t start = dots;
    while (start > 0 && is_name_letter(line[start - 1])) --start;
    const std::size_t end = line.find_first_not_of('.', dots + 1);
    if (start == dots || end == line.npos || line[end] != ' ' || (start > 0 && line[start - 1] == '\0')) continue;
    ++found;
    if (const auto value = dumped_value(without_spaces(line.substr(end))))
      settings.set(std::string(line.substr(start, dots - start)), {std::string(*value), origin});
  }
}

void read_iteration(std::string_view line, int line_number, LoggedRun& run) {
  // Primus adds a running mean after a slash.
  const std::optional<double> ms = number_after(line, "elapsed time per iteration (ms):");
  const std::optional<double> number = number_after(line, "iteration ");
  // A line that is cut short may have lost digits.
  if (!ms || *ms <= 0 || !number || !holds_text(*text_after(line, "(ms):"), "|")) return;
  const double earlier_batch = run.steps.empty() ? 0 : run.steps.back().batch;
  const bool has_batch = holds_text(text_after(line, "global batch size:").value_or(""), "|");
  const double batch = has_batch ? number_after(line, "global batch size:").value_or(earlier_batch) : earlier_batch;
  run.steps.push_back({*number, *ms / 1000, line_number, batch});
}

void read_memory_report(std::string_view line, const ValueOrigin& origin, LoggedRun& run) {
  // Reports around a checkpoint's saving include what that holds.
  const std::optional<double> iterations = number_after(line, "(after ");
  if (!iterations || !holds_text(line, "max reserved:")) return;
  run.saw_only_first_step &= *iterations == 1;
  // Its MB are 2^20 bytes.
  note_peak(run.peak_bytes, number_after(line, "max allocated:").value_or(0) * mib, origin);
  note_peak(run.reserved_bytes, number_after(line, "max reserved:").value_or(0) * mib, origin);
}

}  // namespace

bool read_megatron_log(const JobText& file, JobRecord& record) {
  LoggedStarts starts(file.name);
  bool is_in_dump = false;
  ValueOrigin origin{file.name};
  for (const std::string& line : file.lines) {
    ++origin.line;
    LoggedStart& start = starts.current();
    if (holds_text(line, "-- arguments --")) {
      starts.begin();
      start.settings.set("dump", {"false", origin});
      is_in_dump = true;
    } else if (holds_text(line, "-- end of arguments --")) {
      start.settings.set("dump", {"true", origin});
      is_in_dump = false;
    } else if (is_in_dump) {
      read_dumped_arguments(line, origin, start.settings);
    } else if (holds_text(line, "elapsed time per iteration")) {
      read_iteration(line, origin.line, start.run);
    } else if (holds_text(line, "memory (MB)")) {
      read_memory_report(line, origin, start.run);
    } else if (holds_text(line, "padded vocab (size:")) {
      start.settings.set_number("tokenizer_vocab_size", number_after(line, "(size:"), origin);
      start.settings.set_number("padded_vocab_size", number_after(line, "(new size:"), origin);
    }
  }
  return starts.add_to(record);
}

}  // namespace ringsim
