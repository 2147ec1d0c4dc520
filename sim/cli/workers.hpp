#pragma once

#include <string>

#include "ringsim/ringsim.hpp"

namespace ringsim {

/// The value of --jobs.
int parse_workers(const std::string& text);
/// One for each core that this process may use.
int default_workers();

/// Hands the tasks in order to forked processes, since a process can hold only one SimGrid engine. A worker that dies
/// is replaced, and all of them end with the caller.
void run_in_workers(const SweepTasks& tasks, int workers);

}  // namespace ringsim
