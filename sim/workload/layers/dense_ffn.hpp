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

/// An activation whose output has this many bytes, with the inputs that it saves and their gradients.
void add_activation(LayerBuilder& builder, OpRole role, const LayerWork& work, double bytes, bool gated);
/// Under `moe_act`, drops the activation of these bytes that the last op saves, and makes it again in backward.
void repeat_experts_activation(LayerBuilder& builder, double bytes, bool gated);

}  // namespace ringsim
