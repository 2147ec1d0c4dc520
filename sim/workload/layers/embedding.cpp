#include "sim/workload/layers/attention_tensors.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/model_units.hpp"

namespace ringsim {

WeightList embedding_weights(const WeightContext& sizes) {
  WeightList weights;
  // A lookup multiplies nothing.
  weights.add_matrix({.name = "tokens",
                      .inputs = sizes.hidden,
                      .outputs = sizes.cut(sizes.vocab),
                      .split = Split::column,
                      .stored_as = Matrix::embedding,
                      .uses = 0});
  weights.add_matrix({.name = "positions", .inputs = sizes.hidden, .outputs = sizes.positions, .uses = 0});
  weights.add_vector("other parameters", sizes.other_parameters);
  return weights;
}

void add_embedding(LayerBuilder& builder) {
  if (builder.sizes.vocab == 0) return;
  const Software& software = builder.context.software;
  const double bytes = element_bytes * builder.tokens * builder.hidden;
  builder.reserve(2);
  builder.start(std::nullopt);
  builder.read_weights({"tokens"}, builder.stored[Matrix::embedding]);
  // Backward makes a gradient for the whole table and adds it to the buffer.
  const double table_bytes =
      software.lora_rank > 0 ? 0 : builder.weights["tokens"].elements() * (4 + software.gradient_bits / 4.0);
  builder.add(OpRole::embedding, Elementwise{2 * bytes, 2 * bytes + table_bytes}, {temporary("output", bytes)});
  if (builder.facts.trains && !builder.facts.is_frozen && !software.ideal) {
    builder.hold({"weight gradient", element_bytes * builder.weights["tokens"].elements(), Lifetime::rest_of_backward,
                  MemoryItem::gathered_weights});
  }
  // torchtitan makes the mask's four tables for whole sequences, and sorts one into a copy with int64 indices.
  constexpr int tables_at_once = 7;
  if (builder.facts.trains && builder.facts.uses_flex_attention)
    builder.hold(in_forward("whole mask", block_table_bytes(builder.partition))
                     .times(tables_at_once)
                     .as(MemoryItem::framework_buffers));
  builder.collective(OpRole::embedding,
                     software.sequence_parallel ? Collective::reduce_scatter : Collective::all_reduce,
                     builder.placement.along(Axis::tensor), bytes, Cause::tensor);
}

}  // namespace ringsim
