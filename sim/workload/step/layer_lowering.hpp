#pragma once

#include "sim/workload/layers/layer_program.hpp"
#include "sim/workload/step/attention_lowering.hpp"
#include "sim/workload/step/sparse_lowering.hpp"

namespace ringsim {

/// Turns a program's ops into a block's operations.
class LayerLowering {
 public:
  LayerLowering(const LayerContext& context, const Partition& partition, Step& step)
      : context_(context),
        partition_(&partition),
        step_(&step),
        attention_(context, partition, step),
        sparse_(context, partition, step) {}

  void forward(BlockBuilder& builder, const LayerProgram& program, int variant);
  /// With whatever it must recompute first. `kind`: all of the pass, or either part of it.
  void backward(BlockBuilder& builder, const LayerProgram& program, int variant, TaskKind kind = TaskKind::backward);

  // The two steps of that, for some of a program's ops.
  void recompute(BlockBuilder& builder, const LayerProgram& program, std::span<const LayerOp> ops, int variant);
  void differentiate(BlockBuilder& builder, std::span<const LayerOp> ops, TaskKind kind, int variant);

  void lower(BlockBuilder& builder, const LayerOp& op, TaskKind kind, int variant);
  /// The host's share of the op, which lower() includes.
  void call(BlockBuilder& builder, const LayerOp& op, TaskKind kind) const;
  /// Issues the op's collective, and does not wait for it.
  static int start_transfer(BlockBuilder& builder, const LayerOp& op, Pass pass, Stream stream);

 private:
  void linear_forward(BlockBuilder& builder, OpRole role, const Linear& linear);
  void linear_backward(BlockBuilder& builder, OpRole role, const Linear& linear, TaskKind kind);
  KernelWork weight_gradient_of(const Linear& linear);
  void experts(BlockBuilder& builder, OpRole role, const RoutedExperts& work, TaskKind kind);

  /// A product and a tensor-parallel collective that comes before or after it.
  void product_with_collective(BlockBuilder& builder, OpRole role, const KernelWork& product, Collective collective,
                               double bytes);
  /// Of each element that the tensor ranks gather for a product.
  double gathered_bytes(const Linear& linear) const;
  int tensor_transfer(BlockBuilder& builder, Collective collective, double bytes);
  KernelWork product_of(const Linear& linear, double rows, double columns, double depth, bool reads_weights);
  /// An engine's kernels widen narrow weights as they read them.
  int kernels_weight_bits(const Storage& storage) const;
  /// Training turns them into the product's type in a pass of its own, as QLoRA does.
  KernelWork weight_conversion(const Storage& storage, double weights);
  /// What training with block scales does to a product's input, or to its output's gradient, beyond the one
  /// quantizing that each product includes.
  KernelWork block_quantizing(DataType type, double elements, Pass pass);
  KernelWork adapters(double rows, double inputs, double outputs);

  LayerContext context_;
  const Partition* partition_;
  Step* step_;
  AttentionLowering attention_;
  SparseLowering sparse_;
};

}  // namespace ringsim
