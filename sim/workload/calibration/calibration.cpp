#include "sim/workload/calibration/calibration.hpp"

#include <algorithm>
#include <cmath>

namespace ringsim {
namespace {

/// A mean of the setups' logarithms, weighed by the odds of what each shares, and shrunk to the largest share.
double carried_ratio(const std::vector<CalibratedSetup>& setups, const JobSetup& own, Constant constant) {
  double most_shared = 0;
  double weights = 0;
  double sum = 0;
  for (const CalibratedSetup& known : setups) {
    if (is_same_setup(known.setup, own)) return known.ratios[constant];
    const double shared = shared_error(constant, known.setup, own);
    const double weight = shared / std::max(1 - shared, 1e-9);
    most_shared = std::max(most_shared, shared);
    weights += weight;
    sum += weight * std::log(known.ratios[constant]);
  }
  return std::exp(most_shared * sum / weights);
}

}  // namespace

TimeRatios ratios_of(const Job& job) {
  if (!is_calibrated(job)) return {};
  TimeRatios ratios = job.calibration->what_if;
  if (job.calibration->setups.empty()) return ratios;
  const JobSetup own = setup_of(job);
  for (const Constant constant : enum_values<Constant>)
    ratios[constant] *= carried_ratio(job.calibration->setups, own, constant);
  return ratios;
}

Job with_ratios_of(const Job& source, Job job) {
  job.calibration = nullptr;
  return is_calibrated(source) ? with_ratios(std::move(job), ratios_of(source)) : job;
}

Job with_ratios(Job job, const TimeRatios& further) {
  Calibration changed = job.calibration ? *job.calibration : Calibration{};
  for (const Constant constant : enum_values<Constant>) changed.what_if[constant] *= further[constant];
  job.calibration = std::make_shared<const Calibration>(std::move(changed));
  return job;
}

}  // namespace ringsim
