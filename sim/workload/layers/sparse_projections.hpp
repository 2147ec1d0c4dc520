#pragma once

// The matrices of an indexer and of DeepSeek-V4's compressed attention.

#include "sim/workload/layers/weight_list.hpp"

namespace ringsim {

class LayerBuilder;

void list_indexer_weights(const Attention& attention, const WeightContext& sizes, WeightList& weights);
void add_indexer_projections(LayerBuilder& builder, const Attention& attention);

/// All but the last output matrix, which is a plain one.
void list_compressed_weights(const Attention& attention, const WeightContext& sizes, WeightList& weights);
void add_compressed_inputs(LayerBuilder& builder, const Attention& attention);
void add_grouped_output(LayerBuilder& builder);

}  // namespace ringsim
