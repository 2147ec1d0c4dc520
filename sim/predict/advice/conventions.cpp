#include "sim/predict/advice/conventions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/cost/gpu_product.hpp"

namespace ringsim {
namespace {

using Sentences = std::vector<std::string>;

/// Datasheets round: 1,979 is twice 989, and 64 twice 31.5.
bool looks_like(double value, double figure) { return figure > 0 && std::abs(value / figure - 1) < 0.02; }

bool is_one_of(double value, std::initializer_list<double> figures) { return std::ranges::count(figures, value) > 0; }

void note_memory_label(Sentences& notes, const Gpu& gpu) {
  const double preset_bytes = gpu.preset_figures.memory_bytes;
  if (std::abs(gpu.memory_bytes - preset_bytes) < 0.005 * preset_bytes) return;
  // The sizes that GPUs with HBM are sold by.
  const std::initializer_list<double> labels{32, 40, 64, 80, 94, 96, 128, 141, 144, 180, 186, 192, 256, 288};
  const std::string offered =
      gpu.preset.empty() ? "" : fmt::format(" The {} preset has {}.", gpu.preset, format_bytes(preset_bytes));
  if (is_one_of(gpu.memory_bytes / 1e9, labels)) {
    notes.push_back(
        fmt::format("cluster.gpu.memory is {:g}GB, which is {}. A datasheet's GB are mostly GiB; give what "
                    "the driver offers.{}",
                    gpu.memory_bytes / 1e9, format_bytes(gpu.memory_bytes), offered));
  } else if (is_one_of(gpu.memory_bytes / gib, labels) && gpu.memory_bytes > preset_bytes &&
             gpu.memory_bytes < 1.1 * preset_bytes) {
    notes.push_back(
        fmt::format("cluster.gpu.memory is {:g}GiB, which looks like the datasheet's; the driver offers less.{}",
                    gpu.memory_bytes / gib, offered));
  }
}

void note_gpu_rates(Sentences& notes, const Gpu& gpu) {
  const GpuFigures& preset = gpu.preset_figures;
  const double tflops = gpu.peak_flops_per_s / 1e12;
  // The sparse 16-bit rates of the A100, and of the H100 on PCIe, as NVL and as SXM.
  if (looks_like(gpu.peak_flops_per_s, 2 * preset.peak_flops_per_s) ||
      looks_like(gpu.peak_flops_per_s, 4 * preset.peak_flops_per_s) || is_one_of(tflops, {624, 1513, 1671, 1979})) {
    notes.push_back(
        fmt::format("cluster.gpu.peak_flops is {:g} TFLOP/s, which looks like a datasheet's rate with "
                    "sparsity or in fp8. It is taken as the dense 16-bit rate.",
                    tflops));
  } else if (looks_like(gpu.peak_fp8_flops_per_s, 4 * gpu.peak_flops_per_s)) {
    notes.push_back(
        fmt::format("cluster.gpu.peak_fp8_flops is {:g} TFLOP/s, which looks like a datasheet's rate with "
                    "sparsity. It is taken as the dense rate.",
                    gpu.peak_fp8_flops_per_s / 1e12));
  }
  if (looks_like(8 * gpu.memory_bytes_per_s, preset.memory_bytes_per_s)) {
    notes.push_back(fmt::format("cluster.gpu.memory_bandwidth is {}, an eighth of the {}'s: Tb/s are bits, TB/s bytes.",
                                format_bandwidth(gpu.memory_bytes_per_s), gpu.preset));
  }
}

/// A link is judged by its GPU's, or by its cluster preset's where the GPU is the user's own.
void note_nvlink(Sentences& notes, const Cluster& cluster) {
  const Fabric& fabric = cluster.fabric;
  if (fabric.node != NodeKind::nvswitch && fabric.node != NodeKind::nvlink_mesh) return;
  const double given = fabric.nvlink_bytes_per_s;
  double rated = cluster.gpu.product ? cluster.gpu.product->nvlink_bytes_per_s() : 0;
  if (given == rated) return;
  const double preset = cluster.as_preset ? cluster.as_preset->fabric.nvlink_bytes_per_s : 0;
  if (given == preset) return;
  if (rated == 0) rated = preset;
  const int domain = fabric.gpus_per_node * fabric.nodes_per_nvlink_domain;
  for (const auto& [factor, reading] : {std::pair{2.0, "both directions together"},
                                        {1.0 * domain, "all GPUs together"},
                                        {2.0 * domain, "all GPUs and both directions together"},
                                        {1.0 / 8, "bytes written as bits (Gb/s)"},
                                        {2.0 / 8, "both directions, written as bits (Gb/s)"}}) {
    if (!looks_like(given, factor * rated)) continue;
    notes.push_back(
        fmt::format("cluster.nvlink_bandwidth is {}, which looks like a datasheet's figure for {}. It is "
                    "taken as one GPU's rate in one direction; this hardware's is {}.",
                    format_bandwidth(given), reading, format_bandwidth(rated)));
    return;
  }
}

void note_pcie(Sentences& notes, const Cluster& cluster) {
  // Sixteen lanes of PCIe 5 in both directions, or of PCIe 4 on the GPUs that have no more.
  const bool has_pcie_4 = cluster.gpu.product && cluster.gpu.product->pcie_generation == 4;
  for (const auto& [key, given] : {std::pair{"pcie_bandwidth", cluster.fabric.pcie_bytes_per_s},
                                   {"host_bandwidth", cluster.fabric.host_bytes_per_s}}) {
    if (given != 128e9 && (given != 64e9 || !has_pcie_4)) continue;
    notes.push_back(
        fmt::format("cluster.{} is {}, which looks like a datasheet's figure for both directions of PCIe "
                    "together. It is taken as one direction.",
                    key, format_bandwidth(given)));
  }
}

void note_nic(Sentences& notes, const Fabric& fabric) {
  if (fabric.network == NetworkKind::torus || fabric.network == NetworkKind::none) return;
  const double gigabytes = fabric.nic_bytes_per_s / 1e9;
  // 100GB/s is left out, since it is also a real NIC's 800Gb/s.
  if (!is_one_of(gigabytes, {200, 400, 800, 1600, 3200})) return;
  notes.push_back(
      fmt::format("cluster.nic_bandwidth is {0:g}GB/s, or {1:g}Gb/s, for each NIC. Datasheets rate NICs in "
                  "bits: for {0:g} gigabits a second, write {0:g}Gb/s.",
                  gigabytes, 8 * gigabytes));
}

}  // namespace

std::vector<std::string> convention_notes(const Cluster& cluster) {
  Sentences notes;
  note_memory_label(notes, cluster.gpu);
  note_gpu_rates(notes, cluster.gpu);
  note_nvlink(notes, cluster);
  note_pcie(notes, cluster);
  note_nic(notes, cluster.fabric);
  return notes;
}

}  // namespace ringsim
