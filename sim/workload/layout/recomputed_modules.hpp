#pragma once

#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

/// Those that some layer of the model has.
std::vector<RecomputedModule> modules_of(const Model& model);

/// Those of the model's that `recompute_modules` names, or that selective recomputation stands for.
std::vector<RecomputedModule> recomputed_modules(const Job& job);

}  // namespace ringsim
