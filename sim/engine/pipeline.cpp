#include "sim/engine/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

struct StageClock {
  std::vector<Turn> turns;
  std::size_t turns_done = 0;
  const double* awaited_s = nullptr;  // the arrival for which it last had to wait
  double now_s = 0;
  double busy_s = 0;  // in its tasks
  double sending_s = 0;
  std::array<double, 2> sent_s{};  // when its last send in each direction ends
};

double list_seconds(std::span<const BlockRun> blocks, int stage, const BlockSeconds& block_seconds) {
  double seconds = 0;
  for (const BlockRun& run : blocks) seconds += run.repeats * block_seconds(stage, run.block);
  return seconds;
}

/// Runs the turns of a step, stage by stage as far as their inputs allow.
class TurnRunner {
 public:
  TurnRunner(const Step& step, const PipelineSchedule& schedule, const BlockSeconds& block_seconds,
             const BlockSeconds& early_seconds, const SendSeconds& send_seconds, const WorkObserver& observer)
      : step_(step),
        schedule_(schedule),
        block_seconds_(block_seconds),
        early_seconds_(early_seconds),
        send_seconds_(send_seconds),
        observer_(observer),
        last_timed_(step.chunks.size()) {
    delivered_s_.fill(std::vector<double>(step.chunks.size() * schedule.micro_batches(), -1));
  }

  /// Whether it got any further.
  bool run_ready_turns(int stage, StageClock& clock) {
    if (clock.awaited_s != nullptr && *clock.awaited_s < 0) return false;
    const std::size_t before = clock.turns_done;
    for (; clock.turns_done < clock.turns.size(); ++clock.turns_done) {
      const Turn& turn = clock.turns[clock.turns_done];
      if (!await_inputs(turn, clock)) break;
      const TimedWork& timed = timed_work(stage, turn);
      if (observer_) observer_(stage, timed.work->blocks, &turn, clock.now_s);
      clock.now_s += timed.until_sends_s;
      for (const Task& task : turn)
        deliver(stage, task, clock.now_s - (task.kind == TaskKind::forward ? timed.early_s : 0), clock);
      clock.now_s += timed.after_sends_s;
      clock.busy_s += timed.until_sends_s + timed.after_sends_s;
    }
    return clock.turns_done > before;
  }

 private:
  struct TimedWork {
    const TurnWork* work = nullptr;
    double until_sends_s = 0;
    double after_sends_s = 0;
    double early_s = 0;  // by which the forward result comes before the other
  };

  bool await_inputs(const Turn& turn, StageClock& clock) {
    for (const Task& task : turn) {
      const std::optional<int> source = schedule_.source_of(task);
      if (!source) continue;
      clock.awaited_s = &delivered_s(*source, task);
      if (*clock.awaited_s < 0) return false;
      clock.now_s = std::max(clock.now_s, *clock.awaited_s);
    }
    return true;
  }

  const TimedWork& timed_work(int stage, const Turn& turn) {
    const TurnWork& work = step_.work(turn);
    TimedWork& timed = last_timed_[turn.front().chunk][static_cast<int>(turn.front().kind)];
    if (timed.work == &work) return timed;
    const std::span<const BlockRun> blocks = work.blocks;
    const std::span<const BlockRun> until_sends = blocks.first(blocks.size() - work.runs_after_sends);
    timed = {&work, list_seconds(until_sends, stage, block_seconds_),
             list_seconds(blocks.last(work.runs_after_sends), stage, block_seconds_),
             work.sends_forward_early ? early_seconds_(stage, until_sends.back().block) : 0};
    return timed;
  }

  void deliver(int stage, const Task& task, double ready_s, StageClock& clock) {
    const std::optional<Pass> direction = schedule_.direction_of(task);
    if (!direction) {
      if (task.kind != TaskKind::weight_gradients) delivered_s(task.chunk, task) = ready_s;
      return;
    }
    const double send_s = send_seconds_[static_cast<int>(*direction)][stage];
    double& sent_s = clock.sent_s[static_cast<int>(*direction)];
    delivered_s(task.chunk, task) = sent_s = std::max(sent_s, ready_s) + send_s;
    clock.sending_s += send_s;
    if (step_.blocking_sends) clock.now_s = sent_s;
  }

  /// When a chunk's result, of the task's pass and micro-batch, reaches its consumer; below 0: not yet.
  double& delivered_s(int chunk, const Task& task) {
    return delivered_s_[static_cast<int>(pass_of(task.kind))][chunk * schedule_.micro_batches() + task.micro_batch];
  }

  const Step& step_;
  const PipelineSchedule& schedule_;
  const BlockSeconds& block_seconds_;
  const BlockSeconds& early_seconds_;
  const SendSeconds& send_seconds_;
  const WorkObserver& observer_;
  std::array<std::vector<double>, 2> delivered_s_;
  std::vector<std::array<TimedWork, enum_names<TaskKind>.size()>> last_timed_;  // by chunk and kind
};

double compose_every_turn(const Step& step, const PipelineSchedule& schedule, const BlockSeconds& block_seconds,
                          const BlockSeconds& early_seconds, const SendSeconds& send_seconds,
                          const WorkObserver& observer) {
  const int stages = step.stages.size();
  const auto run_list = [&](int stage, const BlockList& blocks, double start_s) {
    if (observer) observer(stage, blocks, nullptr, start_s);
    return start_s + list_seconds(blocks, stage, block_seconds);
  };
  std::vector<StageClock> clocks(stages);
  for (int stage = 0; stage < stages; ++stage)
    clocks[stage] = {.turns = schedule.turns(stage), .now_s = run_list(stage, step.stages[stage].opening, 0)};

  TurnRunner runner(step, schedule, block_seconds, early_seconds, send_seconds, observer);
  for (bool moved = true; moved;) {
    moved = false;
    for (int stage = 0; stage < stages; ++stage) moved |= runner.run_ready_turns(stage, clocks[stage]);
    for (int stage = stages - 1; stage >= 0; --stage) moved |= runner.run_ready_turns(stage, clocks[stage]);
  }

  double closed_s = 0;
  for (int stage = 0; stage < stages; ++stage) {
    const StageClock& clock = clocks[stage];
    if (clock.turns_done < clock.turns.size()) {
      const Task& task = clock.turns[clock.turns_done].front();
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

double compose_step(const Step& step, const BlockSeconds& block_seconds, const BlockSeconds& early_seconds,
                    const SendSeconds& send_seconds, const WorkObserver& observer) {
  // A full pipeline repeats itself, so two shorter steps give the time of each further round of micro-batches.
  constexpr int steady_micro_batches = 64;
  const PipelineSchedule& schedule = step.schedule;
  const int micro_batches = schedule.micro_batches();
  const std::int64_t round = std::lcm(schedule.period(), step.variants());
  const std::int64_t span = round_up(std::max(steady_micro_batches, 4 * schedule.period()), round);
  if (observer || micro_batches < 8 * span)
    return compose_every_turn(step, schedule, block_seconds, early_seconds, send_seconds, observer);
  const auto seconds_of = [&](int count) {
    return compose_every_turn(step, schedule.with_micro_batches(count), block_seconds, early_seconds, send_seconds, {});
  };
  const int fewer = span + micro_batches % round;
  const double first_s = seconds_of(fewer);
  const double second_s = seconds_of(fewer + span);
  return second_s + (second_s - first_s) * (micro_batches - fewer - span) / span;
}

}  // namespace ringsim
