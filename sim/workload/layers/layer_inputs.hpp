#pragma once

// Gemma 4's per-layer inputs. Beside the embedding, a second table and a projection give each token a small vector for
// every layer. The layer gates it, and adds it to the residual stream.

#include "sim/workload/layers/weight_list.hpp"

namespace ringsim {

class LayerBuilder;

void list_layer_input_table(const WeightContext& sizes, WeightList& weights);
void add_layer_input_table(LayerBuilder& builder);

void list_layer_input_gate(const WeightContext& sizes, WeightList& weights);
void add_layer_input_gate(LayerBuilder& builder);

}  // namespace ringsim
