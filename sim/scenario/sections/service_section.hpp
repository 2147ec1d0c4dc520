#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

Field<Job> traffic_field();
/// Read after the traffic, the model and the workload.
Field<Job> prefill_pool_field();

/// Throws KeyError for a limit of 0, which only a single step can do without.
void check_service_limits(const Job& job);

}  // namespace ringsim
