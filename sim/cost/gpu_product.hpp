#pragma once

#include <string>
#include <vector>

namespace ringsim {

/// What a dump of a node says of its GPU.
struct DeviceId {
  int pci_device = 0;
  int compute_capability = 0;  // as in 90
};

/// A GPU as it is sold, from the `product` key of its preset. It serves to recognise the GPU and to check a cluster's
/// figures against it; no time or size depends on it.
struct GpuProduct {
  std::string preset;
  std::string cluster;  // the preset that is built of it, or of its twin with other memory
  int memory_gb = 0;    // on its label
  DeviceId id;
  std::vector<DeviceId> stands_in_for;  // GPUs that have no preset, and whose generation has none
  int nvlinks = 0;
  double bytes_per_s_per_nvlink = 0;  // one direction
  int nvlink_domain_gpus = 0;         // the most that its maker's systems join
  int pcie_generation = 0;            // 0: not given

  double nvlink_bytes_per_s() const { return nvlinks * bytes_per_s_per_nvlink; }
};

}  // namespace ringsim
