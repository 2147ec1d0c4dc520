#pragma once

#include <vector>

#include "sim/workload/memory/pass_walk.hpp"
#include "sim/workload/memory/step_tensors.hpp"

namespace ringsim {

/// The parts of a unit's pass that lie between the sharding code's buffers.
enum class PassPart { forward, offload, reload, backward, free_gradients };

template <typename Ledger>
void walk_part(Ledger& ledger, const StepTensors& step, int unit, PassPart part) {
  const Workload& workload = step.job.workload;
  PassWalk walk(ledger, *step.units[unit].program);
  switch (part) {
    case PassPart::forward:
      if (is_inference(workload.kind)) return walk.infer();
      walk.forward();
      // A lone attention layer's task has both passes.
      if (workload.kind == WorkloadKind::attention) workload.backward ? walk.backward() : walk.free_kept();
      return;
    case PassPart::offload:
      return walk.free_kept();
    case PassPart::reload:
      return walk.allocate_kept();
    case PassPart::backward:
      return walk.backward();
    case PassPart::free_gradients:
      return walk.free_gradients();
  }
}

/// Tells a ledger of the tensors of one micro-batch's pass through one chunk of layers: each unit's own, and the
/// gathered weights and gradients around them. The ledger also has:
///
///   run(unit, part)        does what walk_part() does
///   repeat(visit, times)   calls visit(), which each time makes and frees the same tensors, that many times
template <typename Ledger>
class TaskWalk {
 public:
  TaskWalk(Ledger& ledger, const StepTensors& step) : ledger_(ledger), step_(step) {}

  /// `is_first`: the chunk has run no task of this kind in the step.
  void walk(int chunk, TaskKind kind, bool is_first) {
    const std::span<const LayerRun> runs = step_.programs.chunks[chunk];
    const int count = runs.size();
    const bool is_forward = kind == TaskKind::forward;
    is_first_ = is_first;
    const auto run_at = [&](int index) { return runs[is_forward ? index : count - 1 - index]; };
    const auto visit = [&](int unit, int next) { is_forward ? forward(unit) : backward(unit, next); };
    const bool carries = !step_.programs.carried.empty();
    if (carries) start_carrying(step_.programs.carried[chunk], is_forward);
    for (int index = 0; index < count; ++index) {
      const LayerRun run = run_at(index);
      if (run.count == 0) continue;
      // The buffers of a run's first layers are still its neighbour's, and its last layer gathers the next unit.
      int left = run.count - 1;
      for (bool is_steady = false; left > 0 && !is_steady; --left) {
        const std::pair before(queued_bytes_, gather_buffer_bytes_);
        visit(run.kind, run.kind);
        is_steady = before == std::pair(queued_bytes_, gather_buffer_bytes_);
      }
      ledger_.repeat([&] { visit(run.kind, run.kind); }, left);
      visit(run.kind, index + 1 < count ? run_at(index + 1).kind : -1);
    }
    if (carries) stop_carrying(step_.programs.carried[chunk], is_forward);
    hold_gather_buffer(0);
    drain_queue(0);
  }

  /// Frees what the chunk's first tasks left for the rest of the step.
  void finish(int chunk) {
    for (const LayerRun& run : step_.programs.chunks[chunk]) {
      const UnitState& state = step_.units[run.kind].state;
      const auto free_unit = [&] {
        if (state.reshard == Reshard::after_the_step) ledger_.free(gathered(state));
        ledger_.free(state.whole_gradients > 0 ? whole_gradients(state) : gradient_shard(state));
      };
      ledger_.repeat(free_unit, run.count);
    }
  }

 private:
  static Allocation gathered(const UnitState& state) {
    return {"weights", state.gathered, MemoryItem::gathered_weights};
  }
  static Allocation gather_buffer(double bytes) {
    return {"gather buffer", bytes, MemoryItem::gathered_weights, MemoryPool::gather};
  }
  static Allocation prefetched(const UnitState& state) {
    return {"prefetched weights", state.prefetched, MemoryItem::gathered_weights, MemoryPool::gather};
  }
  static Allocation bucket(double bytes) { return {"bucket", bytes, MemoryItem::gathered_weights}; }
  static Allocation whole_gradients(const UnitState& state) {
    return {"whole gradients", state.whole_gradients, MemoryItem::gathered_weights};
  }
  static Allocation gradient_shard(const UnitState& state) {
    return {"gradients", state.gradient_shard, MemoryItem::gradients, MemoryPool::reduce};
  }

  Allocation held(const Carried& carried) const {
    const bool is_kept = step_.partition.schedule.has_backward();
    return {"carried tensors", carried.held_bytes, is_kept ? MemoryItem::activations : MemoryItem::working_layer};
  }
  static Allocation gradients(const Carried& carried) { return {"carried gradients", carried.gradient_bytes}; }

  void start_carrying(const Carried& carried, bool is_forward) {
    ledger_.allocate(is_forward ? held(carried) : gradients(carried));
  }
  void stop_carrying(const Carried& carried, bool is_forward) {
    if (!is_forward) ledger_.free(gradients(carried));
    if (!is_forward || !step_.partition.schedule.has_backward()) ledger_.free(held(carried));
  }

  void forward(int unit) {
    const UnitState& state = step_.units[unit].state;
    if (is_first_ || state.reshard != Reshard::after_the_step) {
      // The last unit's buffer is freed only once this one's is full.
      ledger_.allocate(gather_buffer(state.gather_buffer));
      ledger_.mark();
      ledger_.free(gather_buffer(gather_buffer_bytes_));
      gather_buffer_bytes_ = state.gather_buffer;
      ledger_.allocate(gathered(state));
    }
    ledger_.allocate(prefetched(state));
    ledger_.run(unit, PassPart::forward);
    ledger_.free(prefetched(state));
    if (state.reshard == Reshard::after_each_pass) ledger_.free(gathered(state));
    if (step_.units[unit].offloaded_bytes > 0) ledger_.run(unit, PassPart::offload);
  }

  void backward(int unit, int next) {
    const StepTensors::Unit& own = step_.units[unit];
    const UnitState& state = own.state;
    const bool is_head = own.program->kind == UnitKind::head;
    if (state.reshard == Reshard::after_each_pass) {
      if (gather_buffer_bytes_ == 0) hold_gather_buffer(state.gather_buffer);
      ledger_.allocate(gathered(state));
      ledger_.mark();
    }
    const bool gathers_next = next >= 0 && step_.units[next].state.reshard == Reshard::after_each_pass;
    const double next_buffer_bytes = gathers_next ? step_.units[next].state.gather_buffer : 0;
    hold_gather_buffer(state.gathers_next_late ? 0 : next_buffer_bytes);

    // Of the next layer's checkpoint, if that is prefetched.
    const Allocation reloaded{"next checkpoint", step_.job.software.overlap_offload ? own.offloaded_bytes : 0};
    if (own.offloaded_bytes > 0) ledger_.run(unit, PassPart::reload);
    const bool fills_early = state.fills_bucket && !is_head;
    ledger_.allocate(reloaded);
    ledger_.allocate(prefetched(state));
    if (fills_early) ledger_.allocate(bucket(state.bucket));
    ledger_.run(unit, PassPart::backward);
    ledger_.free(prefetched(state));
    ledger_.free(reloaded);
    if (state.gathers_next_late) hold_gather_buffer(next_buffer_bytes);
    if (state.reshard != Reshard::after_the_step) ledger_.free(gathered(state));
    reduce(unit, fills_early);
  }

  void reduce(int unit, bool has_bucket) {
    const StepTensors::Unit& own = step_.units[unit];
    const UnitState& state = own.state;
    const Allocation lent{"tied gradient", state.lent_gradient, MemoryItem::gathered_weights};
    if (own.program->kind == UnitKind::embedding) ledger_.free(lent);
    drain_queue(state.queue);
    if (!has_bucket) ledger_.allocate(bucket(state.bucket));
    if (is_first_) ledger_.allocate(whole_gradients(state));
    ledger_.mark();
    ledger_.run(unit, PassPart::free_gradients);
    if (own.program->kind == UnitKind::head) ledger_.allocate(lent);
    if (state.bucket > 0) queue_.push_back(state.bucket);
    queued_bytes_ += state.bucket;
    if (state.whole_gradients > 0) return;
    // Later micro-batches add theirs to the first one's.
    ledger_.allocate(gradient_shard(state));
    ledger_.mark();
    if (!is_first_) ledger_.free(gradient_shard(state));
  }

  void hold_gather_buffer(double bytes) {
    ledger_.free(gather_buffer(gather_buffer_bytes_));
    ledger_.allocate(gather_buffer(bytes));
    gather_buffer_bytes_ = bytes;
  }

  /// Waits for the oldest reductions, until at most this many bytes are under way.
  void drain_queue(double most_bytes) {
    auto oldest = queue_.begin();
    for (; oldest != queue_.end() && (queued_bytes_ > most_bytes || most_bytes == 0); ++oldest) {
      ledger_.free(bucket(*oldest));
      queued_bytes_ -= *oldest;
    }
    queue_.erase(queue_.begin(), oldest);
    if (queue_.empty()) queued_bytes_ = 0;
  }

  Ledger& ledger_;
  const StepTensors& step_;
  bool is_first_ = true;
  double gather_buffer_bytes_ = 0;
  std::vector<double> queue_;  // the buckets whose reductions are under way
  double queued_bytes_ = 0;
};

}  // namespace ringsim
