#include "sim/scenario/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "sim/core/units.hpp"
#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/sections/cluster_section.hpp"
#include "sim/scenario/sections/model_section.hpp"

namespace ringsim {
namespace {

/// "cluster.faults[0].gpu" and "cluster.faults.0.gpu" both have four parts.
std::vector<std::string> key_parts(const std::string& key) {
  std::vector<std::string> parts(1);
  for (const char letter : key) {
    if (letter == '.' || letter == '[') {
      parts.emplace_back();
    } else if (letter != ']' && letter != ' ') {
      parts.back() += letter;
    }
  }
  return parts;
}

std::string origin_of(const Setting& setting) { return setting.origin.empty() ? setting.key : setting.origin; }

bool takes_base(const std::string& key) {
  return key == "model" || key == "cluster" || key == "software" || key == "cluster.gpu";
}

/// What the cluster's bases say of `entry`, so that a setting can change a part of it.
const Node* inherited_entry(const std::vector<Tier>& tiers, const std::string& entry) {
  const Node* last = nullptr;
  for (const Tier& tier : tiers) {
    if (const Node* found = tier.keys.find(entry)) last = found;
  }
  return last;
}

/// A copy of the bases' GPU is as much a guess as it was there.
void inherit_assumed_gpu(const std::vector<Tier>& tiers, Node& cluster) {
  for (const Tier& tier : std::views::reverse(tiers)) {
    if (const Node* mark = tier.keys.find("assumed_gpu")) {
      cluster.set("assumed_gpu", *mark);
      return;
    }
    if (const Node* gpu = tier.keys.find("gpu"); gpu != nullptr && names_a_base(*gpu)) return;
  }
}

/// The node at `part` below `parent`, added if absent. `setting` gives the place for new nodes and errors.
Node& step_into(const Presets& presets, Node& parent, const std::string& part, const Node& setting) {
  if (parent.is_list()) {
    const std::int64_t index =
        Node{.kind = Node::Kind::scalar, .text = part, .key = setting.key, .source = setting.source}.parse(parse_count);
    if (std::cmp_less(index, parent.children.size())) return parent.children[index];
    throw setting.error(fmt::format("{} has {} items, numbered from 0", parent.key, parent.children.size()));
  }
  if (parent.is_scalar()) {
    if (!takes_base(parent.key)) throw setting.error(fmt::format("{} is a single value and has no keys", parent.key));
    Node base = parent;
    parent.text.clear();
    parent.set("base", std::move(base));
  }
  const auto found = std::ranges::find(parent.children, part, &Node::name);
  if (found != parent.children.end()) return *found;
  const std::string key = parent.key.empty() ? part : parent.key + "." + part;
  Node child{.source = setting.source};
  if (key == "cluster.gpu" || key == "cluster.faults") {
    const std::vector<Tier> tiers = resolve_bases(presets, parent, PresetKind::cluster);
    if (const Node* inherited = inherited_entry(tiers, part)) child = *inherited;
    if (part == "gpu") inherit_assumed_gpu(tiers, parent);
  }
  child.key = key;
  return parent.set(part, std::move(child));
}

/// A setting replaces what a file said of the same thing under another key.
void drop_alternative(const Presets& presets, Node& scenario, const Node& value) {
  struct Alternatives {
    const char* section;
    const char* one;
    const char* other;
  };
  constexpr std::array<Alternatives, 10> pairs{{{"workload", "batch", "batch_tokens"},
                                                {"cluster.sites", "latency", "distance"},
                                                {"traffic", "concurrency", "rate"},
                                                {"traffic", "file", "listed"},
                                                {"traffic", "file", "prompt"},
                                                {"traffic", "file", "output"},
                                                {"traffic", "file", "shortest"},
                                                {"traffic", "listed", "prompt"},
                                                {"traffic", "listed", "output"},
                                                {"traffic", "listed", "shortest"}}};
  for (const auto& [parent, one, another] : pairs) {
    if ((value.name != one && value.name != another) || value.key != parent + ("." + value.name)) continue;
    const char* other = value.name == one ? another : one;
    Node* section = &scenario;
    for (const std::string& part : key_parts(parent)) section = &step_into(presets, *section, part, value);
    const Node* given = section->find(other);
    if (given != nullptr && given->source && given->source->has_lines) section->erase(other);
  }
}

}  // namespace

Setting named_setting(const std::string& key, const std::string& name, const std::string& origin) {
  return {key, name.starts_with('{') ? name : single_quoted(name), origin};
}

void apply_setting(const Presets& presets, Node& scenario, const Setting& setting) {
  Node value = parse_document(setting.value, setting.origin, setting.key);
  const std::vector<std::string> parts = key_parts(setting.key);
  if (parts.size() > max_document_depth || std::ranges::count(parts, "") > 0) {
    throw value.error("expected a dotted key such as layout.ring");
  }
  Node* target = &scenario;
  for (const std::string& part : parts) target = &step_into(presets, *target, part, value);
  value.name = target->name;
  value.key = target->key;
  const bool names_gpu = value.key == "cluster.gpu.base" || (value.key == "cluster.gpu" && names_a_base(value));
  const std::optional<Node> alternative = value.is_null() ? std::nullopt : std::optional(value);
  *target = std::move(value);
  if (names_gpu) step_into(presets, scenario, "cluster", *target).erase("assumed_gpu");
  if (alternative) drop_alternative(presets, scenario, *alternative);
}

Cluster cluster_from_settings(const Presets& presets, const std::vector<Setting>& settings) {
  Node scenario = Node::mapping();
  apply_setting(presets, scenario, {"cluster", default_cluster, "the default cluster"});
  for (const Setting& setting : settings) {
    if (!setting.key.starts_with("cluster")) {
      throw InputError(origin_of(setting) +
                       ": this command reads only a cluster; use a key such as cluster.nic_bandwidth");
    }
    apply_setting(presets, scenario, setting);
  }
  check_keys(scenario, {"cluster"});
  return read_cluster(presets, scenario.at("cluster"));
}

ModelAtContext model_from_settings(const Presets& presets, const std::vector<Setting>& settings) {
  Node scenario = Node::mapping();
  for (const Setting& setting : settings) {
    if (setting.key != "model" && !setting.key.starts_with("model.") && setting.key != "workload.context") {
      throw InputError(origin_of(setting) + ": this command takes only a model's keys, as in model.layers=12");
    }
    apply_setting(presets, scenario, setting);
  }
  ModelAtContext found{read_model(presets, scenario.at("model"))};
  if (const std::string& unread = found.model.quantization.unread; !unread.empty()) {
    throw InputError(unread + "; --set model.quantization=null counts the model in 16 bits");
  }
  if (const Node* workload = scenario.find("workload")) {
    found.context = as::count(1, max_context).read(workload->at("context"));
  }
  return found;
}

}  // namespace ringsim
