#pragma once

#include "sim/serving/pools/pool_jobs.hpp"
#include "sim/serving/pools/pool_network.hpp"
#include "sim/serving/serving.hpp"

namespace ringsim {

/// Fills in the limit, its reason and the remedies of an outcome that does not fit.
void explain_misfit(ServingOutcome& outcome, const TrafficLengths& lengths, ServingSimulator& simulator);

/// The same for one that has run. `network` is null without a prefill pool.
void explain_limit(ServingOutcome& outcome, const TrafficLengths& lengths, ServingSimulator& simulator,
                   const PoolNetwork* network);

}  // namespace ringsim
