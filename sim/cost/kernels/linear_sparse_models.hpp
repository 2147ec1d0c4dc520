#pragma once

// The kernels of linear and sparse attention. Only their forward passes have published timings, so one family serves
// both passes, and backward follows from the work done.

#include <concepts>

#include "sim/cost/kernels/kernel_fits.hpp"

namespace ringsim {

/// In FlashMLA's sparse kernels a tile's rows are one query's heads, which are padded to this many.
inline constexpr int sparse_tile_heads = 64;

KernelFamily family_of(const DeltaRuleShape& shape);
KernelFamily family_of(const IndexShape& shape);
KernelFamily family_of(const TopKShape& shape);
KernelFamily family_of(const SparseAttentionShape& shape);

template <typename Shape>
concept LinearOrSparseShape = requires(const Shape& shape) {
  { family_of(shape) } -> std::same_as<KernelFamily>;
};

ShapeKey key_of(const DeltaRuleShape& shape);
ShapeKey key_of(const IndexShape& shape);
ShapeKey key_of(const TopKShape& shape);
ShapeKey key_of(const SparseAttentionShape& shape);

/// Of the forward pass, at the peak rate.
double peak_seconds(const Gpu& gpu, const DeltaRuleShape& shape);
double peak_seconds(const Gpu& gpu, const IndexShape& shape);
double peak_seconds(const Gpu& gpu, const TopKShape& shape);
double peak_seconds(const Gpu& gpu, const SparseAttentionShape& shape);

double forward_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const DeltaRuleShape& shape);
double forward_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const IndexShape& shape);
double forward_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const TopKShape& shape);
double forward_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load,
                       const SparseAttentionShape& shape);

/// The products of a backward pass over those of the forward pass, which it repeats at least in part.
constexpr double backward_work(const DeltaRuleShape& /*shape*/) { return 3; }
constexpr double backward_work(const IndexShape& /*shape*/) { return 3; }
constexpr double backward_work(const TopKShape& /*shape*/) { return 0; }
constexpr double backward_work(const SparseAttentionShape& shape) {
  return (3.0 * shape.dim_qk + 2.0 * shape.dim_v) / (shape.dim_qk + shape.dim_v);
}

}  // namespace ringsim
