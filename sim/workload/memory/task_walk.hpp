#pragma once

#include <vector>

#include "sim/workload/memory/pass_walk.hpp"
#include "sim/workload/memory/step_tensors.hpp"
#include "sim/workload/pipeline/paired_units.hpp"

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

/// Tells a ledger of the tensors of a stage's turn: each unit's own, and the
/// gathered weights and gradients around them. The ledger also has:
///
///   run(unit, part)        does what walk_part() does
///   repeat(visit, times)   calls visit(), which each time makes and frees the same tensors, that many times
///   start(task)            if it wants to know whose tensors follow
template <typename Ledger>
class TaskWalk {
 public:
  TaskWalk(Ledger& ledger, const StepTensors& step) : ledger_(ledger), step_(step) {}

  void walk(const Turn& turn) {
    if (turn.is_pair() && step_.partition.schedule.overlaps_dispatch()) return walk_pair(turn.front(), turn.back());
    for (const Task& task : turn) walk_task(task);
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
  void start(const Task& task) {
    is_first_ = task.micro_batch == 0;
    if constexpr (requires { ledger_.start(task); }) ledger_.start(task);
  }

  void walk_task(const Task& task) {
    const std::optional<TaskKind> kind = PipelineSchedule::work_of(task.chunk, task.kind);
    if (!kind) return;
    start(task);
    const std::span<const LayerRun> runs = step_.programs.chunks[task.chunk];
    if (kind == TaskKind::weight_gradients) {
      for (const LayerRun& run : runs) ledger_.repeat([&] { release_deferred(run.kind); }, run.count);
      return;
    }
    const int count = runs.size();
    const bool is_forward = kind == TaskKind::forward;
    const auto run_at = [&](int index) { return runs[is_forward ? index : count - 1 - index]; };
    start_carrying(task);
    for (int index = 0; index < count; ++index) {
      const int unit = run_at(index).kind;
      walk_run(run_at(index).count, [&](bool is_last) {
        if (is_forward) return forward(unit);
        const int after_run = index + 1 < count ? run_at(index + 1).kind : -1;
        backward(unit, is_last ? after_run : unit);
        if (kind == TaskKind::input_gradients) hold_deferred(unit);
      });
    }
    stop_carrying(task);
    hold_gather_buffer(0);
    drain_queue(0);
  }

  /// Each forward layer makes all its tensors before the backward layer beside it frees any.
  void walk_pair(const Task& forward_task, const Task& backward_task) {
    PairedUnits units = paired_units(step_.programs, forward_task.chunk, backward_task.chunk);
    std::vector<PairedRun>& runs = units.runs;
    runs.insert(runs.end(), units.after_sends.begin(), units.after_sends.end());
    for (const Task& task : {forward_task, backward_task}) start_carrying(task);
    for (auto run = runs.begin(); run != runs.end(); ++run) {
      const auto next = std::find_if(run + 1, runs.end(), [](const PairedRun& later) { return later.backward >= 0; });
      const int after_run = next == runs.end() ? -1 : next->backward;
      walk_run(run->count, [&](bool is_last) {
        start(forward_task);
        if (run->forward >= 0) forward(run->forward);
        start(backward_task);
        if (run->backward >= 0) backward(run->backward, is_last ? after_run : run->backward);
      });
    }
    stop_carrying(backward_task);
    hold_gather_buffer(0);
    drain_queue(0);
  }

  /// The buffers of a run's first layers are still its neighbour's, and its last layer gathers the next unit.
  void walk_run(int count, auto visit) {
    if (count == 0) return;
    int left = count - 1;
    for (bool is_steady = false; left > 0 && !is_steady; --left) {
      const std::pair before(queued_bytes_, gather_buffer_bytes_);
      visit(false);
      is_steady = before == std::pair(queued_bytes_, gather_buffer_bytes_);
    }
    ledger_.repeat([&] { visit(false); }, left);
    visit(true);
  }

  Allocation deferred(int unit) const {
    const DeferredTensors& tensors = step_.units[unit].deferred;
    return {"deferred gradients", tensors.bytes, MemoryItem::activations, MemoryPool::compute, tensors.products};
  }
  /// PyTorch retains a pass's whole graph, with all that it saved, until the weights have their gradients.
  void hold_deferred(int unit) {
    if (step_.units[unit].deferred.products == 0) return;
    ledger_.run(unit, PassPart::reload);
    ledger_.allocate(deferred(unit));
    ledger_.mark();
  }
  void release_deferred(int unit) {
    const DeferredTensors& tensors = step_.units[unit].deferred;
    if (tensors.products == 0 && tensors.recomputations == 0) return;
    const Allocation recomputed{"recomputed tensors", tensors.recomputed_bytes, MemoryItem::working_layer,
                                MemoryPool::compute, std::max(1, tensors.recomputations)};
    ledger_.allocate(recomputed);
    ledger_.mark();
    ledger_.free(recomputed);
    if (tensors.products == 0) return;
    ledger_.free(deferred(unit));
    ledger_.run(unit, PassPart::offload);
  }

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

  void start_carrying(const Task& task) {
    if (step_.programs.carried.empty()) return;
    const Carried& carried = step_.programs.carried[task.chunk];
    start(task);
    ledger_.allocate(task.kind == TaskKind::forward ? held(carried) : gradients(carried));
  }
  void stop_carrying(const Task& task) {
    if (step_.programs.carried.empty()) return;
    const Carried& carried = step_.programs.carried[task.chunk];
    const bool is_forward = task.kind == TaskKind::forward;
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
  bool is_first_ = true;  // the task is of the first micro-batch
  double gather_buffer_bytes_ = 0;
  std::vector<double> queue_;  // the buckets whose reductions are under way
  double queued_bytes_ = 0;
};

}  // namespace ringsim
