#pragma once

#include <cstdint>

#include "sim/serving/queue/queue.hpp"

namespace ringsim {

/// The requests of one run: a closed loop if it has clients, else Poisson arrivals if it has a rate, else as listed.
/// Before a warm-up, clients join one by one, as they do under a rising rate. A burst would spread them more evenly
/// over a pipeline's batches, where they then stay.
struct RunLoad {
  std::int64_t clients = 0;
  double rate_per_s = 0;
  std::int64_t requests = 0;  // that are measured
  std::int64_t warm_up = 0;   // sent before those. With any, more are also sent until those have finished
};

/// Sends the requests through the routers, the front ends and the pools. It does not ask whether the load is sustained.
QueueResult run_load(const QueueSystem& system, const Traffic& traffic, const RunLoad& load, const Runtime& runtime);

}  // namespace ringsim
