#pragma once

// The matrices of an indexer and of DeepSeek-V4's compressed attention.

#include "sim/workload/layers/weight_list.hpp"

namespace ringsim {

class LayerBuilder;

/// Of the latent that queries are made from; 0 where they come from the layer's input.
int query_rank(const Attention& attention);

void list_indexer_weights(const Attention& attention, const WeightContext& sizes, WeightList& weights);
void add_indexer_projections(LayerBuilder& builder, const Attention& attention);

/// All but the last output matrix, which is a plain one.
void list_compressed_weights(const Attention& attention, const WeightContext& sizes, WeightList& weights);
void add_compressed_inputs(LayerBuilder& builder, const Attention& attention);
void add_grouped_output(LayerBuilder& builder);

}  // namespace ringsim
