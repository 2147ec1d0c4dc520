#pragma once

#include <array>

#include "sim/core/names.hpp"

namespace ringsim {

/// What an operation's time is booked under.
enum class Cause { attention, compute, imbalance, ring, ulysses, tensor, expert, data, offload, host };
template <>
inline constexpr auto enum_names<Cause> =
    std::array{"attention", "compute", "imbalance", "ring", "ulysses", "tensor", "expert", "data", "offload", "host"};
inline constexpr int cause_count = enum_names<Cause>.size();

}  // namespace ringsim
