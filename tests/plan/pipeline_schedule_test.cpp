#include "sim/workload/pipeline/pipeline_schedule.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

PipelineSchedule any_schedule(int most_rounds) {
  const auto kind =
      *rc::gen::element(ScheduleKind::one_forward_one_backward, ScheduleKind::zero_bubble, ScheduleKind::dualpipe_v);
  const bool is_1f1b = kind == ScheduleKind::one_forward_one_backward;
  const int stages = *rc::gen::inRange(is_1f1b ? 1 : 2, 7);
  const int virtual_stages = kind == ScheduleKind::dualpipe_v ? 2 : *rc::gen::inRange(1, stages > 1 ? 5 : 2);
  const int micro_batches =
      PipelineSchedule::least_micro_batches(stages, kind) - 1 +
      *rc::gen::inRange(1, most_rounds) * PipelineSchedule::micro_batch_multiple(stages, virtual_stages, kind);
  const bool has_backward = !is_1f1b || *rc::gen::arbitrary<bool>();
  const bool can_pair = has_backward && kind != ScheduleKind::zero_bubble && (stages == 1 || virtual_stages > 1);
  return {stages, virtual_stages, micro_batches, has_backward, kind, can_pair && *rc::gen::arbitrary<bool>()};
}

/// In PyTorch's notation: chunk, kind and micro-batch.
std::string order_of(const PipelineSchedule& schedule, int stage) {
  std::string text;
  for (const Turn& turn : schedule.turns(stage)) {
    for (const Task& task : turn) {
      text += fmt::format("{}{}{}{}", &task == turn.begin() ? " " : "+", task.chunk,
                          "FBIW"[static_cast<int>(task.kind)], task.micro_batch);
    }
  }
  return text.substr(1);
}

// Narayanan et al., "Efficient Large-Scale Language Model Training on GPU Clusters", figure 4.
TEST(PipelineSchedule, IsOneForwardOneBackward) {
  const PipelineSchedule schedule(4, 1, 6, true);
  EXPECT_EQ(order_of(schedule, 0), "0F0 0F1 0F2 0F3 0B0 0F4 0B1 0F5 0B2 0B3 0B4 0B5");
  EXPECT_EQ(order_of(schedule, 3), "3F0 3B0 3F1 3B1 3F2 3B2 3F3 3B3 3F4 3B4 3F5 3B5");
}

// Megatron-LM's combined_1f1b.py, and its get_pp_rank_microbatches.
TEST(PipelineSchedule, WarmsUpOneTaskLongerToOverlapDispatch) {
  constexpr ScheduleKind kind = ScheduleKind::one_forward_one_backward;
  EXPECT_EQ(order_of({1, 1, 3, true, kind, true}, 0), "0F0 0F1+0B0 0F2+0B1 0B2");
  EXPECT_EQ(order_of({2, 2, 4, true, kind, true}, 1),
            "1F0 1F1 3F0 3F1+3B0 1F2+3B1 1F3+1B0 3F2+1B1 3F3+3B2 3B3 1B2 1B3");
}

TEST(PipelineSchedule, HasTheOrdersOfPyTorch) {
  std::ifstream file(source_dir() / "tests/plan/schedules/pytorch_orders.txt");
  int compared = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream words(line);
    std::string kind;
    std::string order;
    int stages = 0;
    int virtual_stages = 0;
    int micro_batches = 0;
    int stage = 0;
    std::getline(words >> kind >> stages >> virtual_stages >> micro_batches >> stage >> std::ws, order);
    EXPECT_EQ(order_of({stages, virtual_stages, micro_batches, true, parse_enum<ScheduleKind>(kind)}, stage), order);
    ++compared;
  }
  EXPECT_GT(compared, 20);
}

using Done = std::set<std::tuple<int, int, TaskKind>>;

/// Of a backward pass's results, only the input's gradient is waited for.
bool has_result(const Done& done, int chunk, const Task& task, Pass pass) {
  if (pass == Pass::forward) return done.contains({chunk, task.micro_batch, TaskKind::forward});
  return done.contains({chunk, task.micro_batch, TaskKind::input_gradients});
}

bool is_ready(const PipelineSchedule& schedule, const Done& done, const Task& task) {
  const std::optional<int> source = schedule.source_of(task);
  if (source && !has_result(done, *source, task, pass_of(task.kind))) return false;
  return task.kind == TaskKind::forward ||
         has_result(done, task.chunk, task, task.kind == TaskKind::weight_gradients ? Pass::backward : Pass::forward);
}

void finish(const PipelineSchedule& schedule, int stage, const Task& task, Done& done) {
  RC_ASSERT(schedule.stage_of(task.chunk) == stage);
  if (const std::optional<int> consumer = schedule.consumer_of(task)) {
    const std::optional<Pass> direction = schedule.direction_of(task);
    RC_ASSERT(schedule.stage_of(*consumer) == (direction ? schedule.receiver_of(stage, *direction).value() : stage));
  }
  for (const TaskKind part : {TaskKind::forward, TaskKind::input_gradients, TaskKind::weight_gradients}) {
    if (part != task.kind && (task.kind != TaskKind::backward || part == TaskKind::forward)) continue;
    const bool is_new = done.emplace(task.chunk, task.micro_batch, part).second;
    RC_ASSERT(is_new);
    if (part == TaskKind::weight_gradients && task.is_of_last_micro_batch)
      RC_ASSERT(task.kind == schedule.closing_kind(task.chunk));
  }
}

RC_GTEST_PROP(PipelineSchedule, RunsEachTaskOnceWithoutDeadlock, ()) {
  const PipelineSchedule schedule = any_schedule(9);
  Done done;
  std::vector<std::size_t> next(schedule.stages());
  for (std::size_t before = 1; before != done.size();) {
    before = done.size();
    for (int stage = 0; stage < schedule.stages(); ++stage) {
      for (const std::vector<Turn> turns = schedule.turns(stage); next[stage] < turns.size(); ++next[stage]) {
        const Turn& turn = turns[next[stage]];
        if (!std::ranges::all_of(turn, [&](const Task& task) { return is_ready(schedule, done, task); })) break;
        for (const Task& task : turn) finish(schedule, stage, task, done);
      }
    }
  }
  RC_ASSERT(std::ssize(done) ==
            std::int64_t{schedule.chunks()} * schedule.micro_batches() * (schedule.has_backward() ? 3 : 1));
}

RC_GTEST_PROP(PipelineSchedule, BoundsWhatIsInFlight, ()) {
  const PipelineSchedule schedule = any_schedule(20);
  const int stage = *rc::gen::inRange(0, schedule.stages());
  std::map<int, int> held;
  for (int turn = 0; turn < schedule.virtual_stages(); ++turn) held[schedule.chunk_at(stage, turn)] = 0;
  int all = 0;
  bool reached_least = false;
  for (const Turn& turn : schedule.turns(stage)) {
    for (const Task& task : turn) {
      if (task.kind == TaskKind::input_gradients) continue;
      held[task.chunk] += task.kind == TaskKind::forward ? 1 : -1;
      all += task.kind == TaskKind::forward ? 1 : -1;
      RC_ASSERT(all <= schedule.most_in_flight(stage));
    }
    reached_least |=
        std::ranges::all_of(held, [&](const auto& of) { return of.second >= schedule.least_in_flight(of.first); });
  }
  RC_ASSERT(reached_least);
}

RC_GTEST_PROP(PipelineSchedule, CountsTheTurnsOfALongStepFromShortOnes, ()) {
  const PipelineSchedule schedule = any_schedule(200);
  const int stage = *rc::gen::inRange(0, schedule.stages());
  const int variants = *rc::gen::inRange(1, 4);
  std::map<std::vector<int>, std::int64_t> surplus;
  const auto count = [&](const Turn& turn, std::int64_t times) {
    std::vector<int> key;
    for (const Task& task : turn) {
      key.insert(key.end(), {task.chunk, static_cast<int>(task.kind), task.micro_batch % variants,
                             task.micro_batch == 0 ? 1 : 0, task.is_of_last_micro_batch ? 1 : 0});
    }
    surplus[key] += times;
  };
  for (const auto& [turn, times] : schedule.counted_turns(stage, variants)) count(turn, times);
  for (const Turn& turn : schedule.turns(stage)) count(turn, -1);
  RC_ASSERT(std::ranges::all_of(surplus, [](const auto& entry) { return entry.second == 0; }));
}

}  // namespace
}  // namespace ringsim::test
