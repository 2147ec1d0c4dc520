#include "ringsim/ringsim.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/cli/scenario_options.hpp"

namespace ringsim {
namespace {

ExitStatus compare_scenarios(const Arguments& arguments) {
  checked_outputs(arguments);
  const std::vector<Setting> settings = settings_of(arguments);
  std::vector<ScenarioSource> sources;
  for (const std::string& file : arguments.all("SCENARIO")) sources.push_back({.file = file, .overrides = settings});
  if (sources.empty()) sources.push_back({.overrides = settings});
  const Workspace workspace;
  const ComparisonResult comparison = workspace.compare(
      workspace.load_cases(sources, parse_axes(arguments.all("--vary"))), {.html = arguments.has("--html")});
  write_output(arguments, "--html", [&] { return comparison.html(arguments.command_line); });
  print_result(comparison, arguments);
  return comparison.all_fit() ? ExitStatus::done : ExitStatus::negative_answer;
}

}  // namespace

Command compare_command() {
  std::vector<Option> options = scenario_options();
  options.front() = {"SCENARIO", "scenario files; the first is the baseline, and the options apply to all",
                     Arity::many};
  options.push_back({"--vary", "KEY=a,b: a case for each value; repeatable", Arity::many});
  options.push_back(html_option());
  return {{"compare"},
          "set scenarios side by side, and account for the difference",
          "ringsim compare --model llama-3.1-70b --gpus 64 --context 128K --vary cluster=dgx-h100,dgx-b200",
          options,
          compare_scenarios};
}

}  // namespace ringsim
