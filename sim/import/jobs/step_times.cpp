#include "sim/import/jobs/step_times.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "sim/core/quantile.hpp"

namespace ringsim {
namespace {

double step_quantile(std::span<const LoggedStep> steps, double share) {
  std::vector<double> seconds;
  for (const LoggedStep& step : steps) seconds.push_back(step.seconds);
  return quantile(std::move(seconds), share);
}

}  // namespace

std::optional<SteadyStep> steady_step(const std::vector<LoggedStep>& steps) {
  constexpr double warm_within = 1.1;  // of the later half's median
  std::set<double> seen;
  std::vector<LoggedStep> kept;
  for (const LoggedStep& step : steps) {
    const bool is_first = seen.empty() || step.number < *seen.begin();
    if (seen.insert(step.number).second && !is_first && step.batch == steps.back().batch) kept.push_back(step);
  }
  if (kept.empty()) return std::nullopt;
  std::span<const LoggedStep> steady(kept);
  const double settled_s = step_quantile(steady.subspan(steady.size() / 2), 0.5);
  while (steady.front().seconds > warm_within * settled_s) steady = steady.subspan(1);
  const double median_s = step_quantile(steady, 0.5);
  return SteadyStep{median_s, static_cast<int>(steady.size()), steady.front().line, steady.back().line,
                    (step_quantile(steady, 0.75) - step_quantile(steady, 0.25)) / median_s};
}

}  // namespace ringsim
