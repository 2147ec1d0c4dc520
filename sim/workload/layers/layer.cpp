#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/model_units.hpp"
#include "sim/workload/layers/part_kind.hpp"

namespace ringsim {

WeightList layer_weights(const Layer& layer, const WeightContext& sizes) {
  WeightList weights;
  for_each_part(layer, [&](const auto& kind, const auto& part) { kind.list_weights(part, sizes, weights); });
  weights.add_vector("norms", layer.norms * sizes.norm_parameters(sizes.hidden));
  // Modulation runs once for a sequence, so no token is charged for it.
  const std::int64_t modulated = layer.modulation.vectors * sizes.hidden;
  weights.add_matrix({.name = "modulation", .inputs = layer.modulation.inputs, .outputs = modulated, .uses = 0});
  weights.add_vector("modulation bias", modulated);
  return weights;
}

void add_layer(LayerBuilder& builder, const Layer& layer) {
  const Software& software = builder.context.software;
  const double elements = builder.own_tokens * builder.hidden;
  builder.reserve(32);
  int norms_left = layer.norms;
  bool is_first = true;
  const auto add_part = [&](const auto& held, Recompute repeated_from, bool sliced) {
    with_part(held, [&](const auto& kind, const auto& part) {
      builder.start(is_first ? std::nullopt : std::optional(Recompute::keep_attention));
      builder.keep(OpRole::norm, "input", element_bytes * elements);
      is_first = false;
      builder.start(Recompute::selective);
      if (norms_left-- > 0) builder.norm(OpRole::norm, elements);
      if (layer.modulation.vectors > 0) {
        builder.add(OpRole::modulation, Elementwise{8 * elements, 12 * elements, 2},
                    {saved("scaled and gated values", 4 * elements)});
      }
      builder.start(repeated_from, sliced);
      kind.add_ops(part, builder);
      builder.start(Recompute::keep_attention);
      builder.elementwise(OpRole::residual, elements, 6, 6);
    });
  };
  add_part(layer.mixer, Recompute::keep_attention, false);
  add_part(layer.feed_forward, Recompute::selective, software.blockwise_ffn);
  // Norms on the parts' outputs keep their input and not their output, which takes as many bytes.
  builder.start(Recompute::selective);
  while (norms_left-- > 0) builder.norm(OpRole::norm, elements);

  // Backward needs a dense FFN's output only where a norm or a gate follows it.
  if (software.recomputes_last_product || layer.norms > 2 || layer.modulation.vectors > 0) return;
  LayerOp* last = builder.last_product();
  if (last != nullptr && last->role == OpRole::ffn_down) last->repeated_from = std::nullopt;
}

}  // namespace ringsim
