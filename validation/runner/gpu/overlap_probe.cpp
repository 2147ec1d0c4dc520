// Shows on one GPU whether NCCL's transfers run beside attention. One rank of a ring runs its real tasks through the
// nccl back end, and sends each block to itself.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "sim/core/quantile.hpp"
#include "sim/core/units.hpp"
#include "validation/runner/attention_program.hpp"
#include "validation/runner/gpu/nccl_backend.hpp"

namespace ringsim::runner {
namespace {

/// Many short sequences, so that a hop of 0.5 GB and a step's attention take times of one order.
AttentionJob balanced_ring() {
  constexpr int ranks = 8;
  return {{.sequence = {.ranks = ranks, .documents = {ranks * std::int64_t{4096}}},
           .heads = {.batch = 32, .heads = 8, .kv_heads = 8, .dim_qk = 128, .dim_v = 128}},
          true,
          ranks};
}

TaskList sent_to_self(TaskList tasks) {
  for (Task& task : tasks) {
    if (task.work) continue;
    task.transfer.members = {0};
    task.transfer.self = task.transfer.sends[0].peer = task.transfer.receives[0].peer = 0;
  }
  return tasks;
}

TaskList only(bool kernels, TaskList tasks) {
  std::erase_if(tasks, [&](const Task& task) { return static_cast<bool>(task.work) != kernels; });
  for (Task& task : tasks) task.after.clear();
  return tasks;
}

/// Each step's attention before the transfers that it is to hide.
TaskList attention_first(TaskList tasks) {
  for (int index = 1; index < std::ssize(tasks); ++index) {
    if (!std::string_view(tasks[index].name).starts_with("attend")) continue;
    for (int at = index; at > 0 && !tasks[at - 1].work && std::ranges::count(tasks[at].after, at - 1) == 0; --at) {
      std::swap(tasks[at - 1], tasks[at]);
      for (Task& task : tasks) {
        for (int& earlier : task.after) {
          if (earlier == at - 1 || earlier == at) earlier = 2 * at - 1 - earlier;
        }
      }
    }
  }
  return tasks;
}

double median_seconds(Backend& backend, const TaskList& tasks, Timing timing = Timing::end) {
  std::vector<double> seconds;
  for (int run = 0; run < 15; ++run) {
    backend.restart_clock();
    seconds.push_back(backend.run({&tasks}, timing).end_s);
  }
  return quantile(seconds, 0.5);
}

void probe_pass(const char* pass, const TaskList& tasks, Backend& backend) {
  median_seconds(backend, tasks);  // a warm-up
  const double kernels_s = median_seconds(backend, only(true, tasks));
  const double transfers_s = median_seconds(backend, only(false, tasks));
  fmt::print("{}: kernels alone {}, transfers alone {}\n", pass, format_seconds(kernels_s),
             format_seconds(transfers_s));
  const auto show = [&](const char* how, double seconds) {
    const double hidden = (kernels_s + transfers_s - seconds) / std::min(kernels_s, transfers_s);
    fmt::print("  {}: {}, {:.0f}% hidden {}\n", pass, format_seconds(seconds), 100 * std::max(hidden, 0.0), how);
  };
  show("as the runner launches", median_seconds(backend, tasks));
  show("with timers around each task", median_seconds(backend, tasks, Timing::spans));
  show("with attention launched first", median_seconds(backend, attention_first(tasks)));
}

void probe_overlap() {
  set_launch_order_defaults();
  Watchdog watchdog;
  const std::unique_ptr<Backend> backend = nccl_backend({}, ".", watchdog);
  fmt::print("{} ({})\n", backend->device().name(), backend->device().versions());
  for (const auto& [name, value] : nccl_environment()) fmt::print("{}={}\n", name, value);
  const AttentionProgram program(balanced_ring(), 0, *backend);
  for (int phase = 0; const char* pass : program.phases())
    probe_pass(pass, sent_to_self(program.tasks(phase++)), *backend);
}

}  // namespace
}  // namespace ringsim::runner

int main() {
  try {
    ringsim::runner::probe_overlap();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 3;
  }
}
