#pragma once

// Finding numbers and words in a log's lines.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringsim {

/// A file that the user gave to import.
struct JobText {
  std::string name;  // without its folder, and fit for a comment
  std::vector<std::string> lines;

  std::string joined(std::size_t first_line = 0) const;
};

/// Splits the text, and removes its terminal codes, also those whose ESC a paste has spelt out.
JobText job_text_of(std::string_view file_name, std::string_view text);

inline bool holds_text(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

inline bool is_name_letter(char letter) {
  const char small = static_cast<char>(letter | 0x20);
  return (small >= 'a' && small <= 'z') || (letter >= '0' && letter <= '9') || letter == '_';
}

std::string_view without_spaces(std::string_view text);

/// What follows the label's first occurrence.
std::optional<std::string_view> text_after(std::string_view line, std::string_view label);

/// The runs of letters, digits and underscores.
std::vector<std::string> names_in(std::string_view text);

/// Only its letters, in lower case, and its digits.
std::string squeezed_name(std::string_view name);

/// Empty unless all of the text is a finite number. It may have underscores, or commas between thousands.
std::optional<double> number_of(std::string_view text);

/// The number that follows the label, after any spaces.
std::optional<double> number_after(std::string_view line, std::string_view label);

}  // namespace ringsim
