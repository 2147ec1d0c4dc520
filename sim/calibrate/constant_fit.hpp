#pragma once

// Fits time ratios to the step times of whole jobs: Gauss-Newton on the times' logarithms, under Gaussian priors and
// Student's t errors. It knows nothing of how a step is predicted.

#include <vector>

#include "sim/calibrate/common_cause.hpp"
#include "sim/core/runtime.hpp"
#include "sim/workload/calibration/setup.hpp"

namespace ringsim {

/// A constant is fitted as its shift from the default: the ratio less 1, or below 1 its logarithm. In logarithms
/// throughout, the cheapest way to explain a slow run would be to make one small cost many times as large.
double ratio_at(double shift);

struct FittedSetup {
  TimeRatios ratios;
  CommonCause cause;  // of its platform. The shifts start from its ratios
  ByConstant<double> shifts;
  ByConstant<double> widths;   // of those, after the runs
  ByConstant<double> effects;  // the most that one prior width moves the logarithm of any of its runs' times
};

/// One for each setup. Progress is in stages, of which there may be fewer.
std::vector<FittedSetup> fit_constants(const std::vector<JobSetup>& setups, const std::vector<TimedRun>& runs,
                                       const Runtime& runtime);

}  // namespace ringsim
