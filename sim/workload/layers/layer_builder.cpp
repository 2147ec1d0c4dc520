#include "sim/workload/layers/layer_builder.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "sim/core/errors.hpp"

namespace ringsim {
namespace {

bool recomputes_by_operator(const Software& software) {
  return software.per_operator_recompute && software.recompute == Recompute::selective;
}

/// Whether it takes the workload's fp8 and LoRA's adapter.
bool is_low_precision(const Weight& matrix) { return matrix.stored_as && is_in_layers(*matrix.stored_as); }

}  // namespace

LayerBuilder::LayerBuilder(const LayerContext& of_context, const Partition& of_partition, const WeightContext& of_sizes,
                           WeightList listed, const WeightStorage& storage)
    : context(of_context),
      partition(of_partition),
      sizes(of_sizes),
      placement(context.layout, partition.data),
      tensor(sizes.tensor),
      hidden(sizes.hidden),
      tokens(partition.tokens),
      own_tokens(sizes.sequence_parallel ? std::ceil(tokens / tensor) : tokens),
      weights(std::move(listed)),
      stored(storage) {}

void LayerBuilder::reserve(int ops) {
  program_.ops.reserve(ops);
  program_.tensors.reserve(std::size_t{2} * ops);
}

void LayerBuilder::start(std::optional<Recompute> repeated_from, bool sliced) {
  const bool is_selective = recomputes_by_operator(context.software) && repeated_from == Recompute::keep_attention;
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

Linear LayerBuilder::product(WeightNames names) {
  const auto storage_of = [&](const Weight& matrix) {
    return matrix.stored_as ? stored[*matrix.stored_as] : stored.wide();
  };
  Weight whole = weights[*names.begin()];
  Storage storage = storage_of(whole);
  for (const std::string_view name : names | std::views::drop(1)) {
    const Weight& next = weights[name];
    whole.outputs += next.outputs;
    whole.uses += (next.uses - whole.uses) * next.outputs / whole.outputs;
    storage = fused(storage, storage_of(next), 1.0 * next.outputs / whole.outputs);
  }
  count_read(whole);
  share_of(whole).saved_bytes += whole.copies * storage.bytes_saved() * whole.inputs * whole.outputs;
  return {.rows = whole.split == Split::none ? own_tokens : tokens,
          .inputs = whole.inputs,
          .outputs = whole.outputs,
          .split = whole.split,
          .storage = storage,
          .low_precision = is_low_precision(whole),
          .used_share = whole.uses};
}

void LayerBuilder::read_weights(WeightNames names, const Storage& storage) {
  double parameters = 0;
  for (const std::string_view name : names) {
    const Weight& matrix = weights[name];
    count_read(matrix);
    parameters += matrix.parameters();
  }
  share_of(weights[*names.begin()]).saved_bytes += parameters * storage.bytes_saved();
}

void LayerBuilder::count_read(const Weight& matrix) {
  if (matrix.stored_as) read_elements_ += matrix.elements();
  if (!is_low_precision(matrix)) return;
  Weights::Share& share = share_of(matrix);
  share.low_precision += matrix.parameters();
  share.trained += matrix.copies * context.software.lora_rank * (matrix.inputs + matrix.outputs);
}

void LayerBuilder::linear(OpRole role, const Linear& linear) {
  const bool gathers = linear.split == Split::column && own_tokens < tokens;
  // Unless backward gathers it again, the whole input is saved in place of this rank's share.
  const bool stays_gathered = gathers && !context.software.regathers_inputs;
  if (stays_gathered) keep(role, "gathered input", product_input_bytes() * (tokens - own_tokens) * linear.inputs);
  const double input_bytes = element_bytes * linear.rows * linear.inputs;
  add(role, linear,
      {temporary("input", input_bytes), temporary("gathered input", gathers && !stays_gathered ? input_bytes : 0),
       temporary("output", element_bytes * linear.rows * linear.outputs)});
}

LayerOp* LayerBuilder::last_product() {
  const auto is_product = [](const LayerOp& op) { return std::holds_alternative<Linear>(op.work); };
  const auto found = std::find_if(program_.ops.rbegin(), program_.ops.rend(), is_product);
  return found == program_.ops.rend() ? nullptr : &*found;
}

void LayerBuilder::keep_product(double share) {
  if (!recomputes_by_operator(context.software) || sliced_) return;
  LayerOp& op = program_.ops.back();
  auto& product = std::get<Linear>(op.work);
  product.repeated_share = 1 - share;
  const double rows = product.split == Split::row ? own_tokens : product.rows;
  add(op.role, {}, {saved("output", share * element_bytes * rows * product.outputs)}).repeated_from = std::nullopt;
}

// The unfused figures count the operators of Hugging Face's Llama, which works in fp32 inside its norms.

void LayerBuilder::norm(OpRole role, double elements) {
  const double bytes = element_bytes * elements;
  if (context.software.fuses()) {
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

LayerProgram LayerBuilder::finish(UnitKind kind, std::string name) {
  program_.kind = kind;
  program_.name = std::move(name);
  double listed_elements = 0;
  for (const Weight& weight : weights) {
    share_of(weight).all += weight.parameters();
    if (weight.stored_as) listed_elements += weight.elements();
  }
  if (read_elements_ != listed_elements) throw InternalError("a unit's ops do not read the matrices that it lists");
  // The routed experts' biases are cast with their matrices.
  program_.weights.expert.low_precision = program_.weights.expert.all;
  for (Weights::Share* share : {&program_.weights.dense, &program_.weights.expert}) {
    if (context.software.lora_rank > 0) {
      share->all += share->trained;
    } else {
      share->trained = share->all;
    }
    if (context.workload.kind != WorkloadKind::train) share->trained = 0;
  }
  return std::move(program_);
}

}  // namespace ringsim
