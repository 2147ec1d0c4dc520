#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels/bench/timing.hpp"
#include "kernels/device/sensors.hpp"
#include "sim/records/kernel_timings.hpp"

namespace ringsim::bench {

/// A kernel with its operands.
struct Runnable {
  std::function<void()> launch;
  /// The relative error of the first launch's result against the CPU reference. Empty for the references themselves.
  std::function<double()> error;
};

/// bf16 rounds each value by up to 0.4%, and attention's backward rounds three times; a misplaced element gives 140%.
inline constexpr double error_tolerance = 0.03;

struct Trial {
  KernelTiming row;  // without its device, time and source
  /// Allocates. This and the first launch may throw cuda::Unsupported or cuda::OutOfMemory.
  std::function<Runnable()> prepare;
};

struct Backend {
  std::string device;
  std::string versions;
  std::vector<Trial> trials;
  std::function<Batch(const std::function<void()>& launch, const BatchPlan& plan)> run_batch;
  // A shape beyond either is skipped.
  double most_elements = 0;
  double most_flops = 0;
  std::function<cuda::SensorReadings()> read_sensors = [] { return cuda::SensorReadings{}; };
};

inline KernelTiming row_of(const char* implementation, const KernelShape& shape, Pass pass = Pass::forward) {
  return {.implementation = implementation,
          .shape = shape,
          .pass = pass == Pass::forward ? TimedPass::forward : TimedPass::backward};
}

/// `bytes` are those read plus those written.
inline KernelTiming memory_row(const char* implementation, const char* op, double bytes) {
  return {.implementation = implementation, .shape = MemoryShape{bytes}, .op = op};
}

}  // namespace ringsim::bench
