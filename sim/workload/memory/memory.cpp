#include "sim/workload/memory/memory.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layout/sharding.hpp"
#include "sim/workload/memory/engine_limits.hpp"

namespace ringsim {
namespace {

/// What a running unit adds at its own peak to what it keeps.
struct TransientBytes {
  double working = 0;
  double ring_buffers = 0;
  double logits = 0;

  double total() const { return working + ring_buffers + logits; }
};

/// The bytes that one copy of a unit brings to a GPU.
struct UnitBytes {
  double weights = 0;
  double gradients = 0;
  double optimizer = 0;
  double host = 0;
  double gathered_weights = 0;  // while it runs
  double whole_gradients = 0;   // until they are reduced
  double kept = 0;              // for each micro-batch
  double offloaded = 0;         // for each micro-batch
  double cache = 0;             // for each sequence
  TransientBytes transient;
};

/// Backward frees the ops from the last to the first, so each runs with those before it still saved.
TransientBytes transient_bytes(const LayerProgram& program, bool saves, double kept, double stream_bytes) {
  TransientBytes peak;
  double saved = 0;
  for (const LayerOp& op : program.ops) {
    double temporary = 0;
    double buffers = 0;
    for (const LayerTensor& tensor : program.tensors_of(op)) {
      if (tensor.lifetime == Lifetime::saved && saves) saved += tensor.bytes;
      if (tensor.lifetime == Lifetime::temporary) temporary += tensor.bytes;
      if (tensor.lifetime == Lifetime::communication_buffer) buffers += tensor.bytes;
    }
    const bool holds_logits = op.role == OpRole::loss || op.role == OpRole::sampling;
    const TransientBytes now{saved - kept + stream_bytes + (holds_logits ? 0 : temporary), buffers,
                             holds_logits ? temporary : 0};
    if (now.total() > peak.total()) peak = now;
  }
  return peak;
}

double sequence_cache_bytes(const LayerContext& context, const Layer& layer) {
  double bytes = 0;
  for_each_part(layer, [&](const auto& kind, const auto& part) { bytes += kind.rank_cache_bytes(part, context); });
  return bytes;
}

void add_weights(UnitBytes& bytes, const Software& software, const WeightShard& shard) {
  const double shards = shard.shards.size;
  const bool offloads_weights = offloads(software, Offload::parameters);
  const bool offloads_optimizer = offloads(software, Offload::optimizer);
  const bool is_gathered = offloads_weights || (software.zero == 3 && shards > 1);
  const double cast_bytes = is_gathered && software.gathers_from_master ? element_bytes * shard.trained_parameters : 0;
  (offloads_weights ? bytes.host : bytes.weights) +=
      (shard.weight_bytes - cast_bytes) / (software.zero == 3 ? shards : 1);
  (offloads_optimizer && software.zero >= 2 ? bytes.host : bytes.gradients) +=
      shard.gradient_bytes / (software.zero >= 2 ? shards : 1);
  (offloads_optimizer ? bytes.host : bytes.optimizer) +=
      shard.trained_parameters * optimizer_bytes_per_parameter(software) / shards;
  if (software.gradient_buckets && software.zero < 2 && shards * shard.replicas.size > 1)
    bytes.gradients += element_bytes * shard.trained_parameters;
  if (is_gathered) bytes.gathered_weights += shard.weight_bytes;
  if (software.zero >= 2 && (shards > 1 || offloads_optimizer)) bytes.whole_gradients += shard.gradient_bytes;
}

/// The residual stream in inference, and its gradient in training. Autograd also holds the layer's output and the
/// gradient that arrived for it.
double residual_bytes(const Job& job, const Partition& partition) {
  if (job.workload.kind == WorkloadKind::attention) return 0;
  const int copies = job.workload.kind == WorkloadKind::train && !job.software.ideal ? 3 : 1;
  return copies * element_bytes * partition.tokens * job.model.hidden /
         (job.software.sequence_parallel ? job.layout.tensor : 1);
}

UnitBytes unit_bytes(const Job& job, const Partition& partition, const LayerProgram& program, const Layer* layer) {
  const Software& software = job.software;
  const bool is_training = job.workload.kind == WorkloadKind::train;
  const bool is_serving = is_inference(job.workload.kind);
  UnitBytes bytes;
  for (const WeightShard& shard :
       weight_shards(job, partition, Placement(job.layout, partition.data), program.weights)) {
    add_weights(bytes, software, shard);
  }
  if (is_training && stored_weight_bits(job) == 16 && job.workload.precision == DataType::fp8) {
    const double cast_bytes = program.weights.dense.low_precision + program.weights.expert.low_precision;
    (bytes.gathered_weights > 0 ? bytes.gathered_weights : bytes.weights) += cast_bytes;
  }
  if (is_serving && layer != nullptr) bytes.cache = sequence_cache_bytes(job, *layer);
  if (!is_serving) bytes.kept = program.kept_bytes(software.recompute);
  if (is_training && program.kind == UnitKind::layer && offloads(software, Offload::checkpoints))
    std::swap(bytes.kept, bytes.offloaded);

  bytes.transient = transient_bytes(program, !is_serving, bytes.kept, residual_bytes(job, partition));
  if (software.overlap_offload) bytes.transient.working += bytes.offloaded;  // the next layer's, prefetched
  return bytes;
}

/// An engine gives its cache only what its largest step leaves: one that prefills a whole token budget, and then
/// samples for its most sequences. A prefill job's own pass is that step's.
void make_room_for_engine(std::vector<UnitBytes>& units, const Job& job, const Partition& partition) {
  const EngineLimits limits = engine_limits(job);
  const auto raise = [](UnitBytes& unit, const TransientBytes& transient) {
    if (transient.total() > unit.transient.total()) unit.transient = transient;
  };
  Partition largest = partition;
  const std::int64_t budget = ceil_div(limits.token_budget, std::int64_t{job.layout.ring} * job.layout.ulysses);
  if (job.workload.kind == WorkloadKind::decode && budget > partition.tokens) {
    largest.tokens = budget;
    const LayerPrograms programs = layer_programs(job, largest);
    for (std::size_t unit = 0; unit < partition.kinds.size(); ++unit) {
      raise(units[unit], transient_bytes(programs.units[unit], false, 0, residual_bytes(job, largest)));
    }
  }
  // Every tensor rank samples from the whole vocabulary.
  raise(units.back(), {.working = residual_bytes(job, largest),
                       .logits = job.software.sampler_bytes * limits.sequences * job.model.vocab});
}

/// The most that a stage keeps at once, where a micro-batch leaves `chunk_bytes[v]` in its v-th chunk.
double most_in_flight(const PipelineSchedule& schedule, int stage, const std::vector<double>& chunk_bytes) {
  return schedule.has_backward() ? schedule.peak_kept_bytes(stage, chunk_bytes) : chunk_bytes.front();
}

Memory stage_memory(const Job& job, const Partition& partition, const LayerPrograms& programs,
                    const std::vector<UnitBytes>& units, int stage) {
  const Software& software = job.software;
  Memory memory{.stage = stage};
  std::vector<double> kept(job.layout.virtual_stages);
  std::vector<double> offloaded(job.layout.virtual_stages);
  TransientBytes transient;
  double largest_unit = 0;
  double largest_gradients = 0;
  double all_units = 0;
  double all_gradients = 0;
  for (int turn = 0; turn < job.layout.virtual_stages; ++turn) {
    for (const LayerRun& run : programs.chunks[partition.schedule.chunk_at(stage, turn)]) {
      const UnitBytes& unit = units[run.kind];
      memory[MemoryItem::weights] += run.count * unit.weights;
      memory[MemoryItem::gradients] += run.count * unit.gradients;
      memory[MemoryItem::optimizer] += run.count * unit.optimizer;
      memory.host_bytes += run.count * unit.host;
      memory.sequence_bytes += run.count * unit.cache;
      kept[turn] += run.count * unit.kept;
      offloaded[turn] += run.count * unit.offloaded;
      all_units += run.count * unit.gathered_weights;
      all_gradients += run.count * unit.whole_gradients;
      largest_unit = std::max(largest_unit, unit.gathered_weights);
      largest_gradients = std::max(largest_gradients, unit.whole_gradients);
      if (unit.transient.total() > transient.total()) transient = unit.transient;
    }
  }
  const bool stays_gathered = software.zero == 3 && (!software.reshard_after_forward || stays_unsharded(job));
  const double running_units = std::min(all_units, (software.overlap_data ? 2 : 1) * largest_unit);
  memory[MemoryItem::gathered_weights] =
      (stays_gathered ? all_units : running_units) + (stays_unsharded(job) ? all_gradients : largest_gradients);
  // At its peak a unit may already have freed some of what it kept.
  memory[MemoryItem::activations] = most_in_flight(partition.schedule, stage, kept) + std::min(transient.working, 0.0);
  memory[MemoryItem::working_layer] = std::max(transient.working, 0.0);
  memory[MemoryItem::ring_buffers] = transient.ring_buffers;
  memory[MemoryItem::logits] = transient.logits;
  memory[MemoryItem::kv_cache] = memory.sequence_bytes * ceil_div(partition.batch, partition.data);

  const double passing_bytes = memory[MemoryItem::gathered_weights] + memory[MemoryItem::activations] +
                               memory[MemoryItem::working_layer] + transient.ring_buffers + transient.logits;
  memory.fragmentation_bytes = software.fragmentation * passing_bytes;
  if (software.overlap_tensor && job.layout.tensor > 1 && software.modules == Modules::transformer_engine &&
      job.workload.kind == WorkloadKind::train)
    memory[MemoryItem::ring_buffers] += 12.0 * partition.tokens * job.model.hidden * element_bytes;
  memory.limit_bytes = job.cluster.gpu.memory_bytes * software.memory_fraction;
  // An engine's fraction bounds its tensors. The CUDA context and the graphs lie in the rest of the memory.
  const double outside_bytes = job.cluster.gpu.memory_bytes - memory.limit_bytes;
  memory.reserve_bytes = std::max(software.runtime_reserve_bytes - outside_bytes, 0.0);
  memory.host_bytes += most_in_flight(partition.schedule, stage, offloaded);
  return memory;
}

}  // namespace

Memory peak_memory(const Job& job, const Partition& partition) {
  const LayerPrograms programs = layer_programs(job, partition);
  std::vector<UnitBytes> units;
  units.reserve(programs.units.size());
  for (std::size_t unit = 0; unit < programs.units.size(); ++unit) {
    const Layer* layer = unit < partition.kinds.size() ? partition.kinds[unit] : nullptr;
    units.push_back(unit_bytes(job, partition, programs.units[unit], layer));
  }
  if (is_inference(job.workload.kind)) make_room_for_engine(units, job, partition);
  Memory fullest;
  double most_host_bytes = 0;
  double most_sequences = HUGE_VAL;
  for (int stage = 0; stage < job.layout.pipeline; ++stage) {
    const Memory memory = stage_memory(job, partition, programs, units, stage);
    if (stage == 0 || memory.needed_bytes() > fullest.needed_bytes()) fullest = memory;
    most_host_bytes = std::max(most_host_bytes, memory.host_bytes);
    if (memory.sequence_bytes == 0) continue;
    const double cache_room =
        memory.limit_bytes * (1 - job.software.headroom) - memory.needed_bytes() + memory[MemoryItem::kv_cache];
    most_sequences = std::min(most_sequences, std::max(cache_room, 0.0) / memory.sequence_bytes);
  }
  fullest.host_bytes = most_host_bytes * std::min(job.gpus, job.cluster.fabric.gpus_per_node);
  fullest.host_limit_bytes = job.cluster.fabric.host_memory_bytes;
  if (std::isfinite(most_sequences)) {
    constexpr double most_countable = 1e18;
    fullest.most_sequences = std::min(std::floor(most_sequences) * partition.data, most_countable);
    fullest.cache_tokens = std::min(most_sequences * partition.data * job.workload.context, most_countable);
  }
  return fullest;
}

}  // namespace ringsim
