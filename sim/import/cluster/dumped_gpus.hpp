#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/import/cluster/node_dump.hpp"
#include "sim/scenario/presets/gpu_products.hpp"

namespace ringsim {

/// Tells which GPU preset a dump is of. Where several would do, it takes the oldest.
class KnownGpus {
 public:
  /// Throws InputError if no preset has a `product`.
  explicit KnownGpus(const Presets& presets);

  /// Null if that preset has no `product`.
  const GpuProduct* named(std::string_view preset) const;
  /// The preset that is this very model, or else one of its generation. Null if there is neither.
  const GpuProduct* like(const NodeDump& dump) const;
  /// A GPU with this many links; or else one with enough, or with the most.
  const GpuProduct& with_nvlinks(int links) const;
  /// A GPU with NVLinks and that generation of PCIe, or null.
  const GpuProduct* with_nvlinks_and_pcie(int generation) const;
  /// The presets whose GPUs have this many links.
  std::vector<std::string> clusters_with_nvlinks(int links) const;

  /// From the dump, or from its PCI device id; 0 if it is not known.
  int compute_capability(const NodeDump& dump) const;

 private:
  std::vector<GpuProduct> products_;
};

}  // namespace ringsim
