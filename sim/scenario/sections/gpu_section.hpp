#pragma once

#include "sim/cost/gpu.hpp"
#include "sim/scenario/document/document.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// From a preset's name, a path, or a mapping with an optional `base`.
Gpu read_gpu(const Presets& presets, const Node& node);

/// The preset's name where nothing differs from it. Otherwise it names no file, so that it reads back from any folder.
Node write_gpu(const Presets& presets, const Gpu& gpu);

/// Every figure and fit, with no base: a profile that later releases' presets do not change.
Node write_gpu_profile(const Gpu& gpu);

Node gpu_schema(const Presets& presets);

}  // namespace ringsim
