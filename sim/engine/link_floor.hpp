#pragma once

#include "sim/engine/block_times.hpp"

namespace ringsim {

/// Whether so many flows share a link that the bound below is worth its cost. On PCIe it spares as much as it takes.
bool has_crowded_links(const Fabric& fabric);

/// A lower bound on a step from the bytes that the links near one rank must carry, for which nothing is folded.
/// `typical`: of the step's outline. `is_composed`: the step will be timed block by block, and not simulated whole.
double link_floor_seconds(const BlockTimes& typical, Machine& machine, bool is_composed);

}  // namespace ringsim
