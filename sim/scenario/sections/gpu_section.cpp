#include "sim/scenario/sections/gpu_section.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/presets/gpu_products.hpp"
#include "sim/scenario/sections/kernel_fit_section.hpp"

namespace ringsim {
namespace {

const Fields<Gpu>& gpu_figure_fields() {
  static const Fields<Gpu> fields{
      {"name", "shown in results", &Gpu::name, as::text()},
      {"device", "the name in the timings that it was calibrated on", as::text().schema,
       [](const Node& node, Gpu& gpu) { gpu.device = node.is_null() ? "" : node.scalar(); },
       [](const Gpu& gpu) { return gpu.device.empty() ? Node() : Node::string(gpu.device); }},
      {"peak_flops", "dense 16-bit rate", &Gpu::peak_flops_per_s, as::flop_rate(1e6, 1e20)},
      {"peak_fp8_flops", "dense fp8 rate, 0FLOP/s without fp8 units; left out, it follows peak_flops",
       &Gpu::peak_fp8_flops_per_s, as::flop_rate(0, 1e21)},
      {"peak_fp4_flops", "dense fp4 rate, 0FLOP/s without fp4 units; left out, it follows peak_fp8_flops",
       &Gpu::peak_fp4_flops_per_s, as::flop_rate(0, 1e22)},
      {"memory", "what the driver offers", &Gpu::memory_bytes, as::bytes(1e6, 1e18)},
      {"memory_bandwidth", "as rated", &Gpu::memory_bytes_per_s, as::bandwidth(1e6, 1e18)},
      {"sms", "streaming multiprocessors, or cores", &Gpu::sms, as::integer(1, 1 << 20)},
      {"tile_rows", "that an SM works on at a time", &Gpu::tile_rows, as::integer(1, 4096)},
      {"power_w", "TDP in watts; 0 where it is not known", &Gpu::power_w, as::number(0, 1e6)},
      {"sustained_clock", "the clock under minutes of load, over the clock at the end of a benchmark's burst",
       &Gpu::sustained_clock, as::number(0.1, 1.5)},
  };
  return fields;
}

/// Such a fit is of the GPU beside it, and not of that GPU's base.
bool gives_own_efficiency(const Node& fit) {
  const Node* coefficients = fit.is_mapping() ? fit.find("coefficients") : nullptr;
  return coefficients != nullptr && coefficients->is_mapping() &&
         (coefficients->find("efficiency") != nullptr || fit.find("source") != nullptr);
}

const Fields<KernelFits>& gpu_kernels_fields() {
  static const auto fields = [] {
    Fields<KernelFits> all;
    for (const KernelFamily family : kernel_families()) {
      const Fields<KernelFit>* own = &kernel_fit_fields(family);
      all.emplace_back(
          name_of(family), "the fit of these kernels", fields_schema(*own),
          [own, family](const Node& node, KernelFits& fits) {
            if (gives_own_efficiency(node)) fits[family].fitted_on = {};
            read_fields(node, *own, fits[family]);
          },
          [own, family](const KernelFits& fits) {
            return fits[family].source.empty() ? Node() : write_fields(fits[family], *own);
          });
    }
    return all;
  }();
  return fields;
}

bool has_same_compute(const Gpu& first, const Gpu& second) {
  return first.peak_flops_per_s == second.peak_flops_per_s && first.sms == second.sms &&
         first.tile_rows == second.tile_rows;
}

/// Fits made on the base only scale to a GPU with other rates.
void scale_from_base(const Gpu& base, const Node& keys, Gpu& gpu, KernelFits& fits) {
  if (keys.find("peak_fp8_flops") == nullptr && base.peak_flops_per_s > 0) {
    gpu.peak_fp8_flops_per_s *= gpu.peak_flops_per_s / base.peak_flops_per_s;
  }
  if (keys.find("peak_fp4_flops") == nullptr && base.peak_fp8_flops_per_s > 0) {
    gpu.peak_fp4_flops_per_s *= gpu.peak_fp8_flops_per_s / base.peak_fp8_flops_per_s;
  }
  const bool same_rates = has_same_compute(base, gpu) && base.memory_bytes_per_s == gpu.memory_bytes_per_s;
  for (const KernelFamily family : kernel_families()) {
    const DataType type = rated_type(family);
    if (!same_rates || peak_flops_per_s(base, type) != peak_flops_per_s(gpu, type)) fits[family].basis = Basis::scaled;
  }
}

/// So that the fits scale if a later tier changes the figures.
void tie_new_fits_to(const Gpu& gpu, KernelFits& fits) {
  for (const KernelFamily family : kernel_families()) {
    const DataType type = rated_type(family);
    if (fits[family].fitted_on.peak_flops_per_s > 0 || running_type(gpu, type) != type) continue;
    fits[family].fitted_on = {peak_flops_per_s(gpu, type), std::max(1, gpu.sms), gpu.sustained_clock};
  }
}

Node write_fits(const Gpu& gpu) {
  KernelFits fits = kernel_fits(gpu);
  for (const KernelFamily family : kernel_families()) {
    FittedGpu& fitted = fits[family].fitted_on;
    if (fitted.peak_flops_per_s == peak_flops_per_s(gpu, rated_type(family))) fitted = {};
  }
  return write_fields(fits, gpu_kernels_fields());
}

Gpu read_gpu_tiers(const Presets& presets, std::vector<Tier> tiers, bool with_borrowed);

/// `borrowed: {h200: [cudnn_forward]}` takes fits that the lender made itself, so that two GPUs can lend to each other.
void borrow_fits(const Presets& presets, const Node& borrowed, const Gpu& gpu, KernelFits& fits) {
  static const Format<std::vector<KernelFamily>> family_list = as::list(as::choice<KernelFamily>());
  for (const Node& families : borrowed.entries()) {
    if (!presets.find(PresetKind::gpu, families.name)) throw families.error("only a GPU preset can lend its fits");
    const Gpu lender =
        read_gpu_tiers(presets, resolve_bases(presets, Node::string(families.name), PresetKind::gpu), false);
    for (const KernelFamily family : family_list.read(families)) {
      KernelFit& fit = fits[family] = kernel_fits(lender)[family];
      if (fit.source.empty())
        throw families.error(fmt::format("{} has no fit of its own for {}", lender.name, name_of(family)));
      fit.fitted_on = {};  // it keeps its share of the peak
      fit.basis = std::max(fit.basis, has_same_compute(gpu, lender) ? Basis::extrapolated : Basis::scaled);
    }
  }
}

Gpu read_gpu_tiers(const Presets& presets, std::vector<Tier> tiers, bool with_borrowed) {
  Gpu gpu{.name = "custom"};
  KernelFits fits;
  Fields<Gpu> fields = gpu_figure_fields();
  for (const char* key : {"borrowed", "kernels"}) fields.emplace_back(key, "", Node(), [](const Node&, Gpu&) {});
  for (Tier& tier : tiers) {
    // A preset's file may also be named by its path.
    for (const char* key : gpu_identity_keys) {
      if (!tier.file.empty()) tier.keys.erase(key);
    }
    const Gpu base = gpu;
    if (!tier.file.empty()) gpu.name = tier.file.stem().string();
    if (tier.is_preset) gpu.preset = gpu.name;
    read_fields(tier.keys, fields, gpu);
    scale_from_base(base, tier.keys, gpu, fits);
    if (tier.is_preset) gpu.preset_figures = gpu.figures();
    if (const Node* borrowed = tier.keys.find("borrowed"); borrowed != nullptr && with_borrowed)
      borrow_fits(presets, *borrowed, gpu, fits);
    if (const Node* kernels = tier.keys.find("kernels")) read_fields(*kernels, gpu_kernels_fields(), fits);
    tie_new_fits_to(gpu, fits);
  }
  gpu.kernels = std::make_shared<const KernelFits>(std::move(fits));
  return gpu;
}

Gpu read_gpu_anew(const Presets& presets, const Node& node) {
  Gpu gpu = read_gpu_tiers(presets, resolve_bases(presets, node, PresetKind::gpu), true);
  for (const auto& [key, value] : {std::pair{"peak_flops", gpu.peak_flops_per_s},
                                   {"memory", gpu.memory_bytes},
                                   {"memory_bandwidth", gpu.memory_bytes_per_s},
                                   {"sms", gpu.sms}}) {
    if (value == 0)
      throw node.error(fmt::format("the GPU has no {}; give it, or a base such as h100 to take it from", key));
  }
  const std::optional<Preset> preset = presets.find(PresetKind::gpu, gpu.preset);
  if (auto product = preset ? gpu_product_of(presets, *preset) : std::nullopt) {
    gpu.product = std::make_shared<const GpuProduct>(std::move(*product));
  }
  return gpu;
}

}  // namespace

Gpu read_gpu(const Presets& presets, const Node& node) {
  return read_once_if_preset<Gpu>(presets, node, PresetKind::gpu, [&] { return read_gpu_anew(presets, node); });
}

Node write_gpu_profile(const Gpu& gpu) {
  Node node = write_fields(gpu, gpu_figure_fields());
  node.set("kernels", write_fits(gpu));
  return node;
}

Node write_gpu(const Presets& presets, const Gpu& gpu) {
  if (gpu.preset.empty()) return write_gpu_profile(gpu);
  const Gpu preset = read_gpu(presets, Node::string(gpu.preset));
  Node node =
      relative_to_preset(write_fields(gpu, gpu_figure_fields()), gpu.preset, write_fields(preset, gpu_figure_fields()));
  if (gpu.peak_flops_per_s != preset.peak_flops_per_s) {
    node.set("peak_fp8_flops", as::flop_rate().write(gpu.peak_fp8_flops_per_s));
  }
  if (gpu.peak_fp8_flops_per_s != preset.peak_fp8_flops_per_s && preset.peak_fp4_flops_per_s > 0) {
    node.set("peak_fp4_flops", as::flop_rate().write(gpu.peak_fp4_flops_per_s));
  }

  // Only the fits that the figures above do not already give.
  if (node.is_scalar() && gpu.kernels == preset.kernels) return node;
  const Node implied = write_fits(node.is_scalar() ? preset : read_gpu(presets, node));
  Node kernels = write_fits(gpu);
  std::erase_if(kernels.children, [&](const Node& fit) {
    const Node* other = implied.find(fit.name);
    return other != nullptr && *other == fit;
  });
  if (kernels.children.empty()) return node;
  if (node.is_scalar()) node = Node::mapping({{"base", node}});
  node.set("kernels", std::move(kernels));
  return node;
}

Node gpu_schema(const Presets& presets) {
  Node schema = fields_schema(gpu_figure_fields());
  Node properties = schema.at("properties");
  properties.set("borrowed",
                 Node::mapping({{"description", Node::string("fits to take from other GPU presets, by preset")},
                                {"type", Node::string("object")},
                                {"additionalProperties", as::list(as::choice<KernelFamily>()).schema}}));
  properties.set("kernels", fields_schema(gpu_kernels_fields()));
  return section_schema(presets, PresetKind::gpu, mapping_schema(std::move(properties)));
}

}  // namespace ringsim
