#include "sim/workload/layers/layer_builder.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

bool recomputes_by_operator(const Software& software) {
  return software.per_operator_recompute && software.recompute == Recompute::selective;
}

}  // namespace

LayerBuilder::LayerBuilder(const Job& of_job, const Partition& of_partition, UnitKind kind, std::string name,
                           const Layer* layer)
    : job(of_job),
      partition(of_partition),
      placement(job.layout, partition.data),
      tensor(job.layout.tensor),
      hidden(job.model.hidden),
      tokens(partition.tokens),
      own_tokens(job.software.sequence_parallel ? std::ceil(tokens / tensor) : tokens),
      stored(job, layer),
      program_{kind, std::move(name)} {
  constexpr int usual_ops = 32;
  program_.ops.reserve(usual_ops);
  program_.tensors.reserve(2 * usual_ops);
}

void LayerBuilder::start(std::optional<Recompute> repeated_from, bool sliced) {
  const bool is_selective = recomputes_by_operator(job.software) && repeated_from == Recompute::keep_attention;
  repeated_from_ = is_selective ? Recompute::selective : repeated_from;
  sliced_ = sliced;
}

LayerOp& LayerBuilder::add(OpRole role, const LayerWork& work, std::initializer_list<LayerTensor> tensors) {
  program_.ops.push_back({role, work, static_cast<int>(program_.tensors.size()), 0, repeated_from_, sliced_});
  for (const LayerTensor& held : tensors) hold(held);
  return program_.ops.back();
}

void LayerBuilder::hold(const LayerTensor& held) {
  if (held.bytes == 0) return;
  program_.tensors.push_back(held);
  if (sliced_) program_.tensors.back().bytes *= std::min(1.0, slice_tokens / tokens);
  ++program_.ops.back().tensor_count;
}

void LayerBuilder::elementwise(OpRole role, double elements, double forward_bytes, double backward_bytes,
                               int launches) {
  add(role, Elementwise{elements * forward_bytes, elements * backward_bytes, launches});
}

void LayerBuilder::collective(OpRole role, Collective collective, const Group& group, double bytes, Cause cause) {
  if (group.size == 1) return;
  add(role, BlockingCollective{{collective, group}, bytes, cause},
      {temporary("sent", bytes), temporary("received", bytes)});
}

Linear& LayerBuilder::linear(OpRole role, std::int64_t inputs, std::int64_t outputs, Split split,
                             const Storage& storage) {
  return linear(role,
                {split == Split::none ? own_tokens : tokens, split == Split::row ? ceil_div(inputs, tensor) : inputs,
                 split == Split::column ? ceil_div(outputs, tensor) : outputs, split, storage},
                1.0 * inputs * outputs);
}

Linear& LayerBuilder::linear(OpRole role, const Linear& local, double whole_parameters) {
  matrix_parameters_ += whole_parameters;
  const bool gathers = local.split == Split::column && own_tokens < tokens;
  // Unless backward gathers it again, the whole input is saved in place of this rank's share.
  const bool stays_gathered = gathers && !job.software.regathers_inputs;
  if (stays_gathered) keep(role, "gathered input", product_input_bytes() * (tokens - own_tokens) * local.inputs);
  const double input_bytes = element_bytes * local.rows * local.inputs;
  LayerOp& op =
      add(role, local,
          {temporary("input", input_bytes), temporary("gathered input", gathers && !stays_gathered ? input_bytes : 0),
           temporary("output", element_bytes * local.rows * local.outputs)});
  return std::get<Linear>(op.work);
}

void LayerBuilder::keep_product(double share) {
  if (!recomputes_by_operator(job.software) || sliced_) return;
  LayerOp& op = program_.ops.back();
  auto& product = std::get<Linear>(op.work);
  product.repeated_share = 1 - share;
  const double rows = product.split == Split::row ? own_tokens : product.rows;
  add(op.role, {}, {saved("output", share * element_bytes * rows * product.outputs)}).repeated_from = std::nullopt;
}

// The unfused figures count the operators of Hugging Face's Llama, which works in fp32 inside its norms.

void LayerBuilder::norm(OpRole role, double elements) {
  const double bytes = element_bytes * elements;
  if (job.software.fused_elementwise) {
    add(role, Elementwise{4 * elements, 6 * elements},
        {saved("output", product_input_bytes() * elements), temporary("output gradient", bytes),
         temporary("input gradient", bytes)});
  } else {
    // It keeps an fp32 copy of its input in place of the input, and the normalised values.
    add(role, Elementwise{36 * elements, 88 * elements, 8},
        {saved("fp32 input, beyond the 16-bit one", bytes), saved("normalised values", bytes), saved("output", bytes),
         temporary("fp32 intermediates", 12 * elements)});
  }
}

void LayerBuilder::dense_ffn(std::int64_t width, bool gated, bool is_shared) {
  const OpRole activation = is_shared ? OpRole::shared_activation : OpRole::ffn_activation;
  const OpRole down = is_shared ? OpRole::shared_down : OpRole::ffn_down;
  const std::int64_t local_width = ceil_div(width, tensor);
  const int branches = gated ? 2 : 1;
  const double elements = tokens * local_width;
  const double bytes = element_bytes * elements;
  linear(
      is_shared ? OpRole::shared_up : OpRole::ffn_up,
      {tokens, hidden, branches * local_width, Split::column, stored[is_shared ? Matrix::shared_up : Matrix::ffn_up]},
      1.0 * hidden * branches * width);
  keep_product(1.0 / branches);
  if (!gated) {
    add(activation, Elementwise{4 * elements, 6 * elements});
  } else if (job.software.fused_elementwise && job.software.fused_activation) {
    add(activation, Elementwise{6 * elements, 10 * elements});
  } else {
    add(activation, Elementwise{10 * elements, 18 * elements, 3}, {saved("activated gate", bytes)});
  }
  hold(saved("input", branches * bytes));
  hold(temporary("output gradient", bytes));
  hold(temporary("input gradient", branches * bytes));
  keep(down, "input", product_input_bytes() * elements);
  linear(down, width, hidden, Split::row, stored[is_shared ? Matrix::shared_down : Matrix::ffn_down]);
  keep_product(1);
}

LayerProgram LayerBuilder::finish(double dense_parameters) {
  Weights::Share& dense = program_.weights.dense;
  dense.all += std::max(0.0, dense_parameters - matrix_parameters_);
  for (const LayerOp& op : program_.ops) {
    const auto* matrix = std::get_if<Linear>(&op.work);
    if (matrix == nullptr || !matrix->has_weights) continue;
    dense.all += 1.0 * matrix->inputs * matrix->outputs;
    dense.saved_bytes += matrix->storage.bytes_saved() * matrix->inputs * matrix->outputs;
    if (!matrix->low_precision) continue;
    dense.low_precision += 1.0 * matrix->inputs * matrix->outputs;
    dense.trained += adapter_parameters(matrix->inputs, matrix->outputs);
  }
  for (Weights::Share* share : {&dense, &program_.weights.expert}) {
    if (job.software.lora_rank > 0) {
      share->all += share->trained;
    } else {
      share->trained = share->all;
    }
    if (job.workload.kind != WorkloadKind::train) share->trained = 0;
  }
  return std::move(program_);
}

}  // namespace ringsim
