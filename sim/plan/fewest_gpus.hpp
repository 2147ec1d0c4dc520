#pragma once

#include <vector>

#include "sim/plan/planner.hpp"

namespace ringsim {

inline constexpr int most_searched_gpus = 16'384;

/// The fewest GPUs, in whole nodes, that hold the request's context within its step time, and the doublings on either
/// side of that; or else the most that were tried.
std::vector<int> counts_around_fewest(Job job, const Pinned& pinned, const PlanRequest& request,
                                      const Runtime& runtime);

}  // namespace ringsim
