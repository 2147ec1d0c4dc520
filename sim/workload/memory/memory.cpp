#include "sim/workload/memory/memory.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/layout/sample_passes.hpp"
#include "sim/workload/memory/dispatch_buffers.hpp"
#include "sim/workload/memory/engine_limits.hpp"
#include "sim/workload/memory/graph_pool.hpp"
#include "sim/workload/memory/host_memory.hpp"
#include "sim/workload/memory/pass_walk.hpp"
#include "sim/workload/memory/rise_bounds.hpp"
#include "sim/workload/memory/stage_rise.hpp"

namespace ringsim {
namespace {

/// An engine gives its cache only what its largest step leaves: one that prefills a whole token budget, and then
/// samples for its most sequences. A prefill job's own pass is that step's.
class EngineStep {
 public:
  explicit EngineStep(const StepTensors& step)
      : step_(step), limits_(engine_limits(step.job)), largest_(step.partition) {
    const Layout& layout = step.job.layout;
    const std::int64_t budget = ceil_div(limits_.token_budget, std::int64_t{layout.ring} * layout.ulysses);
    if (step.job.workload.kind != WorkloadKind::decode || budget <= largest_.tokens) return;
    largest_.tokens = budget;
    programs_ = layer_programs(step.job, largest_);
  }

  /// `own`: the peak of the job's own step on that stage.
  ItemBytes peak(int stage, ItemBytes own) const {
    const Job& job = step_.job;
    const double stream_bytes = step_.stream_bytes() * largest_.tokens / step_.partition.tokens;
    own.add(MemoryItem::working_layer, step_.stream_bytes());
    step_.for_each_run(stage, [&](const LayerRun& run) {
      const StepTensors::Unit& unit = step_.units[run.kind];
      MemoryRise rise;
      rise.allocate({"residual stream", stream_bytes});
      rise.allocate({"carried tensors", programs_.carried_in(stage).held_bytes});
      rise.allocate({"weights", unit.state.gathered + unit.state.prefetched, MemoryItem::gathered_weights});
      if (unit.program->kind == UnitKind::head) {
        // Every tensor rank samples from the whole vocabulary.
        rise.allocate({"logits", job.software.sampler_bytes * limits_.sequences * job.model.vocab, MemoryItem::logits});
        rise.mark();
      } else if (unit.program->kind == UnitKind::layer && !programs_.units.empty()) {
        PassWalk(rise, programs_.units[run.kind]).infer();
      }
      if (rise.peak.total > own.total) own = rise.peak;
    });
    return own;
  }

 private:
  const StepTensors& step_;
  EngineLimits limits_;
  Partition largest_;
  LayerPrograms programs_;
};

/// Transformer Engine's module/base.py makes twelve buffers of a tensor group's tokens. In fp8, eight hold a byte for
/// each value.
double overlap_buffer_bytes(const Job& job, const Partition& partition) {
  const Software& software = job.software;
  if (!software.overlap_tensor || software.modules != Modules::transformer_engine || software.ideal ||
      !software.sequence_parallel || job.layout.tensor == 1 || job.workload.kind != WorkloadKind::train)
    return 0;
  const double gathered_bytes = bytes_of(job.workload.precision);
  return (8 * gathered_bytes + 4 * element_bytes) * partition.tokens * job.model.hidden;
}

/// The most that a stage's micro-batches keep on the host at once.
double offloaded_checkpoint_bytes(const StepTensors& step, int stage) {
  const PipelineSchedule schedule = step.short_schedule();
  double bytes = 0;
  double most_bytes = 0;
  for (const Turn& turn : schedule.turns(stage)) {
    for (const Task& task : turn) {
      const std::optional<TaskKind> kind = PipelineSchedule::work_of(task.chunk, task.kind);
      if (!kind || kind == TaskKind::weight_gradients) continue;
      for (const LayerRun& run : step.programs.chunks[task.chunk])
        bytes += (kind == TaskKind::forward ? run.count : -run.count) * step.units[run.kind].offloaded_bytes;
      most_bytes = std::max(most_bytes, bytes);
    }
  }
  return most_bytes;
}

double stage_host_bytes(const StepTensors& step, int stage) {
  const Job& job = step.job;
  if (job.software.offload.empty()) return 0;
  const double shards = job.software.zero == 3 ? step.partition.shard_group : 1;
  return host_bytes(
      job.software,
      {.weight_bytes = step.sum(stage, [](const StepTensors::Unit& unit) { return unit.state.weight_shard; }),
       .trained_parameters = step.sum(stage, [](const StepTensors::Unit& unit) { return unit.state.trained_shard; }),
       .checkpoint_bytes = offloaded_checkpoint_bytes(step, stage),
       .matrix_parameters = commonest_matrix_parameters(job.model) / job.layout.tensor / shards,
       .one_checkpoint_bytes = step.stream_bytes(),
       .muon_parameters = step.sum(stage, [](const StepTensors::Unit& unit) { return unit.state.muon_shard; })});
}

double fragmentation_bytes(const StepTensors& step, int stage, const ItemBytes& passing) {
  const Software& software = step.job.software;
  if (software.expandable_segments) return 0;
  double largest_bytes = 0;
  step.for_each_run(stage, [&](const LayerRun& run) {
    largest_bytes = std::max(largest_bytes, step.units[run.kind].program->largest_tensor_bytes);
  });
  // Every layer saves tensors of the same sizes, which fill each other's blocks exactly.
  const double short_lived_bytes = passing.total - passing.items[static_cast<int>(MemoryItem::activations)];
  return software.fragmentation * short_lived_bytes + software.largest_tensor_fragmentation * largest_bytes;
}

/// One GPU that trains alone has none of NCCL's buffers, which are about two thirds of the runtime's reserve.
double runtime_bytes(const Job& job) {
  const bool is_alone = job.gpus == 1 && job.workload.kind == WorkloadKind::train;
  return job.software.runtime_reserve_bytes / (is_alone ? 3 : 1);
}

Memory stage_memory(const StepTensors& step, int stage, const ItemBytes& passing) {
  const Job& job = step.job;
  const Software& software = job.software;
  ItemBytes all = step.resident_bytes(stage);
  all.add(passing);
  Memory memory{.item_bytes = all.items, .stage = stage};
  for (double& bytes : memory.item_bytes) bytes = std::round(bytes);  // sums and differences leave dust
  memory.sequence_bytes = step.sequence_bytes(stage);
  memory.fragmentation_bytes = fragmentation_bytes(step, stage, passing) + idle_graph_pool_bytes(step, stage, passing);
  memory.overlap_buffer_bytes = overlap_buffer_bytes(job, step.partition);
  memory.dispatch_buffer_bytes = dispatch_buffer_bytes(job, step.partition);
  const double device_bytes = job.cluster.gpu.memory_bytes;
  if (const std::optional<double> fraction = static_memory_fraction(job)) {
    // Only weights and cache count. What the rest of the memory has beyond a step's needs lies idle.
    const double rest_bytes = device_bytes - *fraction * (device_bytes - software.counted_reserve_bytes);
    const double step_bytes = memory.needed_bytes() - memory[MemoryItem::weights] - memory[MemoryItem::kv_cache];
    memory.limit_bytes = device_bytes;
    memory.reserve_bytes = std::max(runtime_bytes(job), rest_bytes - step_bytes);
    return memory;
  }
  memory.limit_bytes = device_bytes * software.memory_fraction.value_or(1);
  // An engine's fraction bounds its tensors. The CUDA context and the graphs lie in the rest of the memory.
  const double outside_bytes = device_bytes - memory.limit_bytes;
  memory.reserve_bytes = std::max(runtime_bytes(job) - outside_bytes, software.counted_reserve_bytes);
  return memory;
}

/// Of a training job that offloads nothing. A stage is walked only where its bounds cannot tell.
bool fits_by_stage(const StepTensors& step) {
  const auto fits = [&](int stage, const ItemBytes& rise) {
    return stage_memory(step, stage, rise).fits(step.job.software.headroom);
  };
  if (!fits(0, warm_up_rise(step, 0))) return false;
  std::optional<StageRises> rises;
  for (int stage = 0; stage < step.job.layout.pipeline; ++stage) {
    if (step.holds_no_more_than_the_one_before(stage) || fits(stage, most_rise(step, stage))) continue;
    if (!rises) rises.emplace(step);
    if (!fits(stage, rises->peak(stage))) return false;
  }
  return true;
}

Memory fullest_stage(const StepTensors& step) {
  const Job& job = step.job;
  const Partition& partition = step.partition;
  StageRises rises(step);
  const std::optional<EngineStep> engine =
      is_inference(job.workload.kind) ? std::optional<EngineStep>(std::in_place, step) : std::nullopt;
  Memory fullest;
  double most_host_bytes = 0;
  double most_sequences = HUGE_VAL;
  for (int stage = 0; stage < job.layout.pipeline; ++stage) {
    if (step.holds_no_more_than_the_one_before(stage)) continue;
    const ItemBytes passing = rises.peak(stage);
    const Memory memory = stage_memory(step, stage, engine ? engine->peak(stage, passing) : passing);
    if (stage == 0 || memory.needed_bytes() > fullest.needed_bytes()) fullest = memory;
    most_host_bytes = std::max(most_host_bytes, stage_host_bytes(step, stage));
    if (memory.sequence_bytes == 0) continue;
    const double cache_room =
        memory.limit_bytes * (1 - job.software.headroom) - memory.needed_bytes() + memory[MemoryItem::kv_cache];
    most_sequences = std::min(most_sequences, std::max(cache_room, 0.0) / memory.sequence_bytes);
  }
  fullest.cached_bytes = fullest.fragmentation_bytes;
  fullest.host_bytes = most_host_bytes * std::min(job.gpus, job.cluster.fabric.gpus_per_node);
  fullest.host_limit_bytes = job.cluster.fabric.host_memory_bytes;
  if (std::isfinite(most_sequences)) {
    constexpr double most_countable = 1e18;
    fullest.most_sequences = std::min(std::floor(most_sequences) * partition.data, most_countable);
    fullest.cache_tokens = std::min(most_sequences * partition.data * job.workload.context, most_countable);
  }
  return fullest;
}

}  // namespace

Job fullest_pass_job(const Job& job) {
  std::vector<Job> jobs = longest_pass_jobs(job);
  std::vector<double> bytes;
  bytes.reserve(jobs.size());
  for (const Job& pass : jobs) bytes.push_back(peak_memory(pass, partition_of(pass)).needed_bytes());
  return std::move(jobs[std::ranges::max_element(bytes) - bytes.begin()]);
}

Memory peak_memory(const Job& job, const Partition& partition) {
  if (!splits_by_sample(job)) return fullest_stage(StepTensors(job, partition));
  const Job pass = fullest_pass_job(job);
  return peak_memory(pass, partition_of(pass));
}

bool fits_with_headroom(const Job& job, const Partition& partition) {
  std::vector<LayerProgram> units;
  return fits_with_headroom(job, partition, units);
}

bool fits_with_headroom(const Job& job, const Partition& partition, std::vector<LayerProgram>& units) {
  if (splits_by_sample(job)) {
    return std::ranges::all_of(longest_pass_jobs(job),
                               [](const Job& pass) { return fits_with_headroom(pass, partition_of(pass)); });
  }
  const bool has_bounds = job.workload.kind == WorkloadKind::train && job.software.offload.empty();
  if (has_bounds && least_kept_bytes(job, partition) > job.cluster.gpu.memory_bytes) return false;
  StepTensors step(job, partition, std::move(units));
  const bool fits = has_bounds ? fits_by_stage(step) : fullest_stage(step).fits(job.software.headroom);
  units = std::move(step.programs.units);
  return fits;
}

}  // namespace ringsim
