#pragma once

#include "sim/workload/layers/layer_builder.hpp"

namespace ringsim {

/// The attention kernels with their tensors, and those of the scheme that spreads them over ranks.
void add_attention_kernels(LayerBuilder& builder, const Attention& attention);

/// What torchtitan holds while it makes the mask of a micro-batch's whole sequences, before it takes a rank's share.
double whole_block_mask_bytes(const Partition& partition);

}  // namespace ringsim
