#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "sim/core/errors.hpp"
#include "sim/cost/collectives/transfer_costs.hpp"
#include "sim/cost/kernels/kernel_costs.hpp"
#include "sim/schedule/attention_schedule.hpp"
#include "sim/workload/layout/placement.hpp"
#include "sim/workload/pipeline/pipeline_schedule.hpp"

namespace ringsim {

/// The hardware under a job. It serves every layout and context of the same cluster, GPU count and software preset.
class Machine {
 public:
  /// Once a stop is requested, whatever builds or times a step on it throws Cancelled.
  explicit Machine(const Job& job, std::stop_token stop = {});
  /// For a job with the same links and NCCL as that of `other`, whose routes it shares.
  Machine(const Job& job, const Machine& other);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  const Cluster& cluster() const { return cluster_; }
  const Topology& topology() const { return *topology_; }
  const KernelCosts& kernels() const { return kernels_; }
  const TransferCosts& transfers() const { return transfers_; }
  const std::stop_token& stop() const { return stop_; }
  void throw_if_cancelled() const {
    if (stop_.stop_requested()) throw Cancelled();
  }

  /// Overwrites `flows` with one for a collective, or one for each sender, in the communicator `gpus`. Given
  /// `only_gpu`, the sends that it has no part in are left empty.
  void route(const Pattern& pattern, std::span<const int> gpus, std::vector<LinkLoads>& flows, int only_gpu = -1) const;

  /// The flows that a stage's typical rank takes part in, without their GPUs and loads.
  const std::vector<LinkLoads>& typical_flows(const Placement& placement, const Pattern& pattern, int stage);

  /// Overwrites `flows` with that from each stage's rank `rank` to its receiver's in the pass; empty where a stage
  /// sends nothing. Sends that block are batched with their receives; the others are plain isend and irecv.
  void route_pipeline(const Placement& placement, const PipelineSchedule& schedule, int rank, Pass pass, bool blocking,
                      std::vector<LinkLoads>& flows) const;

  std::shared_ptr<const std::vector<Instruction>> schedule(const AttentionScheme& scheme, Pass pass);

 private:
  struct Shared;

  Machine(const Job& job, std::shared_ptr<const Topology> topology, std::shared_ptr<Shared> shared,
          std::stop_token stop);
  const std::vector<LinkLoads>& flows_of_gpu(const Pattern& pattern, int gpu, std::vector<int> gpus);

  Cluster cluster_;
  std::shared_ptr<const Topology> topology_;
  KernelCosts kernels_;
  TransferCosts transfers_;
  std::shared_ptr<Shared> shared_;
  std::stop_token stop_;
};

/// The pattern without what leaves its links' loads alone. Where two agree in this, their flows differ only in what
/// adopt_shape() sets.
Pattern routes_of(Pattern pattern);
void adopt_shape(const Pattern& pattern, TransferShape& shape);

}  // namespace ringsim
