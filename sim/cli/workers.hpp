#pragma once

#include "ringsim/ringsim.hpp"

namespace ringsim {

/// Hands the tasks in order to forked processes, since a process can hold only one SimGrid engine. A worker that dies
/// is replaced, and all of them end with the caller.
void run_in_workers(const SweepTasks& tasks, int workers);

}  // namespace ringsim
