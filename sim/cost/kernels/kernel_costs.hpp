#pragma once

#include <array>
#include <span>

#include "sim/core/kernel_shapes.hpp"
#include "sim/cost/gpu.hpp"

namespace ringsim {

/// Where a kernel's time comes from, most trustworthy first.
enum class Basis { measured, interpolated, extrapolated, derived, scaled, ideal };
template <>
inline constexpr auto enum_names<Basis> =
    std::array{"measured", "interpolated", "extrapolated", "derived", "scaled", "ideal"};

struct TimeRatios;

struct KernelTime {
  double seconds = 0;
  Basis basis = Basis::measured;
};

/// GPU time of kernels, without the host's time to launch them. A kernel with no work takes no time.
/// `gpu` and `ratios` must outlive the object.
class KernelCosts {
 public:
  /// `ideal`: a kernel takes its FLOPs over the peak rate, and memory traffic is free.
  /// No ratio makes a kernel faster than that.
  KernelCosts(const Gpu& gpu, AttentionKernel attention_kernel, bool ideal, const TimeRatios* ratios = nullptr);

  /// Only attention, experts and scans have a backward kernel. A gradient's product is asked for by its own shape.
  KernelTime time(const KernelShape& shape, Pass pass = Pass::forward) const;
  /// All the shapes in one variable-length launch.
  KernelTime packed_attention(std::span<const AttentionShape> shapes, Pass pass) const;

 private:
  KernelTime time_of(const AttentionShape& shape, Pass pass) const { return launch_time({&shape, 1}, pass); }
  KernelTime launch_time(std::span<const AttentionShape> shapes, Pass pass) const;
  /// A narrow type includes quantising the m x k operand. A GPU without its units runs it on the next wider ones.
  KernelTime time_of(const GemmShape& shape, Pass pass) const;
  KernelTime time_of(const GroupedGemmShape& shape, Pass pass) const;
  KernelTime time_of(const MemoryShape& shape, Pass pass) const;
  KernelTime time_of(const DecodeShape& shape, Pass pass) const;
  /// Grouped GEMMs and the activation, without routing or permutation. Backward forms both gradients of each product.
  KernelTime time_of(const ExpertsShape& shape, Pass pass) const;
  KernelTime time_of(const ScanShape& shape, Pass pass) const;
  /// Linear and sparse attention.
  template <typename Shape>
  KernelTime time_of(const Shape& shape, Pass pass) const;

  KernelCosts at_peak_rates() const { return {*gpu_, attention_kernel_, true}; }

  const Gpu* gpu_;
  const KernelFits* fits_;
  AttentionKernel attention_kernel_;
  bool ideal_;
  const TimeRatios* ratios_;
};

}  // namespace ringsim
