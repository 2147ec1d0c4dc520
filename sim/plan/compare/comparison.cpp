#include "sim/plan/compare/comparison.hpp"

#include "sim/plan/compare/job_changes.hpp"
#include "sim/plan/planner.hpp"
#include "sim/predict/simulator.hpp"
#include "sim/predict/work_counts.hpp"
#include "sim/workload/calibration/calibration.hpp"

namespace ringsim {
namespace {

/// Changes the job, and returns its time for so many tokens; or leaves it be, if the change is not legal there.
std::optional<double> seconds_after(const JobChange& change, Job& job, double tokens, const Runtime& runtime) {
  try {
    Job changed = job;
    change.apply(changed);
    const Partition partition = partition_of(changed);
    const double seconds = Simulator(changed, runtime).step_seconds(changed, partition) *
                           (tokens / step_tokens(changed.workload, partition));
    job = changed;
    return seconds;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Walks from the baseline to the other job. Changes that are not legal by themselves are made together, at the end.
std::vector<InputEffect> causes_of(const Presets& presets, const Prediction& baseline, const Job& other, double other_s,
                                   const Runtime& runtime) {
  const std::vector<JobChange> changes = changes_between(presets, baseline.job, other);
  std::vector<InputEffect> causes;
  InputEffect last;
  Job job = with_ratios_of(baseline.job, baseline.job);  // until the change that names them
  double reached_s = baseline.step_s;
  for (const JobChange& change : changes) {
    runtime.throw_if_cancelled();
    const bool arrives = &change == &changes.back() && last.inputs.empty();
    if (const auto seconds = arrives ? other_s : seconds_after(change, job, baseline.step_tokens, runtime)) {
      causes.push_back({change.name, change.inputs, *seconds - reached_s});
      reached_s = *seconds;
    } else {
      last.name += (last.name.empty() ? "" : " + ") + change.name;
      last.inputs.insert(last.inputs.end(), change.inputs.begin(), change.inputs.end());
    }
  }
  last.seconds = other_s - reached_s;
  if (!last.inputs.empty()) causes.push_back(std::move(last));
  return causes;
}

void set_against(const Presets& presets, const Prediction& baseline, ComparedCase& other, const Runtime& runtime) {
  other.steps = baseline.step_tokens / other.prediction.step_tokens;
  const double other_s = other.steps * other.prediction.step_s;
  Difference& difference = other.difference;
  difference.seconds = other_s - baseline.step_s;
  for (std::size_t part = 0; part < difference.parts.seconds.size(); ++part) {
    difference.parts.seconds[part] = other.steps * other.prediction.time.seconds[part] - baseline.time.seconds[part];
  }
  difference.causes = causes_of(presets, baseline, other.prediction.job, other_s, runtime);
}

}  // namespace

Comparison compare(const Presets& presets, const std::vector<NamedScenario>& scenarios, const Runtime& runtime) {
  Comparison comparison;
  runtime.report(0, scenarios.size());
  for (const auto& [name, scenario] : scenarios) {
    try {
      comparison.cases.push_back({name, predict_scenario(scenario, {}, runtime.for_part())});
    } catch (const KeyError& error) {
      throw InputError(name + ": " + scenario.locate(error).what());
    }
    if (comparison.cases.size() > 1) {
      set_against(presets, comparison.baseline().prediction, comparison.cases.back(), runtime.for_part());
    }
    runtime.report(comparison.cases.size(), scenarios.size());
  }
  return comparison;
}

}  // namespace ringsim
