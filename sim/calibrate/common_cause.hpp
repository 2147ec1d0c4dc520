#pragma once

// Finds the one thing, if there is one, that puts a platform's runs further off than the constants' priors allow.

#include <functional>
#include <optional>
#include <vector>

#include "sim/core/runtime.hpp"
#include "sim/cost/time_ratios.hpp"

namespace ringsim {

struct TimedRun {
  int setup = 0;
  double measured_s = 0;
  std::function<double(const TimeRatios&)> seconds;
  /// Quicker and smoother. Only its changes are used.
  std::function<double(const TimeRatios&)> rough_seconds;
};

/// The standard deviation of each constant's shift, before any run is seen.
double prior_width(Constant constant);

struct CommonCause {
  std::optional<Constant> constant;  // without one, all the work alike
  double ratio = 1;                  // 1 where there is no such cause

  TimeRatios ratios() const;
};

/// The likeliest, unless it is likelier that some of the runs have faults of their own. `runs_given` counts those
/// of other platforms too.
CommonCause find_common_cause(const std::vector<const TimedRun*>& runs, int runs_given, const Runtime& runtime);

}  // namespace ringsim
