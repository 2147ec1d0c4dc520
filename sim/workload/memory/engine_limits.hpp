#pragma once

#include "sim/workload/job.hpp"

namespace ringsim {

/// The largest step that an inference engine may take. It sets that step's memory aside before it sizes its cache.
struct EngineLimits {
  int token_budget = 0;
  int sequences = 0;
};

/// The software's or, where it gives none, vLLM's for the job's GPU. Both are 0 unless a real engine runs the job.
EngineLimits engine_limits(const Job& job);

}  // namespace ringsim
