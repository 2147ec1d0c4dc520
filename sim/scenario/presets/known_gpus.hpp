#pragma once

#include <span>
#include <string_view>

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

}  // namespace ringsim
