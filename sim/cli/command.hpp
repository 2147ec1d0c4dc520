#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ringsim/errors.hpp"

namespace ringsim {

enum class ExitStatus { done = 0, negative_answer = 1, bad_input = 2, internal_error = 3 };

enum class Arity { flag, one, many };

struct Option {
  std::string name;  // "--gpus", "-o,--output", or "FILE" for a positional
  std::string help;
  Arity arity = Arity::one;
  bool required = false;
};

/// What the user typed, by the option's last name ("--output", "FILE").
struct Arguments {
  std::map<std::string, std::vector<std::string>> given;
  std::string command_line;  // quoted for a shell

  bool has(const std::string& name) const { return given.contains(name); }
  std::vector<std::string> all(const std::string& name) const {
    return has(name) ? given.at(name) : std::vector<std::string>{};
  }
  std::optional<std::string> one(const std::string& name) const {
    return has(name) ? std::optional(given.at(name).front()) : std::nullopt;
  }
  bool wants_json() const { return has("--json"); }

  /// `parse` on the option's value, if given, with the option added to its InputError.
  template <typename Parse>
  auto parsed(const std::string& name, Parse parse) const -> std::optional<decltype(parse(name))> {
    const std::optional<std::string> text = one(name);
    try {
      return text ? std::optional(parse(*text)) : std::nullopt;
    } catch (const InputError& error) {
      throw InputError(name + " " + text->substr(0, 200) + ": " + error.what());
    }
  }
};

/// A command as data, so that only main.cpp compiles the parser. Every command also gets --json.
struct Command {
  std::vector<std::string> words;  // {"calibrate", "kernels"}
  std::string summary;
  std::string example;
  std::vector<Option> options;
  std::function<ExitStatus(const Arguments&)> run;
};

std::vector<Command> all_commands();

}  // namespace ringsim
