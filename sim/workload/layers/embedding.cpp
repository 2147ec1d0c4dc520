#include "sim/workload/layers/attention_tensors.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/layer_inputs.hpp"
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
  if (sizes.per_layer_inputs.width > 0) list_layer_input_table(sizes, weights);
  return weights;
}

void add_lookup(LayerBuilder& builder, std::int64_t width, std::int64_t rows) {
  const Software& software = builder.context.software;
  const double bytes = element_bytes * builder.tokens * width;
  const double table_elements = 1.0 * width * rows;
  // Backward makes a gradient for the whole table and adds it to the buffer.
  const double table_bytes = software.lora_rank > 0 ? 0 : table_elements * (4 + software.gradient_bits / 4.0);
  builder.add(OpRole::embedding, Elementwise{2 * bytes, 2 * bytes + table_bytes}, {temporary("output", bytes)});
  if (builder.facts.trains && !builder.facts.is_frozen && !software.ideal) {
    builder.hold(
        {"weight gradient", element_bytes * table_elements, Lifetime::rest_of_backward, MemoryItem::gathered_weights});
  }
  builder.collective(OpRole::embedding,
                     software.sequence_parallel ? Collective::reduce_scatter : Collective::all_reduce,
                     builder.placement.along(Axis::tensor), bytes, Cause::tensor);
}

void add_embedding(LayerBuilder& builder) {
  const WeightContext& sizes = builder.sizes;
  if (sizes.vocab == 0) return;
  builder.reserve(2);
  builder.start(std::nullopt);
  builder.read_weights({"tokens"}, builder.stored[Matrix::embedding]);
  // torchtitan makes the mask's four tables for whole sequences, and sorts one into a copy with int64 indices.
  constexpr int tables_at_once = 7;
  if (builder.facts.trains && builder.facts.uses_flex_attention) {
    builder.add(OpRole::embedding, {},
                {in_forward("whole mask", block_table_bytes(builder.partition))
                     .times(tables_at_once)
                     .as(MemoryItem::framework_buffers)});
  }
  add_lookup(builder, sizes.hidden, sizes.cut(sizes.vocab));
  if (sizes.per_layer_inputs.width > 0) add_layer_input_table(builder);
  if (sizes.residual_streams > 1) {
    const double bytes = element_bytes * (1 + sizes.residual_streams);  // each stream starts as a copy
    builder.elementwise(OpRole::stream_mixing, builder.own_tokens * sizes.hidden, bytes, bytes);
  }
}

}  // namespace ringsim
