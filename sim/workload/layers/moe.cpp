#include <fmt/core.h>

#include <cmath>

#include "sim/core/units.hpp"
#include "sim/workload/layers/dense_ffn.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layers/routing.hpp"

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
  const std::int64_t width = moe.width / sizes.expert_tensor;
  const std::int64_t branches = moe.gated ? 2 : 1;
  weights.add_matrix(
      of_each_expert({"experts up", sizes.hidden, branches * width, Split::column, Matrix::experts_up, moe.gated}));
  weights.add_matrix(of_each_expert({"experts down", width, sizes.hidden, Split::row, Matrix::experts_down}));
  if (!moe.bias) return;
  weights.add_vector(of_each_expert({.name = "experts' biases",
                                     .outputs = branches * moe.width + sizes.hidden,
                                     .copies = 1.0 / sizes.expert_tensor}));
}

void add_router(LayerBuilder& builder, const Moe& moe, double tokens) {
  const auto project = [&](std::string_view name) {
    Linear scoring = builder.product({name});
    scoring.rows = tokens;
    builder.linear(OpRole::router, scoring);
  };
  project("router");
  if (moe.zero_computation) project("gating residual");
  constexpr int routing_launches = 6;  // softmax, top-k, counts, their prefix sum, the sort and the weights
  const double scores = tokens * builder.weights["router"].outputs;
  builder.add(OpRole::router, Elementwise{16 * scores, 16 * scores, routing_launches}, {saved("scores", 4 * scores)});
}

void add_experts(LayerBuilder& builder, const Moe& moe, const Routing& routing) {
  const int width = builder.weights["experts down"].inputs;
  const Storage storage = builder.stored.of_experts(builder.hidden, width, moe.gated);
  builder.read_weights({"experts up", "experts down"}, storage);
  const auto shape_of = [&](const ExpertLoad& load) {
    return ExpertsShape{.rows = static_cast<std::int64_t>(std::ceil(load.rows)),
                        .experts = load.experts,
                        .hidden = static_cast<int>(builder.hidden),
                        .width = width,
                        .gated = moe.gated,
                        .type = storage.product};
  };
  const ExpertsShape busiest = shape_of(routing.busiest);
  const double inner_elements = 1.0 * busiest.rows * busiest.width;
  const double outer_elements = 1.0 * busiest.rows * busiest.hidden;
  const double branch_bytes = (moe.gated ? 2 : 1) * element_bytes * inner_elements;
  builder.add(OpRole::routed_experts, RoutedExperts{shape_of(routing.mean), busiest, storage.bits},
              {saved("input", builder.product_input_bytes() * outer_elements), saved("up projection", branch_bytes),
               saved("activation", builder.product_input_bytes() * inner_elements),
               temporary("output gradient", element_bytes * outer_elements),
               temporary("activation gradient", element_bytes * inner_elements),
               temporary("up projection gradient", branch_bytes)});
}

void add_moe(LayerBuilder& builder, const Moe& moe) {
  const Layout& layout = builder.context.layout;
  const Group tensor_group = builder.placement.along(Axis::tensor);
  const Group expert_group = builder.placement.expert_group();
  const Group split_group = builder.placement.expert_tensor_group();
  const double token_bytes = element_bytes * builder.hidden;
  const bool replicated = builder.tensor > 1 && !builder.context.software.sequence_parallel;
  // Where the experts lie on ranks that all have every token, nothing is dispatched and the outputs are summed.
  const bool in_place =
      replicated && tensor_group.stride == 1 && layout.expert * layout.expert_tensor == builder.tensor;
  const double tokens = in_place ? builder.tokens : builder.tokens / builder.tensor;
  const double slots = tokens * moe.top_k * ffn_slot_share(moe);
  const Routing routing = routing_of(builder.context.workload, moe, layout.expert,
                                     in_place ? slots / layout.expert : slots * layout.expert_tensor);
  const double own_rows = in_place ? routing.busiest.rows : routing.mean.rows / layout.expert_tensor;
  const double received_bytes = token_bytes * routing.busiest.rows;
  const bool sorts_again = !in_place && layout.expert > 1 && moe.experts > layout.expert;

  add_router(builder, moe, std::ceil(tokens));
  if (builder.context.workload.capacity_factor == 0)
    builder.add(OpRole::router, Stall{builder.context.software.routing_stall_s});
  builder.elementwise(OpRole::dispatch, own_rows * token_bytes, 2, 2);  // permutation
  if (!in_place) {
    builder.collective(OpRole::dispatch, Collective::all_to_all, expert_group, received_bytes / layout.expert_tensor,
                       Cause::expert);
    builder.collective(OpRole::dispatch, Collective::all_gather, split_group, received_bytes, Cause::expert);
  }
  if (sorts_again)
    builder.elementwise(OpRole::dispatch, received_bytes, 2, 2);  // from the order of senders to that of experts
  add_experts(builder, moe, routing);
  if (sorts_again) builder.elementwise(OpRole::combine, received_bytes, 2, 2);
  if (!in_place) {
    builder.collective(OpRole::combine, Collective::reduce_scatter, split_group, received_bytes, Cause::expert);
    builder.collective(OpRole::combine, Collective::all_to_all, expert_group, received_bytes / layout.expert_tensor,
                       Cause::expert);
  }
  // The weighted sum keeps the experts' outputs for the router's gradient, unless the activation's kernel applies the
  // weights, as Megatron's does.
  const double output_bytes = own_rows * token_bytes;
  builder.add(OpRole::combine, Elementwise{output_bytes + tokens * token_bytes, 3 * output_bytes},
              {saved("experts' outputs", builder.context.software.fuses() ? 0 : output_bytes),
               temporary("weighted outputs and their gradient", 2 * output_bytes)});
  if (moe.zero_computation)
    builder.elementwise(OpRole::combine, tokens * token_bytes, 3, 4, 2);  // copy and constant experts

  if (in_place && moe.shared_width == 0) {
    builder.collective(OpRole::combine, Collective::all_reduce, tensor_group, builder.tokens * token_bytes,
                       Cause::tensor);
  } else if (replicated && !in_place) {
    builder.collective(OpRole::combine, Collective::all_gather, tensor_group, builder.tokens * token_bytes,
                       Cause::tensor);
  }
  if (moe.shared_width > 0) {
    add_ffn_ops(shared_experts, builder);
    builder.elementwise(OpRole::combine, builder.own_tokens * token_bytes, 3, 3);
  }
}

class MoeKind final : public PartKind<Moe> {
  void list_weights(const Moe& moe, const WeightContext& sizes, WeightList& weights) const override {
    list_routed_experts(moe, sizes, weights);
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
    if (moe.shared_width > 0) text += ", shared " + format_count(moe.shared_width);
    if (const auto& cheap = moe.zero_computation) {
      text += fmt::format(" and {} zero-computation, tau {}", zero_computation_experts(moe), cheap->tau);
    }
    return text;
  }

  PartRemarks remarks(const Moe& moe, const LayerContext& /*context*/) const override {
    PartRemarks remarks{.mechanisms = {"experts"}};
    if (moe.zero_computation) remarks.mechanisms.emplace_back("MoE++");
    return remarks;
  }
};

}  // namespace

const PartKind<Moe>& kind_of(const Moe& /*part*/) {
  static constexpr MoeKind kind;
  return kind;
}

}  // namespace ringsim
