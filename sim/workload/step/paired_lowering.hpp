#pragma once

#include <map>
#include <vector>

#include "sim/workload/step/layer_lowering.hpp"

namespace ringsim {

/// A unit's pass over one variant of micro-batch.
struct LayerPass {
  const LayerProgram* program = nullptr;
  int variant = 0;
};

/// Runs one micro-batch's backward layer beside another's forward layer: whenever one has sent its tokens off, the
/// other computes. With delayed gradients of weights, that is the order of Megatron's TransformerLayerSchedulePlan:
///
///   compute    attention W, attention F | experts B, experts W | experts F  | attention B
///   transfers  combine B                | dispatch F           | dispatch B | combine F
///
/// The first W is that of the layer before, since it runs beside this one's first transfer.
class PairedLowering {
 public:
  PairedLowering(LayerLowering& layers, bool delays_weight_gradients)
      : layers_(&layers), delays_(delays_weight_gradients) {}

  bool delays_weight_gradients() const { return delays_; }

  /// `forward` may have no program. `follows_a_layer`: the block starts with the W that the last one left. Returns
  /// whether the forward pass ends with a transfer, which leaves only a sum to do.
  bool lower(BlockBuilder& builder, LayerPass forward, LayerPass backward, bool follows_a_layer);
  /// The W that a task's last layer leaves.
  void lower_last_weight_gradients(BlockBuilder& builder, const LayerProgram& program);

  /// Two like forward passes that take turns in the same way. `is_one_prompt`: attention is that of both, and runs with
  /// the second, which has most of it. Returns false, having done nothing, where no tokens travel.
  bool lower_halves(BlockBuilder& builder, LayerPass half, bool is_one_prompt);

 private:
  /// What a forward pass computes at a stretch, and the transfers of tokens that follow.
  struct Phase {
    std::vector<LayerOp> ops;
    std::vector<LayerOp> transfers;
  };
  const std::vector<Phase>& phases_of(const LayerProgram& program);

  void run_forward(BlockBuilder& builder, const Phase& phase, int variant, bool attends = true);
  // Each returns the last transfer that it starts, or -1.
  int send_forward(BlockBuilder& builder, const Phase& phase) const;
  int backward_phase(BlockBuilder& builder, LayerPass pass, int index, bool recomputes);
  int start_transfer(BlockBuilder& builder, const LayerOp& op, TaskKind kind) const;

  LayerLowering* layers_;
  bool delays_;
  std::map<const LayerProgram*, std::vector<Phase>> phases_;
};

}  // namespace ringsim
