#pragma once

#include <string>
#include <string_view>

#include "sim/cost/gpu.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {

/// From a preset's name, a path, or a mapping with an optional `base`.
Gpu read_gpu(const Node& node);

/// The preset's name where nothing differs from it. Otherwise it names no file, so that it reads back from any folder.
Node write_gpu(const Gpu& gpu);

/// Every figure and fit, with no base: a profile that later releases' presets do not change.
Node write_gpu_profile(const Gpu& gpu);

/// The preset for a device as its driver names it ("NVIDIA H100 80GB HBM3"), or "" if there is none.
std::string gpu_preset_for_device(std::string_view device);

Node gpu_schema();

}  // namespace ringsim
