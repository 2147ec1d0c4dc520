#pragma once

// What the files of kernel models share.

#include <algorithm>
#include <cstdint>

#include "sim/cost/gpu.hpp"

namespace ringsim {

/// For the models that do not fit their own: what one-row GEMMs and decode kernels reach on A100 to B200.
inline constexpr double streaming_efficiency = 0.85;

inline double streaming_seconds(const Gpu& gpu, double bytes, double efficiency = streaming_efficiency) {
  return bytes / (gpu.memory_bytes_per_s * efficiency);
}

/// A product of counts, which only has to tell shapes apart and so may saturate.
inline std::int64_t key_product(double first, double second) {
  return static_cast<std::int64_t>(std::min(first * second, 0x1p53));
}

}  // namespace ringsim
