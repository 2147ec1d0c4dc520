#pragma once

#include "validation/runner/task.hpp"
#include "validation/runner/watchdog.hpp"

/// What the back ends that queue work on a device's streams share.
namespace ringsim::runner {

/// Rehearses each task's kernels, so that a shape without a plan or a workspace that does not fit is found before any
/// rank waits for this one.
void rehearse(const TaskList& tasks, Device& device, Watchdog& watchdog);

/// The end of the tasks from `first` on that all travel together, and wait for nothing that the first does not.
std::size_t end_of_transfer_group(const TaskList& tasks, std::size_t first);

/// Takes the time at which the work of all streams has ended, with one timer. It sets `spare_mark` on the way.
void mark_time_of_end(Device& device, int number, int spare_mark);

}  // namespace ringsim::runner
