#include "sim/workload/layout/sharding.hpp"

#include <algorithm>
#include <numeric>

namespace ringsim {
namespace {

double moment_bytes(const Software& software) {
  return (software.optimizer == Optimizer::adan ? 4 : 2) * software.optimizer_state_bits / 8.0;
}

}  // namespace

std::array<WeightShard, 2> weight_shards(const LayerContext& context, const Partition& partition,
                                         const Placement& placement, const Weights& weights) {
  const Software& software = context.software;
  const auto shard = [&](const Weights::Share& share, const Group& all, int shard_group) {
    const int shards = software.zero == 0 ? 1 : shard_group;
    const double weight_bytes = element_bytes * share.all - share.saved_bytes;
    const bool casts = software.fp8_gathers && context.workload.precision == DataType::fp8 && share.saved_bytes == 0;
    return WeightShard{{all.pool, all.stride, shards},
                       {all.pool, all.stride * shards, all.size / shards},
                       share.trained,
                       weight_bytes,
                       share.trained * software.gradient_bits / 8,
                       weight_bytes - (casts ? share.low_precision : 0)};
  };
  // A shard group of experts covers the same GPUs as one of dense weights.
  const Group experts = placement.expert_replicas();
  const int expert_shards =
      std::gcd(experts.size, std::max(1, partition.shard_group * context.layout.tensor / experts.stride));
  return {shard(weights.dense, placement.dense_replicas(), partition.shard_group),
          shard(weights.expert, experts, expert_shards)};
}

WeightTraffic weight_traffic(const LayerContext& context, const std::array<WeightShard, 2>& shards, Pass pass) {
  const Software& software = context.software;
  WeightTraffic traffic;
  const auto add = [](std::vector<WeightTransfer>& to, const char* name, const Pattern& pattern, double bytes) {
    if (pattern.group.size > 1 && bytes > 0) to.push_back({name, pattern, bytes});
  };
  for (const WeightShard& shard : shards) {
    const Pattern gather{Collective::all_gather, shard.shards};
    const bool once = stays_unsharded(context);
    if (software.zero == 3 && (pass == Pass::forward || (software.reshard_after_forward && !once))) {
      add(once ? traffic.once_a_step : traffic.every_pass, "gather weights", gather, shard.gathered_bytes);
    } else if (pass == Pass::forward) {
      add(traffic.once_a_step, "gather weights", gather, element_bytes * shard.trained_parameters);
    }
    if (pass == Pass::forward) continue;
    add(software.zero >= 2 && !once ? traffic.every_pass : traffic.once_a_step, "reduce gradients",
        {Collective::reduce_scatter, shard.shards}, shard.gradient_bytes);
    add(traffic.once_a_step, "reduce gradients", {Collective::all_reduce, shard.replicas},
        shard.gradient_bytes / shard.shards.size);
  }
  return traffic;
}

bool stays_unsharded(const LayerContext& context) {
  return context.software.pipeline_keeps_weights && context.layout.pipeline > 1 &&
         context.workload.kind == WorkloadKind::train;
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
