#pragma once

// The kinds of unit that a model is a sequence of. Each lists its weights, and appends its ops.

#include "sim/workload/layers/weight_list.hpp"

namespace ringsim {

class LayerBuilder;

WeightList embedding_weights(const WeightContext& sizes);
void add_embedding(LayerBuilder& builder);
/// Each token's row of a table whose rows are split over the tensor ranks. `rows` are one rank's.
void add_lookup(LayerBuilder& builder, std::int64_t width, std::int64_t rows);

WeightList layer_weights(const Layer& layer, const WeightContext& sizes);
void add_layer(LayerBuilder& builder, const Layer& layer);

/// With the final norm, also of each depth of multi-token prediction.
WeightList head_weights(const WeightContext& sizes);
void add_head(LayerBuilder& builder);

}  // namespace ringsim
