#pragma once

#include <vector>

#include "sim/workload/memory/ledger.hpp"
#include "sim/workload/memory/unit_state.hpp"
#include "sim/workload/pipeline/weight_gradients.hpp"

namespace ringsim {

/// A rank's share of the residual stream between two layers.
double stream_bytes(const Job& job, const Partition& partition);

/// Everything that a walk through a step needs to know of its units. It points into the job and the partition.
struct StepTensors {
  /// `built`: as for layer_programs.
  StepTensors(const Job& of_job, const Partition& of_partition, std::vector<LayerProgram> built = {});

  struct Unit {
    const LayerProgram* program = nullptr;
    UnitState state;
    double cache_bytes = 0;      // inference: of each sequence
    double kept_bytes = 0;       // training: for each micro-batch
    double offloaded_bytes = 0;  // the same, where the host keeps it instead
    DeferredTensors deferred;    // beside what is kept, where the schedule splits backward passes
  };

  const Job& job;
  const Partition& partition;
  LayerPrograms programs;
  std::vector<Unit> units;

  double stream_bytes() const { return ringsim::stream_bytes(job, partition); }
  /// What a stage holds of its units, added up.
  double sum(int stage, auto bytes_of_unit) const {
    double bytes = 0;
    for_each_run(stage, [&](const LayerRun& run) { bytes += run.count * bytes_of_unit(units[run.kind]); });
    return bytes;
  }
  void for_each_run(int stage, auto visit) const {
    for (int turn = 0; turn < partition.schedule.virtual_stages(); ++turn) {
      for (const LayerRun& run : programs.chunks[partition.schedule.chunk_at(stage, turn)]) visit(run);
    }
  }

  /// Whether two chunks make and free the same tensors.
  bool are_alike(int chunk, int other) const;
  /// Inference: what a stage caches of each sequence.
  double sequence_bytes(int stage) const;

  /// It has the same layers, and no more micro-batches in flight.
  bool holds_no_more_than_the_one_before(int stage) const;

  /// What a stage holds from the start of a step to its end.
  ItemBytes resident_bytes(int stage) const;
  /// What its update adds.
  Allocation update_temporaries(int stage) const;

  /// A schedule that reaches the same peak as the step's, with no more micro-batches than that takes.
  PipelineSchedule short_schedule() const;
};

}  // namespace ringsim
