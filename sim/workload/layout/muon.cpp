#include "sim/workload/layout/muon.hpp"

#include <algorithm>
#include <cmath>

namespace ringsim {

std::vector<MuonMatrices> muon_matrices(const LayerContext& context, const LayerProgram& program) {
  std::vector<MuonMatrices> all;
  const bool is_frozen = program.weights.dense.trained + program.weights.expert.trained == 0;
  if (context.software.optimizer != Optimizer::muon || is_frozen) return all;
  const std::int64_t rank = context.software.lora_rank;
  // `inputs` and `outputs` are one rank's.
  const auto add = [&](std::int64_t inputs, std::int64_t outputs, Split split, MuonMatrices like) {
    const auto add_whole = [&](std::int64_t cut_side, std::int64_t other_side, int parts) {
      like.short_side = std::min(cut_side * parts, other_side);
      like.long_side = std::max(cut_side * parts, other_side);
      like.parts = parts;
      all.push_back(like);
    };
    const int parts = split == Split::none ? 1 : like.parts;
    if (split == Split::row) std::swap(inputs, outputs);
    add_whole(outputs, rank > 0 ? rank : inputs, parts);
    if (rank > 0) add_whole(inputs, rank, 1);  // under LoRA, the adapter's two matrices
  };
  for (const LayerOp& op : program.ops) {
    if (const auto* linear = std::get_if<Linear>(&op.work)) {
      const bool is_trained = linear->has_weights && (rank == 0 || linear->low_precision);
      if (is_trained && op.role != OpRole::logits)
        add(linear->inputs, linear->outputs, linear->split, {.parts = context.layout.tensor});
    } else if (const auto* experts = std::get_if<RoutedExperts>(&op.work)) {
      const std::int64_t hidden = experts->mean.hidden;
      const std::int64_t width = experts->mean.width;
      const std::int64_t up = experts->mean.gated ? 2 * width : width;
      // Biases and adapters add only a fraction of an expert.
      const double copies = std::floor(program.weights.expert.low_precision / (hidden * (up + width)));
      const MuonMatrices like{.copies = copies, .parts = context.layout.expert_tensor, .routed = true};
      add(hidden, up, Split::column, like);
      add(width, hidden, Split::row, like);
    }
  }
  return all;
}

std::int64_t muon_batch(const Software& software, const MuonMatrices& matrices, int shards) {
  const bool is_stacked = matrices.routed && software.modules != Modules::transformer_engine;
  return is_stacked ? static_cast<std::int64_t>(std::ceil(matrices.copies / shards)) : 1;
}

double muon_workspace_bytes(const MuonMatrices& matrices, std::int64_t batch) {
  // The fp32 update before and after, and two 16-bit iterates. Gathered parts are fp32 too, and are joined in a copy.
  const double bytes_per_element = 2 * 4 + 2 * element_bytes + (matrices.parts > 1 ? 2 * 4 : 0);
  const double gram_bytes = element_bytes * matrices.short_side * matrices.short_side;
  return batch * (bytes_per_element * matrices.elements() + 2 * gram_bytes);
}

}  // namespace ringsim
