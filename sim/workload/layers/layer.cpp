#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/layer_inputs.hpp"
#include "sim/workload/layers/model_units.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layers/residual.hpp"

namespace ringsim {
namespace {

/// The least recompute that drops a part's norm, and the rest of it.
struct PartRecompute {
  Recompute norm;
  Recompute ops;
};

/// Transformer Engine runs a norm inside the product after it, except before MLA and experts, which have several.
bool fuses_norms(const Software& software) {
  return software.modules == Modules::transformer_engine && !software.ideal;
}

PartRecompute mixer_recompute(const LayerBuilder& builder, const Layer& layer) {
  const auto* attention = find_part<Attention>(layer);
  const bool is_fused = fuses_norms(builder.context.software) && (attention == nullptr || !attention->latent);
  return {is_fused ? Recompute::keep_attention : builder.dropping(RecomputedModule::layernorm, Recompute::selective),
          Recompute::keep_attention};
}

PartRecompute feed_forward_recompute(const LayerBuilder& builder, const Layer& layer) {
  const Software& software = builder.context.software;
  const bool is_dense = find_part<Moe>(layer) == nullptr;
  const RecomputedModule module = is_dense ? RecomputedModule::mlp : RecomputedModule::moe;
  // A blockwise FFN is computed again anyway, a slice at a time.
  return {
      builder.dropping(is_dense && fuses_norms(software) ? module : RecomputedModule::layernorm, Recompute::selective),
      software.blockwise_ffn ? Recompute::selective : builder.dropping(module, Recompute::selective)};
}

}  // namespace

WeightList layer_weights(const Layer& layer, const WeightContext& sizes) {
  WeightList weights;
  for_each_part(layer, [&](const auto& kind, const auto& part) {
    kind.list_weights(part, sizes, weights);
    if (mixes_streams(sizes)) list_mixing_weights(StreamReader::later_part, sizes, weights);
  });
  if (sizes.per_layer_inputs.width > 0) list_layer_input_gate(sizes, weights);
  weights.add_vector("norms", layer.norms * sizes.norm_parameters(sizes.hidden));
  weights.add_vector("other parameters", layer.other_parameters);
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
  // A checkpoint that recomputes to the end is the reentrant kind. It runs a backward pass of its own, while it holds
  // the layer's output and that one's gradient.
  const bool reenters = builder.facts.trains && software.recomputes_last_product && !software.ideal &&
                        builder.context.recompute >= Recompute::keep_attention;
  int norms_left = layer.norms;
  bool is_first = true;
  // Gemma's layers, which have four norms, also scale in fp32.
  const bool has_output_norms = layer.norms > 2;
  const bool mixes = mixes_streams(builder.sizes);
  const int streams = builder.sizes.residual_streams;
  const auto add_part = [&](const auto& held, const PartRecompute& repeated_from, bool sliced, int readers) {
    with_part(held, [&](const auto& kind, const auto& part) {
      builder.start(Recompute::keep_attention);
      if (mixes) add_stream_read(builder, is_first ? StreamReader::first_part : StreamReader::later_part);
      const bool is_checkpoint = is_first && !mixes;
      if (norms_left-- > 0) {
        builder.norm(OpRole::norm, elements,
                     {.is_checkpoint = is_checkpoint, .readers = readers, .scales_in_fp32 = has_output_norms},
                     repeated_from.norm);
      } else {
        if (is_checkpoint) builder.start(std::nullopt);
        builder.keep(OpRole::norm, "input", element_bytes * elements);
      }
      if (!is_first && reenters)
        builder.hold({"residual gradient", element_bytes * elements * streams, Lifetime::rest_of_backward});
      is_first = false;
      builder.start(Recompute::selective);
      if (layer.modulation.vectors > 0) {
        builder.add(OpRole::modulation, Elementwise{8 * elements, 12 * elements, 2},
                    {saved("scaled and gated values", 4 * elements)});
      }
      builder.start(repeated_from.ops, sliced);
      kind.add_ops(part, builder);
      builder.start(Recompute::keep_attention);
      add_stream_write(builder);
    });
  };
  add_part(layer.mixer, mixer_recompute(builder, layer), false, 3);
  add_part(layer.feed_forward, feed_forward_recompute(builder, layer), software.blockwise_ffn, 2);
  const double stream_bytes =
      (builder.facts.autocasts && !builder.facts.is_frozen ? 2 : 1) * element_bytes * elements * streams;
  builder.hold({"output gradient", builder.facts.trains ? stream_bytes : 0, Lifetime::whole_backward});
  if (reenters) builder.hold({"recomputed output", stream_bytes, Lifetime::rest_of_backward});
  while (norms_left-- > 0) {
    builder.start(Recompute::selective);
    builder.norm(OpRole::norm, elements, {.saves_output = false, .scales_in_fp32 = true}, Recompute::selective);
  }
  const bool has_own_input = builder.sizes.per_layer_inputs.width > 0;
  if (has_own_input) add_layer_input_gate(builder);

  // Backward needs a dense FFN's output only where a norm or a gate follows it.
  // Uncompiled, torchtitan's checkpoint does not stop early.
  const bool runs_to_the_end =
      software.recomputes_last_product || (software.modules == Modules::torchtitan && !software.compile);
  if (runs_to_the_end || has_output_norms || layer.modulation.vectors > 0 || streams > 1 || has_own_input) return;
  LayerOp* last = builder.last_product();
  if (last != nullptr && last->role == OpRole::ffn_down) last->repeated_from = std::nullopt;
}

}  // namespace ringsim
