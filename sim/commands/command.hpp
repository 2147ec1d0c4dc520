#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ringsim/ringsim.hpp"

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
  std::string command_line;                      // quoted for a shell
  std::map<std::string, std::string> scenarios;  // the text of each SCENARIO that is not a file

  bool has(const std::string& name) const { return given.contains(name); }
  std::vector<std::string> all(const std::string& name) const {
    return has(name) ? given.at(name) : std::vector<std::string>{};
  }
  std::optional<std::string> one(const std::string& name) const {
    return has(name) ? std::optional(given.at(name).front()) : std::nullopt;
  }

  /// `parse` on the option's value, if given, with the option added to its InputError.
  template <typename Parse>
  auto parsed(const std::string& name, Parse parse) const -> std::optional<decltype(parse(name))> {
    const std::optional<std::string> text = one(name);
    return text ? std::optional(parse_value(name, *text, parse)) : std::nullopt;
  }
  /// The same for each value of a repeated option.
  template <typename Parse>
  auto all_parsed(const std::string& name, Parse parse) const {
    const std::vector<std::string> texts = all(name);
    std::vector<decltype(parse(name))> values;
    values.reserve(texts.size());
    for (const std::string& text : texts) values.push_back(parse_value(name, text, parse));
    return values;
  }

 private:
  template <typename Parse>
  static auto parse_value(const std::string& name, const std::string& text, Parse parse) {
    try {
      return parse(text);
    } catch (const InputError& error) {
      throw InputError(name + " " + text.substr(0, 200) + ": " + error.what());
    }
  }
};

/// What a command has to say, in the forms that its caller wants.
struct Answer {
  ExitStatus status = ExitStatus::done;
  std::string text;
  std::string json;
};

/// Whoever runs a command: the program, or Python.
struct Caller {
  Workspace workspace;
  bool wants_text = false;
  bool wants_json = false;
  bool wants_brief_pages = false;  // from --html: only what takes no further search
  Control control;
  /// Gets what the user should know before the command ends.
  std::function<void(const std::string& sentence)> on_note;
  /// Runs a sweep's points side by side.
  std::function<void(const SweepTasks&, int workers)> run_tasks;
  /// Gets the answer of a command that runs until it is stopped, as soon as it has started.
  std::function<void(const Answer&)> on_early_answer;

  using Rendering = std::function<std::string()>;

  /// `is_positive`: the job fits, the error is within the tolerance, and so on.
  Answer answer(const Rendering& text, const Rendering& json, bool is_positive = true) const {
    return {is_positive ? ExitStatus::done : ExitStatus::negative_answer, wants_text ? text() : "",
            wants_json ? json() : ""};
  }
  template <typename Result>
  Answer answer_with(const Result& result, bool is_positive = true) const {
    return answer([&] { return result.text(); }, [&] { return result.json(); }, is_positive);
  }
};

/// A command as data, so that the program and Python both run it. It writes the files that it is asked for, and prints
/// nothing.
struct Command {
  std::vector<std::string> words;  // {"calibrate", "kernels"}
  std::string summary;
  std::string example;
  std::vector<Option> options;
  std::function<Answer(const Arguments&, const Caller&)> run;
  /// It serves until its caller requests a stop, as the program does on Ctrl-C, so it has no progress to show.
  bool runs_until_stopped = false;
};

std::vector<Command> all_commands();

/// "ringsim" and the words, quoted for a shell.
std::string command_line_of(const std::vector<std::string>& words);

// For callers that have no parser.

const Command& command_named(const std::vector<std::string>& words);
/// Checks the arguments against the command's options, and returns them as they would be typed.
std::string command_line_of(const Command& command, const Arguments& arguments);

}  // namespace ringsim
