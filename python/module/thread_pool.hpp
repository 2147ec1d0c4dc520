#pragma once

#include "ringsim/ringsim.hpp"

namespace ringsim {

/// Hands the tasks in order to threads. A Python process has threads of its own, and so cannot safely fork.
void run_in_threads(const SweepTasks& tasks, int workers);

}  // namespace ringsim
