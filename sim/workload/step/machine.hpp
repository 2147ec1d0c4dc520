#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "sim/cost/collectives/transfer_costs.hpp"
#include "sim/cost/kernels/kernel_costs.hpp"
#include "sim/workload/layout/placement.hpp"
#include "sim/workload/pipeline/pipeline_schedule.hpp"

namespace ringsim {

/// The hardware under a job. It serves every layout and context of the same cluster, GPU count and software preset.
class Machine {
 public:
  explicit Machine(const Job& job);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  const Cluster& cluster() const { return cluster_; }
  const Topology& topology() const { return topology_; }
  const KernelCosts& kernels() const { return kernels_; }
  const TransferCosts& transfers() const { return transfers_; }

  /// One flow for a collective, or one for each sender, in the communicator of the stage's ranks `members`.
  std::vector<LinkLoads> flows(const Placement& placement, const Pattern& pattern, int stage,
                               const std::vector<int>& members) const;

  /// The flows that a stage's typical rank takes part in, without their GPUs and loads.
  const std::vector<LinkLoads>& typical_flows(const Placement& placement, const Pattern& pattern, int stage);

  /// The flow from each stage's rank `rank` to its receiver's in that pass; empty where a stage sends nothing.
  /// Sends that block are batched with their receives; the others are plain isend and irecv.
  std::vector<LinkLoads> pipeline_flows(const Placement& placement, const PipelineSchedule& schedule, int rank,
                                        Pass pass, bool blocking) const;

 private:
  Cluster cluster_;
  Topology topology_;
  KernelCosts kernels_;
  TransferCosts transfers_;
  std::map<std::tuple<Pattern, int, std::vector<int>>, std::vector<LinkLoads>> typical_flows_;
};

}  // namespace ringsim
