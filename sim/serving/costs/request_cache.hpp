#pragma once

#include "sim/serving/costs/worker_costs.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

/// On each GPU of that stage of a worker.
RequestCache request_cache_of(Job job, int stage);

}  // namespace ringsim
