#include "sim/workload/step/block_uses.hpp"

#include <vector>

namespace ringsim {
namespace {

using Uses = std::vector<std::int64_t>;  // by block

void add_uses(Uses& uses, const BlockList& blocks, std::int64_t times) {
  for (const BlockRun& run : blocks) uses[run.block] += times * run.repeats;
}

/// Most of a search's schedules are plain, and need no list of their turns.
void add_whole_passes(Uses& uses, const ChunkWork& chunk, const PipelineSchedule& schedule) {
  const std::vector<TurnWork>& forward = chunk.tasks[static_cast<int>(TaskKind::forward)];
  const std::vector<TurnWork>& backward = chunk.tasks[static_cast<int>(TaskKind::backward)];
  const int variants = forward.size();
  const int last_variant = (schedule.micro_batches() - 1) % variants;
  for (int variant = 0; variant < variants; ++variant) {
    const int times = (schedule.micro_batches() - variant + variants - 1) / variants;
    add_uses(uses, forward[variant].blocks, times - (variant == 0 ? 1 : 0));
    if (schedule.has_backward()) add_uses(uses, backward[variant].blocks, times - (variant == last_variant ? 1 : 0));
  }
  add_uses(uses, chunk.first_forward.blocks, 1);
  add_uses(uses, chunk.last_gradients.blocks, 1);
}

}  // namespace

std::vector<std::pair<int, std::int64_t>> count_block_uses(const Step& step, int stage) {
  const PipelineSchedule& schedule = step.schedule;
  Uses uses(step.blocks.size());
  if (schedule.is_plain()) {
    for (int turn = 0; turn < schedule.virtual_stages(); ++turn)
      add_whole_passes(uses, step.chunks[schedule.chunk_at(stage, turn)], schedule);
  } else {
    for (const auto& [turn, times] : schedule.counted_turns(stage, step.variants()))
      add_uses(uses, step.work(turn).blocks, times);
  }
  const StageWork& work = step.stages[stage];
  for (const BlockList* blocks : {&work.opening, &work.closing, &work.update}) add_uses(uses, *blocks, 1);
  std::vector<std::pair<int, std::int64_t>> used;
  for (int block = 0; block < std::ssize(uses); ++block) {
    if (uses[block] > 0) used.emplace_back(block, uses[block]);
  }
  return used;
}

}  // namespace ringsim
