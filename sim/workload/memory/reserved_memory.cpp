#include "sim/workload/memory/reserved_memory.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/workload/memory/caching_allocator.hpp"
#include "sim/workload/memory/task_walk.hpp"

namespace ringsim {
namespace {

class ReplayLedger {
 public:
  ReplayLedger(const StepTensors& step, double limit_bytes)
      : step_(step), allocator_(limit_bytes, step.job.software.expandable_segments) {}

  void start(const Task& task) { micro_batch_ = task.micro_batch; }

  void allocate(const Allocation& tensor) {
    if (tensor.bytes == 0) return;
    const int pool = static_cast<int>(tensor.pool);
    std::vector<CachingAllocator::Address>& alike = live_[key_of(tensor)];
    const int pieces = pieces_of(tensor);
    for (int piece = 0; piece < pieces; ++piece) alike.push_back(allocator_.allocate(tensor.bytes / pieces, pool));
  }
  void free(const Allocation& tensor) {
    if (tensor.bytes == 0) return;
    std::vector<CachingAllocator::Address>& alike = live_.at(key_of(tensor));
    for (int piece = pieces_of(tensor); piece > 0; --piece) {
      allocator_.free(alike.back());
      alike.pop_back();
    }
  }
  void mark(const LayerOp* /*op*/ = nullptr) {}
  void run(int unit, PassPart part) { walk_part(*this, step_, unit, part); }
  static void repeat(auto visit, int times) {
    while (times-- > 0) visit();
  }

  double most_reserved_bytes() const { return allocator_.most_reserved_bytes(); }

 private:
  /// More would only slow the replay of a long ring.
  static int pieces_of(const Allocation& tensor) { return std::min(tensor.pieces, 8); }

  /// Backward frees a micro-batch's tensors of one name in the reverse order of their making.
  using Key = std::tuple<const char*, double, int>;
  Key key_of(const Allocation& tensor) const {
    return {tensor.name, tensor.bytes, tensor.item == MemoryItem::activations ? micro_batch_ : 0};
  }

  const StepTensors& step_;
  CachingAllocator allocator_;
  std::map<Key, std::vector<CachingAllocator::Address>> live_;
  int micro_batch_ = 0;
};

}  // namespace

double cached_bytes(const Job& job, const Partition& partition, const Memory& memory) {
  // An engine allocates its cache once, and a job far beyond its GPU has sizes that no allocator would see.
  constexpr double most_replayed_bytes = 1e13;
  if (job.workload.kind != WorkloadKind::train || job.software.ideal || memory.tensor_bytes() > most_replayed_bytes)
    return memory.fragmentation_bytes;

  const StepTensors step(job, partition);
  const double resident_bytes = step.resident_bytes(memory.stage).total;
  const double room_bytes = memory.fits() ? memory.limit_bytes - memory.outside_bytes() : HUGE_VAL;
  ReplayLedger ledger(step, room_bytes - resident_bytes);
  TaskWalk walk(ledger, step);
  const PipelineSchedule schedule = step.short_schedule();
  // The second step finds the first one's segments, and its small tensors split the large ones.
  for (int steps = 0; steps < 2; ++steps) {
    for (int index = 0; index < schedule.task_count(); ++index) {
      const Task task = schedule.task(memory.stage, index);
      ledger.start(task);
      walk.walk(task.chunk, task.kind, task.micro_batch == 0);
    }
    ledger.allocate(step.update_temporaries(memory.stage));
    ledger.free(step.update_temporaries(memory.stage));
    for (int turn = 0; turn < schedule.virtual_stages(); ++turn) walk.finish(schedule.chunk_at(memory.stage, turn));
  }
  // A real step has more small tensors to pin its segments, so the least that it needs can be more than this replay
  // took.
  const double reserved_bytes = std::min(resident_bytes + ledger.most_reserved_bytes(), room_bytes);
  return std::max(reserved_bytes - memory.tensor_bytes(), memory.fragmentation_bytes);
}

}  // namespace ringsim
