#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/core/runtime.hpp"
#include "sim/cost/kernels/kernel_fits.hpp"
#include "sim/records/kernel_timings.hpp"

namespace ringsim {

/// Errors are reported on kernels longer than this, which are what a step's time is made of.
inline constexpr double long_kernel_s = 100e-6;

enum class ProfileKind {
  exact,      // gives each timing back as it was measured
  model_only  // only coefficients; bursts are slowed to the GPU's sustained clock
};

enum class TimingOrigin {
  benchmark,  // a grid of shapes, which shows every coefficient
  job         // the few shapes of a trace, which adjust the base's fit
};

/// Sizes of predicted / measured - 1, each from a fit that did not see the row's shape.
struct HeldOutErrors {
  int rows = 0;
  double median = 0;
  double percentile_90 = 0;
};

struct FamilyCalibration {
  KernelFamily family;
  int rows = 0;                           // one that times both passes counts for both families
  double against_base = 1;                // the median of measured time over the base GPU's
  std::optional<HeldOutErrors> held_out;  // none where there are too few shapes, or no long kernel
};

struct KernelCalibration {
  Gpu gpu;
  std::vector<FamilyCalibration> families;
  std::map<std::string, int> left_out;  // rows, counted by reason
  std::vector<std::string> notes;
  int burst_rows = 0;  // of those used
};

/// `base` with each family that the rows time fitted to them. Throws InputError if no row is of use, or one is
/// impossible. Its progress is in groups of families that are fitted together.
KernelCalibration calibrate_kernels(const Gpu& base, std::span<const KernelTiming> rows, ProfileKind kind,
                                    const Runtime& runtime = {}, TimingOrigin origin = TimingOrigin::benchmark);

}  // namespace ringsim
