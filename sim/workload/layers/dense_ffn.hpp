#pragma once

#include "sim/workload/layers/layer_builder.hpp"

namespace ringsim {

/// A dense FFN is a part of its own, and also the shared experts of an MoE.
struct FfnUse {
  Matrix up;
  Matrix down;
  OpRole up_role;
  OpRole activation_role;
  OpRole down_role;
};

void list_ffn_weights(const DenseFfn& ffn, const FfnUse& use, const WeightContext& sizes, WeightList& weights);
void add_ffn_ops(const FfnUse& use, LayerBuilder& builder);

}  // namespace ringsim
