#pragma once

#include <cstdint>

#include "sim/serving/queue/queue.hpp"

namespace ringsim {

/// Of a run that stands for a steady state.
inline constexpr std::int64_t least_steady_requests = 2000;

/// Of any run that is not told how many.
inline constexpr std::int64_t longest_default_run = 128 * least_steady_requests;

/// How much longer a run must be than with exponential lengths, for those of the traffic. At least 1.
double length_variability(const Traffic& traffic);

/// The most that a run sends unless it is told. It is fewer where prompts have so many chunks that it would take
/// minutes.
std::int64_t most_default_requests(const QueueSystem& system, const Traffic& traffic);

/// Whether the requests of a worker that prefills and decodes stay as much in step with each other as they start.
bool keeps_its_rhythm(const WorkerShape& shape, const Traffic& traffic);

/// Of the time, in which a request waits for want of anything.
inline double queued_time_share(const PoolUse& use) {
  return use.cache_bound_share + use.budget_bound_share + use.sequence_bound_share;
}

/// The steady state with a queue that is never empty. It has no latencies.
QueueResult run_saturated(QueueSystem system, const Traffic& traffic, const Runtime& runtime);

/// That of so many workers that each prefill and decode, from that of one. Full workers do not affect each other.
QueueResult saturated_workers(QueueResult one, int workers);

}  // namespace ringsim
