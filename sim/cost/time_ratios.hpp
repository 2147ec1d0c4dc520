#pragma once

#include <array>

#include "sim/core/names.hpp"

namespace ringsim {

/// What measured runs can correct. Each is a ratio of times, so above 1 is slower.
enum class Constant {
  kernels,         // all of them, on top of the next three: the GPU's clock under the job's load
  products,        // with those of experts
  attention,       // of every kind, and scans
  memory_kernels,  // norms, activations, casts, copies and the optimizer
  scale_up,        // the bytes of a transfer that stays in one NVLink domain
  network,         // and of one that leaves it
  latency,         // of every transfer, beyond that of its route
  host,            // launches, and the Python around them
  stalls,          // the GPU's fixed waits: in each step, ring step or routing
  offload          // copies to and from the host, and its optimizer
};
template <>
inline constexpr auto enum_names<Constant> =
    std::array{"kernels", "products", "attention", "memory_kernels", "scale_up",
               "network", "latency",  "host",      "stalls",         "offload"};

template <typename Value>
struct ByConstant {
  std::array<Value, enum_names<Constant>.size()> values{};

  Value& operator[](Constant constant) { return values[static_cast<int>(constant)]; }
  const Value& operator[](Constant constant) const { return values[static_cast<int>(constant)]; }
};

/// How many times as long each kind of work takes as the presets say.
struct TimeRatios : ByConstant<double> {
  TimeRatios() { values.fill(1); }
};

}  // namespace ringsim
