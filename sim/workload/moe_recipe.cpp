#include <cmath>

#include "sim/model/counts.hpp"
#include "sim/workload/recipe_writer.hpp"
#include "sim/workload/routing.hpp"

namespace ringsim {
namespace {

void add_router(RecipeWriter& writer, const Moe& moe, double tokens) {
  const auto& cheap = moe.zero_computation;
  const int choices = moe.experts + (cheap ? cheap->zero + cheap->copy + cheap->constant : 0);
  const auto product = [&](std::int64_t inputs) {
    writer.linear(
        {.rows = tokens, .inputs = inputs, .outputs = choices, .storage = writer.stored.wide(), .low_precision = false},
        1.0 * inputs * choices);
  };
  product(writer.hidden);
  if (cheap) product(choices);         // the gating residual
  constexpr int routing_launches = 6;  // softmax, top-k, counts, their prefix sum, the sort and the weights
  const double scores = tokens * choices;
  writer.add(Elementwise{16 * scores, 16 * scores, routing_launches}, 4 * scores);
}

Storage expert_storage(const RecipeWriter& writer, const Moe& moe) {
  return writer.stored.of_experts(moe.width / writer.job.layout.expert_tensor, moe.gated);
}

void add_experts(RecipeWriter& writer, const Moe& moe, const Routing& routing) {
  const Storage storage = expert_storage(writer, moe);
  const auto shape_of = [&](const ExpertLoad& load) {
    return ExpertsShape{.rows = static_cast<std::int64_t>(std::ceil(load.rows)),
                        .experts = load.experts,
                        .hidden = static_cast<int>(writer.hidden),
                        .width = moe.width / writer.job.layout.expert_tensor,
                        .gated = moe.gated,
                        .type = storage.product};
  };
  const ExpertsShape busiest = shape_of(routing.busiest);
  const double inner_elements = 1.0 * busiest.rows * busiest.width;
  const double outer_elements = 1.0 * busiest.rows * busiest.hidden;
  const double branch_bytes = (moe.gated ? 2 : 1) * element_bytes * inner_elements;
  writer.add(RoutedExperts{shape_of(routing.mean), busiest, storage.bits},
             branch_bytes + writer.product_input_bytes() * (inner_elements + outer_elements),
             branch_bytes + element_bytes * (inner_elements + outer_elements));
}

void add_expert_weights(RecipeWriter& writer, const Moe& moe, double routed_parameters) {
  const Layout& layout = writer.job.layout;
  const double width = 1.0 * moe.width / layout.expert_tensor;
  const double adapters = writer.adapter_parameters(writer.hidden, (moe.gated ? 2 : 1) * width) +
                          writer.adapter_parameters(width, writer.hidden);
  const double local = routed_parameters / layout.expert / layout.expert_tensor;
  const double in_matrices = (moe.gated ? 3 : 2) * width * writer.hidden * moe.experts / layout.expert;
  writer.weights().expert = {local, local, adapters * moe.experts / layout.expert,
                             in_matrices * expert_storage(writer, moe).bytes_saved()};
}

}  // namespace

void add_moe(RecipeWriter& writer, const Moe& moe, double routed_parameters) {
  const Layout& layout = writer.job.layout;
  const Group tensor_group = writer.placement.along(Axis::tensor);
  const Group expert_group = writer.placement.expert_group();
  const Group split_group = writer.placement.expert_tensor_group();
  const double token_bytes = element_bytes * writer.hidden;
  const bool replicated = writer.tensor > 1 && !writer.job.software.sequence_parallel;
  // Where the experts lie on ranks that all have every token, nothing is dispatched and the outputs are summed.
  const bool in_place = replicated && tensor_group.stride == 1 && layout.expert * layout.expert_tensor == writer.tensor;
  const double tokens = in_place ? writer.tokens : writer.tokens / writer.tensor;
  const double slots = tokens * moe.top_k * ffn_slot_share(moe);
  const Routing routing = routing_of(writer.job.workload, moe, layout.expert,
                                     in_place ? slots / layout.expert : slots * layout.expert_tensor);
  const double own_rows = in_place ? routing.busiest.rows : routing.mean.rows / layout.expert_tensor;
  const double received_bytes = token_bytes * routing.busiest.rows;
  const bool sorts_again = !in_place && layout.expert > 1 && moe.experts > layout.expert;

  add_router(writer, moe, std::ceil(tokens));
  if (writer.job.workload.capacity_factor == 0) writer.add(Stall{writer.job.software.routing_stall_s});
  writer.elementwise(own_rows * token_bytes, 2, 2);  // permutation
  if (!in_place) {
    writer.swap(Collective::all_to_all, expert_group, received_bytes / layout.expert_tensor, Cause::expert);
    writer.swap(Collective::all_gather, split_group, received_bytes, Cause::expert);
  }
  if (sorts_again) writer.elementwise(received_bytes, 2, 2);  // from the order of senders to that of experts
  add_experts(writer, moe, routing);
  if (sorts_again) writer.elementwise(received_bytes, 2, 2);
  if (!in_place) {
    writer.swap(Collective::reduce_scatter, split_group, received_bytes, Cause::expert);
    writer.swap(Collective::all_to_all, expert_group, received_bytes / layout.expert_tensor, Cause::expert);
  }
  // The weighted sum keeps the experts' outputs for the router's gradient, unless the activation's kernel applies the
  // weights, as Megatron's does.
  const double output_bytes = own_rows * token_bytes;
  writer.add(Elementwise{output_bytes + tokens * token_bytes, 3 * output_bytes},
             writer.job.software.fused_elementwise ? 0 : output_bytes, 2 * output_bytes);
  if (moe.zero_computation) writer.elementwise(tokens * token_bytes, 3, 4, 2);  // copy and constant experts

  if (in_place && moe.shared_width == 0) {
    writer.swap(Collective::all_reduce, tensor_group, writer.tokens * token_bytes, Cause::tensor);
  } else if (replicated && !in_place) {
    writer.swap(Collective::all_gather, tensor_group, writer.tokens * token_bytes, Cause::tensor);
  }
  if (moe.shared_width > 0) {
    writer.dense_ffn(moe.shared_width, moe.gated, Matrix::shared_up, Matrix::shared_down);
    writer.elementwise(writer.own_tokens * token_bytes, 3, 3);
  }
  add_expert_weights(writer, moe, routed_parameters);
}

}  // namespace ringsim
