#pragma once

#include <memory>
#include <string>

namespace ringsim {

struct GpuProduct;
struct KernelFits;

/// The figures of a Gpu that a prediction depends on.
struct GpuFigures {
  double peak_flops_per_s = 0;
  double peak_fp8_flops_per_s = 0;
  double memory_bytes = 0;
  double memory_bytes_per_s = 0;
  int sms = 0;
  int tile_rows = 0;
  double sustained_clock = 0;
  double peak_fp4_flops_per_s = 0;
};

struct Gpu {
  std::string name;
  double peak_flops_per_s = 0;      // dense, 16-bit
  double peak_fp8_flops_per_s = 0;  // 0: no fp8 units
  double peak_fp4_flops_per_s = 0;  // 0: no fp4 units, and so no block scales
  double memory_bytes = 0;          // what the driver offers
  double memory_bytes_per_s = 0;
  int sms = 0;
  int tile_rows = 128;         // that an SM works on at a time; shorter pieces are padded
  double power_w = 0;          // TDP; 0: not known
  double sustained_clock = 1;  // the clock under minutes of load, over the clock at the end of a benchmark's burst

  std::string preset;                         // that it descends from, if any
  std::string device;                         // the name in the timings that it was calibrated on, if any
  std::shared_ptr<const KernelFits> kernels;  // null: typical coefficients, scaled to the figures above
  GpuFigures preset_figures;                  // before the user changed any; all 0 without a preset
  std::shared_ptr<const GpuProduct> product;  // its preset's own, never a base's; null if that names none

  GpuFigures figures() const {
    return {peak_flops_per_s, peak_fp8_flops_per_s, memory_bytes,        memory_bytes_per_s, sms,
            tile_rows,        sustained_clock,      peak_fp4_flops_per_s};
  }
};

}  // namespace ringsim
