#pragma once

#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

class LayerBuilder;

/// Whether the job replays CUDA graphs.
bool has_graphs(const LayerContext& context);

/// Whether one of them holds the op.
bool is_captured(const LayerContext& context, const LayerOp& op);

/// Whether they hold all of a step's passes, and not only a part of each layer.
bool replays_whole_step(const Job& job);

/// Where each layer has graphs of its own: the tensors at their edges, and the copies into them.
void add_graph_edges(LayerBuilder& builder, const Job& job, const Layer& layer);

}  // namespace ringsim
