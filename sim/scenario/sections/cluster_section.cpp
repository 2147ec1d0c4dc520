#include "sim/scenario/sections/cluster_section.hpp"

#include <memory>

#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/sections/fabric_fields.hpp"
#include "sim/scenario/sections/gpu_section.hpp"
#include "sim/scenario/sections/nccl_fields.hpp"

namespace ringsim {
namespace {

/// A mapping with no base of its own changes the GPU that the cluster already has.
void read_cluster_gpu(const Node& node, Cluster& cluster, const Presets& presets) {
  Node whole = node;
  if (names_a_base(node)) {
    cluster.gpu_is_assumed = false;
  } else if (!cluster.gpu.name.empty()) {
    whole.set("base", write_gpu(presets, cluster.gpu));
  }
  cluster.gpu = read_gpu(presets, whole);
}

/// The mark names the GPU that it is about, so that it lapses when the user writes another under `gpu`.
Field<Cluster> assumed_gpu_field() {
  const Format<std::optional<std::string>> name = as::optional(as::text());
  return {"assumed_gpu", "the GPU that an import guessed; results say so while the cluster has it", name.schema,
          [name](const Node& node, Cluster& out) { out.gpu_is_assumed = name.read(node) == out.gpu.name; },
          [](const Cluster& in) { return in.gpu_is_assumed ? Node::string(in.gpu.name) : Node(); }};
}

const Fields<Cluster, Presets>& cluster_fields() {
  static const Fields<Cluster, Presets> fields = [] {
    Fields<Cluster, Presets> all{
        {"name", "shown in results", &Cluster::name, as::text()},
        {"gpu", "a preset, a fitted profile, or a mapping", Node(), read_cluster_gpu,
         [](const Cluster& cluster, const Presets& presets) { return write_gpu(presets, cluster.gpu); }},
        assumed_gpu_field(),
    };
    for (const Field<Fabric>& field : fabric_fields()) {
      all.emplace_back(
          field.key, field.help, field.schema,
          [&field](const Node& node, Cluster& out, const Presets&) { field.read(node, out.fabric); },
          [&field](const Cluster& in, const Presets&) { return field.write(in.fabric); });
    }
    all.emplace_back(nested("nccl", "how NCCL behaves on the cluster", &Cluster::nccl, nccl_fields()));
    return all;
  }();
  return fields;
}

/// The error at the last place that set its key.
InputError located_in_tiers(const KeyError& error, const std::vector<Tier>& tiers, const Node& cluster) {
  const std::string key = error.key().substr(error.key().find('.') + 1);
  const std::string problem = std::string(error.what()).substr(error.key().size() + 2);
  for (auto tier = tiers.rbegin(); tier != tiers.rend() && !tier->is_preset; ++tier) {
    if (const Node* value = tier->keys.find(key)) return value->error(problem);
  }
  return cluster.error(key + " " + problem);
}

Node without_entries_of(Node mapping, const Node& base) {
  for (const Node& entry : base.entries()) {
    if (const Node* own = mapping.find(entry.name); own != nullptr && *own == entry) mapping.erase(entry.name);
  }
  return mapping;
}

}  // namespace

Cluster read_cluster(const Presets& presets, const Node& node) {
  const std::vector<Tier> tiers = resolve_bases(presets, node, PresetKind::cluster);
  Cluster cluster;
  for (const Tier& tier : tiers) {
    if (!tier.file.empty()) cluster.name = tier.file.stem().string();
    if (tier.is_preset) cluster.preset = cluster.name;
    read_fields(tier.keys, cluster_fields(), cluster, presets);
    if (!tier.is_preset) continue;
    cluster.as_preset.reset();
    cluster.as_preset = std::make_shared<const Cluster>(cluster);
  }
  if (cluster.name.empty()) cluster.name = name_of(tiers);
  if (cluster.gpu.name.empty()) throw node.error("names no GPU; add 'base: dgx-h100' or 'gpu: h100'");
  try {
    check_fabric(cluster.fabric);
  } catch (const KeyError& error) {
    throw located_in_tiers(error, tiers, node);
  }
  return cluster;
}

Node write_cluster(const Presets& presets, const Cluster& cluster) {
  Node keys = write_fields(cluster, cluster_fields(), presets);
  if (cluster.preset.empty()) return keys;
  const Node base = write_fields(read_cluster(presets, Node::string(cluster.preset)), cluster_fields(), presets);
  Node nccl = without_entries_of(keys.at("nccl"), base.at("nccl"));
  keys = without_entries_of(std::move(keys), base);
  if (keys.find("nccl") != nullptr) keys.set("nccl", std::move(nccl));
  return relative_to_preset(keys, cluster.preset, Node::mapping());
}

Node cluster_schema(const Presets& presets) {
  return section_schema(presets, PresetKind::cluster,
                        fields_schema(cluster_fields(), Node::mapping({{"gpu", gpu_schema(presets)}})));
}

}  // namespace ringsim
