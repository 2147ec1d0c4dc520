#include "sim/scenario/sections/model_layer_sizes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "sim/scenario/sections/model_fields.hpp"
#include "sim/scenario/sections/model_part_keys.hpp"

namespace ringsim {
namespace {

/// A layer's keys mean what they mean for a model of that one layer.
ModelSpec one_layer_spec(const Layer& layer, int hidden) {
  ModelSpec spec = starting_spec(Model{.hidden = hidden, .layers = {layer}});
  if (!spec.own_layers.empty()) throw InternalError("no keys describe one of the model's layers");
  return spec;
}

Node keys_of_own_layer(const ModelSpec& spec, int index) {
  const auto keys_of = [&](const Layer& layer) {
    return write_fields(one_layer_spec(layer, spec.outer.hidden), model_fields().of_layers);
  };
  Node usual = keys_of(spec.usual_layer(index));
  const Node own = keys_of(spec.layer(index));
  // A key that would follow its changed leader is written too.
  for (const PartKeys& part : part_keys()) {
    for (const auto& [key, leader] : part.followers) {
      const bool would_follow = usual.at(key).text == usual.at(leader).text;
      if (would_follow) usual.set(key, own.at(leader));
    }
  }
  return changed_keys(usual, own);
}

void apply_layer_keys(const Node& entry, int index, ModelSpec& spec) {
  const ModelSpec before = one_layer_spec(spec.layer(index), spec.outer.hidden);
  ModelSpec one = before;
  read_fields(entry, model_fields().of_layers, one);
  complete_parts({entry, index}, before, one);
  spec.own_layers[index] = one.usual_layer(0);
}

void overlay(Node& keys, const Node& later) {
  for (const Node& entry : later.entries()) {
    const Node* earlier = keys.find(entry.name);
    Node value = earlier != nullptr && earlier->is_mapping() && entry.is_mapping() ? *earlier : entry;
    if (entry.is_mapping()) overlay(value, entry);
    keys.set(entry.name, std::move(value));
  }
}

std::vector<int> layers_of_entry(const Node& entry) {
  static const Format<std::vector<int>> format = layer_indices_format();
  std::vector<int> layers = format.read(entry.at("layers"));
  if (layers.empty()) throw entry.at("layers").error("names no layer; list them, numbered from 0");
  return layers;
}

/// A base has only its layers, so nothing tells which of their sizes a later key is meant for.
void refuse_contested_keys(const Node& keys, const Node& inherited, const ModelSpec& base, const ModelSpec& spec) {
  const Fields<ModelSpec>& fields = model_fields().of_layers;
  const Node changed = changed_keys(write_fields(base, fields), write_fields(spec, fields));
  for (const Node& entry : inherited.items()) {
    for (const Node& size : entry.entries()) {
      const Node* given = keys.find(size.name);
      if (size.name == "layers" || (given == nullptr && changed.find(size.name) == nullptr)) continue;
      throw(given != nullptr ? *given : keys)
          .error(fmt::format("the base's layers differ in '{}'; change it for the layers that you mean in layer_sizes, "
                             "or make them alike with layer_sizes: null",
                             size.name));
    }
  }
}

void inherit_layer_sizes(const Node& keys, const ModelSpec& base, ModelSpec& spec) {
  const Node inherited = write_layer_sizes(base);
  refuse_contested_keys(keys, inherited, base, spec);
  for (const Node& entry : inherited.items()) {
    for (const int index : layers_of_entry(entry)) {
      if (index >= spec.layers) continue;  // cut off, as the pattern is
      try {
        apply_layer_keys(entry, index, spec);
      } catch (const InputError& problem) {
        throw keys.error(fmt::format(
            "the base gives layer {} sizes of its own, which no longer fit ({}); drop them with layer_sizes: null",
            index, problem.what()));
      }
    }
  }
}

}  // namespace

Node write_layer_sizes(const ModelSpec& spec) {
  std::vector<std::pair<Node, std::vector<int>>> alike;
  for (const auto& [index, layer] : spec.own_layers) {
    const Node sizes = keys_of_own_layer(spec, index);
    const auto found = std::ranges::find_if(alike, [&](const auto& group) { return group.first == sizes; });
    (found == alike.end() ? alike.emplace_back(sizes, std::vector<int>{}) : *found).second.push_back(index);
  }
  Node entries = Node::list();
  for (const auto& [sizes, layers] : alike) {
    Node& entry = entries.children.emplace_back(Node::mapping({{"layers", layer_indices_format().write(layers)}}));
    for (const Node& size : sizes.entries()) entry.set(size.name, size);
  }
  return entries;
}

void read_layer_sizes(const Node& keys, const ModelSpec& base, ModelSpec& spec) {
  spec.own_layers.clear();
  const Node* given = keys.find("layer_sizes");
  if (given != nullptr && (given->is_null() || given->items().empty())) return;
  if (!base.own_layers.empty()) inherit_layer_sizes(keys, base, spec);
  if (given == nullptr) return;
  // A size that follows another must not see the values that a later entry replaces.
  std::map<int, Node> keys_of_layers;
  for (const Node& entry : given->items()) {
    for (const int index : layers_of_entry(entry)) {
      if (index >= spec.layers) {
        throw entry.at("layers").error(
            fmt::format("there is no layer {}; the model's are numbered from 0 to {}", index, spec.layers - 1));
      }
      overlay(keys_of_layers.try_emplace(index, entry).first->second, entry);
    }
  }
  for (const auto& [index, own_keys] : keys_of_layers) apply_layer_keys(own_keys, index, spec);
}

}  // namespace ringsim
