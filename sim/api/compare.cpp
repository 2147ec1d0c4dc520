#include <fmt/core.h>

#include <algorithm>

#include "sim/api/states.hpp"
#include "sim/plan/sweep/sweep_points.hpp"
#include "sim/predict/step_timeline.hpp"
#include "sim/report/compare_report.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/json/json_values.hpp"

namespace ringsim {
namespace {

void check_case_count(std::size_t count) {
  constexpr std::size_t max_compared_cases = 16;
  if (count < 2) throw InputError("give two or more scenarios, or one with --vary KEY=a,b");
  if (count > max_compared_cases) {
    throw InputError(
        fmt::format("{} cases are more than the {} that compare takes; use ringsim sweep", count, max_compared_cases));
  }
}

/// The file's stem, unless another file has the same.
std::string source_label(std::size_t index, const std::vector<ScenarioSource>& sources) {
  const std::optional<std::filesystem::path>& file = sources[index].file;
  if (!file) return fmt::format("scenario {}", index + 1);
  const auto has_same_stem = [&](const ScenarioSource& other) {
    return other.file && other.file->stem() == file->stem();
  };
  return (std::ranges::count_if(sources, has_same_stem) == 1 ? file->stem() : *file).string();
}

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

}  // namespace

std::vector<CompareCase> Workspace::load_cases(const std::vector<ScenarioSource>& sources,
                                               const std::vector<SweepAxis>& axes,
                                               const std::vector<double>& gpu_hour_prices) const {
  const std::vector<SweepAxis> checked = checked_axes(axes);
  check_case_count(sources.size() * point_count(checked));
  const detail::SharedPresets presets = state()->presets();
  std::vector<CompareCase> cases;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const SweepPoints points{*presets, document_of(sources[index]), sources[index].overrides, checked};
    for (int point = 0; point < point_count(checked); ++point) {
      std::string name = sources.size() > 1 ? source_label(index, sources) : "";
      if (!checked.empty()) name += (name.empty() ? "" : " ") + describe_point(checked, point);
      cases.push_back(
          {name, LoadedScenario(detail::shared(detail::ScenarioState{presets, points.scenario_at(point)}))});
    }
  }
  price_cases(cases, checked, gpu_hour_prices);
  return cases;
}

ComparisonResult Workspace::compare(const std::vector<CompareCase>& cases, const CompareRequest& request,
                                    const Control& control) const {
  check_case_count(cases.size());
  std::vector<BudgetTerms> terms(cases.size(), request.budget);
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (cases[index].gpu_hour_price) terms[index].gpu_hour_price = cases[index].gpu_hour_price;
    check_budget_terms(terms[index]);
    if (terms[index].gpu_hour_price.has_value() != terms.front().gpu_hour_price.has_value())
      throw InputError("give a price for every case, or for none");
  }
  const Runtime runtime = state()->runtime(control);
  std::vector<NamedScenario> scenarios;
  scenarios.reserve(cases.size());
  for (const CompareCase& one : cases) scenarios.push_back({one.name, one.scenario.state()->scenario});
  const detail::SharedPresets& presets = cases.front().scenario.state()->presets;
  detail::ComparisonState result{presets, ringsim::compare(*presets, scenarios, runtime), request.html};
  for (std::size_t index = 0; index < cases.size(); ++index) {
    Prediction& prediction = result.comparison.cases[index].prediction;
    prediction.budget = budget_of(prediction, terms[index]);
    if (request.html) add_page_timeline(prediction, runtime);
  }
  return ComparisonResult(detail::shared(std::move(result)));
}

std::vector<ComparisonResult::Case> ComparisonResult::cases() const {
  const Comparison& comparison = state()->comparison;
  std::vector<Case> cases;
  for (const ComparedCase& one : comparison.cases) {
    const bool both_fit = one.prediction.fits && comparison.baseline().prediction.fits;
    cases.push_back({one.name, detail::prediction_within(state(), one.prediction),
                     detail::only_if(both_fit, comparison.speedup(one)), one.difference.seconds});
    for (const InputEffect& cause : one.difference.causes) cases.back().causes.push_back({cause.name, cause.seconds});
  }
  return cases;
}

bool ComparisonResult::all_fit() const {
  return std::ranges::all_of(state()->comparison.cases, [](const ComparedCase& one) { return one.prediction.fits; });
}

std::string ComparisonResult::answer() const { return compare_answer(state()->comparison); }
std::string ComparisonResult::text() const { return compare_text(state()->comparison); }
std::string ComparisonResult::json() const {
  return json_document(compare_json(*state()->presets, state()->comparison));
}

std::string ComparisonResult::html(const std::string& command) const {
  detail::require_requested(state()->has_page, "CompareRequest::html");
  return compare_page(*state()->presets, state()->comparison, command);
}

}  // namespace ringsim
