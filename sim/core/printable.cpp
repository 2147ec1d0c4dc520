#include "sim/core/printable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace ringsim {
namespace {

/// The first character and its length in bytes; 0 bytes if the text does not start with UTF-8.
std::pair<unsigned, std::size_t> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return {lead, 1};
  if (length == 1 || length > std::min<std::size_t>(4, text.size())) return {lead, 0};
  unsigned code = lead & (0x7FU >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if (std::countl_one(next) != 1) return {lead, 0};
    code = code << 6 | (next & 0x3FU);
  }
  return {code, length};
}

/// C0, DEL and C1; and Unicode's separators of lines and marks that reorder them.
bool is_control(unsigned code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text, std::string_view kept) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const std::size_t plain =
        std::ranges::find_if(text, [](char one) { return one < ' ' || one > '~'; }) - text.begin();
    shown += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const auto [code, length] = first_character(text);
    if (length > 0 && (!is_control(code) || kept.find(text.front()) != std::string_view::npos)) {
      shown += text.substr(0, length);
    } else {
      shown += fmt::format("\\u{:04x}", code);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::string one_line(std::string_view text) {
  constexpr std::string_view breaks = "\n\t";
  std::string line;
  for (std::size_t end = 0, start = 0; (start = text.find_first_not_of(breaks, end)) != std::string_view::npos;) {
    end = text.find_first_of(breaks, start);
    line.append(line.empty() ? "" : " ").append(text.substr(start, end - start));
  }
  return line;
}

}  // namespace ringsim
