#include "validation/runner/streams.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ringsim::runner {

void rehearse(const TaskList& tasks, Device& device, Watchdog& watchdog) {
  for (const Task& task : tasks) {
    if (!task.work) continue;
    watchdog.expect(fmt::format("preparing {}", task.name));
    device.rehearse(task.work, task.stream);
  }
}

std::size_t end_of_transfer_group(const TaskList& tasks, std::size_t first) {
  std::size_t end = first + 1;
  const auto goes_with_next = [&](const Task& task) {
    return tasks[end].after.empty() && travel_together(task, tasks[end]);
  };
  while (end < tasks.size() && std::ranges::all_of(std::span(tasks).subspan(first, end - first), goes_with_next)) ++end;
  return end;
}

void mark_time_of_end(Device& device, int number, int spare_mark) {
  for (const RingStream stream : {RingStream::transfer, RingStream::outer_transfer, RingStream::second_compute}) {
    device.mark(spare_mark, stream);
    device.await(spare_mark, RingStream::compute);
  }
  device.mark_time(number, RingStream::compute);
}

}  // namespace ringsim::runner
