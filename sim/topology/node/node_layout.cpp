#include "sim/topology/node/node_layout.hpp"

#include <algorithm>
#include <numeric>

namespace ringsim {
namespace {

MeshLinks links_by_slot(const Fabric& fabric) {
  const int gpus = fabric.gpus_per_node;
  // Single links between four GPUs hold only two rings, and leave a third of them idle; double ones hold all six.
  MeshLinks links(gpus, std::vector<int>(gpus, fabric.nvlinks.empty() ? 2 : 0));
  for (int gpu = 0; gpu < gpus; ++gpu) links[gpu][gpu] = 0;
  for (const NvlinkBond& bond : fabric.nvlinks) {
    links[bond.first][bond.second] = links[bond.second][bond.first] = bond.links;
  }
  return links;
}

PciePlace place_of_slot(const Fabric& fabric, int slot) {
  if (!fabric.gpu_places.empty()) return fabric.gpu_places[slot];
  const int per_switch = fabric.gpus_per_pcie_switch;
  const int first_on_switch = slot / per_switch * per_switch;
  return {first_on_switch * fabric.sockets / fabric.gpus_per_node, per_switch > 1 ? slot / per_switch : -1};
}

int pcie_distance(const PciePlace& a, const PciePlace& b) {
  if (a.socket != b.socket) return 2;
  return a.pcie_switch >= 0 && a == b ? 0 : 1;
}

/// The nearest of the places. Among equals, the least used so far, and then the first from `preferred` on.
int nearest_place(const PciePlace& from, const std::vector<PciePlace>& places, int preferred, std::vector<int>& uses) {
  const auto badness = [&](int index) { return std::pair{pcie_distance(from, places[index]), uses[index]}; };
  const int count = static_cast<int>(places.size());
  int best = preferred;
  for (int step = 1; step < count; ++step) {
    if (const int index = (preferred + step) % count; badness(index) < badness(best)) best = index;
  }
  ++uses[best];
  return best;
}

}  // namespace

NodeLayout::NodeLayout(const Fabric& fabric) : gpus(fabric.gpus_per_node) {
  std::vector<int> slots(gpus);
  std::iota(slots.begin(), slots.end(), 0);
  if (fabric.node == NodeKind::nvlink_mesh) {
    const MeshLinks by_slot = links_by_slot(fabric);
    slots = neighbourly_order(by_slot);
    int most_links = 1;
    for (const int from : slots) {
      std::vector<int>& row = nvlinks.emplace_back();
      for (const int to : slots) row.push_back(by_slot[from][to]);
      most_links = std::max(most_links, std::accumulate(row.begin(), row.end(), 0));
    }
    bytes_per_s_per_nvlink = fabric.nvlink_bytes_per_s / most_links;
  }
  for (const int slot : slots) gpu_places.push_back(place_of_slot(fabric, slot));
  if (fabric.network == NetworkKind::none) return;

  ports = fabric.network == NetworkKind::torus ? 1 : std::min(fabric.nics_per_node, gpus);
  if (fabric.network != NetworkKind::torus) nics_per_port = fabric.nics_per_node / ports;
  const bool spread_evenly = fabric.nic_places.empty();
  for (int port = 0; port < ports; ++port) {
    const int first_nic = port * nics_per_port;
    const int first_slot = (port * gpus + ports - 1) / ports;
    port_places.push_back(spread_evenly ? place_of_slot(fabric, first_slot) : fabric.nic_places[first_nic]);
  }
  // A GPU on a NIC's own switch chooses first.
  std::vector<int> choosers(gpus);
  std::iota(choosers.begin(), choosers.end(), 0);
  std::ranges::stable_partition(choosers, [&](int position) {
    return gpu_places[position].pcie_switch >= 0 && std::ranges::count(port_places, gpu_places[position]) > 0;
  });
  std::vector<int> port_uses(ports);
  nearest_port.resize(gpus);
  for (const int position : choosers) {
    const int beside = slots[position] * ports / gpus;
    nearest_port[position] =
        spread_evenly ? beside : nearest_place(gpu_places[position], port_places, beside, port_uses);
  }
  std::vector<int> gpu_uses(gpus);
  for (int port = 0; port < ports; ++port) {
    const int user = static_cast<int>(std::find(nearest_port.begin(), nearest_port.end(), port) - nearest_port.begin());
    nearest_gpu.push_back(user < gpus ? user : nearest_place(port_places[port], gpu_places, 0, gpu_uses));
  }
}

}  // namespace ringsim
