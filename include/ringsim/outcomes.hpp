#pragma once

// The plain values that results hold.

#include <optional>

namespace ringsim {

/// `tight`: within the device, but not within the software's headroom.
enum class Verdict { fits, tight, does_not_fit };

/// How a step's time was found. An `estimate` may be over 1% from the exact one.
enum class Method { recurrence, folded_simgrid, exact, estimate };

/// What stops a longer context, or why a plan's row is empty. `none`: the context that was asked for is met.
enum class Limit { none, memory, host_memory, step_time, layout, longest_supported };

/// Of a sweep's point. `failed`: ringsim itself did, on a point that may be legal.
enum class PointStatus { fits, does_not_fit, illegal, failed };

/// What a number of tokens takes.
struct Totals {
  double steps = 0;
  double seconds = 0;  // with checkpoints and failures
  double gpu_hours = 0;
  std::optional<double> gpu_power_w;
  std::optional<double> energy_kwh;
  std::optional<double> cost;
};

}  // namespace ringsim
