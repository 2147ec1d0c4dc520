#pragma once

// Rows of a timing CSV, sorted into the families that are fitted to them.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "sim/cost/kernels/kernel_fits.hpp"
#include "sim/records/kernel_timings.hpp"

namespace ringsim {

/// One pass of a timed kernel.
struct SamplePart {
  KernelFamily family;
  TimedPass pass;  // never forward_and_backward
  ShapeKey key;
};

/// A row, as the time of what KernelCosts charges for its shape.
struct KernelSample {
  const KernelTiming* row;
  std::vector<SamplePart> parts;  // two where forward and backward were timed together
  double seconds;
};

struct KernelSamples {
  /// A forward family and its backward one are fitted together, and are listed under the forward one.
  std::map<KernelFamily, std::vector<KernelSample>> groups;
  std::map<std::string, int> left_out;  // rows, counted by reason
};

/// Each group takes the rows of one implementation, the one with the most. Throws InputError at a row that is faster
/// than `gpu` can be. The samples point into `rows`.
KernelSamples sort_into_samples(const Gpu& gpu, std::span<const KernelTiming> rows);

/// The physical model's time, without the corrections from measured shapes.
double model_seconds(const Gpu& gpu, const KernelFits& fits, KernelLoad load, const KernelShape& shape,
                     const SamplePart& part);

}  // namespace ringsim
