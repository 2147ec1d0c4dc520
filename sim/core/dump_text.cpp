#include "sim/core/dump_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "sim/core/names.hpp"

namespace ringsim {

void for_each_dump_line(std::string_view text, const std::string& file,
                        const std::function<void(const std::string&, int)>& visit) {
  constexpr std::size_t max_line_length = 1'000'000;
  std::string line;
  for (int number = 1; !text.empty(); ++number) {
    const std::size_t length = std::ranges::find_if(text, [](char c) { return c == '\r' || c == '\n'; }) - text.begin();
    if (length > max_line_length) throw dump_error(file, number, "the line has over a million characters");
    line = text.substr(0, length);
    for (std::size_t at = 0; (at = line.find("\u00A0", at)) != std::string::npos;) line.replace(at, 2, "  ");
    visit(line, number);
    text.remove_prefix(length);
    if (text.starts_with("\r\r\n")) text.remove_prefix(1);
    text.remove_prefix(std::min<std::size_t>(text.size(), text.starts_with("\r\n") ? 2 : 1));
  }
}

std::vector<std::string> dump_words(const std::string& line) {
  constexpr std::string_view separators = " \t|,;\"\x1b^[";
  std::string plain = lower_case(line);
  for (std::size_t at = 0; (at = plain.find('[', at)) != std::string::npos; ++at) {
    const std::size_t end = plain.find_first_not_of("0123456789;", at + 1);
    if (end != std::string::npos && plain[end] == 'm') std::fill(&plain[at], &plain[end] + 1, ' ');
  }
  std::vector<std::string> words;
  for (std::size_t end = 0, start = 0; (start = plain.find_first_not_of(separators, end)) != std::string::npos;) {
    end = plain.find_first_of(separators, start);
    words.push_back(plain.substr(start, end - start));
  }
  return words;
}

InputError dump_error(const std::string& file, int line, std::string_view problem) {
  return InputError(line > 0 ? fmt::format("{}:{}: {}", file, line, problem) : fmt::format("{}: {}", file, problem));
}

std::string excerpt_of(std::string_view text) {
  constexpr std::size_t max_length = 60;
  std::string excerpt(text.substr(0, max_length));
  std::ranges::replace_if(excerpt, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text.size() > max_length ? excerpt + "..." : excerpt;
}

std::optional<int> whole_number(std::string_view digits, int base) {
  int number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  if (error != std::errc() || end != digits.data() + digits.size() || number < 0) return std::nullopt;
  return number;
}

}  // namespace ringsim
