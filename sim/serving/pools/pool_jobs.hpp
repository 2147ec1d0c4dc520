#pragma once

#include <cstdint>

#include "sim/serving/costs/worker.hpp"
#include "sim/workload/service.hpp"

namespace ringsim {

/// Throws KeyError unless the job has a load to serve, and GPUs that divide into sound workers for each pool.
void check_service(const Job& job);

/// The job with the layout and the software of the pool that has this role. Only decode shards its cache, and
/// only a pool with expert ranks has the dispatcher.
Job pool_job(Job job, WorkerRole role);

/// The sites of a cluster for one worker alone. One that grows with the job would spread that worker over them all.
int worker_sites(const Job& job);

/// Whether one scheduler's cache has room for a request of that many tokens, in whole blocks and with its drafts.
bool holds_request(const WorkerShape& shape, const Batching& batching, std::int64_t tokens);

/// In tokens.
struct TrafficLengths {
  double mean_prompt = 0;
  double mean_output = 0;
  std::int64_t longest_prompt = 0;
  std::int64_t longest_request = 0;

  /// That a worker's cache must hold.
  std::int64_t longest_in(WorkerRole role) const {
    return role == WorkerRole::prefill ? longest_prompt + 1 : longest_request;
  }
};
TrafficLengths lengths_of(const Traffic& traffic);

}  // namespace ringsim
