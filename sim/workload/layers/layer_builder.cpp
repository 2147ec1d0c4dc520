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

LayerBuilder::LayerBuilder(const Job& of_job, const Partition& of_partition, std::string name, const Layer* layer)
    : job(of_job),
      partition(of_partition),
      placement(job.layout, partition.data),
      tensor(job.layout.tensor),
      hidden(job.model.hidden),
      tokens(partition.tokens),
      own_tokens(job.software.sequence_parallel ? std::ceil(tokens / tensor) : tokens),
      stored(job, layer),
      program_{std::move(name)} {
  constexpr int usual_items = 32;
  program_.ops.reserve(usual_items);
}

void LayerBuilder::start(const char* name, std::optional<Recompute> repeated_from, bool sliced) {
  if (recomputes_by_operator(job.software) && repeated_from == Recompute::keep_attention) {
    repeated_from = Recompute::selective;
  }
  current_ = {.name = name, .repeated_from = repeated_from, .sliced = sliced};
}

LayerOp& LayerBuilder::add(LayerWork work, double saved_bytes, double working_bytes) {
  const double share = current_.sliced ? std::min(1.0, slice_tokens / tokens) : 1;
  LayerOp& op = program_.ops.emplace_back(current_);
  op.work = work;
  op.saved_bytes = share * saved_bytes;
  op.working_bytes = share * working_bytes;
  return op;
}

void LayerBuilder::elementwise(double elements, double forward_bytes, double backward_bytes, int launches) {
  add(Elementwise{elements * forward_bytes, elements * backward_bytes, launches});
}

void LayerBuilder::collective(Collective collective, const Group& group, double bytes, Cause cause) {
  if (group.size > 1) add(BlockingCollective{{collective, group}, bytes, cause}, 0, 2 * bytes);
}

Linear& LayerBuilder::linear(std::int64_t inputs, std::int64_t outputs, Split split, const Storage& storage) {
  return linear({split == Split::none ? own_tokens : tokens, split == Split::row ? ceil_div(inputs, tensor) : inputs,
                 split == Split::column ? ceil_div(outputs, tensor) : outputs, split, storage},
                1.0 * inputs * outputs);
}

Linear& LayerBuilder::linear(const Linear& local, double whole_parameters) {
  matrix_parameters_ += whole_parameters;
  const bool gathers = local.split == Split::column && own_tokens < tokens;
  // Unless backward gathers it again, the whole input is saved in place of this rank's share.
  const bool stays_gathered = gathers && !job.software.regathers_inputs;
  if (stays_gathered) keep(product_input_bytes() * (tokens - own_tokens) * local.inputs);
  const double working_elements = local.rows * (local.inputs * (gathers && !stays_gathered ? 2 : 1) + local.outputs);
  return std::get<Linear>(add(local, 0, element_bytes * working_elements).work);
}

void LayerBuilder::keep_product(double share) {
  if (!recomputes_by_operator(job.software) || current_.sliced) return;
  auto& product = std::get<Linear>(program_.ops.back().work);
  product.repeated_share = 1 - share;
  const double rows = product.split == Split::row ? own_tokens : product.rows;
  add({}, share * element_bytes * rows * product.outputs).repeated_from = std::nullopt;
}

// The unfused figures count the operators of Hugging Face's Llama, which works in fp32 inside its norms.

void LayerBuilder::norm(double elements) {
  if (job.software.fused_elementwise) {
    add(Elementwise{4 * elements, 6 * elements}, product_input_bytes() * elements, 2 * element_bytes * elements);
  } else {
    // It keeps an fp32 copy of its input in place of the input, and the normalised values.
    add(Elementwise{36 * elements, 88 * elements, 8}, (4 + element_bytes) * elements, 12 * elements);
  }
}

void LayerBuilder::dense_ffn(std::int64_t width, bool gated, Matrix up, Matrix down) {
  const std::int64_t local_width = ceil_div(width, tensor);
  const int branches = gated ? 2 : 1;
  const double elements = tokens * local_width;
  linear({tokens, hidden, branches * local_width, Split::column, stored[up]}, 1.0 * hidden * branches * width);
  keep_product(1.0 / branches);
  const double working_bytes = (branches + 1) * element_bytes * elements;
  if (!gated) {
    add(Elementwise{4 * elements, 6 * elements}, 2 * elements, working_bytes);
  } else if (job.software.fused_elementwise && job.software.fused_activation) {
    add(Elementwise{6 * elements, 10 * elements}, 4 * elements, working_bytes);
  } else {
    add(Elementwise{10 * elements, 18 * elements, 3}, 6 * elements, working_bytes);
  }
  keep(product_input_bytes() * elements);
  linear(width, hidden, Split::row, stored[down]);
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
