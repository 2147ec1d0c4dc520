#include "sim/scenario/known_gpus.hpp"

#include <algorithm>
#include <array>

namespace ringsim {
namespace {

// Device ids are from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and links from the datasheets.
constexpr std::array<KnownGpu, 9> gpu_table{{{"a100", "dgx-a100", 80, 80, 0x20b2, 12, 25e9},
                                             {"a100-40gb", "dgx-a100", 40, 80, 0x20b0, 12, 25e9},
                                             {"a800", "dgx-a800", 80, 80, 0x20f3, 8, 25e9},
                                             {"l40s", "pcie-l40s", 48, 89, 0x26b9, 0, 25e9},
                                             {"h100", "dgx-h100", 80, 90, 0x2330, 18, 25e9},
                                             {"h200", "dgx-h200", 141, 90, 0x2335, 18, 25e9},
                                             {"h800", "dgx-h800", 80, 90, 0x2324, 8, 25e9},
                                             {"b200", "dgx-b200", 180, 100, 0x2901, 18, 50e9},
                                             {"gb200", "gb200-nvl72", 186, 100, 0x2941, 18, 50e9}}};

template <typename Value>
const KnownGpu* first_gpu_with(Value KnownGpu::* member, Value value) {
  const auto found = std::ranges::find(gpu_table, value, member);
  return found == gpu_table.end() ? nullptr : &*found;
}

}  // namespace

std::span<const KnownGpu> known_gpus() { return gpu_table; }

const KnownGpu* gpu_with_preset(std::string_view preset) { return first_gpu_with(&KnownGpu::preset, preset); }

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
  for (const KnownGpu& gpu : gpu_table) {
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
