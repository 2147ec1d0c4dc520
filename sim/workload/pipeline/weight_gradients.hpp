#pragma once

#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

/// Whether the op's backward pass has a product for its weights, which nothing waits for until the update.
bool can_defer_weight_gradient(const Software& software, const LayerOp& op);

/// What those products need beyond the tensors that the unit has kept since its forward pass.
struct DeferredTensors {
  double bytes = 0;  // their outputs' gradients, and the inputs that were recomputed
  int products = 0;
};
DeferredTensors deferred_tensors(const Software& software, const LayerProgram& program);

}  // namespace ringsim
