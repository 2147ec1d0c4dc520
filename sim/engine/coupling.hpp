#pragma once

#include "sim/engine/block_times.hpp"

namespace ringsim {

/// About how far off the step can be for timing its blocks apart: a rank that ends one early could start the next,
/// ranks that have drifted apart contend at other times, and sends between stages share links with the blocks. It
/// refines the figure only where that exceeds `negligible_s`.
double coupling_seconds(const BlockTimes& times, double negligible_s);

}  // namespace ringsim
