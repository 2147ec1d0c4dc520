#pragma once

#include "sim/serving/plan/trials.hpp"

namespace ringsim {

/// Whether the first answers the goal better, by more than a share of what the goal is about.
bool answers_better(const ServingTrial& first, const ServingTrial& second, const ServingGoal& goal, double margin = 0);

/// Within about a third of the best's GPUs or load.
bool is_near(const ServingTrial& trial, const ServingTrial& best, const ServingGoal& goal);
/// Near the best, and not better.
bool is_runner_up(const ServingTrial& trial, const ServingTrial& best, const ServingGoal& goal);

}  // namespace ringsim
