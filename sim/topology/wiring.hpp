#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/topology/network/network.hpp"

namespace ringsim {

/// Whether every route within a node is the same single link.
inline bool is_one_link(const Fabric& fabric) {
  return fabric.node == NodeKind::shared_link || fabric.node == NodeKind::one_gpu;
}

/// What most routes need to know of a GPU.
struct GpuSeat {
  int domain = 0;
  int port = -1;  // port_of(), where the job has several domains
  int rail = -1;
  bool is_at_port = false;  // no link lies between the two
};

/// The parts of a Topology, which refer to each other and so stay in one place.
struct Wiring {
  Wiring(Fabric checked_fabric, int gpu_count);
  Wiring(const Wiring&) = delete;
  Wiring& operator=(const Wiring&) = delete;

  /// The GPU's nearest port or, where that is dead, the next live one of its node.
  int port_of(int gpu) const;
  /// Ports of the same two nodes that can reach each other: these, unless the network keeps its rails apart.
  std::pair<int, int> joined_ports(int from_port, int to_port) const;

  Fabric fabric;
  int gpus;
  NodeLayout layout;
  NodePlacement placement;
  LinkTable table;
  NodeLinks nodes;
  std::unique_ptr<Network> network;  // null where the fabric has none
  std::vector<GpuSeat> seats;
  std::map<int, double> gpu_slowdowns;
  std::vector<std::string> notes;
  mutable LoadSum loads;  // scratch, empty between calls
};

/// Applies the fabric's faults and background load. Throws KeyError for a fault that is not there or not in the job.
void apply_faults(Wiring& wiring);

}  // namespace ringsim
