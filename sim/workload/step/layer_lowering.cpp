#include "sim/workload/step/layer_lowering.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "sim/core/overloaded.hpp"
#include "sim/workload/pipeline/weight_gradients.hpp"
#include "sim/workload/step/decode_lowering.hpp"

namespace ringsim {
namespace {

constexpr int scan_launches = 6;  // the convolution, and Mamba-2's five kernels
// FLA's: the decays' sums, the keys' scores, their inverse, W and U, the states and the output.
constexpr int delta_rule_launches = 6;
constexpr int experts_launches = 3;  // two grouped products and the activation

Collective adjoint_of(Collective collective) {
  if (collective == Collective::all_gather) return Collective::reduce_scatter;
  return collective == Collective::reduce_scatter ? Collective::all_gather : collective;
}

std::int64_t whole_count(double count) { return static_cast<std::int64_t>(std::ceil(count)); }

}  // namespace

void LayerLowering::forward(BlockBuilder& builder, const LayerProgram& program, int variant) {
  for (const LayerOp& op : program.ops) lower(builder, op, TaskKind::forward, variant);
}

void LayerLowering::backward(BlockBuilder& builder, const LayerProgram& program, int variant, TaskKind kind) {
  const int times = kind == TaskKind::weight_gradients ? deferred_recomputations(context_.software, program) : 1;
  for (int time = 0; time < times; ++time) recompute(builder, program, program.ops, variant);
  differentiate(builder, program.ops, kind, variant);
}

void LayerLowering::recompute(BlockBuilder& builder, const LayerProgram& program, std::span<const LayerOp> ops,
                              int variant) {
  const Software& software = context_.software;
  const Recompute recompute = program.recompute;
  // torchtitan's policy names reduce-scatters and all-to-alls, but only the compiler shows them to it.
  const bool keeps_transfers =
      software.modules == Modules::torchtitan && software.compile && recompute == Recompute::selective;
  // Its checkpoints do not stop early, so only the compiler drops a layer's last product.
  const bool runs_to_the_end =
      software.modules == Modules::torchtitan && !software.compile && recompute != Recompute::none;
  for (const LayerOp& op : ops) {
    const auto* attention = std::get_if<const Attention*>(&op.work);
    const auto* linear = std::get_if<Linear>(&op.work);
    const auto* collective = std::get_if<BlockingCollective>(&op.work);
    if (linear != nullptr && (op.is_repeated(recompute) || (runs_to_the_end && op.role == OpRole::ffn_down))) {
      // A product that was kept still needs its gathered input, and its reduction unless that was kept too.
      Linear rest = *linear;
      rest.used_share *= linear->repeated_share;
      if (keeps_transfers && rest.split == Split::row) rest.split = Split::none;
      call(builder, op, TaskKind::forward);
      linear_forward(builder, op.role, rest);
    } else if (keeps_transfers && collective != nullptr && collective->pattern.collective != Collective::all_gather) {
      continue;
    } else if (op.is_repeated(recompute)) {
      lower(builder, op, TaskKind::forward, variant);
    } else if (attention != nullptr && op.repeated_from && recompute == Recompute::keep_attention) {
      if ((*attention)->is_sparse()) {
        sparse_.lower_gather(builder, **attention, variant);
      } else {
        attention_.lower_head_exchanges(builder, **attention, variant);
      }
    }
  }
  // A blockwise FFN redoes each slice just before its backward pass. That is all that selective recompute asks of it.
  for (const LayerOp& op : ops) {
    if (op.sliced && recompute != Recompute::selective) lower(builder, op, TaskKind::forward, variant);
  }
}

void LayerLowering::differentiate(BlockBuilder& builder, std::span<const LayerOp> ops, TaskKind kind, int variant) {
  for (const LayerOp& op : ops | std::views::reverse) {
    if (kind != TaskKind::backward && can_defer_weight_gradient(context_.software, op)) {
      lower(builder, op, kind, variant);
    } else if (kind != TaskKind::weight_gradients) {
      lower(builder, op, TaskKind::backward, variant);
    }
  }
}

void LayerLowering::lower(BlockBuilder& builder, const LayerOp& op, TaskKind kind, int variant) {
  const Pass pass = pass_of(kind);
  const bool is_forward = pass == Pass::forward;
  KernelTimer& timer = builder.timer();
  call(builder, op, kind);
  std::visit(
      Overloaded{[](std::monostate) {},
                 [&](const Linear& linear) {
                   is_forward ? linear_forward(builder, op.role, linear)
                              : linear_backward(builder, op.role, linear, kind);
                 },
                 [&](const Elementwise& work) {
                   const MemoryShape each{(is_forward ? work.forward_bytes : work.backward_bytes) / work.launches};
                   if (each.bytes == 0) return;
                   builder.kernel(op.role, work.launches * timer.time(each), Cause::compute, work.launches);
                 },
                 [&](const BlockingCollective&) { builder.wait(start_transfer(builder, op, pass, Stream::transfer)); },
                 [&](const Stall& stall) { builder.read_back(is_forward ? stall.seconds : 0); },
                 [&](const ScanShape& scan) {
                   builder.kernel(op.role, timer.time(scan, pass), Cause::compute, scan.length > 1 ? scan_launches : 2);
                 },
                 [&](const DeltaRuleShape& rule) {
                   builder.kernel(op.role, timer.time(rule, pass), Cause::compute,
                                  rule.length > 1 && !rule.fused ? delta_rule_launches * (is_forward ? 1 : 2) : 1);
                 },
                 [&](const StateSummary& summary) { builder.kernel(op.role, timer.time(summary.slice)); },
                 [&](const AttentionShape& shape) { builder.kernel(op.role, timer.time(shape, pass)); },
                 [&](const RoutedExperts& work) { experts(builder, op.role, work, kind); },
                 [&](const Attention* attention) {
                   if (context_.workload.kind == WorkloadKind::decode) {
                     lower_decode_attention(builder, context_, *partition_, step_->placement, *attention);
                   } else if (attention->is_sparse()) {
                     sparse_.lower(builder, *attention, pass, variant);
                   } else {
                     attention_.lower(builder, *attention, pass, variant);
                   }
                 }},
      op.work);
}

void LayerLowering::call(BlockBuilder& builder, const LayerOp& op, TaskKind kind) const {
  HostCall made = host_call(context_, op, pass_of(kind));
  // Each part of a backward pass is called, and they share its kernels.
  if (kind == TaskKind::input_gradients) made.launches -= made.launches / 2;
  if (kind == TaskKind::weight_gradients) made.launches /= 2;
  builder.call(made);
}

int LayerLowering::start_transfer(BlockBuilder& builder, const LayerOp& op, Pass pass, Stream stream) {
  const auto& work = std::get<BlockingCollective>(op.work);
  const bool is_forward = pass == Pass::forward;
  Pattern pattern = work.pattern;
  if (!is_forward && !work.has_gradient) return -1;
  if (!is_forward) pattern.dispatch = pattern.dispatch.reversed();
  if (!is_forward) pattern.collective = work.backward.value_or(adjoint_of(pattern.collective));
  return builder.transfer(label_of(group_of(op.role)), pattern, work.bytes, work.cause, stream);
}

void LayerLowering::linear_forward(BlockBuilder& builder, OpRole role, const Linear& linear) {
  const double rows = linear.rows * linear.used_share;
  KernelWork product = rows > 0 ? product_of(linear, rows, linear.outputs, linear.inputs, true) : KernelWork{};
  const bool by_sequence = context_.software.sequence_parallel;
  if (linear.low_precision && rows > 0) {
    product += adapters(rows, linear.inputs, linear.outputs);
    const int sharers = linear.split == Split::column && by_sequence ? context_.layout.tensor : 1;
    product += block_quantizing(linear.storage.product, rows * linear.inputs / sharers, Pass::forward);
  }
  if (linear.split == Split::column && by_sequence) {
    product_with_collective(builder, role, product, Collective::all_gather,
                            gathered_bytes(linear) * linear.rows * linear.inputs);
  } else if (linear.split == Split::row) {
    product_with_collective(builder, role, product, by_sequence ? Collective::reduce_scatter : Collective::all_reduce,
                            element_bytes * linear.rows * linear.outputs);
  } else {
    builder.kernel(role, std::move(product));
  }
}

KernelWork LayerLowering::weight_gradient_of(const Linear& linear) {
  const Software& software = context_.software;
  const double rows = linear.rows * linear.used_share;
  if (software.lora_rank > 0 && linear.has_weights)
    return linear.low_precision ? 2 * adapters(rows, linear.inputs, linear.outputs) : KernelWork{};
  const KernelWork product = product_of(linear, linear.outputs, linear.inputs, rows, false);
  const double buffer_bytes = software.gradient_bits / 8.0 * linear.inputs * linear.outputs;
  const KernelWork accumulation = step_->kernels->time(MemoryShape{2 * buffer_bytes});
  return software.fuses_accumulation() ? lasting(std::max(product.seconds, accumulation.seconds), product)
                                       : product + accumulation;
}

void LayerLowering::linear_backward(BlockBuilder& builder, OpRole role, const Linear& linear, TaskKind kind) {
  if (kind == TaskKind::weight_gradients) {
    builder.kernel(role, weight_gradient_of(linear));
    return;
  }
  const Software& software = context_.software;
  const double rows = linear.rows * linear.used_share;
  const bool gathers_gradient = linear.split == Split::row && software.sequence_parallel;
  const KernelWork input_gradient =
      product_of(linear, rows, linear.inputs, linear.outputs, true) +
      block_quantizing(linear.storage.product, rows * linear.outputs / (gathers_gradient ? context_.layout.tensor : 1),
                       Pass::backward);
  const KernelWork weight_gradient = kind == TaskKind::backward ? weight_gradient_of(linear) : KernelWork{};

  if (gathers_gradient) {
    // Under block scales, each of the two products gathers the gradient as it was quantized for it.
    const bool is_twice = software.fp8_gathers && software.lora_rank == 0 && has_block_scales(linear.storage.product);
    product_with_collective(builder, role, input_gradient, Collective::all_gather,
                            (is_twice ? 2 : 1) * gathered_bytes(linear) * linear.rows * linear.outputs);
    builder.kernel(role, weight_gradient);
    return;
  }
  const double elements = linear.split == Split::column ? linear.rows * linear.inputs : 0;
  const Collective reduce = software.sequence_parallel ? Collective::reduce_scatter : Collective::all_reduce;
  if (!software.regathers_inputs) {
    product_with_collective(builder, role, input_gradient, reduce, element_bytes * elements);
    builder.kernel(role, weight_gradient);
    return;
  }
  // As in Megatron-LM, the input is gathered again beside the first product, and its gradient reduced beside the
  // second.
  const int gather = tensor_transfer(builder, Collective::all_gather,
                                     software.sequence_parallel ? gathered_bytes(linear) * elements : 0);
  builder.kernel(role, input_gradient);
  builder.wait(gather);
  const int reduction = tensor_transfer(builder, reduce, element_bytes * elements);
  builder.kernel(role, weight_gradient);
  builder.wait(reduction);
}

void LayerLowering::experts(BlockBuilder& builder, OpRole role, const RoutedExperts& work, TaskKind kind) {
  const Pass pass = pass_of(kind);
  // The products for the inputs' gradients and those for the weights' have the same FLOPs.
  const double share = kind == TaskKind::forward || kind == TaskKind::backward ? 1 : 0.5;
  const Storage storage{work.stored_bits, work.mean.type};
  const bool is_forward = pass == Pass::forward;
  const auto kernels_for = [&](ExpertsShape shape) {
    const int up = shape.gated ? 2 * shape.width : shape.width;
    shape.weight_bits = kernels_weight_bits(storage);
    // Frozen experts need only their inputs' gradients, which cost what forward does.
    KernelWork kernels = builder.timer().time(shape, context_.software.lora_rank > 0 ? Pass::forward : pass);
    kernels += (is_forward ? 1 : 2) *
               (adapters(shape.rows, shape.hidden, up) + adapters(shape.rows, shape.width, shape.hidden));
    kernels += weight_conversion(storage, 1.0 * shape.experts * shape.hidden * (up + shape.width));
    kernels += block_quantizing(shape.type, 1.0 * shape.rows * (shape.hidden + (is_forward ? shape.width : up)), pass);
    return share * std::move(kernels);
  };
  const KernelWork mean = kernels_for(work.mean);
  builder.kernel(role, mean, Cause::compute, experts_launches * (kind == TaskKind::backward ? 2 : 1));
  builder.overhead(OpGroup::busiest_experts, kernels_for(work.busiest).seconds - mean.seconds, Cause::imbalance);
}

void LayerLowering::product_with_collective(BlockBuilder& builder, OpRole role, const KernelWork& product,
                                            Collective collective, double bytes) {
  // Overlapped, the product runs in one piece for each rank, and one piece has nothing to run beside.
  const double product_s = product.seconds;
  const double alone_s = context_.software.overlap_tensor ? product_s / context_.layout.tensor : product_s;
  const bool comes_first = collective == Collective::all_gather;
  if (!comes_first) builder.kernel(role, piece_of(product, alone_s));
  const int transfer = tensor_transfer(builder, collective, bytes);
  builder.kernel(role, piece_of(product, product_s - alone_s), Cause::compute, 0);
  builder.wait(transfer);
  const double transfer_s = builder.transfer_seconds({collective, step_->placement.along(Axis::tensor)}, bytes);
  const double hidden_s = std::min(transfer_s, product_s - alone_s);
  builder.overhead(group_of(role), context_.software.tensor_overlap_cost * hidden_s, Cause::tensor);
  if (comes_first) builder.kernel(role, piece_of(product, alone_s));
}

double LayerLowering::gathered_bytes(const Linear& linear) const {
  return context_.software.fp8_gathers && linear.low_precision ? scaled_bytes_of(context_.workload.precision)
                                                               : element_bytes;
}

int LayerLowering::tensor_transfer(BlockBuilder& builder, Collective collective, double bytes) {
  return builder.transfer(
      enum_names<Collective>[static_cast<int>(collective)], { collective, step_->placement.along(Axis::tensor) }, bytes,
      Cause::tensor);
}

KernelWork LayerLowering::product_of(const Linear& linear, double rows, double columns, double depth,
                                     bool reads_weights) {
  GemmShape shape{whole_count(rows), whole_count(columns), whole_count(depth), 1, linear.storage.product};
  if (!reads_weights) return step_->kernels->time(shape);
  shape.weight_bits = kernels_weight_bits(linear.storage);
  return step_->kernels->time(shape) + weight_conversion(linear.storage, columns * depth);
}

int LayerLowering::kernels_weight_bits(const Storage& storage) const {
  return context_.workload.kind == WorkloadKind::train ? 0 : storage.widened_bits();
}

KernelWork LayerLowering::weight_conversion(const Storage& storage, double weights) {
  if (context_.workload.kind != WorkloadKind::train) return {};
  // Transformer Engine quantizes its weights once a step, and torchao for each product.
  const bool is_quantized = has_block_scales(storage.product) && storage.bits >= 16 &&
                            context_.software.modules != Modules::transformer_engine;
  if (!is_quantized && storage.widened_bits() == 0) return {};
  return step_->kernels->time(MemoryShape{weights * (storage.bits / 8 + scaled_bytes_of(storage.product))});
}

KernelWork LayerLowering::block_quantizing(DataType type, double elements, Pass pass) {
  if (!has_block_scales(type) || context_.workload.kind != WorkloadKind::train || context_.software.lora_rank > 0)
    return {};
  // NVFP4 first reads a tensor for its largest value.
  double bytes = type == DataType::fp4 ? element_bytes : 0;
  // Forward also writes its input in the other orientation: MXFP8's in the same kernel, and NVFP4's in one that
  // applies the Hadamard transform.
  if (pass == Pass::forward) bytes = 2 * bytes + scaled_bytes_of(type);
  return step_->kernels->time(MemoryShape{bytes * elements});
}

KernelWork LayerLowering::adapters(double rows, double inputs, double outputs) {
  const int rank = context_.software.lora_rank;
  if (rank == 0) return {};
  KernelTimer& timer = *step_->kernels;
  return timer.time(GemmShape{whole_count(rows), rank, whole_count(inputs)}) +
         timer.time(GemmShape{whole_count(rows), whole_count(outputs), rank}) +
         timer.time(MemoryShape{3 * element_bytes * rows * outputs});
}

}  // namespace ringsim
