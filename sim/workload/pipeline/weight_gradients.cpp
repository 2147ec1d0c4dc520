#include "sim/workload/pipeline/weight_gradients.hpp"

namespace ringsim {
namespace {

/// As torchtitan's modules have them: Q, K and V in one matrix, and an FFN's gate apart. An adapter has two.
int trained_tensors(const Software& software, const LayerOp& op) {
  const bool adapts = software.lora_rank > 0;
  if (const auto* linear = std::get_if<Linear>(&op.work); linear != nullptr && linear->has_weights) {
    const int matrices = op.role == OpRole::ffn_up || op.role == OpRole::shared_up ? 2 : 1;
    if (!adapts) return matrices;
    return linear->low_precision ? 2 * matrices : 0;
  }
  if (const auto* experts = std::get_if<RoutedExperts>(&op.work))
    return (experts->mean.gated ? 3 : 2) * (adapts ? 2 : 1);
  if (adapts || !std::holds_alternative<Elementwise>(op.work)) return 0;
  if (op.role == OpRole::qk_norm) return 2;
  return op.role == OpRole::norm || op.role == OpRole::latent_norm ? 1 : 0;
}

}  // namespace

bool can_defer_weight_gradient(const Software& software, const LayerOp& op) {
  // Frozen weights have no gradients. Work that is cut in slices makes them slice by slice, to free each one's tensors.
  if (software.lora_rank > 0 || op.sliced || (op.role == OpRole::logits && software.chunked_loss)) return false;
  const auto* linear = std::get_if<Linear>(&op.work);
  return (linear != nullptr && linear->has_weights) || std::holds_alternative<RoutedExperts>(op.work);
}

int deferred_recomputations(const Software& software, const LayerProgram& program) {
  const bool is_torchtitan = software.modules == Modules::torchtitan || software.modules == Modules::torchtitan_0_2;
  if (!is_torchtitan || program.kind != UnitKind::layer || program.recompute == Recompute::none) return 0;
  int tensors = 0;
  for (const LayerOp& op : program.ops) tensors += trained_tensors(software, op);
  return tensors;
}

DeferredTensors deferred_tensors(const Software& software, const LayerProgram& program) {
  DeferredTensors tensors{.recomputations = deferred_recomputations(software, program)};
  for (const LayerOp& op : program.ops) {
    const bool is_dropped = op.is_dropped(program.recompute);
    if (is_dropped) tensors.recomputed_bytes += tensors.recomputations * program.tensor_bytes(op, saved_lifetimes);
    if (!can_defer_weight_gradient(software, op)) continue;
    const auto add = [&](double rows, double inputs, double outputs) {
      tensors.bytes += element_bytes * rows * (outputs + (is_dropped && tensors.recomputations == 0 ? inputs : 0));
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
