#pragma once

#include <span>
#include <vector>

#include "sim/engine/event_simulation.hpp"

namespace ringsim {

/// Merges the ranks that behave alike in every stage, pipeline sends included, which changes no time. The programs
/// then point into the graphs that it returns.
std::vector<StageGraph> fold_programs(std::span<StageProgram> programs, const Step& step, const Machine& machine);

}  // namespace ringsim
