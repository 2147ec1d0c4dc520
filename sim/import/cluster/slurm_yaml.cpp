#include "sim/import/cluster/slurm_yaml.hpp"

#include <fmt/ranges.h>

#include "sim/core/dump_text.hpp"
#include "sim/scenario/document/fields.hpp"
#include "sim/topology/network/host_list.hpp"

namespace ringsim {
namespace {

const Node* given_entry(const Node& mapping, const char* key) {
  const Node* entry = mapping.find(key);
  return entry == nullptr || entry->is_null() ? nullptr : entry;
}

bool has_slurm_blocks(const Node& topology) { return given_entry(topology, "block") != nullptr; }

bool shows_network(const Node& topology) {
  return has_slurm_blocks(topology) || given_entry(topology, "tree") != nullptr;
}

/// The one that is named. Else a tree or blocks: the cluster's default if it is one of those, or the first.
const Node& chosen_topology(const Node& document, const SlurmChoice& choice) {
  const std::vector<Node>& all = document.items();
  if (all.empty()) throw document.error("the file has no topology");
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Node& topology : all) names.push_back(topology.at("topology").scalar());
  if (!choice.topology.empty()) {
    const auto named = std::ranges::find(names, choice.topology);
    if (named != names.end()) return all[named - names.begin()];
    throw document.error(
        fmt::format("there is no topology '{}'; {}", excerpt_of(choice.topology), suggestion(choice.topology, names)));
  }
  return *std::ranges::max_element(all, {}, [&](const Node& topology) {
    const Node* is_default = given_entry(topology, "cluster_default");
    return std::tuple{shows_network(topology), choice.prefers_blocks && has_slurm_blocks(topology),
                      is_default != nullptr && as::flag().read(*is_default)};
  });
}

std::vector<SlurmEntry> slurm_entries(const Node& list, bool are_blocks) {
  std::size_t listed_names = 0;
  const auto names_in = [&](const Node& item, const char* key) {
    std::vector<std::string> names;
    const Node* value = given_entry(item, key);
    if (value == nullptr) return names;
    for (const Node& part : value->is_list() ? value->children : std::vector{*value}) {
      const std::vector<std::string> expanded = part.parse(expand_hosts);
      listed_names += expanded.size();
      if (listed_names > max_hosts + max_slurm_switches) throw part.error("the file lists over a million names");
      names.insert(names.end(), expanded.begin(), expanded.end());
    }
    return names;
  };
  const std::vector<std::string> keys =
      are_blocks ? std::vector<std::string>{"block", "nodes"} : std::vector<std::string>{"switch", "nodes", "children"};
  std::vector<SlurmEntry> entries;
  for (const Node& item : list.items()) {
    check_keys(item, keys);
    const SlurmEntry& entry = entries.emplace_back(
        SlurmEntry{item.at(keys.front()).scalar(), item.line, names_in(item, "nodes"), names_in(item, "children")});
    if (entry.name.empty()) throw item.error("the name is empty");
    if (!entry.hosts.empty() && !entry.children.empty()) throw item.error("a switch has nodes or children, not both");
  }
  if (std::ranges::all_of(entries, [](const SlurmEntry& entry) { return entry.hosts.empty(); })) {
    throw list.error("none has nodes; if Slurm adds them as it runs, import the output of 'scontrol show topology'");
  }
  return entries;
}

}  // namespace

SlurmTopology read_slurm_yaml(const Node& document, const std::string& file, const SlurmChoice& choice) {
  const Node& chosen = chosen_topology(document, choice);
  if (!shows_network(chosen)) {
    throw chosen.error("this topology has no 'tree' or 'block', the two kinds that say how the nodes are joined");
  }
  const bool are_blocks = has_slurm_blocks(chosen);
  const Node& list = are_blocks ? chosen.at("block").at("blocks") : chosen.at("tree").at("switches");
  SlurmTopology topology = slurm_topology_of(slurm_entries(list, are_blocks), are_blocks, file, choice.only_hosts);
  std::vector<std::string> others;
  for (const Node& other : document.items()) {
    if (&other != &chosen && shows_network(other)) others.push_back(excerpt_of(other.at("topology").text));
  }
  if (!others.empty()) {
    topology.notes.push_back(fmt::format("This is the topology '{}'. --topology picks another: {}.",
                                         excerpt_of(chosen.at("topology").text), fmt::join(others, ", ")));
  }
  return topology;
}

}  // namespace ringsim
