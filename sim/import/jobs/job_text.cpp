#include "sim/import/jobs/job_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "sim/core/dump_text.hpp"
#include "sim/core/names.hpp"

namespace ringsim {
namespace {

constexpr std::size_t max_job_file_lines = 4'000'000;

std::string uncoloured_line(std::string_view line) {
  std::string plain;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = line.find('[', at)) != line.npos; ++at) {
    const std::size_t end = line.find_first_not_of("0123456789;", at + 1);
    if (end == line.npos || (line[end] != 'm' && line[end] != 'K')) continue;
    std::string_view before = line.substr(copied, at - copied);
    const std::size_t length = before.size();
    for (const std::string_view escape : {"\x1b", "^[", "\\x1b", "\\033", "\\u001b", "#033"}) {
      if (before.size() == length && before.ends_with(escape)) before.remove_suffix(escape.size());
    }
    if (before.size() == length && (end == at + 1 || line[end] != 'm')) continue;  // a paste may lose the ESC itself
    plain += before;
    copied = end + 1;
    at = end;
  }
  return plain.append(line.substr(copied));
}

/// A progress bar redraws its line after each carriage return. Only the last drawing stays, so that lines keep the
/// numbers that an editor gives them.
std::string without_redrawn_bars(std::string_view text) {
  std::string kept;
  kept.reserve(text.size());
  while (!text.empty()) {
    std::string_view line = text.substr(0, std::min(text.size() - 1, text.find('\n')) + 1);
    text.remove_prefix(line.size());
    const std::size_t redrawn = line.rfind('\r', line.find_last_not_of("\r\n"));
    const bool is_bar =
        redrawn != line.npos && line.ends_with('\n') && (holds_text(line, "%|") || holds_text(line, "it/s]"));
    kept += is_bar ? line.substr(redrawn + 1) : line;
  }
  return kept;
}

}  // namespace

std::string JobText::joined(std::size_t first_line) const {
  std::string text;
  for (std::size_t line = first_line; line < lines.size(); ++line) text.append(lines[line]).push_back('\n');
  return text;
}

JobText job_text_of(std::string_view file_name, std::string_view text) {
  JobText file{std::string(file_name.substr(0, 80))};
  std::ranges::replace_if(file.name, [](char c) { return !is_name_letter(c) && c != '.' && c != '-'; }, '_');
  std::string kept = without_redrawn_bars(text);
  // A hole may be longer than any line. One NUL stands for it, so that the text on its two sides is not joined.
  kept.erase(std::ranges::unique(kept, [](char one, char next) { return one == '\0' && next == '\0'; }).begin(),
             kept.end());
  for_each_dump_line(kept, file.name, [&](const std::string& line, int) {
    if (file.lines.size() == max_job_file_lines) {
      throw dump_error(file.name, 0, "over 4,000,000 lines; keep the log's start and some hundred steps");
    }
    // A paste from a chat or a wiki keeps its fences.
    file.lines.push_back(line.starts_with("```") ? "" : uncoloured_line(line));
  });
  return file;
}

std::string_view without_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::optional<std::string_view> text_after(std::string_view line, std::string_view label) {
  const std::size_t at = line.find(label);
  return at == line.npos ? std::nullopt : std::optional(line.substr(at + label.size()));
}

std::vector<std::string> names_in(std::string_view text) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_name_letter(text[i])) continue;
    if (i == 0 || !is_name_letter(text[i - 1])) names.emplace_back();
    names.back() += text[i];
  }
  return names;
}

std::string squeezed_name(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char letter) { return !is_name_letter(letter) || letter == '_'; });
  return letters;
}

std::optional<double> number_of(std::string_view text) {
  std::string digits;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool parts_thousands =
        text[i] == ',' && std::min(text.size(), text.find_first_not_of("0123456789", i + 1)) == i + 4;
    if (!parts_thousands && text[i] != '_') digits += text[i];
  }
  double number = 0;
  const char* const end = digits.data() + digits.size();
  const auto read = std::from_chars(digits.data(), end, number);
  return read.ec == std::errc() && read.ptr == end && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<double> number_after(std::string_view line, std::string_view label) {
  std::string_view rest = without_spaces(text_after(line, label).value_or(""));
  const std::size_t end = rest.find_first_not_of("0123456789.,");
  if (end != rest.npos && rest[end] == '\0') return std::nullopt;  // digits may be lost
  rest = rest.substr(0, end);
  while (rest.ends_with(',') || rest.ends_with('.')) rest.remove_suffix(1);
  return number_of(rest);
}

}  // namespace ringsim
