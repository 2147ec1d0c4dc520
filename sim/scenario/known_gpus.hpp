#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sim/topology/node_dump.hpp"

namespace ringsim {

/// What tells a GPU preset from the others, in a dump or in a name.
struct KnownGpu {
  std::string_view preset;
  std::string_view cluster;  // the preset built of it
  int memory_gb = 0;         // as it is sold
  int sm = 0;
  int pci_device = 0;
  int nvlinks = 0;
  double nvlink_bytes_per_s = 0;  // a link, one direction
};

std::span<const KnownGpu> known_gpus();

/// Null if there is none.
const KnownGpu* gpu_with_preset(std::string_view preset);

/// The preset that is this very model, or else the first of its generation. Null if there is neither.
const KnownGpu* gpu_like(const NodeDump& dump);

/// The commonest GPU with this many links, or else the older of the A100 and the H100 that has enough.
const KnownGpu& gpu_with_nvlinks(int links);

/// The presets whose GPUs have this many links.
std::vector<std::string_view> clusters_with_nvlinks(int links);

/// The compute capability, from the dump or from its PCI device id; 0 if it is not known.
int sm_of(const NodeDump& dump);

}  // namespace ringsim
