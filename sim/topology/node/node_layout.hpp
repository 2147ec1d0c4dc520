#pragma once

#include <vector>

#include "sim/topology/fabric.hpp"
#include "sim/topology/node/mesh_rings.hpp"

namespace ringsim {

/// What all nodes have in common. A GPU's "position" is its place in the job's numbering, which follows the NVLinks of
/// a mesh. A "port" is one NIC, or all the NICs of one GPU where it has several, since NCCL stripes over those evenly.
struct NodeLayout {
  explicit NodeLayout(const Fabric& fabric);

  int gpus = 0;
  int ports = 0;
  int nics_per_port = 1;
  MeshLinks nvlinks;  // by position; empty unless the node is a mesh
  double bytes_per_s_per_nvlink = 0;
  std::vector<PciePlace> gpu_places;  // by position
  std::vector<PciePlace> port_places;
  std::vector<int> nearest_port;  // by position
  std::vector<int> nearest_gpu;   // by port
};

}  // namespace ringsim
