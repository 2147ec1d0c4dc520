#include "sim/workload/step/layer_lowering.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "sim/core/overloaded.hpp"
#include "sim/workload/step/decode_lowering.hpp"

namespace ringsim {
namespace {

constexpr int scan_launches = 6;  // the convolution, and Mamba-2's five kernels
constexpr int delta_rule_launches =
    6;  // FLA's: the decays' sums, the keys' scores, their inverse, W and U, the states, the output
constexpr int experts_launches = 3;  // two grouped products and the activation

Collective adjoint_of(Collective collective) {
  if (collective == Collective::all_gather) return Collective::reduce_scatter;
  return collective == Collective::reduce_scatter ? Collective::all_gather : collective;
}

std::int64_t whole_count(double count) { return static_cast<std::int64_t>(std::ceil(count)); }

}  // namespace

void LayerLowering::forward(BlockBuilder& builder, const LayerProgram& program, int variant) {
  for (const LayerOp& op : program.ops) lower(builder, op, Pass::forward, variant);
}

void LayerLowering::backward(BlockBuilder& builder, const LayerProgram& program, int variant) {
  const Software& software = context_.software;
  const Recompute recompute = software.recompute;
  // torchtitan's policy names reduce-scatters and all-to-alls, but only the compiler shows them to it.
  const bool keeps_transfers =
      software.modules == Modules::torchtitan && software.compile && recompute == Recompute::selective;
  // Its checkpoints do not stop early, so only the compiler drops a layer's last product.
  const bool runs_to_the_end =
      software.modules == Modules::torchtitan && !software.compile && recompute != Recompute::none;
  for (const LayerOp& op : program.ops) {
    const auto* attention = std::get_if<const Attention*>(&op.work);
    const auto* linear = std::get_if<Linear>(&op.work);
    const auto* collective = std::get_if<BlockingCollective>(&op.work);
    if (linear != nullptr && (op.is_repeated(recompute) || (runs_to_the_end && op.role == OpRole::ffn_down))) {
      // A product that was kept still needs its gathered input, and its reduction unless that was kept too.
      Linear rest = *linear;
      rest.used_share *= linear->repeated_share;
      if (keeps_transfers && rest.split == Split::row) rest.split = Split::none;
      linear_forward(builder, op.role, rest);
    } else if (keeps_transfers && collective != nullptr && collective->pattern.collective != Collective::all_gather) {
      continue;
    } else if (op.is_repeated(recompute)) {
      lower(builder, op, Pass::forward, variant);
    } else if (attention != nullptr && op.repeated_from && recompute == Recompute::keep_attention) {
      if ((*attention)->is_sparse()) {
        sparse_.lower_gather(builder, **attention, variant);
      } else {
        attention_.lower_head_exchanges(builder, **attention, variant);
      }
    }
  }
  // A blockwise FFN redoes each slice just before its backward pass. That is all that selective recompute asks of it.
  for (const LayerOp& op : program.ops) {
    if (op.sliced && recompute != Recompute::selective) lower(builder, op, Pass::forward, variant);
  }
  for (const LayerOp& op : program.ops | std::views::reverse) lower(builder, op, Pass::backward, variant);
}

void LayerLowering::lower(BlockBuilder& builder, const LayerOp& op, Pass pass, int variant) {
  const bool is_forward = pass == Pass::forward;
  KernelTimer& timer = builder.timer();
  std::visit(
      Overloaded{[](std::monostate) {},
                 [&](const Linear& linear) {
                   is_forward ? linear_forward(builder, op.role, linear) : linear_backward(builder, op.role, linear);
                 },
                 [&](const Elementwise& work) {
                   const MemoryShape each{(is_forward ? work.forward_bytes : work.backward_bytes) / work.launches};
                   builder.kernel(op.role, work.launches * timer.time(each), Cause::compute, work.launches);
                 },
                 [&](const BlockingCollective& work) {
                   const Pattern pattern{is_forward ? work.pattern.collective : adjoint_of(work.pattern.collective),
                                         work.pattern.group};
                   builder.wait(builder.transfer(label_of(group_of(op.role)), pattern, work.bytes, work.cause));
                 },
                 [&](const Stall& stall) { builder.stall(is_forward ? stall.seconds : 0); },
                 [&](const ScanShape& scan) {
                   builder.kernel(op.role, timer.time(scan, pass), Cause::compute, scan.length > 1 ? scan_launches : 2);
                 },
                 [&](const DeltaRuleShape& rule) {
                   builder.kernel(op.role, timer.time(rule, pass), Cause::compute,
                                  rule.length > 1 && !rule.fused ? delta_rule_launches * (is_forward ? 1 : 2) : 1);
                 },
                 [&](const RoutedExperts& work) { experts(builder, op.role, work, pass); },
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

void LayerLowering::linear_forward(BlockBuilder& builder, OpRole role, const Linear& linear) {
  const double rows = linear.rows * linear.used_share;
  KernelWork product = rows > 0 ? product_of(linear, rows, linear.outputs, linear.inputs, true) : KernelWork{};
  if (linear.low_precision && rows > 0) product += adapters(rows, linear.inputs, linear.outputs);
  const bool by_sequence = context_.software.sequence_parallel;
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

void LayerLowering::linear_backward(BlockBuilder& builder, OpRole role, const Linear& linear) {
  const Software& software = context_.software;
  const double rows = linear.rows * linear.used_share;
  const KernelWork input_gradient = product_of(linear, rows, linear.inputs, linear.outputs, true);
  KernelWork weight_gradient = linear.low_precision ? 2 * adapters(rows, linear.inputs, linear.outputs) : KernelWork{};
  if (software.lora_rank == 0 || !linear.has_weights) {
    const KernelWork product = product_of(linear, linear.outputs, linear.inputs, rows, false);
    const double buffer_bytes = software.gradient_bits / 8.0 * linear.inputs * linear.outputs;
    const KernelWork accumulation = builder.timer().time(MemoryShape{2 * buffer_bytes});
    weight_gradient = software.fuses_accumulation() ? lasting(std::max(product.seconds, accumulation.seconds), product)
                                                    : product + accumulation;
  }

  if (linear.split == Split::row && software.sequence_parallel) {
    product_with_collective(builder, role, input_gradient, Collective::all_gather,
                            gathered_bytes(linear) * linear.rows * linear.outputs);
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

void LayerLowering::experts(BlockBuilder& builder, OpRole role, const RoutedExperts& work, Pass pass) {
  const auto kernels_for = [&](const ExpertsShape& shape) {
    const double flops = 2.0 * shape.rows * shape.hidden * shape.width * (shape.gated ? 3 : 2);
    if (pass == Pass::backward && context_.software.lora_rank == 0) return builder.timer().time(shape, pass);
    // Frozen experts need only their inputs' gradients, which cost what forward does.
    const KernelWork both_adapters = adapters(shape.rows, shape.hidden, shape.width * (shape.gated ? 2 : 1)) +
                                     adapters(shape.rows, shape.width, shape.hidden);
    return with_narrow_weights(builder.timer().time(shape), flops, {work.stored_bits, shape.type}) +
           (pass == Pass::forward ? 1 : 2) * both_adapters;
  };
  const KernelWork mean = kernels_for(work.mean);
  builder.kernel(role, mean, Cause::compute, experts_launches * (pass == Pass::forward ? 1 : 2));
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
  return context_.software.fp8_gathers && linear.low_precision ? bytes_of(context_.workload.precision) : element_bytes;
}

int LayerLowering::tensor_transfer(BlockBuilder& builder, Collective collective, double bytes) {
  return builder.transfer(
      enum_names<Collective>[static_cast<int>(collective)], { collective, step_->placement.along(Axis::tensor) }, bytes,
      Cause::tensor);
}

KernelWork LayerLowering::product_of(const Linear& linear, double rows, double columns, double depth,
                                     bool reads_weights) {
  const GemmShape shape{whole_count(rows), whole_count(columns), whole_count(depth), 1, linear.storage.product};
  if (!reads_weights) return step_->kernels->time(shape);
  return with_narrow_weights(step_->kernels->time(shape), executed_flops(shape), linear.storage);
}

KernelWork LayerLowering::with_narrow_weights(KernelWork work, double flops, const Storage& storage) {
  // Weights stored narrower than they are used shorten the reading, but not the arithmetic.
  const double stored_share = storage.bits / (8.0 * bytes_of(storage.product));
  if (stored_share >= 1) return work;
  const double arithmetic_s = std::min(work.seconds, flops / step_->kernels->large_gemm_flops_per_s(storage.product));
  const double seconds = std::max(work.seconds * stored_share, arithmetic_s);
  return lasting(seconds, std::move(work));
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
