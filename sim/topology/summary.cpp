#include "sim/topology/summary.hpp"

#include <fmt/core.h>

#include <map>

#include "sim/topology/traffic/bisection.hpp"
#include "sim/topology/wiring.hpp"

namespace ringsim {
namespace {

std::pair<std::int64_t, std::string> natural_nodes(const Fabric& fabric) {
  if (!fabric.placement.empty()) return {std::ssize(fabric.placement), "These are the nodes of the placement."};
  const int stated = stated_nodes(fabric);
  if (const int joined = joined_nodes(fabric); joined < stated) {
    return {joined, fmt::format("No switch joins all {} hosts, so this is the first tree alone.", stated)};
  }
  if (stated > 0) return {stated, ""};
  const std::int64_t group = std::int64_t{fabric.nodes_per_leaf} * std::max(1, fabric.leaves_per_pod);
  return {2 * std::max<std::int64_t>(group, fabric.nodes_per_nvlink_domain),
          "The cluster grows with the job; --gpus picks another size."};
}

}  // namespace

Extent natural_extent(const Fabric& fabric) {
  constexpr int max_gpus = 1 << 17;
  const auto [nodes, note] = natural_nodes(fabric);
  if (nodes <= max_gpus / fabric.gpus_per_node) return {static_cast<int>(nodes) * fabric.gpus_per_node, note};
  return {max_gpus / fabric.gpus_per_node * fabric.gpus_per_node, "This is a part; --gpus picks another size."};
}

TopologySummary summarize_topology(const Fabric& fabric, int gpus) {
  const Topology topology(fabric, gpus);
  const Wiring& wiring = topology.wiring();
  TopologySummary summary{.gpus = gpus,
                          .nodes = wiring.placement.node_count(),
                          .nvlink_domains = wiring.nodes.domain_count(),
                          .scale_up_bisection_bytes_per_s = scale_up_bisection_bytes_per_s(topology),
                          .network_bisection_bytes_per_s = network_bisection_bytes_per_s(topology),
                          .notes = topology.notes()};
  // Nodes are numbered along the last axis of a torus last, so its narrowest cut may lie across another.
  if (summary.nvlink_domains > 1 && fabric.placement.empty() && !std::ranges::is_sorted(fabric.torus_shape) &&
      gpus == natural_extent(fabric).gpus) {
    Fabric turned = fabric;
    std::ranges::sort(turned.torus_shape);
    turned.faults.clear();
    summary.network_bisection_bytes_per_s =
        std::min(summary.network_bisection_bytes_per_s, network_bisection_bytes_per_s(Topology(turned, gpus)));
  }
  const int sending_domains = domains_in_first_half(topology);
  const int all_gpus = summary.nodes * fabric.gpus_per_node;
  int senders = 0;
  for (int gpu = 0; gpu < all_gpus; ++gpu) senders += wiring.nodes.domain_of(gpu) < sending_domains ? 1 : 0;
  summary.gpus_in_half = std::min(senders, all_gpus - senders);
  std::map<LinkKind, LinkTotal> totals;
  for (const Cable& cable : wiring.table.cables) {
    LinkTotal& total = totals[cable.kind];
    total = {cable.kind, total.bytes_per_s + cable.bytes_per_s, total.rated_bytes_per_s + cable.rated_bytes_per_s};
  }
  for (const auto& [kind, total] : totals) summary.links.push_back(total);
  return summary;
}

}  // namespace ringsim
