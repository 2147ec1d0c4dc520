#include "sim/topology/node/node_links.hpp"

#include <fmt/core.h>

#include <numeric>

namespace ringsim {

NodeLinks::NodeLinks(const Fabric& fabric, const NodeLayout& layout, const NodePlacement& placement, LinkTable& table)
    : kind_(fabric.node), layout_(layout), table_(table) {
  const int nodes = placement.node_count();
  std::map<int, int> domain_numbers;
  for (int node = 0; node < nodes; ++node) {
    const int cluster_domain = placement.cluster_domain(node);
    domains_.push_back(domain_numbers.emplace(cluster_domain, static_cast<int>(domain_numbers.size())).first->second);
  }
  domain_count_ = static_cast<int>(domain_numbers.size());
  // Room for a switched node's own parts and its share of a fat tree's.
  table.vertices.reserve(std::int64_t{nodes} * (layout.gpus + layout.ports + 2));
  table.cables.reserve(table.vertices.capacity());
  for (int gpu = 0; gpu < nodes * layout.gpus; ++gpu) table.add_vertex({"gpu", gpu});
  first_port_vertex_ = static_cast<int>(table.vertices.size());
  for (int port = 0; port < nodes * layout.ports; ++port) {
    table.add_vertex(placement.vertex(port / layout.ports, "nic", port % layout.ports * layout.nics_per_port));
  }

  if (kind_ == NodeKind::nvswitch) {
    add_switches(fabric, placement, table);
    return;
  }
  for (int node = 0; node < nodes; ++node) {
    if (kind_ == NodeKind::shared_link || kind_ == NodeKind::one_gpu) {
      const int ranks = table.add_vertex(placement.vertex(node, "ranks"));
      const int memory = table.add_vertex(placement.vertex(node, "memory"));
      table.add_cable(ranks, memory, LinkKind::shared, fabric.nvlink_bytes_per_s, fabric.nvlink_latency_s);
    } else {
      add_pcie_tree(fabric, placement, node, table);
      if (kind_ == NodeKind::nvlink_mesh) add_mesh(fabric, node, table);
    }
    if (node == 0) cables_per_node_ = static_cast<int>(table.cables.size());
  }
}

/// Cable g joins GPU g to its domain's switches, which are one vertex because every GPU stripes over them all.
void NodeLinks::add_switches(const Fabric& fabric, const NodePlacement& placement, LinkTable& table) {
  if (layout_.gpus * fabric.nodes_per_nvlink_domain == 1) return;
  std::vector<int> switches;
  for (int gpu = 0; gpu < placement.node_count() * layout_.gpus; ++gpu) {
    if (domain_of(gpu) == std::ssize(switches)) {
      const int number = placement.cluster_domain(gpu / layout_.gpus);
      switches.push_back(table.add_vertex({"nvswitch", number}));
    }
    table.add_cable(gpu, switches[domain_of(gpu)], LinkKind::nvlink, fabric.nvlink_bytes_per_s,
                    fabric.nvlink_latency_s / 2);
  }
  cables_per_node_ = layout_.gpus;
}

void NodeLinks::add_pcie_tree(const Fabric& fabric, const NodePlacement& placement, int node, LinkTable& table) {
  const int first_cable = static_cast<int>(table.cables.size());
  const auto add = [&](int from, int to, LinkKind kind) {
    const double bytes_per_s = kind == LinkKind::socket ? fabric.socket_bytes_per_s : fabric.pcie_bytes_per_s;
    return table.add_cable(from, to, kind, bytes_per_s, fabric.pcie_latency_s) - first_cable;
  };
  const int first_socket = static_cast<int>(table.vertices.size());
  socket_cables_.assign(fabric.sockets, std::vector<int>(fabric.sockets));
  for (int high = 0; high < fabric.sockets; ++high) {
    table.add_vertex(placement.vertex(node, "socket", high));
    for (int low = 0; low < high; ++low) {
      socket_cables_[low][high] = add(first_socket + low, first_socket + high, LinkKind::socket);
    }
  }
  std::map<std::pair<int, int>, int> switch_cables;
  const auto hang = [&](int vertex, const PciePlace& place) -> PcieEnd {
    if (place.pcie_switch < 0) return {add(vertex, first_socket + place.socket, LinkKind::pcie), -1, place.socket};
    const auto [entry, is_new] = switch_cables.emplace(std::pair{place.socket, place.pcie_switch}, 0);
    if (is_new) {
      const int pcie_switch = table.add_vertex(placement.vertex(node, "pcie", place.pcie_switch));
      entry->second = add(pcie_switch, first_socket + place.socket, LinkKind::pcie);
    }
    return {add(vertex, table.cables[first_cable + entry->second].from, LinkKind::pcie), entry->second, place.socket};
  };
  gpu_ends_.resize(layout_.gpus);
  port_ends_.resize(layout_.ports);
  for (int i = 0; i < layout_.gpus; ++i) gpu_ends_[i] = hang(node * layout_.gpus + i, layout_.gpu_places[i]);
  for (int i = 0; i < layout_.ports; ++i) {
    port_ends_[i] = hang(port_vertex(node * layout_.ports + i), layout_.port_places[i]);
  }
}

void NodeLinks::add_mesh(const Fabric& fabric, int node, LinkTable& table) {
  const int first_gpu = node * layout_.gpus;
  mesh_cables_.resize(layout_.gpus, std::vector<int>(layout_.gpus));
  for (int high = 0; high < layout_.gpus; ++high) {
    for (int low = 0; low < high; ++low) {
      if (layout_.nvlinks[low][high] == 0) continue;
      const double bytes_per_s = layout_.nvlinks[low][high] * layout_.bytes_per_s_per_nvlink;
      const int cable =
          table.add_cable(first_gpu + low, first_gpu + high, LinkKind::nvlink, bytes_per_s, fabric.nvlink_latency_s);
      if (node == 0) mesh_cables_[low][high] = cable;
    }
  }
}

void NodeLinks::add_route(int from, int to, Path& path) const {
  if (from == to) return;
  const int node = from / layout_.gpus;
  if (kind_ == NodeKind::nvswitch) {
    path.insert(path.end(), {link_along(from), link_against(to)});
  } else if (gpu_ends_.empty()) {
    path.push_back(link_along(node));
  } else if (!add_mesh_route(from, to, path)) {
    add_pcie_route(node, gpu_ends_[from % layout_.gpus], gpu_ends_[to % layout_.gpus], path);
  }
}

void NodeLinks::add_route_to_port(int gpu, int port, Path& path) const {
  const int node = gpu / layout_.gpus;
  const int rail = port % layout_.ports;
  int last_gpu = gpu;
  if (layout_.nearest_port[gpu % layout_.gpus] != rail) {
    const int relay = node * layout_.gpus + layout_.nearest_gpu[rail];
    if (kind_ == NodeKind::nvswitch) add_route(gpu, relay, path);
    if (relay != gpu && add_mesh_route(gpu, relay, path)) last_gpu = relay;
  }
  if (!gpu_ends_.empty()) add_pcie_route(node, gpu_ends_[last_gpu % layout_.gpus], port_ends_[rail], path);
}

void NodeLinks::add_route_from_port(int port, int gpu, Path& path) const {
  const auto start = std::ssize(path);
  add_route_to_port(gpu, port, path);
  std::reverse(path.begin() + start, path.end());
  for (auto link = path.begin() + start; link != path.end(); ++link) *link ^= 1;
}

void NodeLinks::add_pcie_route(int node, const PcieEnd& from, const PcieEnd& to, Path& path) const {
  const int first = node * cables_per_node_;
  path.push_back(link_along(first + from.cable));
  if (from.switch_cable < 0 || from.switch_cable != to.switch_cable) {
    if (from.switch_cable >= 0) path.push_back(link_along(first + from.switch_cable));
    if (from.socket < to.socket) path.push_back(link_along(first + socket_cables_[from.socket][to.socket]));
    if (from.socket > to.socket) path.push_back(link_against(first + socket_cables_[to.socket][from.socket]));
    if (to.switch_cable >= 0) path.push_back(link_against(first + to.switch_cable));
  }
  path.push_back(link_against(first + to.cable));
}

/// Directly, or through one GPU between them, which is as far as NCCL goes on NVLink.
bool NodeLinks::add_mesh_route(int from, int to, Path& path) const {
  if (kind_ != NodeKind::nvlink_mesh) return false;
  if (mesh_bytes_per_s(from, to) > 0) {
    path.push_back(mesh_link(from, to));
    return true;
  }
  const int first_gpu = from - from % layout_.gpus;
  int best = -1;
  double widest = 0;
  for (int step = 1; step < layout_.gpus; ++step) {
    const int middle = first_gpu + (from + step) % layout_.gpus;
    if (const double width = std::min(mesh_bytes_per_s(from, middle), mesh_bytes_per_s(middle, to)); width > widest) {
      best = middle;
      widest = width;
    }
  }
  if (best >= 0) path.insert(path.end(), {mesh_link(from, best), mesh_link(best, to)});
  return best >= 0;
}

LinkId NodeLinks::mesh_link(int from, int to) const {
  const int low = std::min(from, to) % layout_.gpus;
  const int high = std::max(from, to) % layout_.gpus;
  const int cable = from / layout_.gpus * cables_per_node_ + mesh_cables_[low][high];
  return from < to ? link_along(cable) : link_against(cable);
}

double NodeLinks::mesh_bytes_per_s(int from, int to) const {
  if (layout_.nvlinks[from % layout_.gpus][to % layout_.gpus] == 0) return 0;
  return table_.cable_of(mesh_link(from, to)).bytes_per_s;
}

const std::vector<std::vector<int>>& NodeLinks::rings(std::span<const int> gpus) const {
  if (kind_ == NodeKind::nvlink_mesh && gpus.size() > 1) {
    MeshLinks links;
    for (const int from : gpus) {
      std::vector<int>& row = links.emplace_back();
      for (const int to : gpus) {
        row.push_back(mesh_bytes_per_s(from, to) > 0 ? layout_.nvlinks[from % layout_.gpus][to % layout_.gpus] : 0);
      }
    }
    const auto [entry, is_new] = mesh_rings_.try_emplace(links);
    if (is_new) entry->second = disjoint_rings(links);
    if (!entry->second.empty()) return entry->second;
  }
  plain_ring_.assign(1, std::vector<int>(gpus.size()));
  std::iota(plain_ring_[0].begin(), plain_ring_[0].end(), 0);
  return plain_ring_;
}

void NodeLinks::check_connected(int gpus) const {
  if (gpus == 1) return;
  for (int cable = 0; cable < cables_per_node_ * std::ssize(domains_); ++cable) {
    const Cable& ends = table_.cables[cable];
    const bool has_detour = kind_ == NodeKind::nvlink_mesh && ends.kind == LinkKind::nvlink;
    if (table_.is_dead(cable) && !has_detour) {
      throw KeyError("cluster.faults",
                     fmt::format("the dead link between {} and {} cuts the job apart: no other link stands in for it",
                                 table_.vertex_name(ends.from), table_.vertex_name(ends.to)));
    }
  }
}

}  // namespace ringsim
