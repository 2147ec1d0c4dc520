#pragma once

// The three kinds of unit that a model is a sequence of. Each lists its weights, and appends its ops.

#include "sim/workload/layers/weight_list.hpp"

namespace ringsim {

class LayerBuilder;

WeightList embedding_weights(const WeightContext& sizes);
void add_embedding(LayerBuilder& builder);

WeightList layer_weights(const Layer& layer, const WeightContext& sizes);
void add_layer(LayerBuilder& builder, const Layer& layer);

/// With the final norm.
WeightList head_weights(const WeightContext& sizes);
void add_head(LayerBuilder& builder);

}  // namespace ringsim
