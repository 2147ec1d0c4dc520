#pragma once

#include <cstdint>

#include "sim/serving/queue/queue.hpp"

namespace ringsim {

/// Of a run that stands for a steady state.
inline constexpr std::int64_t least_steady_requests = 2000;

/// How much longer a run must be than with exponential lengths, for those of the traffic. At least 1.
double length_variability(const Traffic& traffic);

/// Of the time, in which a request waits for want of anything.
inline double queued_time_share(const PoolUse& use) {
  return use.cache_bound_share + use.budget_bound_share + use.sequence_bound_share;
}

/// The steady state with a queue that is never empty. It has no latencies.
QueueResult run_saturated(QueueSystem system, const Traffic& traffic, const Runtime& runtime);

}  // namespace ringsim
