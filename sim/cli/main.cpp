#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <exception>
#include <span>
#include <sstream>

#include "sim/cli/command.hpp"
#include "sim/cli/terminal.hpp"
#include "sim/core/errors.hpp"
#include "sim/core/printable.hpp"

namespace ringsim {
namespace {

CLI::App* declare(CLI::App& root, const Command& command) {
  CLI::App* app = &root;
  for (const std::string& word : command.words) {
    app->require_subcommand(1);
    const auto known = app->get_subcommands([&](const CLI::App* other) { return other->get_name() == word; });
    app = known.empty() ? app->add_subcommand(word) : known.front();
    const std::string earlier = app->get_description();
    app->description(earlier.empty() ? command.summary : earlier + "; " + command.summary);
  }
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

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) || std::strchr("+,-./:=@_", letter); };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

Arguments arguments_of(const CLI::App& app, std::span<char*> words) {
  Arguments arguments{.command_line = "ringsim"};
  for (const char* word : words) arguments.command_line += " " + shell_word(word);
  for (const CLI::Option* option : app.get_options()) {
    if (option->count() > 0) arguments.given[option->get_name()] = option->results();
  }
  return arguments;
}

ExitStatus dispatch(int argc, char** argv) {
  CLI::App root("Predicts the memory and step time of long-context jobs on GPU clusters.", "ringsim");
  root.set_version_flag("--version", "ringsim " RINGSIM_VERSION);
  const std::vector<Command> commands = all_commands();
  std::vector<CLI::App*> parsers;
  parsers.reserve(commands.size());
  for (const Command& command : commands) parsers.push_back(declare(root, command));
  try {
    root.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream message;
    const bool is_help = root.exit(error, message, message) == 0;
    fmt::print(is_help ? stdout : stderr, "{}", message.str());
    return is_help ? ExitStatus::done : ExitStatus::bad_input;
  }
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (parsers[i]->parsed()) return commands[i].run(arguments_of(*parsers[i], {argv + 1, argv + argc}));
  }
  throw InternalError("no command was chosen");
}

}  // namespace
}  // namespace ringsim

int main(int argc, char** argv) {
  using ringsim::ExitStatus;
  try {
    ringsim::guard_standard_streams();
    const ExitStatus status = ringsim::dispatch(argc, argv);
    if (ringsim::standard_output_failed()) throw ringsim::InputError("cannot write to standard output");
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
