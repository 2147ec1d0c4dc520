#pragma once

#include <vector>

#include "sim/cost/collectives/transfer_costs.hpp"

namespace ringsim::test {

inline constexpr double nvlink = 400e9;
inline constexpr double nic = 50e9;
inline constexpr double pcie = 30e9;
inline constexpr double between_sockets = 20e9;

/// Nodes of 8 GPUs and 8 NICs, four on a leaf, with round figures and no latency.
inline Fabric plain_fabric() {
  Fabric fabric;
  fabric.nvlink_bytes_per_s = nvlink;
  fabric.nic_bytes_per_s = nic;
  fabric.pcie_bytes_per_s = pcie;
  fabric.socket_bytes_per_s = between_sockets;
  fabric.nodes_per_leaf = 4;
  return fabric;
}

/// With one GPU and one NIC a node.
inline Fabric thin_fabric(NetworkKind network) {
  Fabric fabric = plain_fabric();
  fabric.gpus_per_node = fabric.nics_per_node = 1;
  fabric.network = network;
  return fabric;
}

inline std::vector<int> first_gpus(int count, int stride = 1) {
  std::vector<int> gpus(count);
  for (int i = 0; i < count; ++i) gpus[i] = i * stride;
  return gpus;
}

}  // namespace ringsim::test
