#pragma once

#include "sim/import/jobs/job_reading.hpp"

namespace ringsim {

/// The load of a benchmark whose result has its requests and their tokens.
void draft_vllm_traffic(const JobReading& reading);

}  // namespace ringsim
