#pragma once

#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

/// A number of replicas that the user gave holds only for their own count.
Job on_gpus(Job job, int gpus);

/// The round counts below `gpus` that the job may run on, in rising order. They do not depend on the job's own count,
/// so a plan for more GPUs tries all that one for fewer does.
std::vector<int> round_counts_below(const Job& job, int gpus);

/// What a job may run on in place of all its GPUs: its whole nodes, its halves and the round counts. Those most likely
/// to win come first.
std::vector<int> smaller_counts(const Job& job);

}  // namespace ringsim
