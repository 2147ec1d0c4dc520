#include "sim/import/cluster/dumped_gpus.hpp"

#include <algorithm>

namespace ringsim {
namespace {

template <typename Value>
const KnownGpu* first_gpu_with(Value KnownGpu::* member, Value value) {
  const auto found = std::ranges::find(known_gpus(), value, member);
  return found == known_gpus().end() ? nullptr : &*found;
}

}  // namespace

const KnownGpu* gpu_like(const NodeDump& dump) {
  const KnownGpu* same = first_gpu_with(&KnownGpu::pci_device, dump.gpu_pci_device);
  return same != nullptr ? same : first_gpu_with(&KnownGpu::sm, sm_of(dump) == 103 ? 100 : sm_of(dump));
}

const KnownGpu& gpu_with_nvlinks(int links) {
  const KnownGpu* same = first_gpu_with(&KnownGpu::nvlinks, links);
  return same != nullptr ? *same : *gpu_with_preset(links <= 12 ? "a100" : "h100");
}

std::vector<std::string_view> clusters_with_nvlinks(int links) {
  std::vector<std::string_view> clusters;
  for (const KnownGpu& gpu : known_gpus()) {
    if (gpu.nvlinks == links && std::ranges::count(clusters, gpu.cluster) == 0) clusters.push_back(gpu.cluster);
  }
  return clusters;
}

int sm_of(const NodeDump& dump) {
  constexpr int b300_device = 0x3182;
  if (dump.gpu_sm != 0) return dump.gpu_sm;
  if (dump.gpu_pci_device == b300_device) return 103;
  const KnownGpu* same = first_gpu_with(&KnownGpu::pci_device, dump.gpu_pci_device);
  return same != nullptr ? same->sm : 0;
}

}  // namespace ringsim
