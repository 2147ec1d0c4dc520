#pragma once

// Multi-token prediction, as Megatron runs it. Each depth joins the last one's output to the next token's embedding,
// runs its own layers, and shares the model's head.

#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

class LayerBuilder;

/// What comes before the layers of each of `depths` depths. Their final norms are listed with the head.
WeightList mtp_input_weights(const WeightContext& sizes, int depths = 1);
void add_mtp_input(LayerBuilder& builder);

/// Makes the head run once more for each depth. All logits are alive when backward starts.
void repeat_head(LayerProgram& head, int depths);

}  // namespace ringsim
