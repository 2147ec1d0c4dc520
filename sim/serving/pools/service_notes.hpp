#pragma once

#include "sim/serving/pools/pool_jobs.hpp"
#include "sim/serving/serving.hpp"
#include "sim/topology/topology.hpp"

namespace ringsim {

/// Fills in what a reader must know to trust the outcome: its notes, and what lies outside the validation.
void add_service_notes(ServingOutcome& outcome, const TrafficLengths& lengths, const Topology& topology);

}  // namespace ringsim
