#pragma once

// Fits time ratios to the step times of whole jobs: Gauss-Newton in logarithms, under Gaussian priors and Student's
// t errors. It knows nothing of how a step is predicted.

#include <functional>
#include <vector>

#include "sim/core/runtime.hpp"
#include "sim/workload/calibration/setup.hpp"

namespace ringsim {

/// The standard deviation of each constant's logarithm, before any run is seen.
double prior_width(Constant constant);

/// A run that takes over this many times its uncalibrated prediction, or under its inverse, never widens the priors.
inline constexpr double most_believed_ratio = 2;

struct TimedRun {
  int setup = 0;
  double measured_s = 0;
  std::function<double(const TimeRatios&)> seconds;
  /// Quicker and smoother. Only its changes are used.
  std::function<double(const TimeRatios&)> rough_seconds;
};

struct FittedSetup {
  TimeRatios ratios;
  double widening = 1;         // of its priors, where at their own widths all its platform's runs were missed one way
  ByConstant<double> widths;   // of the logarithms, after the runs
  ByConstant<double> effects;  // the most that one prior width moves the logarithm of any of its runs' times
};

/// One for each setup. Progress is in fits, of which there may be fewer.
std::vector<FittedSetup> fit_constants(const std::vector<JobSetup>& setups, const std::vector<TimedRun>& runs,
                                       const Runtime& runtime);

}  // namespace ringsim
