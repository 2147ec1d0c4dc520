#include "sim/scenario/sections/model_layer_sizes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "sim/scenario/sections/model_fields.hpp"
#include "sim/scenario/sections/model_part_keys.hpp"

namespace ringsim {
namespace {

/// Mappings whose keys override one by one, and do not depend on each other.
bool has_independent_keys(std::string_view key) { return key == "latent" || key == "indexer" || key == "compression"; }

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
  Node changed = changed_keys(usual, own);
  for (const Node& size : own.entries()) {
    const Node* before = usual.find(size.name);
    if (has_independent_keys(size.name) && before != nullptr && *before != size) {
      changed.set(size.name, changed_keys(*before, size));
    }
  }
  return changed;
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

struct LayerRange {
  int from = 0;
  std::optional<int> to;
  int every = 1;
};

Format<int> layer_number_format() { return as::integer(0, max_layers - 1); }

Format<LayerRange> layer_range_format() {
  return as::record(Fields<LayerRange>{
      {"from", "the first layer; default: 0", &LayerRange::from, layer_number_format()},
      {"to", "the last layer; default: the model's last", &LayerRange::to, as::optional(layer_number_format())},
      {"every", "the step between them", &LayerRange::every, as::integer(1, max_layers)}});
}

/// A range without an end stops at the model's, so it suits any depth.
std::vector<int> layers_of_entry(const Node& entry, int model_layers) {
  static const Format<int> number_format = layer_number_format();
  static const Format<LayerRange> range_format = layer_range_format();
  const Node& selection = entry.at("layers");
  const std::vector<Node> items = selection.is_list() ? selection.items() : std::vector{selection};
  if (items.empty()) throw selection.error("names no layer; list them, numbered from 0");
  std::set<int> layers;
  for (const Node& item : items) {
    if (!item.is_mapping()) {
      layers.insert(number_format.read(item));
      continue;
    }
    const LayerRange range = range_format.read(item);
    if (range.to && *range.to < range.from) throw item.error("names no layer, since `to` is below `from`");
    for (int index = range.from; index <= range.to.value_or(model_layers - 1); index += range.every)
      layers.insert(index);
  }
  return {layers.begin(), layers.end()};
}

/// Whether `given`, for the whole model, sets something in which some layers have their `own` value.
bool contests(const Node& given, const Node& own) {
  if (!has_independent_keys(own.name)) return true;
  if (own.is_null()) return false;  // those layers go on without it
  const auto is_given = [&](const Node& size) { return given.find(size.name) != nullptr; };
  return given.is_null() || std::ranges::any_of(own.entries(), is_given);
}

/// A base has only its layers, so nothing tells which of their sizes a later key is meant for.
void refuse_contested_keys(const Node& keys, const Node& inherited, const ModelSpec& base, const ModelSpec& spec) {
  const Fields<ModelSpec>& fields = model_fields().of_layers;
  const Node changed = changed_keys(write_fields(base, fields), write_fields(spec, fields));
  for (const Node& entry : inherited.items()) {
    for (const Node& size : entry.entries()) {
      const Node* given = keys.find(size.name);
      const bool is_contested = given != nullptr ? contests(*given, size) : changed.find(size.name) != nullptr;
      if (size.name == "layers" || !is_contested) continue;
      throw(given != nullptr ? *given : keys)
          .error(fmt::format("the base's layers differ in '{}'; change it for the layers that you mean in layer_sizes, "
                             "or make them alike with layer_sizes: null",
                             size.name));
    }
  }
}

/// The shortest period with which the later half of the layers repeat, twice at least; 0 if they have none.
int closing_period(const ModelSpec& spec) {
  for (int period = 1; 2 * period <= spec.layers; ++period) {
    int index = spec.layers - std::max(period, spec.layers / 2 - period);
    while (index < spec.layers && spec.layer(index) == spec.layer(index - period)) ++index;
    if (index == spec.layers) return period;
  }
  return 0;
}

/// The layers that take the sizes of the base's layer: itself unless it is cut off, and its repeats in a deeper model.
std::vector<int> heirs_of(int index, const ModelSpec& base, int period, const ModelSpec& spec) {
  if (index >= spec.layers) return {};
  std::vector<int> heirs{index};
  if (index < base.layers - period) return heirs;
  for (int later = index + period; later < spec.layers; later += period) {
    if (spec.kind_of_layer(later) == spec.kind_of_layer(index)) heirs.push_back(later);
  }
  return heirs;
}

void inherit_layer_sizes(const Node& keys, const ModelSpec& base, ModelSpec& spec) {
  const Node inherited = write_layer_sizes(base);
  refuse_contested_keys(keys, inherited, base, spec);
  const int period = spec.layers > base.layers ? closing_period(base) : 0;
  for (const Node& entry : inherited.items()) {
    for (const int index : layers_of_entry(entry, base.layers)) {
      try {
        for (const int heir : heirs_of(index, base, period, spec)) apply_layer_keys(entry, heir, spec);
      } catch (const InputError& problem) {
        throw keys.error(fmt::format(
            "the base gives layer {} sizes of its own, which no longer fit ({}); drop them with layer_sizes: null",
            index, problem.what()));
      }
    }
  }
}

}  // namespace

Node layer_selection_schema() {
  const Node item = any_of_schema({layer_number_format().schema, layer_range_format().schema});
  return any_of_schema({Node::mapping({{"type", Node::string("array")}, {"items", item}}), item});
}

Node write_layer_sizes(const ModelSpec& spec) {
  std::vector<std::pair<Node, std::vector<int>>> alike;
  for (const auto& [index, layer] : spec.own_layers) {
    const Node sizes = keys_of_own_layer(spec, index);
    const auto found = std::ranges::find_if(alike, [&](const auto& group) { return group.first == sizes; });
    (found == alike.end() ? alike.emplace_back(sizes, std::vector<int>{}) : *found).second.push_back(index);
  }
  Node entries = Node::list();
  for (const auto& [sizes, layers] : alike) {
    Node& entry =
        entries.children.emplace_back(Node::mapping({{"layers", as::list(layer_number_format()).write(layers)}}));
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
    for (const int index : layers_of_entry(entry, spec.layers)) {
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
