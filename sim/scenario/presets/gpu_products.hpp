#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/cost/gpu_product.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// The keys that tell a GPU preset from the others. They count only in the preset's own file: a GPU that is based on
/// an A100 is not thereby one.
inline constexpr std::array gpu_identity_keys{"product", "driver_name"};

/// Nothing if the preset has no `product`.
std::optional<GpuProduct> gpu_product_of(const Presets& presets, const Preset& gpu);

/// Those of all the presets: the oldest generation first, and within one by name.
std::vector<GpuProduct> gpu_products(const Presets& presets);

/// The preset for a device as its driver names it ("NVIDIA H100 80GB HBM3"), or "" if there is none.
std::string gpu_preset_for_device(const Presets& presets, std::string_view device);

}  // namespace ringsim
