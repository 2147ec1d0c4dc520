#include "python/module/call.hpp"

#include <algorithm>

#include "python/module/thread_pool.hpp"
#include "sim/core/printable.hpp"

namespace ringsim {
namespace {

const Command& command_named(const std::vector<std::string>& words) {
  static const std::vector<Command> commands = all_commands();
  const auto found = std::ranges::find(commands, words, &Command::words);
  if (found == commands.end()) throw InternalError("there is no such command");
  return *found;
}

/// What the program's parser does: checks the arguments against the options, and returns them as they would be typed.
std::vector<std::string> typed_words(const Command& command, const Arguments& arguments) {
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
  return words;
}

}  // namespace

Call::Outcome Call::run(const Workspace& workspace, const std::vector<std::string>& words,
                        Arguments arguments) noexcept {
  try {
    const Command& command = command_named(words);
    arguments.command_line = command_line_of(typed_words(command, arguments));
    const Answer answer = command.run(arguments, caller_of(workspace));
    return {{answer.status, printable(answer.text, "\n\t"), printable(answer.json, "\n\t")}};
  } catch (const InputError& error) {
    return {{ExitStatus::bad_input}, printable(error.what())};
  } catch (const std::exception& error) {
    return {{ExitStatus::internal_error}, printable(error.what())};
  }
}

Caller Call::caller_of(const Workspace& workspace) {
  const auto keep_progress = [this](const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    progress_ = progress;
  };
  const auto keep_note = [this](const std::string& note) {
    const std::scoped_lock lock(mutex_);
    notes_.push_back(printable(note));
  };
  return {.workspace = workspace,
          .wants_text = true,
          .wants_json = true,
          .control = {stop_.get_token(), keep_progress},
          .on_note = keep_note,
          .run_tasks = run_in_threads};
}

Progress Call::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

std::vector<std::string> Call::take_notes() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(notes_, {});
}

}  // namespace ringsim
