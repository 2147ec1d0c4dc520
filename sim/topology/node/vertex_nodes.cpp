#include "sim/topology/node/vertex_nodes.hpp"

#include <unordered_map>

#include "sim/topology/wiring.hpp"

namespace ringsim {

std::vector<int> vertex_nodes(const Topology& topology) {
  const Wiring& wiring = topology.wiring();
  const int count = wiring.placement.node_count();
  std::vector<int> nodes(wiring.table.vertices.size(), -1);
  for (int gpu = 0; gpu < count * wiring.layout.gpus; ++gpu) nodes[gpu] = gpu / wiring.layout.gpus;
  for (int port = 0; port < count * wiring.layout.ports; ++port) {
    nodes[wiring.nodes.port_vertex(port)] = port / wiring.layout.ports;
  }
  // On a torus or a graph, a node is the router of its own name.
  std::unordered_map<std::string, int> node_named;
  for (int node = 0; node < count; ++node) node_named.emplace(wiring.placement.name(node), node);
  for (const Cable& cable : wiring.table.cables) {
    if (cable.kind != LinkKind::direct) continue;
    for (const int end : {cable.from, cable.to}) {
      if (const auto node = node_named.find(wiring.table.vertex_name(end)); node != node_named.end()) {
        nodes[end] = node->second;
      }
    }
  }
  return nodes;
}

}  // namespace ringsim
