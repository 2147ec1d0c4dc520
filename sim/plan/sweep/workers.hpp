#pragma once

#include <functional>
#include <string>
#include <vector>

namespace ringsim {

struct WorkerTasks {
  std::vector<int> tasks;
  /// Runs in a worker, whose state lasts from one task to the next. Returns one line, without its newline.
  std::function<std::string(int task)> work;
  // These two run in the caller's process.
  std::function<void(int task, const std::string& line)> on_done;
  std::function<void(int task, const std::string& how)> on_worker_death;
};

/// The cores that this process may use.
int available_cores();

/// Hands the tasks in order to forked processes, since a process can hold only one SimGrid engine. A worker that dies
/// is replaced, and all of them end with the caller.
void run_in_workers(const WorkerTasks& tasks, int workers);

}  // namespace ringsim
