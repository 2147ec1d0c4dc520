#include "sim/workload/step/layer_lowering.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "sim/workload/step/decode_lowering.hpp"

namespace ringsim {
namespace {

constexpr int scan_launches = 6;     // the convolution, and Mamba-2's five kernels
constexpr int experts_launches = 3;  // two grouped products and the activation

Collective adjoint_of(Collective collective) {
  if (collective == Collective::all_gather) return Collective::reduce_scatter;
  return collective == Collective::reduce_scatter ? Collective::all_gather : collective;
}

std::int64_t whole_count(double count) { return static_cast<std::int64_t>(std::ceil(count)); }

bool is_repeated(const LayerOp& op, Recompute recompute) { return op.repeated_from && *op.repeated_from <= recompute; }

}  // namespace

bool is_kept(const LayerOp& op, Recompute recompute) { return !op.sliced && !is_repeated(op, recompute); }

double kept_bytes(const LayerProgram& program, Recompute recompute) {
  double bytes = 0;
  for (const LayerOp& op : program.ops) bytes += is_kept(op, recompute) ? program.tensor_bytes(op, Lifetime::saved) : 0;
  return bytes;
}

void LayerLowering::forward(BlockBuilder& builder, const LayerProgram& program, int variant) {
  for (const LayerOp& op : program.ops) lower(builder, op, Pass::forward, variant);
}

void LayerLowering::backward(BlockBuilder& builder, const LayerProgram& program, int variant) {
  const Recompute recompute = job_->software.recompute;
  for (const LayerOp& op : program.ops) {
    const auto* attention = std::get_if<const Attention*>(&op.work);
    const auto* linear = std::get_if<Linear>(&op.work);
    if (is_repeated(op, recompute) && linear != nullptr) {
      Linear rest = *linear;
      rest.used_share *= linear->repeated_share;
      if (rest.used_share > 0) linear_forward(builder, label_of(op.role), rest);
    } else if (is_repeated(op, recompute)) {
      lower(builder, op, Pass::forward, variant);
    } else if (attention != nullptr && op.repeated_from && recompute == Recompute::keep_attention) {
      attention_.lower_head_exchanges(builder, **attention, variant);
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
  if (const auto* linear = std::get_if<Linear>(&op.work)) {
    is_forward ? linear_forward(builder, label_of(op.role), *linear)
               : linear_backward(builder, label_of(op.role), *linear);
  } else if (const auto* elementwise = std::get_if<Elementwise>(&op.work)) {
    const int launches = elementwise->launches;
    const double bytes = is_forward ? elementwise->forward_bytes : elementwise->backward_bytes;
    builder.kernel(label_of(op.role), launches * timer.memory_bound(bytes / launches), Cause::compute, launches);
  } else if (const auto* collective = std::get_if<BlockingCollective>(&op.work)) {
    const Pattern pattern{is_forward ? collective->pattern.collective : adjoint_of(collective->pattern.collective),
                          collective->pattern.group};
    builder.wait(builder.transfer(label_of(op.role), pattern, collective->bytes, collective->cause));
  } else if (const auto* stall = std::get_if<Stall>(&op.work)) {
    if (is_forward) builder.stall(stall->seconds);
  } else if (const auto* scan = std::get_if<ScanShape>(&op.work)) {
    builder.kernel(label_of(op.role), timer.scan(*scan, pass), Cause::compute, scan->length > 1 ? scan_launches : 2);
  } else if (const auto* routed = std::get_if<RoutedExperts>(&op.work)) {
    experts(builder, label_of(op.role), *routed, pass);
  } else if (const auto* attention = std::get_if<const Attention*>(&op.work)) {
    if (job_->workload.kind == WorkloadKind::decode) {
      lower_decode_attention(builder, *job_, *partition_, step_->placement, **attention);
    } else {
      attention_.lower(builder, **attention, pass, variant);
    }
  }
}

void LayerLowering::linear_forward(BlockBuilder& builder, const char* name, const Linear& linear) {
  const double rows = linear.rows * linear.used_share;
  const double seconds = product_seconds(linear, rows, linear.outputs, linear.inputs, true) +
                         (linear.low_precision ? adapter_seconds(rows, linear.inputs, linear.outputs) : 0);
  const bool by_sequence = job_->software.sequence_parallel;
  if (linear.split == Split::column && by_sequence) {
    product_with_collective(builder, name, seconds, Collective::all_gather,
                            gathered_bytes(linear) * linear.rows * linear.inputs);
  } else if (linear.split == Split::row) {
    product_with_collective(builder, name, seconds, by_sequence ? Collective::reduce_scatter : Collective::all_reduce,
                            element_bytes * linear.rows * linear.outputs);
  } else {
    builder.kernel(name, seconds);
  }
}

void LayerLowering::linear_backward(BlockBuilder& builder, const char* name, const Linear& linear) {
  const Software& software = job_->software;
  const double rows = linear.rows * linear.used_share;
  const double input_gradient_s = product_seconds(linear, rows, linear.inputs, linear.outputs, true);
  double weight_gradient_s = linear.low_precision ? 2 * adapter_seconds(rows, linear.inputs, linear.outputs) : 0;
  if (software.lora_rank == 0 || !linear.has_weights) {
    weight_gradient_s = product_seconds(linear, linear.outputs, linear.inputs, rows, false);
    const double buffer_bytes = software.gradient_bits / 8.0 * linear.inputs * linear.outputs;
    const double accumulation_s = builder.timer().memory_bound(2 * buffer_bytes);
    weight_gradient_s =
        software.fused_accumulation ? std::max(weight_gradient_s, accumulation_s) : weight_gradient_s + accumulation_s;
  }

  if (linear.split == Split::row && software.sequence_parallel) {
    product_with_collective(builder, name, input_gradient_s, Collective::all_gather,
                            gathered_bytes(linear) * linear.rows * linear.outputs);
    builder.kernel(name, weight_gradient_s);
    return;
  }
  const double elements = linear.split == Split::column ? linear.rows * linear.inputs : 0;
  const Collective reduce = software.sequence_parallel ? Collective::reduce_scatter : Collective::all_reduce;
  if (!software.regathers_inputs) {
    product_with_collective(builder, name, input_gradient_s, reduce, element_bytes * elements);
    builder.kernel(name, weight_gradient_s);
    return;
  }
  // As in Megatron-LM, the input is gathered again beside the first product, and its gradient reduced beside the
  // second.
  const int gather = tensor_transfer(builder, Collective::all_gather,
                                     software.sequence_parallel ? gathered_bytes(linear) * elements : 0);
  builder.kernel(name, input_gradient_s);
  builder.wait(gather);
  const int reduction = tensor_transfer(builder, reduce, element_bytes * elements);
  builder.kernel(name, weight_gradient_s);
  builder.wait(reduction);
}

void LayerLowering::experts(BlockBuilder& builder, const char* name, const RoutedExperts& work, Pass pass) {
  const auto seconds_of = [&](const ExpertsShape& shape) {
    const double flops = 2.0 * shape.rows * shape.hidden * shape.width * (shape.gated ? 3 : 2);
    if (pass == Pass::backward && job_->software.lora_rank == 0) return builder.timer().experts(shape, pass);
    // Frozen experts need only their inputs' gradients, which cost what forward does.
    const double adapters_s = adapter_seconds(shape.rows, shape.hidden, shape.width * (shape.gated ? 2 : 1)) +
                              adapter_seconds(shape.rows, shape.width, shape.hidden);
    return with_narrow_weights(builder.timer().experts(shape, Pass::forward), flops, {work.stored_bits, shape.type}) +
           adapters_s * (pass == Pass::forward ? 1 : 2);
  };
  const double mean_s = seconds_of(work.mean);
  builder.kernel(name, mean_s, Cause::compute, experts_launches * (pass == Pass::forward ? 1 : 2));
  builder.kernel("busiest experts", seconds_of(work.busiest) - mean_s, Cause::imbalance, 0);
}

void LayerLowering::product_with_collective(BlockBuilder& builder, const char* name, double product_s,
                                            Collective collective, double bytes) {
  // Overlapped, the product runs in one piece for each rank, and one piece has nothing to run beside.
  const double alone_s = job_->software.overlap_tensor ? product_s / job_->layout.tensor : product_s;
  const bool comes_first = collective == Collective::all_gather;
  if (!comes_first) builder.kernel(name, alone_s);
  const int transfer = tensor_transfer(builder, collective, bytes);
  builder.kernel(name, product_s - alone_s, Cause::compute, 0);
  builder.wait(transfer);
  const double transfer_s = builder.transfer_seconds({collective, step_->placement.along(Axis::tensor)}, bytes);
  const double hidden_s = std::min(transfer_s, product_s - alone_s);
  builder.kernel(name, job_->software.tensor_overlap_cost * hidden_s, Cause::tensor, 0);
  if (comes_first) builder.kernel(name, alone_s);
}

double LayerLowering::gathered_bytes(const Linear& linear) const {
  return job_->software.fp8_gathers && linear.low_precision ? bytes_of(job_->workload.precision) : element_bytes;
}

int LayerLowering::tensor_transfer(BlockBuilder& builder, Collective collective, double bytes) {
  return builder.transfer(
      enum_names<Collective>[static_cast<int>(collective)], { collective, step_->placement.along(Axis::tensor) }, bytes,
      Cause::tensor);
}

double LayerLowering::product_seconds(const Linear& linear, double rows, double columns, double depth,
                                      bool reads_weights) {
  const GemmShape shape{whole_count(rows), whole_count(columns), whole_count(depth), 1, linear.storage.product};
  const double seconds = step_->kernels->gemm(shape);
  return reads_weights ? with_narrow_weights(seconds, executed_flops(shape), linear.storage) : seconds;
}

double LayerLowering::with_narrow_weights(double seconds, double flops, const Storage& storage) {
  // Weights stored narrower than they are used shorten the reading, but not the arithmetic.
  const double stored_share = storage.bits / (8.0 * bytes_of(storage.product));
  if (stored_share >= 1) return seconds;
  return std::max(seconds * stored_share,
                  std::min(seconds, flops / step_->kernels->large_gemm_flops_per_s(storage.product)));
}

double LayerLowering::adapter_seconds(double rows, double inputs, double outputs) {
  const int rank = job_->software.lora_rank;
  if (rank == 0) return 0;
  KernelTimer& timer = *step_->kernels;
  return timer.gemm({whole_count(rows), rank, whole_count(inputs)}) +
         timer.gemm({whole_count(rows), whole_count(outputs), rank}) +
         timer.memory_bound(3 * element_bytes * rows * outputs);
}

}  // namespace ringsim
