#pragma once

#include "sim/workload/layers/layer_builder.hpp"

namespace ringsim {

/// The attention kernels with their tensors, and those of the scheme that spreads them over ranks.
void add_attention_kernels(LayerBuilder& builder, const Attention& attention);

/// Of one of FlexAttention's tables, with an int32 for each pair of 128-token blocks of a micro-batch's sequences.
double block_table_bytes(const Partition& partition);

}  // namespace ringsim
