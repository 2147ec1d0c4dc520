#include "sim/workload/memory/graph_pool.hpp"

#include <algorithm>

#include "sim/workload/layers/graphs.hpp"
#include "sim/workload/memory/rise_bounds.hpp"

namespace ringsim {
namespace {

/// The pool of the graphs that hold a part of each layer.
struct LayersPool {
  double kept_bytes = 0;       // by the micro-batches in flight
  double temporary_bytes = 0;  // the most that an op holds only while it runs
};

LayersPool layers_pool(const StepTensors& step, int stage) {
  const LayerContext context(step.job);
  const PipelineSchedule& schedule = step.partition.schedule;
  LayersPool pool;
  for (int turn = 0; turn < schedule.virtual_stages(); ++turn) {
    const int chunk = schedule.chunk_at(stage, turn);
    for (const LayerRun& run : step.programs.chunks[chunk]) {
      const LayerProgram& program = *step.units[run.kind].program;
      const double copies = 1.0 * run.count * schedule.least_in_flight(chunk);
      for (const LayerOp& op : program.ops) {
        if (program.kind != UnitKind::layer || !is_captured(context, op)) continue;
        if (!op.is_dropped(program.recompute)) pool.kept_bytes += copies * program.tensor_bytes(op, saved_lifetimes);
        pool.temporary_bytes = std::max({pool.temporary_bytes, program.tensor_bytes(op, Lifetime::forward),
                                         program.tensor_bytes(op, Lifetime::temporary | Lifetime::backward)});
      }
    }
  }
  return pool;
}

}  // namespace

double idle_graph_pool_bytes(const StepTensors& step, int stage, const ItemBytes& passing) {
  const Job& job = step.job;
  if (!job.software.cuda_graphs || job.software.ideal || job.workload.kind != WorkloadKind::train || !has_graphs(job))
    return 0;
  const double update_bytes = step.update_temporaries(stage).bytes;
  if (replays_whole_step(job)) {
    // No graph holds the update, so it cannot reuse what the passes free. The smaller of the two is idle at the peak.
    const bool peaks_in_update = passing.items[static_cast<int>(MemoryItem::optimizer)] > 0;
    return peaks_in_update ? least_rise(step, stage).total : update_bytes;
  }
  // The update reuses only what the experts and the loss free, and none of them can reuse the pool's temporaries.
  const LayersPool pool = layers_pool(step, stage);
  return pool.temporary_bytes + std::max(0.0, pool.kept_bytes + update_bytes - passing.total);
}

}  // namespace ringsim
