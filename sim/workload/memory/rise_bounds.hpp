#pragma once

#include "sim/workload/memory/step_tensors.hpp"

namespace ringsim {

// Bounds on what a training step that offloads nothing holds beyond what is resident. They take no walk, and settle
// most of a search's candidates.

/// Of the first stage, from the partition alone: however a job recomputes, it keeps each layer's input.
double least_kept_bytes(const Job& job, const Partition& partition);

/// Of a stage, from the micro-batches that it is sure to have in flight.
ItemBytes least_rise(const StepTensors& step, int stage);

/// The same, but closer for interleaved stages: from the forward tasks before the first backward one.
ItemBytes warm_up_rise(const StepTensors& step, int stage);

/// As if every tensor of a unit, and every buffer around it, were there at once.
ItemBytes most_rise(const StepTensors& step, int stage);

}  // namespace ringsim
