#include <algorithm>

#include "sim/workload/step/step.hpp"

namespace ringsim {

int warm_up_passes(int stages, int virtual_stages, int micro_batches, int stage) {
  const int later_stages = stages - stage - 1;
  const int passes = virtual_stages == 1 ? later_stages : 2 * later_stages + (virtual_stages - 1) * stages;
  return std::min(passes, micro_batches * virtual_stages);
}

const BlockList& Step::work(const Task& task) const {
  const ChunkWork& chunk = chunks[task.chunk];
  if (task.pass == Pass::forward) {
    return task.micro_batch == 0 ? chunk.first_forward : chunk.forward[task.micro_batch % chunk.forward.size()];
  }
  return task.micro_batch == micro_batches - 1 ? chunk.last_backward
                                               : chunk.backward[task.micro_batch % chunk.backward.size()];
}

int Step::task_count() const { return micro_batches * (chunks.size() / stages.size()) * (has_backward() ? 2 : 1); }

Task Step::task(int stage, int index) const {
  const int stage_count = stages.size();
  const int chunk_count = chunks.size();
  const int virtual_stages = chunk_count / stage_count;
  const int passes = micro_batches * virtual_stages;
  const int warm_up = has_backward() ? warm_up_passes(stage_count, virtual_stages, micro_batches, stage) : passes;
  Pass pass = Pass::forward;
  int ordinal = index;  // among the stage's passes in that direction
  if (index >= 2 * passes - warm_up) {
    pass = Pass::backward;
    ordinal = index - passes;
  } else if (index >= warm_up) {
    pass = (index - warm_up) % 2 == 0 ? Pass::forward : Pass::backward;
    ordinal = (index - warm_up) / 2 + (pass == Pass::forward ? warm_up : 0);
  }
  // As many micro-batches as there are stages pass through one chunk before the stage turns to its next.
  const int turn = ordinal % chunk_count / stage_count;
  const int virtual_stage = pass == Pass::forward ? turn : virtual_stages - 1 - turn;
  return {virtual_stage * stage_count + stage, ordinal / chunk_count * stage_count + ordinal % stage_count, pass};
}

}  // namespace ringsim
