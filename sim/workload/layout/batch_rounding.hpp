#pragma once

#include "sim/workload/job.hpp"

namespace ringsim {

/// Throws KeyError if, at that context, the job's layout would take its batch in tokens too far from what was asked.
void check_batch_rounding(Job job, std::int64_t context);

}  // namespace ringsim
