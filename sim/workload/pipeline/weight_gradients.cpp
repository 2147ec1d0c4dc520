#include "sim/workload/pipeline/weight_gradients.hpp"

namespace ringsim {

bool can_defer_weight_gradient(const Software& software, const LayerOp& op) {
  // Frozen weights have no gradients. Work that is cut in slices makes them slice by slice, to free each one's tensors.
  if (software.lora_rank > 0 || op.sliced || (op.role == OpRole::logits && software.chunked_loss)) return false;
  const auto* linear = std::get_if<Linear>(&op.work);
  return (linear != nullptr && linear->has_weights) || std::holds_alternative<RoutedExperts>(op.work);
}

DeferredTensors deferred_tensors(const Software& software, const LayerProgram& program) {
  DeferredTensors tensors;
  for (const LayerOp& op : program.ops) {
    if (!can_defer_weight_gradient(software, op)) continue;
    const auto add = [&](double rows, double inputs, double outputs) {
      tensors.bytes += element_bytes * rows * (outputs + (op.is_dropped(program.recompute) ? inputs : 0));
      ++tensors.products;
    };
    if (const auto* linear = std::get_if<Linear>(&op.work)) {
      add(linear->rows * linear->used_share, linear->inputs, linear->outputs);
    } else {
      const ExpertsShape& shape = std::get<RoutedExperts>(op.work).busiest;
      add(shape.rows, shape.hidden, (shape.gated ? 2 : 1) * shape.width);
      add(shape.rows, shape.width, shape.hidden);
    }
  }
  return tensors;
}

}  // namespace ringsim
