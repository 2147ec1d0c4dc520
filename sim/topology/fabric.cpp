#include "sim/topology/fabric.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace ringsim {
namespace {

constexpr int max_gpus_per_node = 1024;
constexpr int max_mesh_gpus = 16;
constexpr int max_switch_levels = 16;
constexpr std::size_t max_graph_links = 20'000;

void require(bool holds, const char* key, const std::string& problem) {
  if (!holds) throw KeyError(std::string("cluster.") + key, problem);
}

void check_places(const Fabric& fabric) {
  const auto check_count = [](const std::vector<PciePlace>& places, int count, const char* key) {
    require(places.empty() || std::ssize(places) == count, key,
            fmt::format("has {} entries for {} in a node; give one each, or [] to spread them evenly", places.size(),
                        count));
  };
  check_count(fabric.gpu_places, fabric.gpus_per_node, "gpu_places");
  check_count(fabric.nic_places, fabric.nics_per_node, "nic_places");
  require(fabric.sockets >= 1 && fabric.sockets <= 16, "sockets", "must be from 1 to 16");
  require(fabric.gpus_per_pcie_switch >= 1, "gpus_per_pcie_switch", "must be at least 1");
  for (const auto& [places, key] : {std::pair{&fabric.gpu_places, "gpu_places"}, {&fabric.nic_places, "nic_places"}}) {
    for (const PciePlace& place : *places) {
      require(place.socket >= 0 && place.socket < fabric.sockets, key,
              fmt::format("names socket {}, but sockets is {} and they count from 0", place.socket, fabric.sockets));
    }
  }
}

void check_mesh(const Fabric& fabric) {
  require(fabric.gpus_per_node <= max_mesh_gpus, "gpus_per_node",
          fmt::format("an nvlink_mesh node has at most {} GPUs; write a larger one as a graph", max_mesh_gpus));
  std::set<std::pair<int, int>> seen;
  for (const NvlinkBond& bond : fabric.nvlinks) {
    const auto [low, high] = std::minmax(bond.first, bond.second);
    require(low >= 0 && high < fabric.gpus_per_node && low != high, "nvlinks",
            fmt::format("cannot join GPUs {} and {} of a node with GPUs 0 to {}", low, high, fabric.gpus_per_node - 1));
    require(bond.links >= 1 && bond.links <= 64, "nvlinks", "two GPUs have from 1 to 64 links between them");
    require(seen.emplace(low, high).second, "nvlinks", fmt::format("joins GPUs {} and {} twice", low, high));
  }
}

void check_node(const Fabric& fabric) {
  require(fabric.gpus_per_node >= 1 && fabric.gpus_per_node <= max_gpus_per_node, "gpus_per_node",
          fmt::format("must be from 1 to {}", max_gpus_per_node));
  require(fabric.nodes_per_nvlink_domain >= 1 && fabric.nodes_per_nvlink_domain <= 1024, "nodes_per_nvlink_domain",
          "must be from 1 to 1024");
  require(fabric.nodes_per_nvlink_domain == 1 || fabric.node == NodeKind::nvswitch, "nodes_per_nvlink_domain",
          "only nvswitch nodes join into a larger NVLink domain");
  const bool has_peers = fabric.gpus_per_node * fabric.nodes_per_nvlink_domain > 1;
  require(fabric.node == NodeKind::pcie || !has_peers || fabric.nvlink_bytes_per_s > 0, "nvlink_bandwidth",
          "must be above 0, as in 450GB/s; a node without NVLink is 'node: pcie'");
  if (fabric.node == NodeKind::pcie || fabric.node == NodeKind::nvlink_mesh) {
    require(fabric.pcie_bytes_per_s > 0, "pcie_bandwidth", "must be above 0, as in 31.5GB/s");
    require(fabric.sockets == 1 || fabric.socket_bytes_per_s > 0, "socket_bandwidth", "must be above 0, as in 22GB/s");
  }
  if (fabric.node == NodeKind::nvlink_mesh) check_mesh(fabric);
  check_places(fabric);
  require(fabric.host_memory_bytes == 0 || fabric.host_bytes_per_s > 0, "host_bandwidth",
          "must be above 0, as in 50GB/s");
}

void check_switches(const Fabric& fabric) {
  std::map<std::string, const NamedSwitch*> by_name;
  for (const NamedSwitch& named : fabric.switches) {
    require(by_name.emplace(named.name, &named).second, "switches", fmt::format("'{}' is listed twice", named.name));
  }
  for (const NamedSwitch& named : fabric.switches) {
    int levels = 0;
    for (const NamedSwitch* at = &named; !at->parent.empty(); at = by_name.at(at->parent)) {
      require(by_name.contains(at->parent), "switches",
              fmt::format("'{}', the parent of '{}', is not listed", at->parent, at->name));
      require(by_name.at(at->parent)->hosts.empty(), "switches",
              fmt::format("'{}' has both hosts and switches below it; put its hosts on a leaf", at->parent));
      require(++levels < max_switch_levels, "switches",
              fmt::format("the parents of '{}' loop, or go over {} levels", named.name, max_switch_levels));
    }
  }
}

void check_graph(const Fabric& fabric) {
  require(!fabric.hosts.empty(), "hosts", "a graph needs the names of its nodes, as in hosts: [a, b]");
  require(fabric.links.size() <= max_graph_links, "links", fmt::format("at most {} are allowed", max_graph_links));
  std::map<std::string, int> ends;
  for (const GraphLink& link : fabric.links) {
    require(link.from != link.to, "links", fmt::format("joins '{}' to itself", link.from));
    require(link.bytes_per_s > 0, "links", fmt::format("'{}' to '{}' needs a bandwidth above 0", link.from, link.to));
    ++ends[link.from];
    ++ends[link.to];
  }
  for (const std::string& host : fabric.hosts) ends.erase(host);
  for (const auto& [name, count] : ends) {
    require(count > 1, "links", fmt::format("'{}' is not a host and has only one link; is it misspelt?", name));
  }
}

void check_sites(const Fabric& fabric) {
  if (fabric.sites.count == 1) return;
  const bool is_tree = fabric.network == NetworkKind::fat_tree || fabric.network == NetworkKind::rail_only;
  require(is_tree && fabric.switches.empty(), "sites",
          "needs a fat_tree or rail_only network without named switches; in any other, write the link in a graph");
  require(fabric.sites.bytes_per_s > 0, "sites",
          "needs the bandwidth of the link between them, as in bandwidth: 1.6Tb/s");
}

void check_network(const Fabric& fabric) {
  check_sites(fabric);
  if (fabric.network == NetworkKind::none) return;
  const bool is_tree = fabric.network == NetworkKind::fat_tree || fabric.network == NetworkKind::rail_only;
  require(fabric.nic_bytes_per_s > 0, "nic_bandwidth", "must be above 0, as in 400Gb/s");
  require(fabric.nics_per_node >= 1 && fabric.nics_per_node <= max_gpus_per_node, "nics_per_node",
          fmt::format("must be from 1 to {}; a cluster of one node is 'network: none'", max_gpus_per_node));
  require(fabric.nics_per_node <= fabric.gpus_per_node || fabric.nics_per_node % fabric.gpus_per_node == 0,
          "nics_per_node",
          fmt::format("{} NICs do not divide among {} GPUs; count only the NICs that carry the GPUs' traffic",
                      fabric.nics_per_node, fabric.gpus_per_node));
  require(fabric.nodes_per_leaf >= 1, "nodes_per_leaf", "must be at least 1");
  require(fabric.oversubscription >= 1, "oversubscription", "must be at least 1: write 4 for 4:1");
  require(fabric.core_oversubscription >= 1, "core_oversubscription", "must be at least 1: write 4 for 4:1");
  require(!is_tree || fabric.core_oversubscription == 1 || fabric.leaves_per_pod > 0 || !fabric.switches.empty(),
          "core_oversubscription", "a two-level tree has no core; set leaves_per_pod, or use oversubscription");
  require(fabric.background_load >= 0 && fabric.background_load < 1, "background_load",
          "is a fraction from 0 to below 1, as in 0.3");
  require(is_tree || fabric.switches.empty(), "switches", "only a fat_tree or rail_only network has named switches");
  require(fabric.network == NetworkKind::graph || fabric.links.empty(), "links", "needs 'network: graph'");
  require(fabric.network == NetworkKind::torus || fabric.torus_shape.empty(), "torus_shape", "needs 'network: torus'");
  require(fabric.network != NetworkKind::rail_only || fabric.rail_optimized, "rail_optimized",
          "a rail_only network is made of rails");
  require(fabric.network != NetworkKind::dragonfly || (fabric.leaves_per_pod >= 1 && fabric.leaves_per_pod <= 256),
          "leaves_per_pod", "a dragonfly needs the number of routers in a group, from 1 to 256");
  require(fabric.torus_dimensions >= 1 && fabric.torus_dimensions <= 3, "torus_dimensions", "must be 1, 2 or 3");
  double torus_nodes = 1;
  for (const int length : fabric.torus_shape) torus_nodes *= length;
  require(fabric.torus_shape.size() <= 3 && torus_nodes >= 1 && torus_nodes <= 1 << 20, "torus_shape",
          "has up to three lengths of at least 1, and at most 1,048,576 nodes, as in [4, 4, 8]");
  if (is_tree) check_switches(fabric);
  if (fabric.network == NetworkKind::graph) check_graph(fabric);
}

int nodes_in_listed_domains(const Fabric& fabric) {
  return std::accumulate(fabric.nvlink_domain_nodes.begin(), fabric.nvlink_domain_nodes.end(), 0);
}

/// The hosts, from the first on, that one tree of switches joins.
int hosts_of_first_tree(const std::vector<NamedSwitch>& switches) {
  std::map<std::string, std::string> parents;
  for (const NamedSwitch& named : switches) parents.emplace(named.name, named.parent);
  int hosts = 0;
  std::string first_root;
  for (const NamedSwitch& named : switches) {
    if (named.hosts.empty()) continue;
    std::string root = named.name;
    while (!parents.at(root).empty()) root = parents.at(root);
    if (hosts > 0 && root != first_root) break;
    first_root = root;
    hosts += static_cast<int>(named.hosts.size());
  }
  return hosts;
}

void check_domains(const Fabric& fabric) {
  const int segment = fabric.nodes_per_segment.value_or(1);
  require(segment >= 1 && segment <= fabric.nodes_per_nvlink_domain, "nodes_per_segment",
          fmt::format("counts nodes of one NVLink domain, which has {}; give at most that, or auto",
                      fabric.nodes_per_nvlink_domain));
  if (fabric.nvlink_domain_nodes.empty()) return;
  require(fabric.network != NetworkKind::none, "nodes_per_nvlink_domain", "'network: none' has only one domain");
  require(nodes_in_listed_domains(fabric) >= stated_nodes(fabric), "nodes_per_nvlink_domain",
          fmt::format("lists domains of {} nodes in all, but the cluster has {}; list every domain",
                      nodes_in_listed_domains(fabric), stated_nodes(fabric)));
}

}  // namespace

void check_fabric(const Fabric& fabric) {
  check_node(fabric);
  check_network(fabric);
  check_domains(fabric);
  std::set<std::string> seen;
  for (const std::string& host : host_names(fabric)) {
    require(seen.insert(host).second, fabric.switches.empty() ? "hosts" : "switches",
            fmt::format("host '{}' is listed twice", host));
  }
  require(fabric.switches.empty() || !seen.empty(), "switches", "no switch has hosts");
}

std::vector<std::string> host_names(const Fabric& fabric) {
  if (fabric.network == NetworkKind::graph) return fabric.hosts;
  std::vector<std::string> names;
  for (const NamedSwitch& named : fabric.switches) names.insert(names.end(), named.hosts.begin(), named.hosts.end());
  return names;
}

void set_nvlink_domains(Fabric& fabric, std::vector<int> nodes) {
  fabric.nodes_per_nvlink_domain = std::ranges::max(nodes);
  if (nodes.size() == 1) nodes.clear();
  fabric.nvlink_domain_nodes = std::move(nodes);
}

int stated_nodes(const Fabric& fabric) {
  std::size_t hosts = fabric.network == NetworkKind::graph ? fabric.hosts.size() : 0;
  for (const NamedSwitch& named : fabric.switches) hosts += named.hosts.size();
  if (hosts > 0) return static_cast<int>(hosts);
  if (fabric.network == NetworkKind::none) return fabric.nodes_per_nvlink_domain;
  if (!fabric.torus_shape.empty()) {
    return std::accumulate(fabric.torus_shape.begin(), fabric.torus_shape.end(), 1, std::multiplies<>());
  }
  return fabric.nodes > 0 ? fabric.nodes : nodes_in_listed_domains(fabric);
}

int joined_nodes(const Fabric& fabric) {
  const auto roots =
      std::ranges::count_if(fabric.switches, [](const NamedSwitch& named) { return named.parent.empty(); });
  return roots > 1 ? hosts_of_first_tree(fabric.switches) : stated_nodes(fabric);
}

Fabric with_scale_up_scaled(Fabric fabric, double factor) {
  fabric.nvlink_bytes_per_s *= factor;
  fabric.pcie_bytes_per_s *= factor;
  fabric.socket_bytes_per_s *= factor;
  return fabric;
}

Fabric with_network_scaled(Fabric fabric, double factor) {
  fabric.nic_bytes_per_s *= factor;
  for (GraphLink& link : fabric.links) link.bytes_per_s *= factor;
  return fabric;
}

}  // namespace ringsim
