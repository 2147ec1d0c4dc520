#include "sim/workload/layers/moe_dispatch.hpp"

#include <algorithm>
#include <cmath>

#include "sim/workload/precision.hpp"

namespace ringsim {
namespace {

// Megatron's moe_deepep_num_sms and moe_hybridep_num_sms.
constexpr int deepep_sms = 20;
constexpr int hybridep_sms = 16;

/// Before release 0.3, torchtitan compiles the modules of a MoE layer but not the code between them.
bool compiles_experts(const LayerBuilder& builder) {
  return builder.facts.is_compiled && builder.context.software.modules != Modules::torchtitan_0_2;
}

/// The ranks that hold one copy of the experts between them.
Group expert_sharers(const Layout& layout) { return {Group::Pool::stage, 1, layout.expert * layout.expert_tensor}; }

bool has_experts_in_place(const LayerBuilder& builder) {
  return builder.tensor > 1 && !builder.context.software.sequence_parallel &&
         builder.placement.along(Axis::tensor) == expert_sharers(builder.context.layout);
}

bool gathers_tokens(const LayerBuilder& builder) {
  const LayerContext& context = builder.context;
  return context.software.gathers_tokens && is_inference(context.workload.kind) &&
         expert_sharers(context.layout).size > 1 && !has_experts_in_place(builder);
}

/// An engine quantizes a token before it sends it, where the experts take it so. Trainers send 16 bits.
double sent_value_bytes(const LayerBuilder& builder, DataType type) {
  if (builder.facts.trains || !is_narrow(type)) return element_bytes;
  return has_block_scales(type) ? scaled_bytes_of(type) : 1 + 4.0 / 128;  // a fp32 scale for 128 values
}

}  // namespace

Dispatch dispatch_of(const LayerContext& context, const Moe& moe) {
  const Software& software = context.software;
  if (software.dispatcher == Dispatcher::all_to_all || expert_sharers(context.layout).size == 1) return {};
  Dispatch dispatch{.choice = {moe.experts, moe.top_k, moe.groups, moe.top_groups},
                    .splits = context.layout.expert_tensor};
  if (software.dispatcher == Dispatcher::hybridep) {
    dispatch.kernel = DispatchKernel::hybridep;
    dispatch.sms = software.dispatch_sms.value_or(hybridep_sms);
  } else if (context.workload.kind == WorkloadKind::decode) {
    dispatch.kernel = DispatchKernel::deepep_low_latency;
  } else {
    dispatch.kernel = DispatchKernel::deepep;
    dispatch.sms = software.dispatch_sms.value_or(deepep_sms);
  }
  return dispatch;
}

bool keeps_exchanged_tokens(const LayerBuilder& builder) {
  const LayerContext& context = builder.context;
  return compiles_experts(builder) && context.recompute != Recompute::none && context.layout.expert > 1;
}

MoeDispatch::MoeDispatch(LayerBuilder& builder, const Moe& moe, double slot_share, DataType type)
    : builder_(&builder),
      moe_(&moe),
      dispatch_(dispatch_of(builder.context, moe)),
      is_in_place_(!dispatch_.is_used() && has_experts_in_place(builder)),
      is_gathered_(!dispatch_.is_used() && gathers_tokens(builder)),
      tokens_(is_in_place_ ? builder.tokens : builder.tokens / builder.tensor),
      token_bytes_(element_bytes * moe.routed_width(builder.hidden)),
      sent_token_bytes_(sent_value_bytes(builder, type) * moe.routed_width(builder.hidden)) {
  const Layout& layout = builder.context.layout;
  const Workload& workload = builder.context.workload;
  const double slots = tokens_ * moe.top_k * slot_share;
  routing_ =
      routing_of(workload, moe, layout.expert, is_in_place_ ? slots / layout.expert : slots * layout.expert_tensor,
                 builder.facts.trains ? 0 : builder.context.software.routing_correlation);
  received_tokens_ = routing_.busiest.rows;
  if (!dispatch_.is_relayed()) return;
  // A capacity drops picks. Its padding is made where they arrive.
  dispatch_.load = slot_share * (workload.capacity_factor > 0 ? std::min(workload.capacity_factor, 1.0) : 1);
  // Rounded, so that a search's candidates share their routes.
  dispatch_.skew = std::round(64 * routing_.busiest.rows / routing_.mean.rows) / 64;
  const int ranks = expert_sharers(layout).size;
  received_tokens_ = tokens_ * ranks * dispatch_.visit_chance(1, ranks);
}

void MoeDispatch::add_counts() {
  const LayerContext& context = builder_->context;
  const Group sharers = expert_sharers(context.layout);
  const bool has_fixed_counts = context.workload.capacity_factor > 0;
  bool host_waits = !has_fixed_counts;
  switch (dispatch_.kernel) {
    case DispatchKernel::none:
      if (has_fixed_counts || !builder_->facts.trains || is_in_place_) break;
      exchange_small(OpRole::router, Collective::all_gather, sharers, 8.0 * moe_->experts * sharers.size, false);
      break;
    case DispatchKernel::deepep:
      // The picks as indices, and their layout. The host waits to size what arrives, whatever the capacity.
      builder_->add(OpRole::router, Elementwise{8 * tokens_ * moe_->experts, 8 * tokens_ * moe_->experts, 2});
      host_waits = true;
      break;
    case DispatchKernel::hybridep: {
      // Every rank gathers every token's picks, a byte for each expert, and scans them.
      const double map_bytes = tokens_ * sharers.size * moe_->experts * dispatch_.splits;
      exchange_small(OpRole::router, Collective::all_gather, sharers, map_bytes, false);
      builder_->add(OpRole::router, Elementwise{map_bytes, 0, 2});
      host_waits = host_waits && context.workload.kind != WorkloadKind::decode;
      break;
    }
    case DispatchKernel::deepep_low_latency:
      host_waits = false;
      break;
  }
  if (host_waits) builder_->add(OpRole::router, Stall{context.software.routing_stall_s});
}

void MoeDispatch::add_dispatch() {
  if (!dispatch_.is_used()) return dispatch_by_nccl();
  exchange(OpRole::dispatch, false, sent_token_bytes_);
  if (!dispatch_.is_relayed()) return;  // each copy lands in its expert's rows
  const double received_bytes = received_tokens_ * sent_token_bytes_;
  keep_for_compiler(received_bytes, tokens_ * token_bytes_);
  // A token is copied for each of its experts here. DeepEP first turns its indices into a mask.
  const double moved_bytes = received_bytes + routing_.busiest.rows * sent_token_bytes_;
  const bool is_deepep = dispatch_.kernel == DispatchKernel::deepep;
  builder_->add(OpRole::expert_sort, Elementwise{moved_bytes, moved_bytes, is_deepep ? 2 : 1});
}

void MoeDispatch::add_combine() {
  if (!dispatch_.is_used()) return combine_by_nccl();
  if (dispatch_.is_relayed()) add_weighted_sum(routing_.busiest.rows * token_bytes_, received_tokens_ * token_bytes_);
  exchange(OpRole::combine, true, token_bytes_);
}

void MoeDispatch::dispatch_by_nccl() {
  LayerBuilder& builder = *builder_;
  const double received_bytes = received_tokens_ * token_bytes_;
  // Transformer Engine's permutation reads a token once for all its rows.
  const bool reads_once = builder.facts.trains && builder.facts.is_fused && !builder.facts.has_apart_matrices;
  const double moved_bytes = (own_rows() + (reads_once ? tokens_ : own_rows())) * token_bytes_;
  if (is_gathered_) exchange_all_tokens(OpRole::dispatch, Collective::all_gather);
  if (!is_fused_in()) builder.add(OpRole::dispatch, Elementwise{moved_bytes, moved_bytes});
  if (!is_in_place_ && !is_gathered_) {
    const Group experts = builder.placement.expert_group();
    const Group splits = builder.placement.expert_tensor_group();
    // Megatron weighs each row on its expert's rank, so the weights travel too.
    const bool sends_weights = builder.facts.trains && !builder.facts.has_apart_matrices;
    const double weight_bytes = sends_weights ? 4 * received_tokens_ : 0;
    builder.collective(OpRole::dispatch, Collective::all_to_all, experts, received_bytes / splits.size, Cause::expert);
    exchange_small(OpRole::dispatch, Collective::all_to_all, experts, weight_bytes / splits.size, true);
    builder.collective(OpRole::dispatch, Collective::all_gather, splits, received_bytes, Cause::expert);
    exchange_small(OpRole::dispatch, Collective::all_gather, splits, weight_bytes, true);
  }
  keep_for_compiler(received_bytes, own_rows() * token_bytes_);
  // From the order of senders to that of experts.
  if (sorts_again()) builder.elementwise(OpRole::expert_sort, received_bytes, 2, 2);
}

void MoeDispatch::combine_by_nccl() {
  LayerBuilder& builder = *builder_;
  const double received_bytes = received_tokens_ * token_bytes_;
  if (sorts_again()) builder.elementwise(OpRole::expert_sort, received_bytes, 2, 2);
  if (is_gathered_) {
    add_weighted_sum(own_rows() * token_bytes_, tokens_ * expert_sharers(builder.context.layout).size * token_bytes_);
    return exchange_all_tokens(OpRole::combine, Collective::reduce_scatter);
  }
  if (!is_in_place_) {
    const Group splits = builder.placement.expert_tensor_group();
    builder.collective(OpRole::combine, Collective::reduce_scatter, splits, received_bytes, Cause::expert);
    builder.collective(OpRole::combine, Collective::all_to_all, builder.placement.expert_group(),
                       received_bytes / splits.size, Cause::expert);
  }
  if (builder.facts.trains && !builder.facts.has_apart_matrices && builder.context.layout.expert > 1) {
    // Megatron's layer still holds them.
    builder.hold(in_forward("permuted tokens", own_rows() * token_bytes_));
    builder.hold(in_forward("unsorted outputs", sorts_again() ? received_bytes : 0));
  }
  add_weighted_sum(own_rows() * token_bytes_, tokens_ * token_bytes_);
}

// It saves the experts' outputs for the router's gradient, unless the activation's kernel has applied the weights, as
// Megatron's does.
void MoeDispatch::add_weighted_sum(double output_bytes, double sum_bytes) {
  LayerBuilder& builder = *builder_;
  const ModuleFacts& facts = builder.facts;
  const bool applies_weights = facts.has_apart_matrices || !facts.is_fused;
  builder.add(dispatch_.is_used() ? OpRole::expert_sort : OpRole::combine,
              Elementwise{is_fused_in() ? 0 : output_bytes + sum_bytes,
                          applies_weights ? 3 * output_bytes : output_bytes + sum_bytes},
              {temporary("outputs", output_bytes)});
  if (!facts.trains) {
    builder.hold(temporary("weighted outputs", output_bytes));
  } else if (facts.is_torchtitan && !compiles_experts(builder)) {
    builder.hold(saved("fp32 outputs", 2 * output_bytes));
    builder.hold(in_forward("fp32 weighted outputs", 2 * output_bytes));
    builder.hold(in_backward("fp32 gradient, beyond the 16-bit one", output_bytes));
    builder.hold(in_backward("fp32 outputs' gradient", 2 * output_bytes));
    builder.hold(in_backward("fp32 weights' gradient", 2 * output_bytes));
  } else if (applies_weights) {
    if (!keeps_exchanged_tokens(builder)) builder.hold(saved("outputs", output_bytes));
    if (facts.is_transformers) builder.hold(saved("unsorted outputs", output_bytes));
  }
}

void MoeDispatch::keep_for_compiler(double received_bytes, double returned_bytes) {
  if (!keeps_exchanged_tokens(*builder_)) return;
  builder_
      ->add(OpRole::dispatch, {}, {saved("received tokens", received_bytes), saved("returned outputs", returned_bytes)})
      .repeated_from = Recompute::keep_attention;
}

void MoeDispatch::exchange(OpRole role, bool combines, double token_bytes) {
  Pattern pattern{
      .collective = Collective::all_to_all, .group = expert_sharers(builder_->context.layout), .dispatch = dispatch_};
  pattern.dispatch.combines = combines;
  pattern.dispatch.token_bytes = static_cast<int>(std::ceil(token_bytes));
  const double bytes = received_tokens_ * token_bytes;
  // HybridEP permutes straight out of its own buffer, and back into it.
  const double tensor_bytes = dispatch_.kernel == DispatchKernel::hybridep ? 0 : bytes;
  constexpr Lifetime both_passes = Lifetime::forward | Lifetime::backward;
  builder_->add(
      role, BlockingCollective{pattern, bytes, Cause::expert},
      {{"rank's tokens", tokens_ * token_bytes, both_passes}, {"visiting tokens", tensor_bytes, both_passes}});
}

// Too small to count in memory, but each has a latency and a launch.
void MoeDispatch::exchange_small(OpRole role, Collective collective, const Group& group, double bytes,
                                 bool has_gradient) {
  if (group.size == 1 || bytes == 0 || builder_->context.software.ideal) return;
  builder_->add(role, BlockingCollective{.pattern = {collective, group}, .bytes = bytes, .has_gradient = has_gradient});
}

void MoeDispatch::exchange_all_tokens(OpRole role, Collective collective) {
  const Group sharers = expert_sharers(builder_->context.layout);
  builder_->collective(role, collective, sharers, tokens_ * sharers.size * token_bytes_, Cause::expert);
}

bool MoeDispatch::is_fused_in() const {
  return builder_->facts.fuses_experts &&
         (is_in_place_ || is_gathered_ || expert_sharers(builder_->context.layout).size == 1);
}

double MoeDispatch::own_rows() const {
  return is_in_place_ || is_gathered_ ? routing_.busiest.rows
                                      : routing_.mean.rows / builder_->context.layout.expert_tensor;
}

bool MoeDispatch::sorts_again() const {
  const Layout& layout = builder_->context.layout;
  const bool has_senders = layout.expert > 1 || (layout.expert_tensor > 1 && builder_->facts.trains);
  return !is_in_place_ && !is_gathered_ && has_senders && moe_->experts > layout.expert;
}

}  // namespace ringsim
