#pragma once

#include <array>
#include <vector>

#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

/// One kind of a unit's weights, dense or expert, and the ranks that have the same ones.
struct WeightShard {
  Group shards;    // that ZeRO splits it over
  Group replicas;  // that hold the same shard
  double trained_parameters = 0;
  double weight_bytes = 0;  // before sharding
  double gradient_bytes = 0;
  double gathered_bytes = 0;  // of the weights as ZeRO-3 sends them
};

std::array<WeightShard, 2> weight_shards(const LayerContext& context, const Partition& partition,
                                         const Placement& placement, const Weights& weights);

struct WeightTransfer {
  const char* name = "";
  Pattern pattern;
  double bytes = 0;
  double share = 1;  // of the bucket that it travels in
};

/// What a unit's weights and gradients send around one pass.
struct WeightTraffic {
  std::vector<WeightTransfer> every_pass;
  std::vector<WeightTransfer> once_a_step;  // before the first forward pass, or after the last backward pass
};

WeightTraffic weight_traffic(const Job& job, const std::array<WeightShard, 2>& shards, Pass pass, UnitKind unit);

/// Whether whole weights and gradients stay on the GPU from a step's first micro-batch to its last.
bool stays_unsharded(const LayerContext& context);

/// Whether the MXFP8 copies replace the 16-bit weights. Megatron's ZeRO 1 then gathers through the gradients' buffer.
bool holds_only_mxfp8_weights(const LayerContext& context);

bool offloads(const Software& software, Offload what);

/// The fp32 master copy and the moments. Under Muon, of what AdamW updates.
double optimizer_bytes_per_parameter(const Software& software);

/// What one update reads and writes.
double update_bytes_per_parameter(const Software& software);

}  // namespace ringsim
