#pragma once

#include <cstdint>
#include <optional>

#include "sim/core/runtime.hpp"
#include "sim/serving/costs/worker_costs.hpp"
#include "sim/workload/service.hpp"

namespace ringsim {

/// Workers that are alike.
struct WorkerPool {
  WorkerCosts* costs = nullptr;
  int workers = 1;
};

/// The network between the pools.
class CacheTransfers {
 public:
  virtual ~CacheTransfers() = default;
  /// Sends `tokens` more of a prompt whose prefill goes on.
  virtual void send_ahead(double ready_s, int prefill_scheduler, int decode_scheduler, std::int64_t tokens) = 0;
  /// When a cache that can be sent from `ready_s` has arrived. Calls come in the order of `ready_s`. Schedulers are
  /// counted through their pool. `tokens` are the whole prompt's.
  virtual double arrival_s(double ready_s, int prefill_scheduler, int decode_scheduler, std::int64_t tokens,
                           std::int64_t sent_ahead) = 0;
  /// Forgets the transfers so far.
  virtual void reset() = 0;
  /// How long its busiest link has been in use since then.
  virtual double busiest_link_s() const = 0;
};

struct QueueSystem {
  Batching batching;
  WorkerPool decode;  // it prefills too, unless there is a pool for that
  std::optional<WorkerPool> prefill = {};
  CacheTransfers* transfers = nullptr;  // with that pool
};

struct LatencySpread {
  double mean = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
};

struct RequestLatencies {
  LatencySpread ttft_s;
  LatencySpread tpot_s;  // of each request: (its latency - its TTFT) / (its output - 1)
  LatencySpread itl_s;   // each gap between a request's tokens
  LatencySpread latency_s;
  double mean_wait_s = 0;      // of the TTFT: before the first chunk runs
  double mean_prefill_s = 0;   // from then to the last one's end
  double mean_transfer_s = 0;  // and from then until the cache has crossed
};

/// Means are over time.
struct PoolUse {
  double busy_share = 0;     // of a pipeline: the mean of its stages
  double prefill_share = 0;  // of the busy time: what chunks add to iterations
  TimeParts time;            // of one worker's busy seconds
  double mean_running = 0;   // requests of one scheduler
  int most_running = 0;
  double mean_cache_share = 0;
  double most_cache_share = 0;
  // Shares of the time in which a request waited for want of each.
  double cache_bound_share = 0;
  double budget_bound_share = 0;
  double sequence_bound_share = 0;
  std::int64_t preemptions = 0;
  double front_end_share = 0;  // of the time, in which a front end takes requests in or tokenizes them
};

/// Nearer to capacity, a queue takes millions of requests to settle, and 1% of error in the capacity doubles its waits.
inline constexpr double most_settling_load = 0.98;

struct QueueResult {
  /// Nothing where requests arrive at `most_settling_load` of `most_requests_per_s` or more. The rates are then those
  /// of a full queue.
  std::optional<RequestLatencies> latencies;
  std::int64_t requests = 0;
  double duration_s = 0;
  double requests_per_s = 0;
  double prompt_tokens_per_s = 0;
  double output_tokens_per_s = 0;
  double offered_requests_per_s = 0;   // 0 in a closed loop
  double most_requests_per_s = 0;      // that it sustains; 0 in a closed loop
  std::int64_t settling_requests = 0;  // under a rate: with fewer, the latencies depend much on the seed
  PoolUse decode;
  std::optional<PoolUse> prefill;
  double link_busy_share = 0;
};

/// The most requests a second where that is known, and else those that it served.
inline double capacity_per_s(const QueueResult& queue) {
  return queue.most_requests_per_s > 0 ? queue.most_requests_per_s : queue.requests_per_s;
}

/// The most tokens of a prompt and its output.
std::int64_t longest_request_tokens(const Traffic& traffic);

/// What the system serves of the traffic's lengths when its queue is never empty. The traffic needs no load.
double most_requests_per_s(const QueueSystem& system, const Traffic& traffic, const Runtime& runtime = {});

/// That a closed loop sends unless it is told: ten for each client, and more where a few would miss the mix of lengths.
std::int64_t closed_loop_requests(const Traffic& traffic, std::int64_t clients);

/// The traffic must have a load, and its longest request must fit each pool's cache.
QueueResult run_queue(const QueueSystem& system, const Traffic& traffic, const Runtime& runtime = {});

/// The same for a rate or for listed arrivals, given `run_saturated` of the same system and lengths.
QueueResult run_arrivals(const QueueSystem& system, const Traffic& traffic, const QueueResult& saturated,
                         const Runtime& runtime = {});

}  // namespace ringsim
