#include <algorithm>
#include <cctype>
#include <cstring>

#include "sim/commands/command.hpp"

namespace ringsim {
namespace {

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) || std::strchr("+,-./:=@_", letter); };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

std::string command_line_of(const std::vector<std::string>& words) {
  std::string line = "ringsim";
  for (const std::string& word : words) line += " " + shell_word(word);
  return line;
}

}  // namespace ringsim
