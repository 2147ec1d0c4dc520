#include "sim/workload/memory/unit_state.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/layers/graphs.hpp"
#include "sim/workload/layers/module_facts.hpp"
#include "sim/workload/layout/muon.hpp"
#include "sim/workload/layout/sharding.hpp"

namespace ringsim {
namespace {

constexpr double fp32_bytes = 4;

/// Megatron's FSDP leaves this many gradients in its queue of reductions, or two layers' if that is more, and gathers
/// half as many weights ahead (megatron_fsdp.py, suggested_communication_unit_size).
constexpr double megatron_queue_parameters = 1e9;

/// For each of QLoRA's weights: a byte for 64 of them, and fp32 for 256 of those. FSDP2 does not shard them.
constexpr double bitsandbytes_scale_bytes = (1 + 4.0 / 256) / 64;

// Defaults of DeepSpeed's zero/config.py.
constexpr double deepspeed_live_parameters = 1e9;
constexpr double deepspeed_bucket_parameters = 5e8;
constexpr double deepspeed_update_parameters = 1e9;  // sub_group_size

/// FSDP2 gathers and casts each unit around its passes, even over one rank. ZeRO-1 is not among its modes.
bool runs_fsdp2(const Job& job) {
  return job.software.sharding == Sharding::fsdp2 && job.software.zero != 1 && job.workload.kind == WorkloadKind::train;
}

/// The 16-bit weights that a rank stores, where they are not cast from the optimizer's fp32 ones.
double stored_weight_bytes(const Software& software, const WeightShard& shard, bool is_cast, bool trains) {
  if (!is_cast) return shard.weight_bytes;
  const double frozen_bytes = shard.weight_bytes - element_bytes * shard.trained_parameters;
  // torchtitan keeps even frozen weights in fp32.
  const bool is_wide = trains && software.modules != Modules::transformers && software.weight_bits.value_or(16) == 16;
  return is_wide ? 2 * frozen_bytes : frozen_bytes;
}

void add_fsdp2_shard(UnitState& state, const Job& job, const WeightShard& shard, bool autocasts) {
  const Software& software = job.software;
  const double shards = shard.shards.size;
  const double master_gradients =
      software.gathers_from_master ? fp32_bytes * shard.trained_parameters : shard.gradient_bytes;
  state.weight_shard += stored_weight_bytes(software, shard, software.gathers_from_master, true) / shards;
  // A graph needs them to stay in place, so torchtitan then zeroes its gradients and does not free them.
  double& gradient_bytes = has_graphs(job) ? state.gradients : state.gradient_shard;
  if (!offloads(software, Offload::optimizer)) gradient_bytes += master_gradients / shards;
  if (autocasts) {
    // Only the casts of trained weights are made, and DistributedDataParallel has a bucket for every gradient.
    state.gathered += element_bytes * shard.trained_parameters;
    if (shard.replicas.size > 1) state.gradients += master_gradients;
    return;
  }
  state.gathered += shard.weight_bytes;
  if (shards > 1) state.gather_buffer += shard.gathered_bytes;
  (stays_unsharded(job) ? state.whole_gradients : state.bucket) += shard.gradient_bytes;
}

/// Of Megatron-LM and DeepSpeed, whose gradients have their place from the start.
void add_flat_shard(UnitState& state, const Job& job, const WeightShard& shard) {
  const Software& software = job.software;
  const double shards = shard.shards.size;
  const bool offloads_optimizer = offloads(software, Offload::optimizer);
  const bool is_gathered = offloads(software, Offload::parameters) || (software.zero == 3 && shards > 1);
  state.weight_shard += stored_weight_bytes(software, shard, is_gathered && software.gathers_from_master,
                                            job.workload.kind == WorkloadKind::train) /
                        (software.zero == 3 ? shards : 1);
  if (!offloads_optimizer || software.zero < 2)
    state.gradients += shard.gradient_bytes / (software.zero >= 2 ? shards : 1);
  if (software.gradient_buckets && software.zero < 2 && shards * shard.replicas.size > 1)
    state.gradients += element_bytes * shard.trained_parameters;
  if (is_gathered) state.gathered += shard.weight_bytes;
  if (software.zero < 2 || (shards == 1 && !offloads_optimizer) || software.sharding == Sharding::deepspeed) return;
  (stays_unsharded(job) ? state.whole_gradients : state.bucket) += shard.gradient_bytes;
}

Reshard reshard_of(const Job& job, const LayerProgram& program, bool autocasts) {
  const UnitKind kind = program.kind;
  const Software& software = job.software;
  if (job.workload.kind != WorkloadKind::train) return Reshard::after_each_pass;
  if (stays_unsharded(job)) return Reshard::after_the_step;
  if (!runs_fsdp2(job)) {
    const bool stays = software.zero == 3 && !software.reshard_after_forward;
    return stays ? Reshard::after_backward : Reshard::after_each_pass;
  }
  // Backward starts with the head, and a tied table is in the head's unit.
  const bool is_heads = kind == UnitKind::head || (kind == UnitKind::embedding && job.model.tied_embeddings);
  if (autocasts) {
    const bool is_saved = kind == UnitKind::layer && program.recompute == Recompute::none;
    return is_heads || is_saved ? Reshard::after_backward : Reshard::after_each_pass;
  }
  const bool stays = is_heads || software.zero != 3 || !software.reshard_after_forward;
  return stays ? Reshard::after_backward : Reshard::after_each_pass;
}

/// How far the gathers run ahead of a unit, and its reductions behind it.
void add_flat_windows(UnitState& state, const Job& job, const LayerProgram& program, double layers_bytes) {
  const Software& software = job.software;
  const UnitKind kind = program.kind;
  const bool prefetches = software.overlap_data && state.gathered > 0 && state.reshard == Reshard::after_each_pass;
  state.fills_bucket = true;
  if (software.ideal || job.workload.kind != WorkloadKind::train) {
    state.prefetched = prefetches && kind == UnitKind::layer ? state.gathered : 0;
  } else if (software.sharding == Sharding::deepspeed) {
    // It gathers matrix by matrix, and keeps those that it will soon need again. A layer's experts are one module.
    const double live_bytes = std::min(element_bytes * deepspeed_live_parameters, layers_bytes);
    if (kind == UnitKind::layer && state.gathered > 0)
      state.gathered = std::max(live_bytes, element_bytes * program.weights.expert.all);
    if (kind == UnitKind::embedding && job.model.tied_embeddings) state.reshard = Reshard::after_backward;
    if (kind == UnitKind::head && software.zero == 3 && job.gpus > 1) state.prefetched = live_bytes;
  } else {
    // The embedding and the head are in no unit, and stay gathered.
    if (kind != UnitKind::layer && state.gathered > 0) state.reshard = Reshard::after_the_step;
    if (prefetches && kind == UnitKind::head)
      state.prefetched = std::min(element_bytes * megatron_queue_parameters / 2, layers_bytes);
    if (prefetches && kind == UnitKind::layer) {
      const double ahead = std::ceil(element_bytes * megatron_queue_parameters / 2 / state.gathered);
      state.prefetched = std::min(ahead * state.gathered, std::max(layers_bytes - state.gathered, 0.0));
    }
    const double queue_bytes = megatron_queue_parameters * software.gradient_bits / 8;
    state.queue = software.overlap_data ? std::max(queue_bytes, 1.99 * state.bucket) : 0;
  }
}

/// What training in a narrow type adds for each weight of the layers' matrices.
double quantized_copy_bytes(const Job& job) {
  const Software& software = job.software;
  const DataType precision = job.workload.precision;
  // Transformer Engine keeps block scales for both orientations. torchao makes each as a product needs it.
  const bool keeps_both = has_block_scales(precision) && software.modules == Modules::transformer_engine;
  const double copy_bytes = scaled_bytes_of(precision);
  if (stored_weight_bits(job) < 16) return keeps_both ? copy_bytes : 0;  // frozen weights are one of the copies
  if (!keeps_both) return copy_bytes;
  return 2 * copy_bytes - (holds_only_mxfp8_weights(job) ? element_bytes : 0);
}

/// A matrix has one moment in place of AdamW's two.
void adjust_for_muon(UnitState& state, const Job& job, const LayerProgram& program,
                     const std::array<WeightShard, 2>& shards) {
  for (const MuonMatrices& matrices : muon_matrices(job, program)) {
    const int ranks = shards[matrices.routed ? 1 : 0].shards.size;
    const double parameters = matrices.rank_parameters() / ranks;
    state.muon_shard += parameters;
    if (!offloads(job.software, Offload::optimizer))
      state.optimizer -= parameters * job.software.optimizer_state_bits / 8;
    if (job.software.ideal) continue;
    state.update_workspace =
        std::max(state.update_workspace, muon_workspace_bytes(matrices, muon_batch(job.software, matrices, ranks)));
  }
}

void adjust_for_loss(UnitState& head, const Job& job, const ModuleFacts& facts) {
  const bool is_trls = job.software.chunked_loss && facts.is_transformers;
  head.gathers_next_late = !is_trls;
  // Under peft, TRL's chunked loss fetches the head's weights itself. torchtitan's reduces their gradients itself.
  if (is_trls && facts.is_frozen) head.gather_buffer = 0;
  if (job.software.chunked_loss && facts.is_torchtitan) head.bucket = 0;
}

}  // namespace

UnitState unit_state(const Job& job, const Partition& partition, const LayerProgram& program, double layers_bytes) {
  const Software& software = job.software;
  const bool is_fsdp2 = runs_fsdp2(job);
  const ModuleFacts facts(job, partition);
  const bool autocasts = facts.autocasts;
  UnitState state{.reshard = reshard_of(job, program, autocasts)};
  const std::array<WeightShard, 2> shards =
      weight_shards(job, partition, Placement(job.layout, partition.data), program.weights);
  for (const WeightShard& shard : shards) {
    state.trained_shard += shard.trained_parameters / shard.shards.size;
    is_fsdp2 ? add_fsdp2_shard(state, job, shard, autocasts) : add_flat_shard(state, job, shard);
  }
  if (!offloads(software, Offload::parameters)) state.weights = state.weight_shard;
  if (!offloads(software, Offload::optimizer))
    state.optimizer = state.trained_shard * optimizer_bytes_per_parameter(software);
  if (software.optimizer == Optimizer::muon) adjust_for_muon(state, job, program, shards);
  if (job.workload.kind != WorkloadKind::train) state.bucket = 0;
  if (job.workload.kind == WorkloadKind::train && is_narrow(job.workload.precision)) {
    (state.gathered > 0 ? state.gathered : state.weights) +=
        quantized_copy_bytes(job) * (program.weights.dense.low_precision + program.weights.expert.low_precision);
  }
  if (program.kind == UnitKind::head) adjust_for_loss(state, job, facts);
  if (is_fsdp2 && facts.is_transformers && facts.is_frozen && software.weight_bits == 4 && !autocasts)
    state.weights += bitsandbytes_scale_bytes * program.weights.dense.low_precision;
  if (!is_fsdp2) {
    add_flat_windows(state, job, program, layers_bytes);
  } else if (job.model.tied_embeddings && job.layout.pipeline == 1 && program.kind != UnitKind::layer &&
             software.lora_rank == 0) {
    state.lent_gradient = element_bytes * job.model.hidden * ceil_div(job.model.vocab, job.layout.tensor);
  }
  return state;
}

double reduction_bucket_bytes(const Job& job, double trained_parameters) {
  const Software& software = job.software;
  if (software.sharding != Sharding::deepspeed || software.zero == 0 || trained_parameters == 0) return 0;
  return deepspeed_bucket_parameters * software.gradient_bits / 8;
}

double update_temporary_bytes(const Job& job, double trained_shard) {
  const Software& software = job.software;
  if (software.ideal || offloads(software, Offload::optimizer)) return 0;
  // PyTorch's foreach AdamW makes the roots of all second moments at once.
  const double roots_bytes = software.fused_optimizer ? 0 : fp32_bytes * trained_shard;
  if (software.gradient_bits == 32 || runs_fsdp2(job)) return roots_bytes;
  // 16-bit gradients are widened, and DeepSpeed first lays them flat.
  if (software.sharding != Sharding::deepspeed) return roots_bytes + fp32_bytes * trained_shard;
  const double at_once = software.zero == 3 ? std::min(trained_shard, deepspeed_update_parameters) : trained_shard;
  return roots_bytes + (element_bytes + fp32_bytes) * at_once;
}

}  // namespace ringsim
