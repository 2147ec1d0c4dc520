#pragma once

#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/step/block_builder.hpp"

namespace ringsim {

/// Turns decode's schedule into a block's operations, with the kernels that read a cache for one new token.
void lower_decode_attention(BlockBuilder& builder, const LayerContext& context, const Partition& partition,
                            const Placement& placement, const Attention& attention);

}  // namespace ringsim
