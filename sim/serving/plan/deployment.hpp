#pragma once

#include <optional>

#include "sim/serving/costs/worker.hpp"
#include "sim/serving/plan/targets.hpp"
#include "sim/workload/service.hpp"

namespace ringsim {

/// All that a search sets in one worker.
struct WorkerChoice {
  Layout layout;
  int cache_shards = 1;  // 1: the cache is not sharded; 0: as many as there would be copies
  Dispatcher dispatcher = Dispatcher::all_to_all;
  int token_budget = 0;  // as the software's key has it

  int gpus() const { return worker_gpus_of(layout); }
  auto operator<=>(const WorkerChoice&) const = default;
};

/// Both pools run one software, so of the prefill pool's choice only the layout and the token budget count.
struct Deployment {
  WorkerChoice decode;  // it prefills too, unless there is a pool for that
  int workers = 1;
  WorkerChoice prefill = {};
  int prefill_workers = 0;

  bool is_separate() const { return prefill_workers > 0; }
  int& workers_of(bool of_prefill) { return of_prefill ? prefill_workers : workers; }
  WorkerChoice& choice_of(bool of_prefill) { return of_prefill ? prefill : decode; }
  int prefill_gpus() const { return prefill_workers * prefill.gpus(); }
  int gpus() const { return workers * decode.gpus() + prefill_gpus(); }
  auto operator<=>(const Deployment&) const = default;
};

/// With neither, the traffic's listed arrivals.
struct Load {
  int concurrency = 0;
  double rate_per_s = 0;

  bool is_closed() const { return concurrency > 0; }
  bool is_listed() const { return concurrency == 0 && rate_per_s == 0; }
  double amount() const { return is_closed() ? concurrency : rate_per_s; }
  /// Of the same kind, in whole clients or with three digits, and within what a scenario may say.
  Load with_amount(double amount) const;
  auto operator<=>(const Load&) const = default;
};

/// What one search is for.
struct ServingGoal {
  ServingQuestion question = ServingQuestion::best_layout;
  LatencyTargets targets;
  int gpus = 0;             // the most that it may use
  Load load;                // for `most_load`, only its kind counts
  bool is_per_gpu = false;  // the most load for each GPU in use
};

inline Load load_of(const Traffic& traffic) { return {traffic.concurrency, traffic.rate_per_s}; }

/// A count of requests that was given for a closed loop's own clients holds for no others.
Job under_load(Job job, const Load& load);

Job with_requests(Job job, std::int64_t requests);

Job deployed(Job job, const Deployment& deployment);

}  // namespace ringsim
