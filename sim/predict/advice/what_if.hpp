#pragma once

#include "sim/engine/block_times.hpp"
#include "sim/predict/prediction.hpp"

namespace ringsim {

/// Both sides of each ratio come from the recurrence alone; `recurrence_s` is the job's own time by it.
Gains gains_of(const Job& job, const BlockTimes& times, double recurrence_s, const Machine& machine);

}  // namespace ringsim
