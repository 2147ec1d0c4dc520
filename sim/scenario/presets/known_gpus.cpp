#include "sim/scenario/presets/known_gpus.hpp"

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

}  // namespace

std::span<const KnownGpu> known_gpus() { return gpu_table; }

const KnownGpu* gpu_with_preset(std::string_view preset) {
  const auto found = std::ranges::find(gpu_table, preset, &KnownGpu::preset);
  return found == gpu_table.end() ? nullptr : &*found;
}

}  // namespace ringsim
