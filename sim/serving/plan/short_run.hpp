#pragma once

#include "sim/serving/plan/deployment.hpp"
#include "sim/serving/queue/queue.hpp"

namespace ringsim {

/// A few of many alike workers, which stand for all under their share of a load.
struct Miniature {
  Miniature(int all_workers, int schedulers, int all_prefill_workers, bool is_closed);

  double scale = 1;  // the whole load, over theirs
  int workers = 1;
  int prefill_workers = 0;
};

/// Requests enough to compare deployments under a rate: fewer of long prompts, which take many iterations each.
std::int64_t short_run_requests(const Traffic& traffic);
/// And fewer still where a small token budget cuts them into many chunks.
std::int64_t short_run_requests(const Traffic& traffic, const QueueSystem& system);

/// A closed loop with ten requests a client, the listed arrivals, or a rate for about `requests`. It does not find a
/// rate's capacity, so it gives latencies even where the queue grows.
QueueResult short_run(const QueueSystem& system, const Traffic& traffic, const Load& load, std::int64_t requests,
                      const Runtime& runtime);

/// What the system serves with a few times the requests that were under way in `run`. Where that run was near the
/// capacity, this is the capacity. Elsewhere it is less, but well above the run's rate.
double short_run_capacity(const QueueSystem& system, const Traffic& traffic, const QueueResult& run,
                          const Runtime& runtime);

}  // namespace ringsim
