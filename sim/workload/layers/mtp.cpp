#include "sim/workload/layers/mtp.hpp"

#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/model_units.hpp"

namespace ringsim {
namespace {

/// Tokens, positions, labels and the loss's mask each move on by one, so a rank takes the first of each from its
/// neighbour. That is four sends, two of which are charged to each pass.
void shift_boundary_tokens(LayerBuilder& builder) {
  const Group group = builder.placement.sequence_group();
  if (!builder.facts.trains || group.size == 1) return;
  const double bytes = sizeof(std::int64_t) * builder.partition.micro_batch;
  for (int send = 0; send < 2; ++send)
    builder.add(OpRole::mtp_projection, BlockingCollective{{Collective::sendrecv, group, {0, 1}}, bytes, Cause::ring});
}

}  // namespace

WeightList mtp_input_weights(const WeightContext& sizes, int depths) {
  WeightList weights;
  if (depths == 0) return weights;
  const double copies = depths;
  weights.add_vector({.name = "input norms", .outputs = 2 * sizes.norm_parameters(sizes.hidden), .copies = copies});
  // One half of the matrix takes the embedding, and the other each residual stream.
  weights.add_matrix({.name = "projection",
                      .inputs = 2 * sizes.hidden,
                      .outputs = sizes.cut(sizes.hidden),
                      .split = Split::column,
                      .copies = copies,
                      .uses = copies * (1 + sizes.residual_streams) / 2});
  return weights;
}

void add_mtp_input(LayerBuilder& builder) {
  constexpr OpRole role = OpRole::mtp_projection;
  const WeightContext& sizes = builder.sizes;
  const double elements = builder.own_tokens * builder.hidden;
  builder.start(std::nullopt);
  shift_boundary_tokens(builder);
  add_lookup(builder, sizes.hidden, sizes.cut(sizes.vocab));
  for (const int vectors : {1, sizes.residual_streams})
    builder.norm(role, vectors * elements, {.is_checkpoint = true}, Recompute::keep_attention);
  builder.elementwise(role, (1 + sizes.residual_streams) * elements, 4, 4);  // the concatenation
  builder.project(role, {"projection"});
  builder.collective(role, Collective::all_gather, builder.placement.along(Axis::tensor),
                     element_bytes * builder.tokens * builder.hidden * sizes.residual_streams, Cause::tensor);
}

void repeat_head(LayerProgram& head, int depths) {
  if (depths == 0) return;
  std::vector<LayerOp> again = head.ops;
  const std::vector<LayerTensor> tensors = head.tensors;
  // The depths' losses come before the model's own, so backward adds their gradients of the head to that one's.
  for (LayerTensor tensor : tensors) {
    if (tensor.lifetime == Lifetime::rest_of_backward) tensor.lifetime = Lifetime::backward;
    head.tensors.push_back(tensor);
  }
  for (LayerOp& op : again) {
    op.first_tensor += std::ssize(tensors);
    op.lifetimes = op.lifetimes | Lifetime::backward;
  }
  for (int depth = 0; depth < depths; ++depth) head.ops.insert(head.ops.begin(), again.begin(), again.end());
  head.all_tensor_bytes *= 1 + depths;
}

}  // namespace ringsim
