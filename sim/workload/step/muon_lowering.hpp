#pragma once

#include "sim/workload/layers/layer_program.hpp"
#include "sim/workload/step/block_builder.hpp"

namespace ringsim {

/// What Muon adds to a stage's update: the Newton-Schulz iterations of its busiest rank, and the transfers that make
/// their matrices whole. Nothing under another optimizer.
void lower_muon(BlockBuilder& builder, const LayerContext& context, const Partition& partition,
                const LayerPrograms& programs, int stage);

}  // namespace ringsim
