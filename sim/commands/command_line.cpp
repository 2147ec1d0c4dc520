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

const Command& command_named(const std::vector<std::string>& words) {
  static const std::vector<Command> commands = all_commands();
  const auto found = std::ranges::find(commands, words, &Command::words);
  if (found == commands.end()) throw InternalError("there is no such command");
  return *found;
}

std::string command_line_of(const Command& command, const Arguments& arguments) {
  std::vector<std::string> words = command.words;
  std::size_t known = 0;
  for (const Option& option : command.options) {
    const std::string name = option.name.substr(option.name.find(',') + 1);
    const std::vector<std::string> values = arguments.all(name);
    if (option.required && values.empty()) throw InputError(name + " is required");
    if (option.arity != Arity::many && values.size() > 1) throw InputError(name + " takes one value");
    known += arguments.has(name);
    for (const std::string& value : values) {
      if (name.starts_with('-')) words.push_back(name);
      if (option.arity != Arity::flag) words.push_back(value);
    }
  }
  if (known < arguments.given.size()) throw InternalError("the command lacks an option that it was given");
  return command_line_of(words);
}

}  // namespace ringsim
