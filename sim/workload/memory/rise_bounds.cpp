#include "sim/workload/memory/rise_bounds.hpp"

#include <algorithm>

namespace ringsim {
namespace {

/// `in_flight`: the micro-batches of each virtual stage.
ItemBytes kept_by(const StepTensors& step, int stage, const auto& in_flight) {
  const PipelineSchedule& schedule = step.partition.schedule;
  double kept_bytes = 0;
  for (int turn = 0; turn < schedule.virtual_stages(); ++turn) {
    for (const LayerRun& run : step.programs.chunks[schedule.chunk_at(stage, turn)]) {
      // What the head keeps of its logits is not among the activations.
      const StepTensors::Unit& unit = step.units[run.kind];
      if (unit.program->kind == UnitKind::layer) kept_bytes += unit.kept_bytes * run.count * in_flight(turn);
    }
  }
  ItemBytes bytes;
  bytes.add(MemoryItem::activations, kept_bytes);
  return bytes;
}

}  // namespace

double least_kept_bytes(const Job& job, const Partition& partition) {
  const PipelineSchedule& schedule = partition.schedule;
  double layers = 0;
  for (int turn = 0; turn < schedule.virtual_stages(); ++turn) {
    const int chunk = schedule.chunk_at(0, turn);
    layers += 1.0 * schedule.least_in_flight(chunk) * partition.chunks.layers_of(chunk);
  }
  return layers * stream_bytes(job, partition);
}

ItemBytes least_rise(const StepTensors& step, int stage) {
  const PipelineSchedule& schedule = step.partition.schedule;
  return kept_by(step, stage, [&](int turn) { return schedule.least_in_flight(schedule.chunk_at(stage, turn)); });
}

ItemBytes warm_up_rise(const StepTensors& step, int stage) {
  const PipelineSchedule& schedule = step.partition.schedule;
  if (schedule.is_v() || schedule.virtual_stages() == 1) return least_rise(step, stage);
  // Each chunk in turn takes as many micro-batches as there are stages.
  const int forwards = schedule.warm_up_tasks(stage);
  const int stages = schedule.stages();
  return kept_by(step, stage, [&](int turn) {
    return forwards / schedule.chunks() * stages + std::clamp(forwards % schedule.chunks() - turn * stages, 0, stages);
  });
}

ItemBytes most_rise(const StepTensors& step, int stage) {
  const PipelineSchedule& schedule = step.partition.schedule;
  double lasting_bytes = step.update_temporaries(stage).bytes;
  double running_bytes = 0;
  double around_bytes = 0;
  std::array<double, 3> chunk_kept_bytes{};  // the most, by the embedding, the layers and the head
  for (int turn = 0; turn < schedule.virtual_stages(); ++turn) {
    const Carried carried = step.programs.carried_in(schedule.chunk_at(stage, turn));
    std::array<double, 3> kept{carried.held_bytes};
    lasting_bytes += carried.gradient_bytes;
    for (const LayerRun& run : step.programs.chunks[schedule.chunk_at(stage, turn)]) {
      const StepTensors::Unit& unit = step.units[run.kind];
      const UnitState& state = unit.state;
      const double stays_bytes = state.reshard == Reshard::after_each_pass ? 0 : state.gathered;
      // A unit that is resharded after backward is gathered again by each micro-batch in flight.
      const bool is_each_ones = state.reshard == Reshard::after_backward;
      kept[static_cast<int>(unit.program->kind)] +=
          run.count * (unit.kept_bytes + unit.deferred.bytes + (is_each_ones ? stays_bytes : 0));
      lasting_bytes += run.count * (stays_bytes + state.gradient_shard + state.whole_gradients + state.lent_gradient);
      running_bytes = std::max({running_bytes, unit.program->all_tensor_bytes, unit.deferred.recomputed_bytes});
      around_bytes = std::max(around_bytes, state.gathered + state.gather_buffer + state.prefetched + state.queue +
                                                state.bucket + state.gradient_shard);
    }
    for (std::size_t kind = 0; kind < kept.size(); ++kind)
      chunk_kept_bytes[kind] = std::max(chunk_kept_bytes[kind], kept[kind]);
  }
  ItemBytes bytes;
  bytes.add(MemoryItem::working_layer,
            schedule.most_in_flight(stage) * (chunk_kept_bytes[0] + chunk_kept_bytes[1] + chunk_kept_bytes[2]) +
                lasting_bytes + running_bytes + 2 * around_bytes);  // with a neighbour's buffers
  return bytes;
}

}  // namespace ringsim
