#pragma once

#include <vector>

#include "sim/plan/planner.hpp"

namespace ringsim {

/// For a budget with no GPU counts. Each case is its stages' plans, with the counts so far in rising order. Gives the
/// counts that each should try next, and none for any of them once more GPUs would not change the answer.
std::vector<std::vector<int>> further_counts(const std::vector<const std::vector<Plan>*>& cases);

}  // namespace ringsim
