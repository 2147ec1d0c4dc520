#include "sim/workload/memory/step_tensors.hpp"

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layout/sharding.hpp"

namespace ringsim {
namespace {

double sequence_cache_bytes(const LayerContext& context, const Layer& layer) {
  double bytes = 0;
  for_each_part(layer, [&](const auto& kind, const auto& part) { bytes += kind.rank_cache_bytes(part, context); });
  return bytes;
}

/// Megatron's stages hold one tensor on its way in and one on its way out, beside those that their layers save.
double pipeline_buffer_bytes(const StepTensors& step) {
  const Software& software = step.job.software;
  const PipelineSchedule& schedule = step.partition.schedule;
  const bool has_them = schedule.stages() > 1 && schedule.has_backward() && !software.ideal &&
                        software.modules == Modules::transformer_engine;
  return has_them ? 2 * step.stream_bytes() : 0;
}

}  // namespace

StepTensors::StepTensors(const Job& of_job, const Partition& of_partition, std::vector<LayerProgram> built)
    : job(of_job), partition(of_partition), programs(layer_programs(job, partition, std::move(built))) {
  const bool offloads_kept = job.workload.kind == WorkloadKind::train && offloads(job.software, Offload::checkpoints);
  double layers_bytes = 0;
  for_each_run(0, [&](const LayerRun& run) {
    const LayerProgram& program = programs.units[run.kind];
    if (program.kind == UnitKind::layer)
      layers_bytes += run.count * element_bytes * (program.weights.dense.all + program.weights.expert.all);
  });
  units.reserve(programs.units.size());
  for (const LayerProgram& program : programs.units) {
    Unit unit{&program, unit_state(job, partition, program, layers_bytes)};
    if (is_inference(job.workload.kind) && units.size() < partition.kinds.size())
      unit.cache_bytes = sequence_cache_bytes(job, *partition.kinds[units.size()]);
    unit.kept_bytes = program.kept_bytes();
    if (offloads_kept && program.kind == UnitKind::layer) unit.offloaded_bytes = unit.kept_bytes;
    if (partition.schedule.splits_backward()) unit.deferred = deferred_tensors(job.software, program);
    units.push_back(unit);
  }
}

double stream_bytes(const Job& job, const Partition& partition) {
  if (job.workload.kind == WorkloadKind::attention) return 0;
  return element_bytes * partition.tokens * job.model.hidden * job.model.residual_streams /
         (job.software.sequence_parallel ? job.layout.tensor : 1);
}

bool StepTensors::are_alike(int chunk, int other) const {
  if (partition.schedule.splits_backward() && (chunk == 0) != (other == 0)) return false;
  return std::ranges::equal(programs.chunks[chunk], programs.chunks[other]) &&
         (programs.carried.empty() || programs.carried[chunk] == programs.carried[other]);
}

double StepTensors::sequence_bytes(int stage) const {
  // Inference has one chunk on each stage.
  return sum(stage, [](const Unit& unit) { return unit.cache_bytes; }) + programs.carried_in(stage).cache_bytes;
}

bool StepTensors::holds_no_more_than_the_one_before(int stage) const {
  const PipelineSchedule& schedule = partition.schedule;
  // A later stage defers more of its weights' gradients.
  if (stage == 0 || schedule.splits_backward()) return false;
  for (int turn = 0; turn < schedule.virtual_stages(); ++turn) {
    if (!are_alike(schedule.chunk_at(stage, turn), schedule.chunk_at(stage - 1, turn))) return false;
  }
  return true;
}

ItemBytes StepTensors::resident_bytes(int stage) const {
  ItemBytes bytes;
  double trained_parameters = 0;
  std::array<double, 3> shared_bytes{};  // by the embedding, the layers and the head
  if (is_inference(job.workload.kind))
    bytes.add(MemoryItem::kv_cache, sequence_bytes(stage) * ceil_div(partition.batch, partition.data));
  for_each_run(stage, [&](const LayerRun& run) {
    const Unit& unit = units[run.kind];
    bytes.add(MemoryItem::weights, run.count * unit.state.weights);
    bytes.add(MemoryItem::gradients, run.count * unit.state.gradients);
    bytes.add(MemoryItem::optimizer, run.count * unit.state.optimizer);
    bytes.add(MemoryItem::framework_buffers, run.count * unit.program->own_buffer_bytes);
    double& shared = shared_bytes[static_cast<int>(unit.program->kind)];
    shared = std::max(shared, unit.program->shared_buffer_bytes);
    trained_parameters += unit.state.trained_shard;
  });
  bytes.add(MemoryItem::framework_buffers,
            shared_bytes[0] + shared_bytes[1] + shared_bytes[2] + pipeline_buffer_bytes(*this));
  bytes.add(MemoryItem::gathered_weights, reduction_bucket_bytes(job, trained_parameters));
  return bytes;
}

Allocation StepTensors::update_temporaries(int stage) const {
  const double parameters = sum(stage, [](const Unit& unit) { return unit.state.trained_shard; });
  // Where FSDP2 reduces only a pipeline's last micro-batch, it first widens that one's gradient of the embedding.
  const double widened_bytes = sum(stage, [&](const Unit& unit) {
    const bool widens = unit.program->kind == UnitKind::embedding && job.software.sharding == Sharding::fsdp2;
    return widens ? 1.5 * unit.state.whole_gradients : 0;
  });
  double workspace_bytes = 0;
  for_each_run(stage, [&](const LayerRun& run) {
    workspace_bytes = std::max(workspace_bytes, units[run.kind].state.update_workspace);
  });
  return {"update", std::max(update_temporary_bytes(job, parameters) + workspace_bytes, widened_bytes),
          MemoryItem::optimizer};
}

PipelineSchedule StepTensors::short_schedule() const {
  // A period fills the pipeline, the next makes every gradient, and in an interleaved one they overlap.
  const PipelineSchedule& schedule = partition.schedule;
  int periods = schedule.virtual_stages() > 1 ? 3 : 2;
  if (!schedule.is_plain()) periods = 4;  // these take longer to fill it
  const int enough = schedule.has_backward() ? periods * schedule.period() : 1;
  return schedule.with_micro_batches(std::min(schedule.micro_batches(), enough));
}

}  // namespace ringsim
