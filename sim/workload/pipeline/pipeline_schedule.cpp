#include "sim/workload/pipeline/pipeline_schedule.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "sim/core/arithmetic.hpp"

namespace ringsim {

int PipelineSchedule::warm_up_tasks(int stage) const {
  const int forwards = micro_batches_ * virtual_stages_;
  if (!has_backward_) return forwards;
  const int later_stages = stages_ - stage - 1;
  return std::min(virtual_stages_ == 1 ? later_stages : 2 * later_stages + (virtual_stages_ - 1) * stages_, forwards);
}

Task PipelineSchedule::task(int stage, int index) const {
  const int forwards = micro_batches_ * virtual_stages_;
  const int warm_up = warm_up_tasks(stage);
  TaskKind kind = TaskKind::forward;
  int ordinal = index;  // among the stage's tasks of that kind
  if (index >= 2 * forwards - warm_up) {
    kind = TaskKind::backward;
    ordinal = index - forwards;
  } else if (index >= warm_up) {
    kind = (index - warm_up) % 2 == 0 ? TaskKind::forward : TaskKind::backward;
    ordinal = (index - warm_up) / 2 + (kind == TaskKind::forward ? warm_up : 0);
  }
  // As many micro-batches as there are stages pass through one chunk before the stage turns to its next.
  const int turn = ordinal % chunks() / stages_;
  const int virtual_stage = kind == TaskKind::forward ? turn : virtual_stages_ - 1 - turn;
  return {chunk_at(stage, virtual_stage), ordinal / chunks() * stages_ + ordinal % stages_, kind};
}

std::optional<int> PipelineSchedule::receiver_of(int stage, Pass pass) const {
  // If any chunk of the stage sends, the one that a micro-batch passes first does.
  const std::optional<Task> consumer =
      consumer_of(pass == Pass::forward ? Task{chunk_at(stage, 0), 0, TaskKind::forward}
                                        : Task{chunk_at(stage, virtual_stages_ - 1), 0, TaskKind::backward});
  if (!consumer || (pass == Pass::backward && !has_backward_)) return std::nullopt;
  return stage_of(consumer->chunk);
}

// In closed form, since a search asks it of millions of layouts with up to millions of tasks each.
double PipelineSchedule::peak_kept_bytes(int stage, std::span<const double> kept_bytes) const {
  const int turns = virtual_stages_;
  const int all_forwards = micro_batches_ * turns;
  const int in_flight = std::min(warm_up_tasks(stage) + 1, all_forwards);
  if (turns == 1) return in_flight * kept_bytes.front();
  std::vector<double> sums(turns + 1);
  std::partial_sum(kept_bytes.begin(), kept_bytes.end(), sums.begin() + 1);
  if (sums.back() == 0) return 0;
  const auto bytes_of_first = [&](int count, TaskKind kind) {
    const int rounds = count / stages_ / turns;
    const int turn = count / stages_ % turns;
    const bool is_forward = kind == TaskKind::forward;
    const double whole_turns = rounds * sums.back() + (is_forward ? sums[turn] : sums.back() - sums[turns - turn]);
    return stages_ * whole_turns + count % stages_ * kept_bytes[is_forward ? turn : turns - 1 - turn];
  };
  // The sum changes evenly until either direction turns to its next chunk.
  double most = 0;
  for (int turn = 0; turn <= turns; ++turn) {
    for (const int forwards :
         {in_flight + turn * stages_, static_cast<int>(round_up(in_flight, stages_)) + turn * stages_}) {
      const int done = std::min(forwards, all_forwards);
      most = std::max(most,
                      bytes_of_first(done, TaskKind::forward) - bytes_of_first(done - in_flight, TaskKind::backward));
    }
  }
  return most;
}

}  // namespace ringsim
