#include "sim/workload/layout/sharding.hpp"

#include <algorithm>
#include <numeric>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

double moment_bytes(const Software& software) {
  return (software.optimizer == Optimizer::adan ? 4 : 2) * software.optimizer_state_bits / 8.0;
}

/// Transformers stacks a layer's experts in one tensor, and FSDP2 pads it to a whole number of them on each rank.
double expert_padding(const LayerContext& context, const Partition& partition, int shards) {
  if (context.software.modules != Modules::transformers || context.software.sharding != Sharding::fsdp2) return 1;
  for (const Layer* layer : partition.kinds) {
    const auto* moe = find_part<Moe>(*layer);
    if (moe == nullptr) continue;
    const std::int64_t experts = ceil_div(moe->experts, context.layout.expert);
    return 1.0 * ceil_div(experts, std::int64_t{shards}) * shards / experts;
  }
  return 1;
}

/// torchtitan's chunked loss frees the head, with which the final norm is gathered, in the middle of their passes. It
/// does that and reduces the head in every micro-batch, even of a pipeline.
bool is_resharded_by_loss(const Software& software, UnitKind unit) {
  return software.modules == Modules::torchtitan && software.chunked_loss && unit == UnitKind::head &&
         software.zero >= 2;
}

/// The times that a pass of each micro-batch gathers the unit's weights. 0 in forward: they are gathered once a step.
int gathers_in_pass(const Job& job, UnitKind unit, Pass pass) {
  const Software& software = job.software;
  const bool is_fsdp2 = software.sharding == Sharding::fsdp2 && !software.ideal;
  if (is_resharded_by_loss(software, unit)) return pass == Pass::backward && !stays_unsharded(job) ? 2 : 1;
  // FSDP2 frees the weights after every backward pass, so what stands for its ZeRO 2 gathers for each micro-batch too.
  if (software.zero < (is_fsdp2 ? 2 : 3) || stays_unsharded(job)) return 0;
  // Megatron's FSDP units are its layers. The other weights stay whole.
  if (software.modules == Modules::transformer_engine && !software.ideal && unit != UnitKind::layer) return 0;
  if (pass == Pass::forward) return 1;
  // FSDP2 keeps the head, whose backward pass comes straight after its forward pass. A tied table is the head's.
  const bool is_heads = unit == UnitKind::head || (unit == UnitKind::embedding && job.model.tied_embeddings);
  return software.zero == 3 && software.reshard_after_forward && !(is_fsdp2 && is_heads) ? 1 : 0;
}

/// The share of a collective that one unit's once-a-step traffic fills. FSDP2 has a collective for each unit; the
/// others fill buckets, which do not reach beyond a chunk of the pipeline.
double bucket_share(const Job& job, const WeightShard& shard, UnitKind unit) {
  const Software& software = job.software;
  if (unit != UnitKind::layer || software.sharding == Sharding::fsdp2 || shard.trained_parameters == 0) return 1;
  const Layout& layout = job.layout;
  const double least = std::min(1.0, 1.0 * layout.pipeline * layout.virtual_stages / std::ssize(job.model.layers));
  const bool is_megatron = software.sharding == Sharding::megatron;
  // Megatron cuts only what it overlaps, and only a pipeline's first chunk. With one chunk a stage, that is the
  // one whose traffic no bubble hides.
  if (is_megatron && (layout.virtual_stages > 1 || !software.overlap_data)) return least;
  constexpr double deepspeed_bucket = 5e8;
  const double usual = is_megatron ? std::max(4e7, 1e6 * shard.shards.size * shard.replicas.size) : deepspeed_bucket;
  return std::clamp(shard.trained_parameters / software.bucket_parameters.value_or(usual), least, 1.0);
}

/// What is gathered after an update. Megatron's ZeRO 1 and 2 cast their shards to fp8 first, if Adam runs on the GPU.
double updated_bytes(const Software& software, const WeightShard& shard) {
  const bool casts = software.sharding == Sharding::megatron && software.lora_rank == 0 &&
                     software.optimizer != Optimizer::muon && !offloads(software, Offload::optimizer);
  const double wide_bytes = element_bytes * shard.trained_parameters;
  if (software.zero == 3) return shard.gathered_bytes;
  return casts ? wide_bytes - (shard.weight_bytes - shard.gathered_bytes) : wide_bytes;
}

}  // namespace

std::array<WeightShard, 2> weight_shards(const LayerContext& context, const Partition& partition,
                                         const Placement& placement, const Weights& weights) {
  const Software& software = context.software;
  const auto shard = [&](const Weights::Share& share, const Group& all, int shard_group, double padding = 1) {
    const int shards = software.zero == 0 ? 1 : shard_group;
    const double weight_bytes = padding * (element_bytes * share.all - share.saved_bytes);
    // Weights with block scales travel in 16 bits, and each rank quantizes them both ways.
    const bool casts = software.fp8_gathers && context.workload.precision == DataType::fp8 && share.saved_bytes == 0;
    return WeightShard{{all.pool, all.stride, shards},
                       {all.pool, all.stride * shards, all.size / shards},
                       padding * share.trained,
                       weight_bytes,
                       padding * share.trained * software.gradient_bits / 8,
                       weight_bytes - (casts ? padding * share.low_precision : 0)};
  };
  // A shard group of experts covers the same GPUs as one of dense weights.
  const Group experts = placement.expert_replicas();
  const int expert_shards =
      std::gcd(experts.size, std::max(1, partition.shard_group * context.layout.tensor / experts.stride));
  const bool may_pad = weights.expert.all > 0 && software.zero > 0;
  return {
      shard(weights.dense, placement.dense_replicas(), partition.shard_group),
      shard(weights.expert, experts, expert_shards, may_pad ? expert_padding(context, partition, expert_shards) : 1)};
}

WeightTraffic weight_traffic(const Job& job, const std::array<WeightShard, 2>& shards, Pass pass, UnitKind unit) {
  const Software& software = job.software;
  WeightTraffic traffic;
  const bool once = stays_unsharded(job);
  const int gathers = gathers_in_pass(job, unit, pass);
  const bool reduces_each_pass = software.zero >= 2 && (!once || is_resharded_by_loss(software, unit));
  const bool is_fsdp2 = software.sharding == Sharding::fsdp2 && software.zero >= 2 && !software.ideal;
  // Under ZeRO 0 accelerate runs DistributedDataParallel, which reduces the gradients of fp32 weights as they are.
  const bool is_ddp =
      software.modules == Modules::transformers && software.sharding == Sharding::fsdp2 && software.zero == 0;
  const double widening = is_ddp ? 32.0 / software.gradient_bits : 1;
  for (const WeightShard& shard : shards) {
    const auto add = [&](std::vector<WeightTransfer>& to, const char* name, const Pattern& pattern, double bytes) {
      if (pattern.group.size > 1 && bytes > 0)
        to.push_back({name, pattern, bytes, &to == &traffic.once_a_step ? bucket_share(job, shard, unit) : 1});
    };
    const Pattern gather{Collective::all_gather, shard.shards};
    for (int count = 0; count < gathers; ++count)
      add(traffic.every_pass, "gather weights", gather, shard.gathered_bytes);
    if (pass == Pass::forward) {
      if (gathers == 0 || once) add(traffic.once_a_step, "gather weights", gather, updated_bytes(software, shard));
      continue;
    }
    const double gradient_bytes = widening * shard.gradient_bytes;
    add(reduces_each_pass ? traffic.every_pass : traffic.once_a_step, "reduce gradients",
        {Collective::reduce_scatter, shard.shards}, gradient_bytes);
    add(reduces_each_pass && is_fsdp2 ? traffic.every_pass : traffic.once_a_step, "reduce gradients",
        {Collective::all_reduce, shard.replicas}, gradient_bytes / shard.shards.size);
  }
  return traffic;
}

bool stays_unsharded(const LayerContext& context) {
  return context.software.pipeline_keeps_weights && context.layout.pipeline > 1 &&
         context.workload.kind == WorkloadKind::train;
}

bool holds_only_mxfp8_weights(const LayerContext& context) {
  const Software& software = context.software;
  return context.workload.precision == DataType::mxfp8 && software.fp8_gathers && software.zero == 1 &&
         software.sharding == Sharding::megatron && software.optimizer != Optimizer::muon &&
         !offloads(software, Offload::optimizer);
}

bool offloads(const Software& software, Offload what) { return std::ranges::count(software.offload, what) > 0; }

double optimizer_bytes_per_parameter(const Software& software) { return 4 + moment_bytes(software); }

double update_bytes_per_parameter(const Software& software) {
  // The gradient is read for its norm and for the update, the state is read and written, and the weight written.
  const double fused_bytes =
      2 * software.gradient_bits / 8.0 + 2 * optimizer_bytes_per_parameter(software) + element_bytes;
  // PyTorch's foreach AdamW makes eight passes, which move 80 bytes of fp32 where one kernel moves 28.
  return software.fused_optimizer ? fused_bytes : fused_bytes * 80 / 28;
}

}  // namespace ringsim
