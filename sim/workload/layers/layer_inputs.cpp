#include "sim/workload/layers/layer_inputs.hpp"

#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/model_units.hpp"

namespace ringsim {

void list_layer_input_table(const WeightContext& sizes, WeightList& weights) {
  const PerLayerInputs& inputs = sizes.per_layer_inputs;
  const std::int64_t widths = sizes.layers * inputs.width;
  weights.add_matrix({.name = "layers' table", .inputs = widths, .outputs = sizes.cut(inputs.vocab), .uses = 0});
  weights.add_matrix({"layers' projection", sizes.hidden, widths});
  weights.add_vector("layers' norm", sizes.norm_parameters(inputs.width));
}

void add_layer_input_table(LayerBuilder& builder) {
  const Weight& table = builder.weights["layers' table"];
  const double elements = builder.own_tokens * table.inputs;
  add_lookup(builder, table.inputs, table.outputs);
  builder.project(OpRole::layer_input, {"layers' projection"});
  builder.norm(OpRole::layer_input, elements, {.saves_output = false, .scales_in_fp32 = true}, std::nullopt);
  builder.elementwise(OpRole::layer_input, elements, 6, 4);  // the sum of the two
}

void list_layer_input_gate(const WeightContext& sizes, WeightList& weights) {
  weights.add_matrix({"input gate", sizes.hidden, sizes.per_layer_inputs.width});
  weights.add_matrix({"input expansion", sizes.per_layer_inputs.width, sizes.hidden});
  weights.add_vector("input norm", sizes.norm_parameters(sizes.hidden));
}

void add_layer_input_gate(LayerBuilder& builder) {
  constexpr OpRole role = OpRole::layer_input;
  const double elements = builder.own_tokens * builder.hidden;
  const double gates = builder.own_tokens * builder.sizes.per_layer_inputs.width;
  builder.start(Recompute::keep_attention);
  builder.keep(role, "input", element_bytes * elements);
  builder.project(role, {"input gate"});
  builder.add(role, Elementwise{10 * gates, 18 * gates, 2},
              {saved("gate, its activation and their product", 3 * element_bytes * gates)});
  builder.project(role, {"input expansion"});
  builder.norm(role, elements, {.saves_output = false, .scales_in_fp32 = true}, Recompute::keep_attention);
  builder.elementwise(OpRole::residual, elements, 6, 6);
}

}  // namespace ringsim
