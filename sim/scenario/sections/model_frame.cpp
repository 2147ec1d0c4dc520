#include "sim/scenario/sections/model_frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "sim/core/units.hpp"
#include "sim/model/model_spec.hpp"
#include "sim/workload/layers/vision.hpp"

namespace ringsim {
namespace {

/// Where an inherited value no longer fits, the whole section is to blame.
const Node& blamed(const Node& keys, const char* key) {
  const Node* given = keys.find(key);
  return given != nullptr ? *given : keys;
}

/// Gives `layer` the part of the model's last layer that has one of this kind. False if none has.
template <typename Part>
bool copy_last_part(const Model& model, LayerKind kind, Layer& layer) {
  for (const Layer& source : model.layers | std::views::reverse) {
    const Part* part = find_part<Part>(source);
    if (part == nullptr) continue;
    if constexpr (std::is_same_v<Part, Attention>) {
      if ((part->window > 0) != (kind.mixer == MixerKind::windowed)) continue;
    }
    if constexpr (is_mixer<Part>) {
      layer.mixer = *part;
    } else {
      layer.feed_forward = *part;
    }
    return true;
  }
  return false;
}

int part_count(const Layer& layer) {
  return (layer.mixer.index() > 0 ? 1 : 0) + (layer.feed_forward.index() > 0 ? 1 : 0);
}

/// Empty if the model lacks one of the kinds.
std::vector<Layer> layers_like_the_last(const Model& model, const std::vector<LayerKind>& pattern) {
  const Layer& last = model.layers.back();
  std::vector<Layer> layers;
  bool has_all = true;
  for (const LayerKind kind : pattern) {
    Layer& layer = layers.emplace_back(last);
    layer.mixer = {};
    layer.feed_forward = {};
    for_each_kind([&]<typename Part>(const Part& /*kind*/) {
      if (kind.has<Part>() && !copy_last_part<Part>(model, kind, layer)) has_all = false;
    });
    layer.norms = last.norms * part_count(layer) / part_count(last);
  }
  return has_all ? layers : std::vector<Layer>{};
}

/// A depth sees other tokens than the model's layers, so it shares nothing with them. DeepSeek-V4's pools no keys.
void make_own_keys(Attention& attention) {
  attention.shared_kv = false;
  if (attention.indexer) attention.indexer->shared = false;
  if (!attention.compression) return;
  attention.compression->ratio = 0;
  attention.indexer.reset();
}

std::vector<Layer> mtp_depth(const Node& keys, Model& model) {
  if (model.mtp_pattern.empty()) return {model.layers.back()};
  const Node* given = keys.find("mtp_pattern");
  std::vector<Layer> depth =
      layers_like_the_last(model, given != nullptr ? given->parse(parse_pattern) : parse_pattern(model.mtp_pattern));
  if (!depth.empty() || model.mtp_layers == 0) return depth;
  if (given != nullptr) {
    throw given->error(
        "takes its sizes from the model's layers, so it can name only their kinds; '' repeats the last layer");
  }
  model.mtp_pattern.clear();  // the base's, whose layers have been changed or cut off
  return {model.layers.back()};
}

void settle_mtp(const Node& keys, Model& model) {
  if (model.mtp_layers > 0 && (model.vocab == 0 || model.mask != Mask::causal)) {
    throw blamed(keys, "mtp_layers")
        .error("multi-token prediction needs a vocab and a causal mask; set mtp_layers to 0");
  }
  std::vector<Layer> depth = mtp_depth(keys, model);
  for (Layer& layer : depth) {
    if (auto* attention = std::get_if<Attention>(&layer.mixer)) make_own_keys(*attention);
  }
  model.mtp_stack.clear();
  for (int index = 0; index < model.mtp_layers; ++index)
    model.mtp_stack.insert(model.mtp_stack.end(), depth.begin(), depth.end());
}

void settle_per_layer_inputs(const Node& node, Model& model) {
  PerLayerInputs& inputs = model.per_layer_inputs;
  if (inputs.width == 0) return;
  if (model.vocab == 0) throw node.error("per-layer inputs need a model with a vocab; set per_layer_inputs.width to 0");
  if (inputs.vocab == 0) inputs.vocab = model.vocab;
}

void check_vision_tower(const Node& node, const VisionTower& tower) {
  if (tower.head_dim == 0 && tower.hidden % tower.heads != 0)
    throw node.error(fmt::format("{} heads do not divide hidden ({}); give head_dim", tower.heads, tower.hidden));
  if (tower.full_layers > tower.layers)
    throw node.error(fmt::format("full_layers is {}, but the tower has {} layers", tower.full_layers, tower.layers));
  if (tower.parameters > 0 && tower.parameters < vision_layer_parameters(tower)) {
    throw node.error(fmt::format("parameters is {}, but the layers alone have {}; raise it, or set it to 0",
                                 format_count(tower.parameters), format_count(vision_layer_parameters(tower))));
  }
}

}  // namespace

void settle_model_frame(const Node& keys, Model& model) {
  if (model.residual_streams > 1 && model.residual_block > 0) {
    throw blamed(keys, keys.find("residual_block") != nullptr ? "residual_block" : "residual_streams")
        .error(
            "a model has hyper-connections or attention residuals; set residual_streams to 1 or residual_block to 0");
  }
  settle_per_layer_inputs(blamed(keys, "per_layer_inputs"), model);
  settle_mtp(keys, model);
  if (model.vision) check_vision_tower(blamed(keys, "vision"), *model.vision);
}

}  // namespace ringsim
