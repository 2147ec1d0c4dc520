#include <fmt/core.h>

#include <algorithm>

#include "sim/commands/options/resolved_options.hpp"
#include "sim/core/units.hpp"
#include "sim/ui/site.hpp"

namespace ringsim {
namespace {

constexpr int default_ui_port = 7464;  // RING on a telephone's keys

int parse_port(const std::string& text) {
  const std::int64_t port = parse_count(text);
  if (port > 65535) throw InputError("expected a port up to 65535, or 0 for any that is free");
  return static_cast<int>(port);
}

/// These do all their reading and writing through sim/core/files, where a FileSeal holds.
const Command& command_for_page(const PageQuestion& question) {
  static const std::vector<std::vector<std::string>> offered{{"run"}, {"plan"}, {"serving"}};
  if (std::ranges::count(offered, question.words) == 0) throw InputError("the page does not run this command");
  const Command& command = command_named(question.words);
  for (const auto& [name, values] : question.options) {
    if (values.empty() || std::ranges::count(command.options, name, &Option::name) == 0)
      throw InputError(fmt::format("{:.200} is not an option of this command, or has no value", name));
  }
  return command;
}

PageAnswer run_for_page(const Workspace& workspace, const PageQuestion& question, const std::stop_token& stop) {
  const Command& command = command_for_page(question);
  Arguments arguments{.given = question.options};
  arguments.command_line = command_line_of(command, arguments);
  const Caller caller{.workspace = workspace,
                      .wants_json = true,
                      .wants_brief_pages = question.is_brief,
                      .control = {stop},
                      .on_note = [](const std::string&) {}};
  const std::string json = command.run(arguments, caller).json;
  for (const char* output : {"--html", "--csv"}) arguments.given.erase(output);
  return {command_line_of(command, arguments), json};
}

Answer serve_page(const Arguments& arguments, const Caller& caller) {
  const Site site(*presets_of(caller), [&](const PageQuestion& question, const std::stop_token& stop) {
    return run_for_page(caller.workspace, question, stop);
  });
  const auto announce = [&](int port) {
    const std::string url = fmt::format("http://127.0.0.1:{}/", port);
    caller.on_early_answer(
        caller.answer([&] { return fmt::format("Open {} in a browser. Ctrl-C stops it.\n", url); },
                      [&] { return fmt::format("{{\"format_version\": 1, \"url\": \"{}\"}}\n", url); }));
  };
  serve_http({.port = arguments.parsed("--port", parse_port).value_or(default_ui_port),
              .on_listening = announce,
              .respond = std::bind_front(&Site::respond, &site)},
             caller.control.stop);
  return {};
}

}  // namespace

Command ui_command() {
  return {.words = {"ui"},
          .summary = "explore a job on a page that follows as you move its inputs",
          .example = "ringsim ui --port 8000",
          .options = {{"--port", fmt::format("on 127.0.0.1; 0 takes any that is free (default {})", default_ui_port)}},
          .run = serve_page,
          .runs_until_stopped = true};
}

}  // namespace ringsim
