#pragma once

#include <optional>
#include <vector>

#include "sim/import/jobs/job_settings.hpp"

namespace ringsim {

/// One line of a log. It may be the mean of several steps.
struct LoggedStep {
  double number = 0;
  double seconds = 0;  // or a value in proportion to them
  int line = 0;
  double batch = 0;  // where the line gives one
};

struct SteadyStep {
  double seconds = 0;  // the median
  int lines = 0;       // that it is the median of
  int first_line = 0;
  int last_line = 0;
  double spread = 0;  // between the quartiles, over the median
};

/// Leaves out repeats by other ranks, steps of another batch than the last, and each start's warm-up. Nothing if no
/// step is left. The median ignores the few steps that save a checkpoint, evaluate or profile.
std::optional<SteadyStep> steady_step(const std::vector<LoggedStep>& steps);

}  // namespace ringsim
