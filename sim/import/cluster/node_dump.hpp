#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/topology/fabric.hpp"

namespace ringsim {

inline constexpr int max_dumped_devices = 256;
inline constexpr int max_nvlinks_per_gpu = 18;  // Hopper and Blackwell
inline constexpr int xgmi_links_per_gpu = 7;    // on AMD's boards of eight

struct DumpedNic {
  std::string name;
  PciePlace place;
  double bytes_per_s = 0;
  double slot_bytes_per_s = 0;  // its share of its card's PCIe link
  bool lacks_gpu_direct = false;
};

/// What one file says about a node. A number that it does not give is 0.
struct NodeDump {
  std::string file;
  std::vector<PciePlace> gpu_places;  // in nvidia-smi's order, which is by bus id
  bool is_amd = false;                // its direct links are Infinity Fabric, one for each pair that has any
  int gpu_pci_device = 0;
  int gpu_sm = 0;  // the compute capability, as in 90

  std::optional<NodeKind> kind;  // empty: the file does not show NVLinks
  int nvlinks_per_gpu = 0;       // on a mesh, of the GPU that has the most
  std::vector<NvlinkBond> nvlinks;
  std::vector<std::string> nvlink_notes;

  double pcie_bytes_per_s = 0;
  double socket_bytes_per_s = 0;
  std::vector<DumpedNic> nics;
  bool has_efa = false;  // AWS's NICs
  std::vector<std::string> notes;
};

/// Sets kind, nvlinks_per_gpu and nvlinks from the links that each pair of GPUs is said to have. A dump shows a GPU's
/// links into an NVSwitch once for each peer, so more links than a GPU has mean a switch.
void set_nvlinks(NodeDump& dump, const std::vector<NvlinkBond>& bonds);

/// Leaves the NICs that carry the GPUs' traffic, notes the others, and numbers the sockets and switches that are left
/// from 0.
void keep_gpu_nics(NodeDump& dump);

}  // namespace ringsim
