#pragma once

#include <vector>

#include "sim/workload/job.hpp"
#include "sim/workload/layout/degree_limits.hpp"

namespace ringsim {

// Each check throws a KeyError that says what would be legal.

/// What no choice of layout can mend.
void check_workload(const Job& job);

/// The degrees against the GPU count, the workload and the model's distinct layers. Returns their limits.
DegreeLimits check_layout(const Job& job, const std::vector<const Layer*>& kinds);

}  // namespace ringsim
