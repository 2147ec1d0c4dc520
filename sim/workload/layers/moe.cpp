#include <cmath>

#include "sim/model/counts.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/routing.hpp"

namespace ringsim {
namespace {

void add_router(LayerBuilder& builder, const Moe& moe, double tokens) {
  const auto& cheap = moe.zero_computation;
  const int choices = moe.experts + (cheap ? cheap->zero + cheap->copy + cheap->constant : 0);
  const auto product = [&](std::int64_t inputs) {
    builder.linear(OpRole::router,
                   {.rows = tokens,
                    .inputs = inputs,
                    .outputs = choices,
                    .storage = builder.stored.wide(),
                    .low_precision = false},
                   1.0 * inputs * choices);
  };
  product(builder.hidden);
  if (cheap) product(choices);         // the gating residual
  constexpr int routing_launches = 6;  // softmax, top-k, counts, their prefix sum, the sort and the weights
  const double scores = tokens * choices;
  builder.add(OpRole::router, Elementwise{16 * scores, 16 * scores, routing_launches}, {saved("scores", 4 * scores)});
}

Storage expert_storage(const LayerBuilder& builder, const Moe& moe) {
  return builder.stored.of_experts(moe.width / builder.job.layout.expert_tensor, moe.gated);
}

void add_experts(LayerBuilder& builder, const Moe& moe, const Routing& routing) {
  const Storage storage = expert_storage(builder, moe);
  const auto shape_of = [&](const ExpertLoad& load) {
    return ExpertsShape{.rows = static_cast<std::int64_t>(std::ceil(load.rows)),
                        .experts = load.experts,
                        .hidden = static_cast<int>(builder.hidden),
                        .width = moe.width / builder.job.layout.expert_tensor,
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

void add_expert_weights(LayerBuilder& builder, const Moe& moe, double routed_parameters) {
  const Layout& layout = builder.job.layout;
  const double width = 1.0 * moe.width / layout.expert_tensor;
  const double adapters = builder.adapter_parameters(builder.hidden, (moe.gated ? 2 : 1) * width) +
                          builder.adapter_parameters(width, builder.hidden);
  const double local = routed_parameters / layout.expert / layout.expert_tensor;
  const double in_matrices = (moe.gated ? 3 : 2) * width * builder.hidden * moe.experts / layout.expert;
  builder.weights().expert = {local, local, adapters * moe.experts / layout.expert,
                              in_matrices * expert_storage(builder, moe).bytes_saved()};
}

}  // namespace

void add_moe(LayerBuilder& builder, const Moe& moe, double routed_parameters) {
  const Layout& layout = builder.job.layout;
  const Group tensor_group = builder.placement.along(Axis::tensor);
  const Group expert_group = builder.placement.expert_group();
  const Group split_group = builder.placement.expert_tensor_group();
  const double token_bytes = element_bytes * builder.hidden;
  const bool replicated = builder.tensor > 1 && !builder.job.software.sequence_parallel;
  // Where the experts lie on ranks that all have every token, nothing is dispatched and the outputs are summed.
  const bool in_place =
      replicated && tensor_group.stride == 1 && layout.expert * layout.expert_tensor == builder.tensor;
  const double tokens = in_place ? builder.tokens : builder.tokens / builder.tensor;
  const double slots = tokens * moe.top_k * ffn_slot_share(moe);
  const Routing routing = routing_of(builder.job.workload, moe, layout.expert,
                                     in_place ? slots / layout.expert : slots * layout.expert_tensor);
  const double own_rows = in_place ? routing.busiest.rows : routing.mean.rows / layout.expert_tensor;
  const double received_bytes = token_bytes * routing.busiest.rows;
  const bool sorts_again = !in_place && layout.expert > 1 && moe.experts > layout.expert;

  add_router(builder, moe, std::ceil(tokens));
  if (builder.job.workload.capacity_factor == 0)
    builder.add(OpRole::router, Stall{builder.job.software.routing_stall_s});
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
              {saved("experts' outputs", builder.job.software.fused_elementwise ? 0 : output_bytes),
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
    builder.dense_ffn(moe.shared_width, moe.gated, true);
    builder.elementwise(OpRole::combine, builder.own_tokens * token_bytes, 3, 3);
  }
  add_expert_weights(builder, moe, routed_parameters);
}

}  // namespace ringsim
