#include "sim/workload/layers/layer_builder.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "sim/core/errors.hpp"

namespace ringsim {
namespace {

/// Whether it takes the workload's precision and LoRA's adapter.
bool is_low_precision(const Weight& matrix) { return matrix.stored_as && is_in_layers(*matrix.stored_as); }

}  // namespace

LayerBuilder::LayerBuilder(const LayerContext& of_context, const Partition& of_partition, const WeightContext& of_sizes,
                           WeightList listed, const WeightStorage& storage)
    : context(of_context),
      partition(of_partition),
      sizes(of_sizes),
      facts(context, partition),
      placement(context.layout, partition.data),
      tensor(sizes.tensor),
      hidden(sizes.hidden),
      tokens(partition.tokens),
      own_tokens(sizes.sequence_parallel ? std::ceil(tokens / tensor) : tokens),
      weights(std::move(listed)),
      stored(storage) {}

void LayerBuilder::reserve(int ops) {
  program_.ops.reserve(ops);
  program_.tensors.reserve(std::size_t{3} * ops);
}

void LayerBuilder::start(std::optional<Recompute> repeated_from, bool sliced) {
  const bool is_selective = recomputes_by_operator() && repeated_from == Recompute::keep_attention;
  repeated_from_ = is_selective ? Recompute::selective : repeated_from;
  sliced_ = sliced;
}

bool LayerBuilder::repeats(RecomputedModule module) const {
  const std::vector<RecomputedModule>& modules = context.software.recompute_modules;
  return facts.trains && std::ranges::find(modules, module) != modules.end();
}

LayerOp& LayerBuilder::add(OpRole role, const LayerWork& work, std::initializer_list<LayerTensor> tensors) {
  program_.ops.push_back({role, work, static_cast<int>(program_.tensors.size()), 0, repeated_from_, sliced_});
  for (const LayerTensor& held : tensors) hold(held);
  return program_.ops.back();
}

void LayerBuilder::hold(const LayerTensor& held) {
  if (held.bytes == 0) return;
  program_.tensors.push_back(held);
  if (sliced_ && held.item != MemoryItem::gathered_weights)
    program_.tensors.back().bytes *= std::min(1.0, slice_tokens / tokens);
  program_.all_tensor_bytes += program_.tensors.back().bytes;
  program_.largest_tensor_bytes = std::max(program_.largest_tensor_bytes, program_.tensors.back().bytes / held.pieces);
  LayerOp& op = program_.ops.back();
  ++op.tensor_count;
  op.lifetimes = op.lifetimes | held.lifetime;
}

void LayerBuilder::hold_weight_gradient(double elements, double copies) {
  const Software& software = context.software;
  if (!facts.trains || facts.is_frozen || software.ideal) return;
  const double bytes = element_bytes * elements;
  // DeepSpeed reduces the gradients of a blockwise FFN after its last slice.
  if (software.sharding == Sharding::fsdp2 || (sliced_ && software.sharding == Sharding::deepspeed)) {
    hold({"weight gradient", copies * bytes, Lifetime::rest_of_backward, MemoryItem::gathered_weights});
  } else if (!software.fuses_accumulation()) {
    hold(in_backward("weight gradient", copies * bytes).as(MemoryItem::gathered_weights));
  } else {
    share_buffer(bytes);  // autograd is handed a dummy, of which there is one for each shape
  }
}

void LayerBuilder::elementwise(OpRole role, double elements, double forward_bytes, double backward_bytes,
                               int launches) {
  add(role, Elementwise{elements * forward_bytes, elements * backward_bytes, launches});
}

void LayerBuilder::collective(OpRole role, Collective collective, const Group& group, double bytes, Cause cause) {
  if (group.size == 1) return;
  constexpr Lifetime both_passes = Lifetime::forward | Lifetime::backward;
  add(role, BlockingCollective{{collective, group}, bytes, cause},
      {{"sent", bytes, both_passes}, {"received", bytes, both_passes}});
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
  if (facts.has_apart_matrices && is_low_precision(whole)) {
    const double others = names.size() * (whole.gated ? 2 : 1) - 1;  // each with an adapter of its own
    share_of(whole).trained += others * context.software.lora_rank * whole.inputs;
  }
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
  const bool is_split = own_tokens < tokens;
  const bool gathers = linear.split == Split::column && is_split;
  // Unless backward gathers it again, the whole input is saved in place of this rank's share.
  const bool stays_gathered = gathers && !context.software.regathers_inputs;
  if (stays_gathered) keep(role, "gathered input", product_input_bytes() * (tokens - own_tokens) * linear.inputs);
  const double input_bytes = element_bytes * linear.rows * linear.inputs;
  const double output_bytes = element_bytes * linear.rows * linear.outputs;
  const double gathered_bytes = gathers && !stays_gathered ? input_bytes : 0;
  if (!facts.trains) {
    add(role, linear,
        {temporary("input", input_bytes), temporary("gathered input", gathered_bytes),
         temporary("output", output_bytes)});
    return;
  }
  // A row product's output gradient is the residual stream's, unless it has to be gathered.
  const bool ends_part = linear.split == Split::row;
  const bool is_two = facts.has_apart_matrices && (role == OpRole::ffn_up || role == OpRole::shared_up);
  add(role, linear,
      {in_forward("gathered input", gathered_bytes), in_forward("output", is_two ? output_bytes / 2 : output_bytes),
       in_backward("output gradient", ends_part && !is_split ? 0 : output_bytes / (is_two ? 2 : 1)),
       in_backward("gathered input", gathered_bytes), in_backward("input gradient", input_bytes),
       in_backward("second input gradient", is_two ? input_bytes : 0),
       in_backward("scattered input gradient", gathers ? input_bytes / tensor : 0)});
  if (linear.has_weights) hold_weight_gradient(1.0 * linear.inputs * linear.outputs);
  if (facts.is_frozen && linear.low_precision && !is_two) hold(in_backward("adapter's input gradient", input_bytes));
}

bool LayerBuilder::recomputes_by_operator() const {
  const Software& software = context.software;
  return (software.per_operator_recompute || facts.is_torchtitan) && context.recompute == Recompute::selective;
}

bool LayerBuilder::adapters_cast() const {
  return facts.autocasts && facts.is_frozen && context.software.weight_bits.value_or(16) == 16;
}

LayerOp* LayerBuilder::last_product() {
  const auto is_product = [](const LayerOp& op) { return std::holds_alternative<Linear>(op.work); };
  const auto found = std::find_if(program_.ops.rbegin(), program_.ops.rend(), is_product);
  return found == program_.ops.rend() ? nullptr : &*found;
}

void LayerBuilder::keep_product(double share) {
  if (!recomputes_by_operator() || sliced_) return;
  LayerOp& op = program_.ops.back();
  auto& product = std::get<Linear>(op.work);
  product.repeated_share = 1 - share;
  // The policy sees the product before its reduction.
  add(op.role, {}, {saved("output", share * element_bytes * product.rows * product.outputs)}).repeated_from =
      std::nullopt;
}

void LayerBuilder::keep_reduction() {
  // Uncompiled, torchtitan 0.3 calls its collectives in place.
  const bool is_seen = facts.is_compiled || context.software.modules == Modules::torchtitan_0_2;
  if (!is_seen || !recomputes_by_operator() || sliced_ || own_tokens == tokens) return;
  add(program_.ops.back().role, {}, {saved("reduced output", element_bytes * own_tokens * hidden)}).repeated_from =
      Recompute::keep_attention;
}

void LayerBuilder::norm(OpRole role, double elements, const NormUse& use, std::optional<Recompute> repeated_from) {
  const double bytes = element_bytes * elements;
  const bool is_wide = facts.autocasts && !facts.is_frozen && role != OpRole::qk_norm;  // its input, and so its output
  const bool is_recomputed = context.recompute != Recompute::none;
  const std::optional<Recompute> outer = repeated_from_;
  if (use.is_checkpoint) repeated_from_ = std::nullopt;
  if (!facts.has_plain_norms || is_wide || (use.is_checkpoint && is_recomputed))
    keep(role, "input", is_wide ? 2 * bytes : bytes);
  repeated_from_ = outer;
  // Plain operators save an fp32 copy in place of the input.
  if (facts.has_plain_norms && !is_wide) keep(role, "fp32 input", 2 * bytes);

  start(repeated_from, sliced_);
  const int norms = role == OpRole::qk_norm ? 2 : 1;
  const double casts = is_wide || adapters_cast() ? use.readers : 1;
  const double saved_bytes = role == OpRole::final_norm ? element_bytes : product_input_bytes();  // the head is wide
  const LayerTensor output = saved_output("output", use.saves_output ? casts * saved_bytes * elements : 0);
  if (!facts.has_plain_norms) {
    const bool adds = facts.norms_add_residual && role == OpRole::norm && sizes.residual_streams == 1;
    add(role, Elementwise{(adds ? 8 : 4) * elements, 6 * elements, norms},
        {output, temporary("output gradient", bytes), temporary("input gradient", bytes)});
    return;
  }
  // The traffic is that of the operators in Hugging Face's Llama. A frozen scale needs no normalised values.
  const double normalised_bytes = facts.is_frozen ? 0 : bytes * (is_wide || use.scales_in_fp32 ? 2 : 1);
  add(role, Elementwise{36 * elements, 88 * elements, 8 * norms},
      {saved_output("normalised values", normalised_bytes), output, in_forward("fp32 values", 2 * bytes),
       temporary("fp32 gradient", 2 * bytes), temporary("fp32 power", 2 * bytes), temporary("fp32 slope", 2 * bytes),
       in_backward("fp32 product", 2 * bytes)});
}

LayerProgram LayerBuilder::finish(UnitKind kind, std::string name) {
  program_.kind = kind;
  program_.name = std::move(name);
  program_.recompute = context.recompute;
  program_.recomputes_lazily =
      facts.is_compiled || (!context.software.recompute_modules.empty() && context.recompute <= Recompute::selective);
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
