#include "sim/report/topology_report.hpp"

#include <fmt/ranges.h>

#include "sim/core/printable.hpp"
#include "sim/core/units.hpp"
#include "sim/report/text/table.hpp"
#include "sim/report/wording.hpp"
#include "sim/scenario/sections/cluster_section.hpp"

namespace ringsim {
namespace {

std::string count_of(std::int64_t count, const char* one, const char* many) {
  return format_count(count) + " " + (count == 1 ? one : many);
}

std::string node_links_text(const Fabric& fabric) {
  const std::string nvlink = format_bandwidth(fabric.nvlink_bytes_per_s);
  std::string pcie = fmt::format("PCIe at {} on {}", format_bandwidth(fabric.pcie_bytes_per_s),
                                 count_of(fabric.sockets, "socket", "sockets"));
  if (fabric.sockets > 1) pcie += " joined at " + format_bandwidth(fabric.socket_bytes_per_s);
  if (fabric.node == NodeKind::pcie) return pcie;
  if (fabric.node == NodeKind::nvlink_mesh) return fmt::format("direct links, {} a GPU; {}", nvlink, pcie);
  if (fabric.node != NodeKind::nvswitch) return "one shared link of " + nvlink;
  if (fabric.nodes_per_nvlink_domain == 1) return fmt::format("NVSwitch, {} a GPU", nvlink);
  return fmt::format("NVSwitch, {} a GPU, in domains of {} nodes", nvlink, domain_sizes_text(fabric));
}

std::string network_text(const Fabric& fabric) {
  std::string text = name_of(fabric.network);
  if (fabric.network == NetworkKind::torus) {
    const auto dimensions = fabric.torus_shape.empty() ? fabric.torus_dimensions : std::ssize(fabric.torus_shape);
    return fmt::format("{}D torus, {} a link", dimensions, format_bandwidth(fabric.nic_bytes_per_s));
  }
  if (fabric.network == NetworkKind::graph) return "graph of " + count_of(std::ssize(fabric.links), "link", "links");
  if (fabric.network == NetworkKind::none) return text;
  if (fabric.network == NetworkKind::fat_tree && fabric.rail_optimized) text += ", rail-optimised";
  if (fabric.switches.empty()) {
    text += ", " + count_of(fabric.nodes_per_leaf, "node", "nodes") + " a leaf";
    if (fabric.leaves_per_pod > 0) text += ", " + count_of(fabric.leaves_per_pod, "leaf", "leaves") + " a pod";
  } else {
    text += ", " + count_of(std::ssize(fabric.switches), "named switch", "named switches");
  }
  text += fmt::format(", {:g}:1", fabric.oversubscription);
  if (fabric.core_oversubscription > 1)
    text += fmt::format(" at the leaves and {:g}:1 above", fabric.core_oversubscription);
  return text + describe_sites(fabric.sites);
}

bool has_nics(const Fabric& fabric) {
  return fabric.network == NetworkKind::fat_tree || fabric.network == NetworkKind::rail_only ||
         fabric.network == NetworkKind::dragonfly;
}

}  // namespace

std::string domain_sizes_text(const Fabric& fabric) {
  constexpr std::size_t max_listed = 8;
  const std::vector<int>& sizes = fabric.nvlink_domain_nodes;
  if (sizes.empty()) return std::to_string(fabric.nodes_per_nvlink_domain);
  if (sizes.size() > max_listed) return fmt::format("{} to {}", std::ranges::min(sizes), std::ranges::max(sizes));
  return fmt::format("{} and {}", fmt::join(sizes.begin(), sizes.end() - 1, ", "), sizes.back());
}

std::string topology_text(const Cluster& cluster, const TopologySummary& summary) {
  const Fabric& fabric = cluster.fabric;
  std::vector<TableRow> rows{{"GPU", fmt::format("{}, {}", cluster.gpu.name, format_bytes(cluster.gpu.memory_bytes))},
                             {"node", count_of(fabric.gpus_per_node, "GPU", "GPUs")}};
  if (cluster.gpu_is_assumed) rows.front().back() += "; assumed by the import";
  if (summary.scale_up_bisection_bytes_per_s) rows.back().back() += " on " + node_links_text(fabric);
  if (has_nics(fabric)) {
    rows.push_back(
        {"NICs", fmt::format("{} a node, {:g} Gb/s each", fabric.nics_per_node, fabric.nic_bytes_per_s / 125e6)});
  }
  rows.push_back({"network", network_text(fabric)});
  if (!fabric.faults.empty()) rows.push_back({"faults", format_count(std::ssize(fabric.faults))});
  if (const auto inside = summary.scale_up_bisection_bytes_per_s) {
    rows.push_back({fabric.nodes_per_nvlink_domain > 1 ? "domain bisection" : "node bisection",
                    format_bandwidth(*inside) + (fabric.nvlink_domain_nodes.empty() ? "" : " in the first")});
  }
  if (const auto across = summary.network_bisection_bytes_per_s) {
    rows.push_back({"network bisection", fmt::format("{}, or {} for each GPU of one half", format_bandwidth(*across),
                                                     format_bandwidth(*across / summary.gpus_in_half))});
  }
  for (const LinkTotal& total : summary.links) {
    std::string sum = format_bandwidth(total.bytes_per_s);
    if (total.bytes_per_s < total.rated_bytes_per_s)
      sum += " of the rated " + format_bandwidth(total.rated_bytes_per_s);
    rows.push_back({"all " + name_of(total.kind) + " links", sum});
  }
  std::string text = fmt::format("{}: {} in {}\n{}Bandwidths are for one direction.\n", cluster.name,
                                 count_of(summary.gpus, "GPU", "GPUs"), count_of(summary.nodes, "node", "nodes"),
                                 format_table(rows, "", 2));
  for (const std::string& note : summary.notes) text += one_line(note) + "\n";
  return text;
}

std::string topology_json(const Presets& presets, const Cluster& cluster, const TopologySummary& summary) {
  const auto number_or_null = [](const std::optional<double>& value) { return value ? Node::number(*value) : Node(); };
  Node links = Node::list();
  for (const LinkTotal& total : summary.links) {
    links.children.push_back(Node::mapping({{"kind", Node::string(name_of(total.kind))},
                                            {"bytes_per_s", Node::number(total.bytes_per_s)},
                                            {"rated_bytes_per_s", Node::number(total.rated_bytes_per_s)}}));
  }
  Node notes = Node::list();
  for (const std::string& note : summary.notes) notes.children.push_back(Node::string(note));
  const Fabric& fabric = cluster.fabric;
  return json_text(
      Node::mapping({{"format_version", Node::number(1)},
                     {"name", Node::string(cluster.name)},
                     {"gpu", Node::string(cluster.gpu.name)},
                     {"gpus", Node::number(summary.gpus)},
                     {"nodes", Node::number(summary.nodes)},
                     {"gpus_per_node", Node::number(fabric.gpus_per_node)},
                     {"nics_per_node", Node::number(has_nics(fabric) ? fabric.nics_per_node : 0)},
                     {"node", Node::string(name_of(fabric.node))},
                     {"network", Node::string(name_of(fabric.network))},
                     {"scale_up_bisection_bytes_per_s", number_or_null(summary.scale_up_bisection_bytes_per_s)},
                     {"bisection_bytes_per_s", number_or_null(summary.network_bisection_bytes_per_s)},
                     {"links", links},
                     {"notes", notes},
                     {"cluster", write_cluster(presets, cluster)}}));
}

}  // namespace ringsim
