#include "ringsim/ringsim.hpp"
#include "sim/commands/options/budget_options.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/scenario_options.hpp"

namespace ringsim {
namespace {

Answer compare_scenarios(const Arguments& arguments, const Caller& caller) {
  const std::vector<Setting> settings = settings_of(arguments);
  std::vector<ScenarioSource> sources;
  for (const std::string& name : arguments.all("SCENARIO")) sources.push_back(source_named(arguments, name, settings));
  if (sources.empty()) sources.push_back({.overrides = settings});
  const std::vector<SweepAxis> axes = parse_axes(arguments.all("--vary"));
  const std::vector<CompareCase> cases = load_sparing_inputs(
      arguments, [&] { return caller.workspace.load_cases(sources, axes, repeated_prices_of(arguments)); });
  const ComparisonResult comparison = caller.workspace.compare(
      cases, {.html = arguments.has("--html"), .budget = budget_terms_of(arguments)}, caller.control);
  write_output(arguments, "--html", [&] { return comparison.html(arguments.command_line); });
  return caller.answer_with(comparison, comparison.all_fit());
}

}  // namespace

Command compare_command() {
  std::vector<Option> options = search_options();
  options.front() = {"SCENARIO", "scenario files; the first is the baseline, and the options apply to all",
                     Arity::many};
  options.push_back({"--vary", "KEY=a,b: a case for each value; repeatable", Arity::many});
  add_priced_budget_options(options, "cluster, scenario or case");
  options.push_back(html_option());
  return {{"compare"},
          "set scenarios side by side, and account for the difference",
          "ringsim compare --model llama-3.1-70b --gpus 64 --context 128K --vary cluster=dgx-h100,dgx-b200",
          options,
          compare_scenarios};
}

}  // namespace ringsim
