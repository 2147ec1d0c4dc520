#pragma once

#include "sim/workload/layers/layer_builder.hpp"

namespace ringsim {

/// The head's product in training, and the cross entropy of its logits.
void add_loss(LayerBuilder& builder, const Linear& head);

}  // namespace ringsim
