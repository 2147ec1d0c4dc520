#include "sim/workload/pipeline/pipeline_schedule.hpp"

#include <algorithm>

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

}  // namespace ringsim
