#include <fmt/core.h>

#include <cmath>

#include "sim/core/units.hpp"
#include "sim/workload/layers/dense_ffn.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/moe_dispatch.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/precision.hpp"

namespace ringsim {
namespace {

constexpr FfnUse shared_experts{Matrix::shared_up, Matrix::shared_down, OpRole::shared_up, OpRole::shared_activation,
                                OpRole::shared_down};

int zero_computation_experts(const Moe& moe) {
  const auto& cheap = moe.zero_computation;
  return cheap ? cheap->zero + cheap->copy + cheap->constant : 0;
}

/// The share of routing slots that reach an FFN expert: 1, or MoE++'s tau Nf / (tau Nf + Nz).
double ffn_slot_share(const Moe& moe) {
  const auto& cheap = moe.zero_computation;
  if (!cheap) return 1;
  const double ffn_weight = cheap->tau * moe.experts;
  return ffn_weight / (ffn_weight + cheap->zero + cheap->copy + cheap->constant);
}

void list_routed_experts(const Moe& moe, const WeightContext& sizes, WeightList& weights) {
  const auto of_each_expert = [&](Weight weight) {
    weight.routed = true;
    weight.copies *= 1.0 * moe.experts / sizes.expert;
    weight.uses = moe.top_k * ffn_slot_share(moe);
    return weight;
  };
  const std::int64_t outer = moe.routed_width(sizes.hidden);
  const std::int64_t width = moe.width / sizes.expert_tensor;
  const std::int64_t branches = moe.gated ? 2 : 1;
  weights.add_matrix(
      of_each_expert({"experts up", outer, branches * width, Split::column, Matrix::experts_up, moe.gated}));
  weights.add_matrix(of_each_expert({"experts down", width, outer, Split::row, Matrix::experts_down}));
  if (!moe.bias) return;
  weights.add_vector(of_each_expert(
      {.name = "experts' biases", .outputs = branches * moe.width + outer, .copies = 1.0 / sizes.expert_tensor}));
}

/// Megatron keeps both matrices whole on every tensor rank.
void list_latent_projections(const Moe& moe, const WeightContext& sizes, WeightList& weights) {
  weights.add_matrix({"latent in", sizes.hidden, moe.latent, Split::none, Matrix::latent_in});
  weights.add_matrix({"latent out", moe.latent, sizes.hidden, Split::none, Matrix::latent_out});
  if (moe.bias) weights.add_vector("latent biases", moe.latent + sizes.hidden);
  if (moe.latent_norm) weights.add_vector("experts' norm", sizes.norm_parameters(moe.latent));
}

/// Of the tokens that this rank routes.
void project_routed(LayerBuilder& builder, OpRole role, std::string_view name, double tokens) {
  Linear product = builder.product({name});
  product.rows = std::ceil(tokens);
  builder.linear(role, product);
}

/// `is_partial`: each tensor rank has only its own experts' share of the sum.
void add_latent_output(LayerBuilder& builder, const Moe& moe, double tokens, bool is_partial) {
  const double elements = tokens * moe.latent;
  if (!moe.latent_norm) {
    builder.keep(OpRole::expert_latent, "input", builder.product_input_bytes() * elements);
  } else {
    if (is_partial) {
      builder.collective(OpRole::combine, Collective::all_reduce, builder.placement.along(Axis::tensor),
                         element_bytes * elements, Cause::tensor);
    }
    builder.norm(OpRole::expert_latent, elements);
  }
  project_routed(builder, OpRole::expert_latent, "latent out", tokens);
}

void add_router(LayerBuilder& builder, const Moe& moe, double tokens) {
  project_routed(builder, OpRole::router, "router", tokens);
  if (moe.zero_computation) project_routed(builder, OpRole::gating_residual, "gating residual", tokens);
  // Softmax, top-k, counts, their prefix sum, the sort and the weights.
  const int routing_launches = builder.facts.fuses_routing ? 1 : 6;
  const double scores = tokens * builder.weights["router"].outputs;
  builder.add(OpRole::router, Elementwise{16 * scores, 16 * scores, routing_launches}, {saved("scores", 4 * scores)});
  if (builder.facts.is_torchtitan)
    builder.hold(saved("fp32 input, beyond the 16-bit one", element_bytes * tokens * builder.hidden));
}

/// Transformer Engine's GroupedLinear calls cuBLAS for each expert. Only the fused experts that a whole graph needs do
/// not.
bool loops_over_experts(const LayerBuilder& builder) {
  const Software& software = builder.context.software;
  const bool is_fused = software.cuda_graphs && software.dispatcher == Dispatcher::hybridep &&
                        has_block_scales(builder.context.workload.precision);
  return builder.facts.trains && software.modules == Modules::transformer_engine && !is_fused;
}

void add_experts(LayerBuilder& builder, const Moe& moe, const Storage& storage, const Routing& routing) {
  const int width = builder.weights["experts down"].inputs;
  const int outer = moe.routed_width(builder.hidden);
  builder.read_weights({"experts up", "experts down"}, storage);
  const auto shape_of = [&](const ExpertLoad& load) {
    return ExpertsShape{.rows = static_cast<std::int64_t>(std::ceil(load.rows)),
                        .experts = load.experts,
                        .hidden = outer,
                        .width = width,
                        .gated = moe.gated,
                        .type = storage.product,
                        .is_looped = loops_over_experts(builder),
                        .is_fused = builder.facts.fuses_experts};
  };
  const ExpertsShape busiest = shape_of(routing.busiest);
  const double inner_bytes = element_bytes * busiest.rows * busiest.width;
  const double outer_bytes = element_bytes * busiest.rows * busiest.hidden;
  const double branch_bytes = (moe.gated ? 2 : 1) * inner_bytes;
  const RoutedExperts work{shape_of(routing.mean), busiest, storage.bits};
  const ModuleFacts& facts = builder.facts;
  constexpr OpRole role = OpRole::routed_experts;
  if (!facts.trains) {
    builder.add(role, work,
                {temporary("input", outer_bytes), temporary("activation", inner_bytes),
                 temporary("up projection", branch_bytes)});
    return;
  }
  // They are timed together, but each of the three frees its tensors before the next one's backward pass.
  const double input_share = builder.product_input_bytes() / element_bytes;
  const bool replaces_kept = keeps_exchanged_tokens(builder) && builder.recomputes_by_operator();
  const Weight& up = builder.weights["experts up"];
  builder.add(role, work,
              {saved("input", replaces_kept ? 0 : input_share * outer_bytes),
               in_backward("up projection gradient", facts.is_torchtitan ? inner_bytes : branch_bytes),
               in_backward("input gradient", outer_bytes),
               in_backward("second input gradient", facts.is_torchtitan ? outer_bytes : 0)});
  builder.hold_weight_gradient(up.elements(), up.copies);
  add_activation(builder, role, {}, inner_bytes, moe.gated);
  // Megatron applies the routing weights here.
  if (!facts.has_apart_matrices && !builder.context.software.ideal)
    builder.hold(in_backward("weights' gradient", inner_bytes));
  builder.add(role, {},
              {saved("activation", input_share * inner_bytes), in_forward("output", outer_bytes),
               in_backward("output gradient", outer_bytes), in_backward("activation gradient", inner_bytes)});
  builder.hold_weight_gradient(builder.weights["experts down"].elements(), up.copies);
  repeat_experts_activation(builder, inner_bytes, moe.gated);
}

void add_moe(LayerBuilder& builder, const Moe& moe) {
  const Group tensor_group = builder.placement.along(Axis::tensor);
  const int outer = moe.routed_width(builder.hidden);
  const double token_bytes = element_bytes * outer;
  const double output_bytes = element_bytes * builder.hidden;
  const bool replicated = builder.tensor > 1 && !builder.context.software.sequence_parallel;
  const Storage storage = builder.stored.of_experts(outer, builder.weights["experts down"].inputs, moe.gated);
  MoeDispatch dispatch(builder, moe, ffn_slot_share(moe), storage.product);
  const bool in_place = dispatch.is_in_place();
  const double tokens = dispatch.tokens();

  add_router(builder, moe, std::ceil(tokens));
  dispatch.add_counts();
  if (moe.latent > 0) project_routed(builder, OpRole::expert_latent, "latent in", tokens);
  dispatch.add_dispatch();
  add_experts(builder, moe, storage, dispatch.routing());
  dispatch.add_combine();
  if (moe.zero_computation)
    builder.elementwise(OpRole::combine, tokens * token_bytes, 3, 4, 2);  // copy and constant experts
  if (moe.latent > 0) add_latent_output(builder, moe, tokens, in_place);

  if (in_place && moe.shared_width == 0 && !moe.latent_norm) {
    builder.collective(OpRole::combine, Collective::all_reduce, tensor_group, builder.tokens * output_bytes,
                       Cause::tensor);
  } else if (replicated && !in_place) {
    builder.collective(OpRole::combine, Collective::all_gather, tensor_group, builder.tokens * output_bytes,
                       Cause::tensor);
  }
  if (moe.shared_width > 0) {
    add_ffn_ops(shared_experts, builder);
    builder.elementwise(OpRole::combine, builder.own_tokens * output_bytes, 3, 3);
  }
}

class MoeKind final : public PartKind<Moe> {
  void list_weights(const Moe& moe, const WeightContext& sizes, WeightList& weights) const override {
    list_routed_experts(moe, sizes, weights);
    if (moe.latent > 0) list_latent_projections(moe, sizes, weights);
    if (moe.shared_width > 0) list_ffn_weights({moe.shared_width, moe.gated, moe.bias}, shared_experts, sizes, weights);
    if (moe.shared_gate) weights.add_matrix({"shared gate", sizes.hidden, 1});
    const int choices = moe.experts + zero_computation_experts(moe);
    if (const auto& cheap = moe.zero_computation) {
      weights.add_matrix({"gating residual", choices, choices});
      weights.add_vector("constant experts", 3 * sizes.hidden * cheap->constant);  // a vector and a two-way gate each
    }
    weights.add_matrix({"router", sizes.hidden, choices});
    if (moe.router_bias) weights.add_vector("router bias", choices);
  }

  void add_ops(const Moe& moe, LayerBuilder& builder) const override { add_moe(builder, moe); }

  PartFlops flops(const Moe& /*moe*/) const override { return {}; }
  PartCache cache(const Moe& /*moe*/, std::int64_t /*hidden*/) const override { return {}; }
  double rank_cache_bytes(const Moe& /*moe*/, const LayerContext& /*context*/) const override { return 0; }

  DegreeLimits limits(const Moe& moe, const LayerContext& /*context*/) const override {
    return {.expert = moe.experts, .expert_tensor = moe.width};
  }

  std::string describe(const Moe& moe) const override {
    std::string text = fmt::format("top {} of {} {} experts of {}", moe.top_k, moe.experts,
                                   moe.gated ? "gated" : "ungated", format_count(moe.width));
    if (moe.latent > 0) text += " on a latent of " + format_count(moe.latent);
    if (moe.shared_width > 0) text += ", shared " + format_count(moe.shared_width);
    if (const auto& cheap = moe.zero_computation) {
      text += fmt::format(" and {} zero-computation, tau {}", zero_computation_experts(moe), cheap->tau);
    }
    return text;
  }

  PartRemarks remarks(const Moe& moe, const LayerContext& /*context*/) const override {
    PartRemarks remarks{.mechanisms = {"experts"}};
    if (moe.zero_computation) remarks.mechanisms.emplace_back("MoE++");
    if (moe.latent > 0) remarks.mechanisms.emplace_back("latent experts");
    return remarks;
  }
};

}  // namespace

const PartKind<Moe>& kind_of(const Moe& /*part*/) {
  static constexpr MoeKind kind;
  return kind;
}

}  // namespace ringsim
