#pragma once

#include "sim/workload/layout/partition.hpp"

namespace ringsim {

/// What one sequence of the step needs, without padding, recomputation or the scores that backward rebuilds.
double useful_flops_per_sequence(const Job& job, const Partition& partition);

/// The tokens that a step trains on, reads or generates.
double step_tokens(const Workload& workload, const Partition& partition);

}  // namespace ringsim
