#include "ringsim/ringsim.hpp"
#include "sim/commands/options/budget_options.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/price_options.hpp"
#include "sim/commands/options/scenario_options.hpp"
#include "sim/plan/sweep/sweep.hpp"

namespace ringsim {
namespace {

/// The cases are each scenario at each point of the axes.
void price_cases(std::vector<CompareCase>& cases, const std::vector<SweepAxis>& axes,
                 const std::vector<double>& prices) {
  if (prices.empty()) return;
  const int points = point_count(axes);
  const std::optional<std::size_t> axis = priced_axis(axes);
  const bool is_by_case = prices.size() == cases.size();
  if (!is_by_case && prices.size() != (axis ? axes[*axis].values.size() : cases.size() / points)) {
    throw InputError(std::string("give --gpu-hour-price once, or in the same order for each case or each ") +
                     (axis ? "value of --vary " + axes[*axis].key : "scenario"));
  }
  for (int index = 0; index < std::ssize(cases); ++index) {
    const int group = axis ? value_index(axes, *axis, index % points) : index / points;
    cases[index].gpu_hour_price = prices[is_by_case ? index : group];
  }
}

Answer compare_scenarios(const Arguments& arguments, const Caller& caller) {
  checked_outputs(arguments);
  const std::vector<Setting> settings = settings_of(arguments);
  std::vector<ScenarioSource> sources;
  for (const std::string& name : arguments.all("SCENARIO")) sources.push_back(source_named(arguments, name, settings));
  if (sources.empty()) sources.push_back({.overrides = settings});
  const std::vector<SweepAxis> axes = parse_axes(arguments.all("--vary"));
  std::vector<CompareCase> cases = caller.workspace.load_cases(sources, axes);
  price_cases(cases, axes, repeated_prices_of(arguments));
  const ComparisonResult comparison = caller.workspace.compare(
      cases, {.html = arguments.has("--html"), .budget = budget_terms_of(arguments)}, caller.control);
  write_output(arguments, "--html", [&] { return comparison.html(arguments.command_line); });
  return caller.answer_with(comparison, comparison.all_fit());
}

}  // namespace

Command compare_command() {
  std::vector<Option> options = scenario_options();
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
