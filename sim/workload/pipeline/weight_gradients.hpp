#pragma once

#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

/// Whether the op's backward pass has a product for its weights, which nothing waits for until the update.
bool can_defer_weight_gradient(const Software& software, const LayerOp& op);

/// How often the task that makes a unit's deferred gradients recomputes it. PyTorch differentiates for each weight in a
/// call of its own, and each call runs the layer's checkpoint again.
int deferred_recomputations(const Software& software, const LayerProgram& program);

/// What those products need beyond the tensors that the unit has kept since its forward pass.
struct DeferredTensors {
  double bytes = 0;  // their outputs' gradients, and the inputs that are recomputed only once
  int products = 0;
  int recomputations = 0;
  double recomputed_bytes = 0;  // by all of those, which PyTorch frees only with the layer's graph
};
DeferredTensors deferred_tensors(const Software& software, const LayerProgram& program);

}  // namespace ringsim
