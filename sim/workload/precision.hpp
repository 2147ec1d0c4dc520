#pragma once

// What follows from the number format that a job's products run in.

#include "sim/core/kernel_shapes.hpp"
#include "sim/cost/gpu.hpp"

namespace ringsim {

constexpr bool is_narrow(DataType type) { return bits_of(type) < 16; }

/// The type of all that the narrow products leave alone.
constexpr DataType wide_type(DataType precision) { return is_narrow(precision) ? DataType::bf16 : precision; }

/// Its scales run along the dimension that a product sums over. So a tensor that backward multiplies the other way is
/// quantized a second time, where fp8's one scale lets it be transposed.
constexpr bool has_block_scales(DataType type) { return type == DataType::mxfp8 || type == DataType::fp4; }

/// Of a value with its share of the scales: a byte for 32 values in MXFP8, and for 16 in NVFP4.
constexpr double scaled_bytes_of(DataType type) {
  if (!has_block_scales(type)) return bits_of(type) / 8.0;
  return type == DataType::mxfp8 ? 1 + 1.0 / 32 : 0.5 + 1.0 / 16;
}

/// The units that scale by blocks are the same for 8 and 4 bits.
inline bool has_units_for(const Gpu& gpu, DataType type) {
  if (type != DataType::fp4 && is_narrow(type) && gpu.peak_fp8_flops_per_s == 0) return false;
  return !has_block_scales(type) || gpu.peak_fp4_flops_per_s > 0;
}

}  // namespace ringsim
