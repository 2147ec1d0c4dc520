#include "sim/topology/network/node_placement.hpp"

#include <fmt/core.h>

#include <charconv>
#include <numeric>
#include <unordered_set>

#include "sim/core/arithmetic.hpp"
#include "sim/topology/network/segments.hpp"

namespace ringsim {
namespace {

constexpr int max_cluster_nodes = 1 << 20;

/// The greatest common divisor of the job's nodes at which it enters another domain; 0 if it never does.
int domain_period_nodes(const Fabric& fabric, int gpus) {
  const int domain = fabric.nodes_per_nvlink_domain;
  const auto nodes = static_cast<int>(ceil_div(gpus, fabric.gpus_per_node));
  if (nodes == 1 || domain == 1) return nodes == 1 ? 0 : 1;
  int period = 0;
  if (!fabric.placement.empty()) {
    const NodePlacement placement(fabric, gpus);
    for (int node = 1; node < nodes; ++node) {
      if (placement.cluster_domain(node) != placement.cluster_domain(node - 1)) period = std::gcd(period, node);
    }
    return period;
  }
  if (fabric.nvlink_domain_nodes.empty()) return nodes <= domain ? 0 : domain - domain % segment_nodes(fabric, gpus);
  int end = 0;
  for (const DomainShare& share : domain_shares(fabric, gpus)) {
    end += share.taken;
    if (end < nodes) period = std::gcd(period, end);
  }
  return period;
}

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
    take_segments(fabric, gpus);
    if (node_count() < needed) {
      throw KeyError("cluster.nodes_per_segment",
                     fmt::format("{} GPUs need {} nodes, but the cluster has only {} in segments of {}; set it to auto",
                                 gpus, needed, node_count(), segment_nodes(fabric, gpus)));
    }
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

void NodePlacement::take_segments(const Fabric& fabric, int gpus) {
  const std::set<int> faulty = faulty_nodes(fabric);
  const std::vector<DomainShare> shares = domain_shares(fabric, gpus);
  for (const DomainShare& share : shares) {
    // A fault is meant to touch the job, so the nodes that segments leave free are sound ones.
    const int end = share.first_node + (&share == &shares.back() ? share.taken : share.nodes);
    const auto unsound = static_cast<int>(std::distance(faulty.lower_bound(share.first_node), faulty.lower_bound(end)));
    passes_over_ = passes_over_ || share.taken == 0 || unsound > share.taken;
    int sound = share.taken - unsound;
    for (int node = share.first_node, left = share.taken; left > 0; ++node) {
      if (!faulty.contains(node) && sound-- <= 0) continue;
      cluster_nodes_.push_back(node);
      --left;
    }
  }
}

std::set<int> NodePlacement::faulty_nodes(const Fabric& fabric) const {
  std::set<int> nodes;
  const auto add = [&](const std::string& vertex_name) {
    if (const auto number = number_of(vertex_name.substr(0, vertex_name.find('/')))) nodes.insert(*number);
  };
  for (const Fault& fault : fabric.faults) {
    if (const auto* nic = std::get_if<NicFault>(&fault)) add(nic->node);
    if (const auto* link = std::get_if<LinkFault>(&fault)) {
      add(link->from);
      add(link->to);
    }
  }
  return nodes;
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

std::optional<int> NodePlacement::number_of(const std::string& name) const {
  if (const auto host = host_numbers_.find(name); host != host_numbers_.end()) return host->second;
  int number = -1;
  const char* end = name.data() + name.size();
  const char* digits = name.data() + (name.starts_with("node") && hosts_.empty() ? 4 : 0);
  if (std::from_chars(digits, end, number).ptr == end && number >= 0 && number < size_limit_) return number;
  return std::nullopt;
}

int NodePlacement::cluster_node_named(const std::string& name, const std::string& key) const {
  if (const std::optional<int> number = number_of(name)) return *number;
  throw KeyError(key, fmt::format("the cluster has no node '{}'; give a number from 0 to {}{}", name, size_limit_ - 1,
                                  hosts_.empty() ? "" : fmt::format(", or a host name such as {}", hosts_.front())));
}

int gpus_sharing_a_domain(const Fabric& fabric, int gpus, int span) {
  return span == 1 ? 1 : std::gcd(span, domain_period_nodes(fabric, gpus) * fabric.gpus_per_node);
}

bool spans_domains(const Fabric& fabric, int gpus) { return domain_period_nodes(fabric, gpus) > 0; }

}  // namespace ringsim
