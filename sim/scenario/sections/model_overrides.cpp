#include "sim/scenario/sections/model_overrides.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/scenario/sections/model_fields.hpp"
#include "sim/scenario/sections/model_frame.hpp"
#include "sim/scenario/sections/model_layer_sizes.hpp"
#include "sim/scenario/sections/model_part_keys.hpp"
#include "sim/workload/layers/counts.hpp"

namespace ringsim {
namespace {

/// With only heads and their sizes, a mapping describes one layer's attention.
bool is_bare_attention(const GivenKeys& keys) {
  return std::ranges::none_of(std::array{"layers", "pattern", "vocab", "ffn", "experts", "mamba", "delta_net"},
                              [&](const char* key) { return keys.has(key); });
}

/// The one kind of layer that the keys imply where there is no base and no pattern.
LayerKind implied_layer(const GivenKeys& keys, const ModelSpec& spec) {
  LayerKind kind{spec.part<Attention>().window > 0 ? MixerKind::windowed : MixerKind::attention,
                 FeedForwardKind::dense};
  if (keys.has("mamba") && !keys.has("heads")) kind.mixer = MixerKind::mamba;
  if (keys.has("delta_net") && !keys.has("heads")) kind.mixer = MixerKind::delta_net;
  if (is_bare_attention(keys) || (kind.mixer == MixerKind::mamba && !keys.has("ffn"))) {
    kind.feed_forward = FeedForwardKind::none;
  }
  if (spec.part<Moe>().experts > 0) kind.feed_forward = FeedForwardKind::experts;
  return kind;
}

/// A window or experts that the base lacks go to all of its attention layers or FFNs.
void adapt_pattern(ModelSpec& spec) {
  const bool gains_window = spec.part<Attention>().window > 0 &&
                            std::ranges::count(spec.pattern, MixerKind::windowed, &LayerKind::mixer) == 0;
  const bool gains_experts = spec.part<Moe>().experts > 0 &&
                             std::ranges::count(spec.pattern, FeedForwardKind::experts, &LayerKind::feed_forward) == 0;
  for (LayerKind& kind : spec.pattern) {
    if (kind.mixer == MixerKind::attention && gains_window) kind.mixer = MixerKind::windowed;
    if (kind.mixer == MixerKind::windowed && spec.part<Attention>().window == 0) kind.mixer = MixerKind::attention;
    if (kind.feed_forward == FeedForwardKind::dense && gains_experts) kind.feed_forward = FeedForwardKind::experts;
    if (kind.feed_forward == FeedForwardKind::experts && spec.part<Moe>().experts == 0)
      kind.feed_forward = FeedForwardKind::dense;
  }
}

void complete_frame(const GivenKeys& keys, bool has_base, ModelSpec& spec) {
  const Node* pattern = keys.node.find("pattern");
  if (pattern != nullptr && !keys.has("layers")) {
    if (!has_base) spec.layers = static_cast<int>(spec.pattern.size());
    if (std::ssize(spec.pattern) > spec.layers) {
      throw pattern->error(
          fmt::format("lists {} layers, but the base has {}; set layers too", spec.pattern.size(), spec.layers));
    }
  }
  if (pattern == nullptr && has_base) adapt_pattern(spec);
  if (pattern == nullptr && !has_base) spec.pattern = {implied_layer(keys, spec)};
  if (!has_base && is_bare_attention(keys)) {
    keys.require_size(spec.part<Attention>().heads, "heads");
    spec.layers = 1;
    if (spec.outer.hidden == 0) {
      keys.require_size(spec.part<Attention>().dim_qk, "head_dim");
      spec.outer.hidden = std::min(spec.part<Attention>().heads * spec.part<Attention>().dim_qk, max_hidden);
    }
  } else if (!has_base && !keys.has("vocab")) {
    throw keys.node.error("needs the key 'vocab' (0 for no embedding and no head), or a base that has it");
  }
  keys.require_size(spec.layers, "layers");
  keys.require_size(spec.outer.hidden, "hidden");
}

void check_layers_have_keys(const Node& keys, const Model& model) {
  bool has_keys = false;
  bool has_picks = false;
  for (int index = 0; index < std::ssize(model.layers); ++index) {
    const auto* attention = find_part<Attention>(model.layers[index]);
    if (attention == nullptr) continue;
    if (attention->compression && attention->compression->ratio == 0 && attention->window == 0) {
      throw keys.error(fmt::format(
          "layer {} has neither a window nor pooled keys; make it a W layer of `pattern`, or set compression.ratio",
          index));
    }
    if (attention->indexer && attention->window > 0 && !attention->compression) {
      throw keys.error(fmt::format(
          "layer {} has both a window and an indexer; set indexer for the A layers only, in layer_sizes", index));
    }
    has_keys |= !attention->shared_kv;
    has_picks |= attention->indexer && !attention->indexer->shared;
    if (has_keys && (has_picks || !attention->indexer)) continue;
    throw keys.error(fmt::format(
        "layer {} shares {}, but no earlier layer has any; set {} for later layers only, in layer_sizes", index,
        has_keys ? "an indexer's picks" : "keys and values", has_keys ? "indexer.shared" : "shared_kv"));
  }
}

}  // namespace

Model apply_model_keys(const std::optional<Model>& base, const Node& keys) {
  const ModelSpec before = starting_spec(base);
  ModelSpec spec = before;
  read_fields(keys, model_fields().all, spec);
  complete_frame({keys}, base.has_value(), spec);
  complete_parts({keys}, before, spec);
  read_layer_sizes(keys, before, spec);
  Model model = build_model(spec);
  check_layers_have_keys(keys, model);
  settle_model_frame(keys, model);
  try {
    check_parameter_count(model);
  } catch (const InputError& problem) {
    throw keys.error(problem.what());
  }
  return model;
}

Node model_keys(const Model& model) {
  const ModelSpec spec = starting_spec(model);
  const Node all = write_fields(spec, model_fields().all);
  Node defaults = write_fields(starting_spec(std::nullopt), model_fields().all);
  defaults.erase("vocab");
  // What would be derived again is left out, so that a later override of heads or window acts as on a preset.
  for (const PartKeys& part : part_keys()) {
    for (const auto& [key, leader] : part.followers) defaults.set(key, all.at(leader));
  }
  Node keys = changed_keys(defaults, all);
  if (spec.pattern == std::vector{implied_layer({keys}, spec)}) keys.erase("pattern");
  if (!spec.own_layers.empty()) keys.set("layer_sizes", write_layer_sizes(spec));
  return keys;
}

}  // namespace ringsim
