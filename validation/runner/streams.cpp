#include "validation/runner/streams.hpp"

#include <fmt/core.h>

namespace ringsim::runner {

void rehearse(const TaskList& tasks, Device& device, Watchdog& watchdog) {
  for (const Task& task : tasks) {
    if (!task.work) continue;
    watchdog.expect(fmt::format("preparing {}", task.name));
    device.rehearse(task.work, task.stream);
  }
}

void mark_time_of_end(Device& device, int number, int spare_mark) {
  for (const RingStream stream : {RingStream::transfer, RingStream::outer_transfer}) {
    device.mark(spare_mark, stream);
    device.await(spare_mark, RingStream::compute);
  }
  device.mark_time(number, RingStream::compute);
}

}  // namespace ringsim::runner
