#pragma once

#include <vector>

#include "sim/serving/plan/shortlist.hpp"
#include "sim/serving/plan/trials.hpp"

namespace ringsim {

/// Whether the first answers the goal better, by more than a share of what the goal is about.
bool answers_better(const ServingTrial& first, const ServingTrial& second, const ServingGoal& goal, double margin = 0);

/// Simulates the leads in turn until it has spent `work`. It sizes the first few in full, and each later one only if
/// that matches the best so far. The best comes first.
std::vector<ServingTrial> size_leads(const std::vector<ServingLead>& leads, const ServingGoal& goal, double work,
                                     WorkerSpace& space, ServingTrials& trials);

/// Sizes the best of those again at full scale, and after it any that then seems better, while `work` lasts. It drops
/// the miniatures, and whatever else still seems better than the first.
void confirm_best(std::vector<ServingTrial>& found, const ServingGoal& goal, double work, WorkerSpace& space,
                  ServingTrials& trials);

}  // namespace ringsim
