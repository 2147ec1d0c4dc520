#include "sim/topology/drawing.hpp"

#include <fmt/core.h>

#include <map>

#include "sim/core/units.hpp"
#include "sim/topology/node/vertex_nodes.hpp"
#include "sim/topology/wiring.hpp"

namespace ringsim {
namespace {

constexpr std::size_t max_drawn_boxes = 2000;

/// The cables between two boxes, summed.
struct DrawnLink {
  LinkKind kind = LinkKind::nvlink;
  double bytes_per_s = 0;
  double rated_bytes_per_s = 0;

  auto operator<=>(const DrawnLink&) const = default;
};

struct DrawnBox {
  std::string label;
  bool is_switch = false;
  std::map<int, DrawnLink> links;  // by the other box
};

using Picture = std::map<int, DrawnBox>;

void add_drawn_link(Picture& picture, int from, int to, const DrawnLink& added) {
  DrawnLink& link = picture[from].links[to];
  link = {added.kind, link.bytes_per_s + added.bytes_per_s, link.rated_bytes_per_s + added.rated_bytes_per_s};
}

void add_drawn_cable(Picture& picture, int from, int to, const Cable& cable) {
  const DrawnLink link{cable.kind, cable.bytes_per_s, cable.rated_bytes_per_s};
  add_drawn_link(picture, from, to, link);
  add_drawn_link(picture, to, from, link);
}

Picture node_picture(const Wiring& wiring, const std::vector<int>& nodes) {
  const auto scale_up_cables = std::ranges::count_if(wiring.table.cables, is_scale_up, &Cable::kind);
  Picture picture;
  for (int i = 0; i < scale_up_cables / wiring.placement.node_count(); ++i) {
    add_drawn_cable(picture, wiring.table.cables[i].from, wiring.table.cables[i].to, wiring.table.cables[i]);
  }
  for (int port = 0; port < wiring.layout.ports && wiring.fabric.node == NodeKind::nvswitch; ++port) {
    if (wiring.network->nic_cable(port) < 0) continue;
    add_drawn_cable(picture, wiring.layout.nearest_gpu[port], wiring.nodes.port_vertex(port),
                    wiring.table.cables[wiring.network->nic_cable(port)]);
  }
  const std::string prefix = wiring.placement.name(0) + "/";
  for (auto& [vertex, box] : picture) {
    box.label = wiring.table.vertex_name(vertex);
    if (box.label.starts_with(prefix)) box.label.erase(0, prefix.size());
    box.is_switch = nodes[vertex] < 0;
  }
  return picture;
}

/// A node is the box of its first GPU.
Picture network_picture(const Wiring& wiring, const std::vector<int>& nodes) {
  const auto box_of = [&](int vertex) { return nodes[vertex] < 0 ? vertex : nodes[vertex] * wiring.layout.gpus; };
  Picture picture;
  for (const Cable& cable : wiring.table.cables) {
    if (is_scale_up(cable.kind) && wiring.fabric.nodes_per_nvlink_domain == 1) continue;
    add_drawn_cable(picture, box_of(cable.from), box_of(cable.to), cable);
  }
  for (auto& [vertex, box] : picture) {
    box.is_switch = nodes[vertex] < 0;
    box.label = box.is_switch ? wiring.table.vertex_name(vertex) : wiring.placement.name(nodes[vertex]);
  }
  return picture;
}

Picture with_twins_merged(const Picture& picture) {
  std::map<std::pair<bool, std::map<int, DrawnLink>>, std::vector<int>> twins;
  std::map<int, int> first_twin;
  for (const auto& [number, box] : picture) {
    std::vector<int>& same = twins[{box.is_switch, box.links}];
    same.push_back(number);
    first_twin[number] = same.front();
  }
  Picture merged;
  for (const auto& [key, same] : twins) {
    DrawnBox& box = merged[same.front()] = {picture.at(same.front()).label, key.first};
    if (same.size() > 1) box.label += fmt::format(" and {} more", same.size() - 1);
    for (const int twin : same) {
      for (const auto& [to, link] : picture.at(twin).links) add_drawn_link(merged, same.front(), first_twin[to], link);
    }
  }
  return merged;
}

/// Graphviz reads backslashes and HTML entities inside a label.
std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
    if (letter == '&') quoted += "amp;";
  }
  return quoted + '"';
}

std::string dot_subgraph(const Picture& picture, const std::string& name, const std::string& label) {
  if (picture.empty()) return "";
  std::string dot = fmt::format("  subgraph cluster_{} {{\n    label={};\n", name, dot_string(label));
  for (const auto& [number, box] : picture) {
    dot += fmt::format("    {}{} [label={}{}];\n", name, number, dot_string(box.label),
                       box.is_switch ? ", shape=ellipse" : "");
  }
  for (const auto& [number, box] : picture) {
    for (const auto& [to, link] : box.links) {
      // Graphviz puts the first end above: a switch over what hangs on it.
      if (std::pair{!picture.at(to).is_switch, to} < std::pair{!box.is_switch, number}) continue;
      const bool is_slowed = link.bytes_per_s < link.rated_bytes_per_s * (1 - 1e-9);
      std::string rate = format_bandwidth(link.bytes_per_s);
      if (is_slowed) rate += " of " + format_bandwidth(link.rated_bytes_per_s);
      const char* color = link.kind == LinkKind::nvlink ? "darkgreen" : "gray40";
      dot += fmt::format("    {0}{1} -- {0}{2} [label={3}, color={4}];\n", name, number, to, dot_string(rate),
                         is_slowed ? "red" : color);
    }
  }
  return dot + "  }\n";
}

}  // namespace

std::string graphviz_drawing(const Topology& topology, const std::string& title) {
  const Wiring& wiring = topology.wiring();
  const std::vector<int> nodes = vertex_nodes(topology);
  Picture network = network_picture(wiring, nodes);
  if (wiring.fabric.network != NetworkKind::torus) network = with_twins_merged(network);
  if (network.size() > max_drawn_boxes) {
    throw KeyError("gpus", fmt::format("the drawing would have {} boxes, and the limit is {}; draw a part with --gpus",
                                       network.size(), max_drawn_boxes));
  }
  return fmt::format(
      "graph ringsim {{\n  label={};\n  labelloc=t;\n  node [shape=box];\n  edge [fontsize=10];\n{}{}}}\n",
      dot_string(title), dot_subgraph(node_picture(wiring, nodes), "node", "inside " + wiring.placement.name(0)),
      dot_subgraph(network, "network", "network: each line is the sum of its links, in one direction"));
}

}  // namespace ringsim
