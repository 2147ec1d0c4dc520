#include "sim/engine/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

struct StageClock {
  int tasks_done = 0;
  const double* awaited_s = nullptr;  // the arrival for which it last had to wait
  double now_s = 0;
  double busy_s = 0;  // in its tasks
  double sending_s = 0;
  std::array<double, 2> sent_s{};  // when its last send in each pass ends
};

double list_seconds(const BlockList& blocks, int stage, const BlockSeconds& block_seconds) {
  double seconds = 0;
  for (const BlockRun& run : blocks) seconds += run.repeats * block_seconds(stage, run.block);
  return seconds;
}

/// Runs the tasks of a step, stage by stage as far as their inputs allow.
class TaskRunner {
 public:
  TaskRunner(const Step& step, const BlockSeconds& block_seconds, const SendSeconds& send_seconds,
             const WorkObserver& observer)
      : step_(step),
        block_seconds_(block_seconds),
        send_seconds_(send_seconds),
        observer_(observer),
        last_seconds_(step.chunks.size()) {
    delivered_s_.fill(std::vector<double>(step.chunks.size() * step.schedule.micro_batches(), -1));
  }

  /// Whether it got any further.
  bool run_ready_tasks(int stage, StageClock& clock) {
    if (clock.awaited_s != nullptr && *clock.awaited_s < 0) return false;
    const int before = clock.tasks_done;
    const PipelineSchedule& schedule = step_.schedule;
    for (const int count = schedule.task_count(); clock.tasks_done < count; ++clock.tasks_done) {
      const Task task = schedule.task(stage, clock.tasks_done);
      if (const std::optional<Task> input = schedule.input_of(task)) {
        clock.awaited_s = &delivered_s(*input);
        if (*clock.awaited_s < 0) break;
        clock.now_s = std::max(clock.now_s, *clock.awaited_s);
      }
      const BlockList& blocks = step_.work(task);
      if (observer_) observer_(stage, blocks, &task, clock.now_s);
      auto& [known_blocks, seconds] = last_seconds_[task.chunk][static_cast<int>(task.kind)];
      if (std::exchange(known_blocks, &blocks) != &blocks) seconds = list_seconds(blocks, stage, block_seconds_);
      clock.now_s += seconds;
      clock.busy_s += seconds;
      if (!schedule.consumer_of(task)) continue;
      const int pass = static_cast<int>(pass_of(task.kind));
      clock.sent_s[pass] = std::max(clock.sent_s[pass], clock.now_s) + send_seconds_[pass][stage];
      clock.sending_s += send_seconds_[pass][stage];
      delivered_s(task) = clock.sent_s[pass];
      if (step_.blocking_sends) clock.now_s = clock.sent_s[pass];
    }
    return clock.tasks_done > before;
  }

 private:
  template <typename Value>
  using ByTaskKind = std::array<Value, enum_names<TaskKind>.size()>;

  /// When the task's result reaches its consumer; below 0: not yet.
  double& delivered_s(const Task& task) {
    return delivered_s_[static_cast<int>(task.kind)][task.chunk * step_.schedule.micro_batches() + task.micro_batch];
  }

  const Step& step_;
  const BlockSeconds& block_seconds_;
  const SendSeconds& send_seconds_;
  const WorkObserver& observer_;
  ByTaskKind<std::vector<double>> delivered_s_;
  std::vector<ByTaskKind<std::pair<const BlockList*, double>>> last_seconds_;  // of each chunk
};

double compose_every_task(const Step& step, const BlockSeconds& block_seconds, const SendSeconds& send_seconds,
                          const WorkObserver& observer) {
  const int stages = step.stages.size();
  const auto run_list = [&](int stage, const BlockList& blocks, double start_s) {
    if (observer) observer(stage, blocks, nullptr, start_s);
    return start_s + list_seconds(blocks, stage, block_seconds);
  };
  std::vector<StageClock> clocks(stages);
  for (int stage = 0; stage < stages; ++stage) clocks[stage].now_s = run_list(stage, step.stages[stage].opening, 0);

  TaskRunner runner(step, block_seconds, send_seconds, observer);
  for (bool moved = true; moved;) {
    moved = false;
    for (int stage = 0; stage < stages; ++stage) moved |= runner.run_ready_tasks(stage, clocks[stage]);
    for (int stage = stages - 1; stage >= 0; --stage) moved |= runner.run_ready_tasks(stage, clocks[stage]);
  }

  double closed_s = 0;
  for (int stage = 0; stage < stages; ++stage) {
    const StageClock& clock = clocks[stage];
    if (clock.tasks_done < step.schedule.task_count()) {
      const Task task = step.schedule.task(stage, clock.tasks_done);
      throw InternalError(
          fmt::format("stage {} is stuck before micro-batch {} of chunk {}", stage, task.micro_batch, task.chunk));
    }
    closed_s = std::max(closed_s, run_list(stage, step.stages[stage].closing, clock.now_s));
    if (step.groups_in_flight == 1) continue;
    const double turn_s =
        step.blocking_sends ? clock.busy_s + clock.sending_s : std::max(clock.busy_s, clock.sending_s);
    closed_s = std::max(closed_s, step.groups_in_flight * turn_s);
  }
  double end_s = closed_s;
  for (int stage = 0; stage < stages; ++stage)
    end_s = std::max(end_s, run_list(stage, step.stages[stage].update, closed_s));
  return end_s;
}

}  // namespace

double compose_step(const Step& step, const BlockSeconds& block_seconds, const SendSeconds& send_seconds,
                    const WorkObserver& observer) {
  // A full pipeline repeats itself, so two shorter steps give the time of each further round of micro-batches.
  constexpr int steady_micro_batches = 64;
  const PipelineSchedule& schedule = step.schedule;
  const int micro_batches = schedule.micro_batches();
  const std::int64_t round = std::lcm(schedule.period(), std::ssize(step.chunks.front().forward));
  const std::int64_t span = round_up(std::max(steady_micro_batches, 4 * schedule.period()), round);
  if (observer || micro_batches < 8 * span) return compose_every_task(step, block_seconds, send_seconds, observer);
  Step shorter{
      .placement = step.placement, .chunks = step.chunks, .stages = step.stages, .blocking_sends = step.blocking_sends};
  const auto seconds_of = [&](int count) {
    shorter.schedule = schedule.with_micro_batches(count);
    return compose_every_task(shorter, block_seconds, send_seconds, {});
  };
  const int fewer = span + micro_batches % round;
  const double first_s = seconds_of(fewer);
  const double second_s = seconds_of(fewer + span);
  return second_s + (second_s - first_s) * (micro_batches - fewer - span) / span;
}

std::vector<std::pair<int, std::int64_t>> block_uses(const Step& step, int stage) {
  std::map<int, std::int64_t> uses;
  const auto add = [&](const BlockList& blocks, std::int64_t times) {
    for (const BlockRun& run : blocks) {
      if (times > 0) uses[run.block] += times * run.repeats;
    }
  };
  const PipelineSchedule& schedule = step.schedule;
  for (int turn = 0; turn < schedule.virtual_stages(); ++turn) {
    const ChunkWork& chunk = step.chunks[schedule.chunk_at(stage, turn)];
    const int variants = chunk.forward.size();
    for (int variant = 0; variant < variants; ++variant) {
      const int times = (schedule.micro_batches() - variant + variants - 1) / variants;
      add(chunk.forward[variant], times - (variant == 0 ? 1 : 0));
      if (schedule.has_backward())
        add(chunk.backward[variant], times - (variant == (schedule.micro_batches() - 1) % variants ? 1 : 0));
    }
    add(chunk.first_forward, 1);
    add(chunk.last_backward, 1);
  }
  for (const BlockList* blocks : {&step.stages[stage].opening, &step.stages[stage].closing, &step.stages[stage].update})
    add(*blocks, 1);
  return {uses.begin(), uses.end()};
}

}  // namespace ringsim
