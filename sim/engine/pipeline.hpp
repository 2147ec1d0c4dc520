#pragma once

#include <array>
#include <functional>
#include <vector>

#include "sim/workload/step/step.hpp"

namespace ringsim {

using BlockSeconds = std::function<double(int stage, int block)>;

/// Of a send across the boundary that follows each stage, by pass.
using SendSeconds = std::array<std::vector<double>, 2>;

/// Sees each list of blocks as a stage starts it. `task` is null for the opening, the closing and the update.
using WorkObserver = std::function<void(int stage, const BlockList& blocks, const Task* task, double start_s)>;

/// The time of the whole step, where each stage takes its tasks in order, each when its input has come.
double compose_step(const Step& step, const BlockSeconds& block_seconds, const SendSeconds& send_seconds,
                    const WorkObserver& observer = {});

/// How often the stage runs each block in a step; only those that it runs.
std::vector<std::pair<int, std::int64_t>> block_uses(const Step& step, int stage);

}  // namespace ringsim
