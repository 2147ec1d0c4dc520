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
    if (tensor.bytes != 0) allocate(request_for(tensor));
  }
  void free(const Allocation& tensor) {
    if (tensor.bytes != 0) free(request_for(tensor));
  }
  void mark(const LayerOp* /*op*/ = nullptr) {}
  /// Every layer of a kind asks the same of the allocator, so each part is walked only once.
  void run(int unit, PassPart part) {
    const auto [script, is_new] = scripts_.try_emplace({unit, part, micro_batch_});
    if (is_new) {
      Recorder recorder{*this, script->second};
      walk_part(recorder, step_, unit, part);
    }
    for (const auto& [request, frees] : script->second) frees ? free(request) : allocate(request);
  }
  static void repeat(auto visit, int times) {
    while (times-- > 0) visit();
  }

  double most_reserved_bytes() const { return allocator_.most_reserved_bytes(); }

 private:
  using Blocks = std::vector<CachingAllocator::BlockId>;
  struct Request {
    Blocks* alike = nullptr;  // the live pieces of such tensors
    std::int64_t piece_bytes = 0;
    int pieces = 1;
    int stream = 0;
  };
  using Script = std::vector<std::pair<Request, bool>>;  // and whether it frees

  struct Recorder {
    ReplayLedger& ledger;
    Script& script;

    void allocate(const Allocation& tensor) {
      if (tensor.bytes != 0) script.emplace_back(ledger.request_for(tensor), false);
    }
    void free(const Allocation& tensor) {
      if (tensor.bytes != 0) script.emplace_back(ledger.request_for(tensor), true);
    }
    void mark(const LayerOp* /*op*/) {}
  };

  Request request_for(const Allocation& tensor) {
    const int pieces = std::min(tensor.pieces, 8);  // more would only slow the replay of a long ring
    Blocks& alike = live_[{tensor.name, tensor.bytes, tensor.item == MemoryItem::activations ? micro_batch_ : 0}];
    return {&alike, std::llround(tensor.bytes / pieces), pieces, static_cast<int>(tensor.pool)};
  }

  void allocate(const Request& request) {
    for (int piece = 0; piece < request.pieces; ++piece)
      request.alike->push_back(allocator_.allocate(request.piece_bytes, request.stream));
  }
  /// Backward frees a micro-batch's tensors of one name in the reverse order of their making.
  void free(const Request& request) {
    for (int piece = 0; piece < request.pieces; ++piece) {
      allocator_.free(request.alike->at(request.alike->size() - 1));
      request.alike->pop_back();
    }
  }

  const StepTensors& step_;
  CachingAllocator allocator_;
  std::map<std::tuple<const char*, double, int>, Blocks> live_;  // by name, bytes and micro-batch
  std::map<std::tuple<int, PassPart, int>, Script> scripts_;     // by unit, part and micro-batch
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
    for (const Turn& turn : schedule.turns(memory.stage)) walk.walk(turn);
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
