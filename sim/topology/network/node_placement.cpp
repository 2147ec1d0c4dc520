#include "sim/topology/network/node_placement.hpp"

#include <fmt/core.h>

#include <charconv>
#include <numeric>
#include <unordered_set>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

constexpr int max_cluster_nodes = 1 << 20;

}  // namespace

NodePlacement::NodePlacement(const Fabric& fabric, int gpus)
    : hosts_(host_names(fabric)), nodes_per_domain_(fabric.nodes_per_nvlink_domain) {
  std::partial_sum(fabric.nvlink_domain_nodes.begin(), fabric.nvlink_domain_nodes.end(),
                   std::back_inserter(domain_ends_));
  for (const std::string& host : hosts_) host_numbers_.emplace(host, static_cast<int>(host_numbers_.size()));
  const int stated = stated_nodes(fabric);
  size_limit_ = stated > 0 ? stated : max_cluster_nodes;
  const int needed = static_cast<int>(ceil_div(gpus, fabric.gpus_per_node));
  if (needed > size_limit_) {
    throw KeyError("gpus", fmt::format("{} GPUs need {} nodes of {}, but the cluster has {}", gpus, needed,
                                       fabric.gpus_per_node, size_limit_));
  }
  if (fabric.placement.empty()) {
    cluster_nodes_.resize(needed);
    std::iota(cluster_nodes_.begin(), cluster_nodes_.end(), 0);
  }
  const std::string key = "cluster.placement";
  std::unordered_set<int> seen;
  for (const std::string& listed : fabric.placement) {
    cluster_nodes_.push_back(cluster_node_named(listed, key));
    if (!seen.insert(cluster_nodes_.back()).second) throw KeyError(key, fmt::format("lists node {} twice", listed));
  }
  if (node_count() < needed) {
    throw KeyError(key, fmt::format("lists {} nodes, but {} GPUs need {}", node_count(), gpus, needed));
  }
  cluster_nodes_.resize(needed);
  cluster_size_ = stated > 0 ? stated : *std::max_element(cluster_nodes_.begin(), cluster_nodes_.end()) + 1;
}

int NodePlacement::cluster_domain(int node) const {
  if (domain_ends_.empty()) return cluster_node(node) / nodes_per_domain_;
  return static_cast<int>(std::ranges::upper_bound(domain_ends_, cluster_node(node)) - domain_ends_.begin());
}

Vertex NodePlacement::vertex(int node, const char* part, int part_number) const {
  if (hosts_.empty()) return {"node", cluster_node(node), part, part_number};
  return {hosts_[cluster_node(node)].c_str(), -1, part, part_number};
}

std::string NodePlacement::name(int node) const {
  return hosts_.empty() ? fmt::format("node{}", cluster_node(node)) : hosts_[cluster_node(node)];
}

std::optional<int> NodePlacement::find(const std::string& name, const std::string& key) const {
  const auto found = std::find(cluster_nodes_.begin(), cluster_nodes_.end(), cluster_node_named(name, key));
  if (found == cluster_nodes_.end()) return std::nullopt;
  return static_cast<int>(found - cluster_nodes_.begin());
}

int NodePlacement::cluster_node_named(const std::string& name, const std::string& key) const {
  if (const auto host = host_numbers_.find(name); host != host_numbers_.end()) return host->second;
  int number = -1;
  const char* end = name.data() + name.size();
  const char* digits = name.data() + (name.starts_with("node") && hosts_.empty() ? 4 : 0);
  if (std::from_chars(digits, end, number).ptr == end && number >= 0 && number < size_limit_) return number;
  throw KeyError(key, fmt::format("the cluster has no node '{}'; give a number from 0 to {}{}", name, size_limit_ - 1,
                                  hosts_.empty() ? "" : fmt::format(", or a host name such as {}", hosts_.front())));
}

}  // namespace ringsim
