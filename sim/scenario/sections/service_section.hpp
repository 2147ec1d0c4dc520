#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

Field<Job> traffic_field();
/// Read after the traffic, the model and the workload.
Field<Job> prefill_pool_field();

}  // namespace ringsim
