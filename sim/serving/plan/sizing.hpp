#pragma once

#include <vector>

#include "sim/serving/plan/ranking.hpp"
#include "sim/serving/plan/shortlist.hpp"

namespace ringsim {

/// Whether the job's own run takes seconds.
bool is_dear_in_full(const ServingTrial& trial);

/// Simulates the leads in turn until it has spent `work`. It sizes the first few in full, and each later one only if
/// that matches the best so far. The best comes first.
std::vector<ServingTrial> size_leads(const std::vector<ServingLead>& leads, const ServingGoal& goal, double work,
                                     WorkerSpace& space, ServingTrials& trials);

/// Replaces short runs by the jobs' own. It sizes the best again and then, while `work` lasts, any that still seems
/// better. It runs up to `others` more once, if they are near the best, and drops the rest.
void confirm_best(std::vector<ServingTrial>& found, const ServingGoal& goal, double work, int others,
                  WorkerSpace& space, ServingTrials& trials);

}  // namespace ringsim
