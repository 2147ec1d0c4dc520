#include "sim/topology/wiring.hpp"

#include <fmt/core.h>

#include "sim/topology/network/segments.hpp"

namespace ringsim {
namespace {

std::unique_ptr<Network> make_network(const NetworkSite& site) {
  switch (site.fabric.network) {
    case NetworkKind::fat_tree:
    case NetworkKind::rail_only:
      return make_tree_network(site);
    case NetworkKind::torus:
      return make_torus_network(site);
    case NetworkKind::dragonfly:
      return make_dragonfly_network(site);
    case NetworkKind::graph:
      return make_graph_network(site);
    case NetworkKind::none:
      break;
  }
  return nullptr;
}

/// Every node needs a live port and, where rails are apart, one on a rail that each other node has too.
void check_ports(const Wiring& wiring) {
  const int ports = wiring.layout.ports;
  std::map<std::vector<bool>, int> node_with_live_rails;
  std::vector<bool> live(ports);
  for (int node = 0; node < wiring.placement.node_count(); ++node) {
    for (int rail = 0; rail < ports; ++rail) live[rail] = wiring.network->is_alive(node * ports + rail);
    if (std::find(live.begin(), live.end(), true) == live.end()) {
      throw KeyError("cluster.faults", fmt::format("the job is cut apart: {} has no live NIC with a way to the others",
                                                   wiring.placement.name(node)));
    }
    if (!node_with_live_rails.try_emplace(live, node).second) continue;
    for (const auto& [rails, other] : node_with_live_rails) {
      wiring.joined_ports(wiring.port_of(other * wiring.layout.gpus), wiring.port_of(node * wiring.layout.gpus));
    }
  }
}

std::vector<GpuSeat> seats_of(const Wiring& wiring) {
  std::vector<GpuSeat> seats(wiring.gpus);
  Path path;
  for (int gpu = 0; gpu < wiring.gpus; ++gpu) {
    seats[gpu].domain = wiring.nodes.domain_of(gpu);
    if (wiring.nodes.domain_count() == 1) continue;
    const int port = wiring.port_of(gpu);
    path.clear();
    wiring.nodes.add_route_to_port(gpu, port, path);
    seats[gpu] = {seats[gpu].domain, port, port % wiring.layout.ports, path.empty()};
  }
  return seats;
}

}  // namespace

Wiring::Wiring(Fabric checked_fabric, int gpu_count)
    : fabric(std::move(checked_fabric)),
      gpus(gpu_count),
      layout(fabric),
      placement(fabric, gpus),
      nodes(fabric, layout, placement, table),
      network(make_network({fabric, layout, placement, nodes, table})),
      loads(2 * table.cables.size()) {
  if (const std::optional<std::string> note = segment_note(fabric, gpus)) notes.push_back(*note);
  apply_faults(*this);
  nodes.check_connected(gpus);
  if (network) network->prepare_detours();
  if (nodes.domain_count() > 1) check_ports(*this);
  seats = seats_of(*this);
}

int Wiring::port_of(int gpu) const {
  const int first = gpu / layout.gpus * layout.ports;
  int rail = layout.nearest_port[gpu % layout.gpus];
  while (!network->is_alive(first + rail)) rail = (rail + 1) % layout.ports;
  return first + rail;
}

std::pair<int, int> Wiring::joined_ports(int from_port, int to_port) const {
  if (fabric.network != NetworkKind::rail_only) return {from_port, to_port};
  const int from_node = from_port / layout.ports;
  const int to_node = to_port / layout.ports;
  for (int step = 0; step < layout.ports; ++step) {
    const int rail = (to_port + step) % layout.ports;
    const std::pair ports{from_node * layout.ports + rail, to_node * layout.ports + rail};
    if (network->is_alive(ports.first) && network->is_alive(ports.second)) return ports;
  }
  throw KeyError("cluster.faults", fmt::format("the job is cut apart: {} and {} have no live rail in common",
                                               placement.name(from_node), placement.name(to_node)));
}

}  // namespace ringsim
