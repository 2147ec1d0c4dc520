#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <map>
#include <sstream>

#include "sim/cli/interrupt.hpp"
#include "sim/cli/progress_line.hpp"
#include "sim/cli/workers.hpp"
#include "sim/commands/command.hpp"
#include "sim/core/errors.hpp"
#include "sim/core/printable.hpp"
#include "sim/core/system.hpp"

namespace ringsim {
namespace {

/// For each first word that several commands share.
const std::string& group_summary(const std::string& word) {
  static const std::map<std::string, std::string> summaries{
      {"calibrate", "fit a GPU, a cluster or a few constants to what you measured"},
      {"topology", "build a cluster from a real one's dumps, or describe or draw one"}};
  return summaries.at(word);
}

/// Only the command that was typed needs its options, and declaring them all would take a while.
CLI::App* declare(CLI::App& root, const Command& command, const std::vector<std::string>& typed) {
  CLI::App* app = &root;
  for (const std::string& word : command.words) {
    app->require_subcommand(1);
    const auto known = app->get_subcommands([&](const CLI::App* other) { return other->get_name() == word; });
    app = known.empty() ? app->add_subcommand(word) : known.front();
    app->description(word == command.words.back() ? command.summary : group_summary(word));
  }
  if (std::ranges::count(typed, command.words.back()) == 0) return app;
  app->footer("Example:\n  " + command.example);
  app->add_flag("--json")->description("print one JSON value on standard output");
  for (const Option& option : command.options) {
    if (option.arity == Arity::flag) {
      app->add_flag(option.name)->description(option.help);
      continue;
    }
    CLI::Option* added = app->add_option(option.name)->description(option.help)->required(option.required);
    if (option.arity == Arity::many) {
      added->take_all();
      if (added->get_positional()) added->expected(1, -1)->allow_extra_args();
    }
  }
  return app;
}

Arguments arguments_of(const CLI::App& app, const std::vector<std::string>& words) {
  Arguments arguments{.command_line = command_line_of(words)};
  for (const CLI::Option* option : app.get_options()) {
    if (option->count() > 0) arguments.given[option->get_name()] = option->results();
  }
  return arguments;
}

/// All that the program prints passes here, so that no name of a user's can steer the terminal.
void show(std::FILE* stream, const std::string& text) { std::fputs(printable(text, "\n\t").c_str(), stream); }

Answer answer_of(const Command& command, const Arguments& arguments) {
  Caller caller{
      .wants_text = !arguments.has("--json"), .wants_json = arguments.has("--json"), .run_tasks = run_in_workers};
  if (command.runs_until_stopped) {
    const Interrupt interrupt;
    caller.control.stop = interrupt.token();
    caller.on_note = [](const std::string& note) { show(stderr, note + "\n"); };
    caller.on_early_answer = [](const Answer& answer) {
      show(stdout, answer.text + answer.json);
      std::fflush(stdout);
    };
    return command.run(arguments, caller);
  }
  ProgressLine line(stderr, command_line_of(command.words));
  caller.control.on_progress = [&](const Progress& progress) { line.count(progress); };
  caller.on_note = [&](const std::string& note) { line.print(printable(note, "\n\t") + "\n"); };
  return command.run(arguments, caller);
}

ExitStatus dispatch(int argc, char** argv) {
  CLI::App root("Predicts the memory and step time of long-context jobs on GPU clusters.", "ringsim");
  root.set_version_flag("--version", "ringsim " RINGSIM_VERSION);
  const std::vector<Command> commands = all_commands();
  const std::vector<std::string> typed(argv + 1, argv + argc);
  std::vector<CLI::App*> parsers;
  parsers.reserve(commands.size());
  for (const Command& command : commands) parsers.push_back(declare(root, command, typed));
  if (argc == 1) {
    show(stdout, root.help());
    return ExitStatus::done;
  }
  try {
    root.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream message;
    const bool is_help = root.exit(error, message, message) == 0;
    show(is_help ? stdout : stderr, message.str());
    return is_help ? ExitStatus::done : ExitStatus::bad_input;
  }
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (!parsers[i]->parsed()) continue;
    const Answer answer = answer_of(commands[i], arguments_of(*parsers[i], typed));
    show(stdout, answer.text + answer.json);
    return answer.status;
  }
  throw InternalError("no command was chosen");
}

}  // namespace
}  // namespace ringsim

int main(int argc, char** argv) {
  using ringsim::ExitStatus;
  ringsim::grow_heap_in_large_steps();
  try {
    const ExitStatus status = ringsim::dispatch(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw ringsim::InputError("cannot write to standard output");
    return static_cast<int>(status);
  } catch (const ringsim::InputError& error) {
    std::fprintf(stderr, "error: %s\n", ringsim::printable(error.what()).c_str());
    return static_cast<int>(ExitStatus::bad_input);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "internal error (a bug in ringsim, please report it): %s\n",
                 ringsim::printable(error.what()).c_str());
    return static_cast<int>(ExitStatus::internal_error);
  }
}
