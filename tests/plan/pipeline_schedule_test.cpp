#include "sim/workload/pipeline/pipeline_schedule.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace ringsim::test {
namespace {

PipelineSchedule any_schedule(bool has_backward) {
  const int stages = *rc::gen::inRange(1, 7);
  const int virtual_stages = *rc::gen::inRange(1, 5);
  const int micro_batches = *rc::gen::inRange(1, 9) * (virtual_stages > 1 ? stages : 1);
  return {stages, virtual_stages, micro_batches, has_backward};
}

// Narayanan et al., "Efficient Large-Scale Language Model Training on GPU Clusters", figure 4.
TEST(PipelineSchedule, IsOneForwardOneBackward) {
  const auto order = [](int stage) {
    const PipelineSchedule schedule(4, 1, 6, true);
    std::string text;
    for (int index = 0; index < schedule.task_count(); ++index) {
      const Task task = schedule.task(stage, index);
      text += (task.kind == TaskKind::forward ? " F" : " B") + std::to_string(task.micro_batch + 1);
    }
    return text;
  };
  EXPECT_EQ(order(0), " F1 F2 F3 F4 B1 F5 B2 F6 B3 B4 B5 B6");
  EXPECT_EQ(order(3), " F1 B1 F2 B2 F3 B3 F4 B4 F5 B5 F6 B6");
}

RC_GTEST_PROP(PipelineSchedule, RunsEachTaskOnceWithoutDeadlock, (bool has_backward)) {
  const PipelineSchedule schedule = any_schedule(has_backward);
  const auto key = [](const Task& task) { return std::tuple(task.chunk, task.micro_batch, task.kind); };
  std::set<std::tuple<int, int, TaskKind>> done;
  std::vector<int> next(schedule.stages());
  for (std::size_t before = 1; before != done.size();) {
    before = done.size();
    for (int stage = 0; stage < schedule.stages(); ++stage) {
      for (; next[stage] < schedule.task_count(); ++next[stage]) {
        const Task task = schedule.task(stage, next[stage]);
        const std::optional<Task> input = schedule.input_of(task);
        if (input && !done.contains(key(*input))) break;
        RC_ASSERT(schedule.stage_of(task.chunk) == stage);
        RC_ASSERT(task.kind == TaskKind::forward || done.contains({task.chunk, task.micro_batch, TaskKind::forward}));
        RC_ASSERT(!input || schedule.consumer_of(*input) == task);
        RC_ASSERT(!input || schedule.receiver_of(schedule.stage_of(input->chunk), pass_of(task.kind)) == stage);
        const bool is_new = done.insert(key(task)).second;
        RC_ASSERT(is_new);
      }
    }
  }
  RC_ASSERT(std::ssize(done) == std::int64_t{schedule.chunks()} * schedule.micro_batches() * (has_backward ? 2 : 1));
}

}  // namespace
}  // namespace ringsim::test
