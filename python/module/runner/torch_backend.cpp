#include "python/module/runner/torch_backend.hpp"

#include <fmt/core.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace ringsim::runner {

TorchBackend::TorchBackend(nb::handle executor, Watchdog& watchdog)
    : executor_(executor),
      watchdog_(&watchdog),
      device_(executor),
      rank_(nb::cast<int>(executor.attr("world").attr("rank"))),
      ranks_(nb::cast<int>(executor.attr("world").attr("size"))),
      has_collectives_(nb::cast<bool>(executor.attr("has_collectives"))) {}

void TorchBackend::restart_clock() {
  const nb::gil_scoped_acquire gil;
  executor_.attr("streams").attr("restart_clock")();
}

void TorchBackend::prepare(const TaskList& tasks) {
  const nb::gil_scoped_acquire gil;
  prepared_[tasks.data()] = in_python(tasks);
}

PassTimes TorchBackend::run(const std::vector<const TaskList*>& lists, Timing timing) {
  const nb::gil_scoped_acquire gil;
  const auto prepared = prepared_.find(lists[0]->data());
  const nb::list tasks = prepared != prepared_.end() ? prepared->second : in_python(*lists[0]);
  const auto [end_s, spans] = nb::cast<std::pair<double, std::vector<std::pair<double, double>>>>(
      executor_.attr("streams").attr("run")(tasks, timing == Timing::spans));
  if (spans.empty()) return {end_s};
  std::vector<Interval> intervals;
  intervals.reserve(spans.size());
  for (const auto& [start_s, span_end_s] : spans) intervals.push_back({start_s, span_end_s});
  return {end_s, {intervals}};
}

nb::list TorchBackend::in_python(const TaskList& tasks) {
  nb::list list;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    const Task& task = tasks[index];
    const Transfer& transfer = task.transfer;
    const int stream = static_cast<int>(task.stream);
    watchdog_->expect(fmt::format("preparing {}", task.name));
    if (task.work) {
      list.append(executor_.attr("kernel_task")(task.name, stream, task.after, device_.launches_of(task.work)));
    } else {
      list.append(executor_.attr("transfer_task")(task.name, stream, task.after, transfer.members,
                                                  in_python(transfer.sends), in_python(transfer.receives),
                                                  transfer.collective ? name_of(*transfer.collective) : "",
                                                  index > 0 && travel_together(tasks[index - 1], task)));
    }
  }
  return list;
}

nb::list TorchBackend::in_python(const std::vector<Message>& messages) const {
  nb::list list;
  for (const auto& [peer, slab] : messages) list.append(nb::make_tuple(peer, device_.tensor(slab)));
  return list;
}

}  // namespace ringsim::runner
