#include "sim/workload/memory/stage_rise.hpp"

#include <algorithm>

#include "sim/workload/memory/task_walk.hpp"

namespace ringsim {

class StageRises::Ledger : public MemoryRise {
 public:
  explicit Ledger(const std::vector<UnitRises>& units) : units_(units) {}

  void run(int unit, PassPart part) { append(units_[unit][static_cast<int>(part)]); }

  /// The total changes evenly, so the first or the last visit has the peak.
  void repeat(auto visit, int times) {
    if (times == 0) return;
    const ItemBytes before = left;
    visit();
    if (times == 1) return;
    ItemBytes change = left;
    change.add(before, -1);
    left.add(change, times - 2);
    visit();
  }

 private:
  const std::vector<UnitRises>& units_;
};

StageRises::StageRises(const StepTensors& step)
    : step_(step), schedule_(step.short_schedule()), units_(step.units.size()) {
  for (std::size_t unit = 0; unit < units_.size(); ++unit) {
    const auto walk = [&](PassPart part) { walk_part(units_[unit][static_cast<int>(part)], step, unit, part); };
    walk(PassPart::forward);
    if (!schedule_.has_backward()) continue;
    walk(PassPart::backward);
    walk(PassPart::free_gradients);
    if (step.units[unit].offloaded_bytes == 0 && step.units[unit].deferred.products == 0) continue;
    walk(PassPart::offload);
    walk(PassPart::reload);
  }
}

ItemBytes StageRises::peak(int stage) {
  stage_chunks_.clear();
  for (int turn = 0; turn < schedule_.virtual_stages(); ++turn)
    stage_chunks_.push_back(index_of(schedule_.chunk_at(stage, turn)));
  MemoryRise rise;
  for (const Turn& turn : schedule_.turns(stage)) rise.append(rise_of(turn));
  if (!schedule_.has_backward()) return rise.peak;
  rise.allocate(step_.update_temporaries(stage));
  rise.mark();
  return rise.peak;
}

int StageRises::index_of(int chunk) {
  const auto same =
      std::ranges::find_if(chunks_, [&](const ChunkRises& other) { return step_.are_alike(other.chunk, chunk); });
  if (same != chunks_.end()) return same - chunks_.begin();
  chunks_.push_back({chunk});
  return chunks_.size() - 1;
}

const MemoryRise& StageRises::rise_of(const Turn& turn) {
  const auto index = [&](const Task& task) { return stage_chunks_[schedule_.virtual_stage_of(task.chunk)]; };
  const Task& last = turn.back();
  const int is_first = last.micro_batch == 0 ? 1 : 0;
  std::optional<MemoryRise>& rise = turn.is_pair()
                                        ? pairs_[{index(turn.front()), index(last), is_first}]
                                        : chunks_[index(last)].tasks[2 * static_cast<int>(last.kind) + is_first];
  if (rise) return *rise;
  Ledger ledger(units_);
  TaskWalk(ledger, step_).walk(turn);
  return rise.emplace(static_cast<const MemoryRise&>(ledger));
}

}  // namespace ringsim
