#include "sim/topology/network/sites.hpp"

#include <algorithm>

namespace ringsim {

std::vector<int> site_bounds(const Fabric& fabric, const NodePlacement& placement) {
  const int size = placement.cluster_size();
  if (fabric.sites.count == 1) return {0, size};
  std::vector<int> domain_starts;
  for (int node = 0; node < size;) {
    const std::size_t domain = domain_starts.size();
    domain_starts.push_back(node);
    node += domain < fabric.nvlink_domain_nodes.size() ? fabric.nvlink_domain_nodes[domain]
                                                       : fabric.nodes_per_nvlink_domain;
  }
  const std::int64_t domains = std::ssize(domain_starts);
  const std::int64_t sites = std::min<std::int64_t>(fabric.sites.count, domains);
  std::vector<int> bounds;
  bounds.reserve(sites + 1);
  for (int site = 0; site < sites; ++site) bounds.push_back(domain_starts[(site * domains + sites - 1) / sites]);
  bounds.push_back(size);
  return bounds;
}

int site_of(const std::vector<int>& bounds, int cluster_node) {
  return static_cast<int>(std::ranges::upper_bound(bounds, cluster_node) - bounds.begin()) - 1;
}

std::vector<int> gpus_by_site(const Fabric& fabric, int gpus) {
  if (fabric.sites.count == 1) return {gpus};
  const NodePlacement placement(fabric, gpus);
  const std::vector<int> bounds = site_bounds(fabric, placement);
  std::vector<int> shares(bounds.size());
  for (int node = 0; node < placement.node_count(); ++node) {
    shares[site_of(bounds, placement.cluster_node(node))] +=
        std::min(fabric.gpus_per_node, gpus - node * fabric.gpus_per_node);
  }
  std::erase(shares, 0);
  return shares;
}

}  // namespace ringsim
