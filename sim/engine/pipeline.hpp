#pragma once

#include <array>
#include <functional>
#include <vector>

#include "sim/workload/step/step.hpp"

namespace ringsim {

using BlockSeconds = std::function<double(int stage, int block)>;

/// Of a send across the boundary that follows each stage, by direction.
using SendSeconds = std::array<std::vector<double>, 2>;

/// Sees each list of blocks as a stage starts it. `turn` is null for the opening, the closing and the update.
using WorkObserver = std::function<void(int stage, const BlockList& blocks, const Turn* turn, double start_s)>;

/// The time of the whole step, where each stage takes its turns in order, each when its inputs have come.
/// `early_seconds`: how long before its end a block has its early result.
double compose_step(const Step& step, const BlockSeconds& block_seconds, const BlockSeconds& early_seconds,
                    const SendSeconds& send_seconds, const WorkObserver& observer = {});

/// How often the stage runs each block in a step; only those that it runs.
inline const std::vector<std::pair<int, std::int64_t>>& block_uses(const Step& step, int stage) {
  return step.stages[stage].block_uses;
}

}  // namespace ringsim
