#pragma once

#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/step/block_builder.hpp"

namespace ringsim {

/// One new token of each sequence attends to its cache, which is spread over the ring by position.
void lower_decode_attention(BlockBuilder& builder, const LayerContext& context, const Partition& partition,
                            const Placement& placement, const Attention& attention);

}  // namespace ringsim
