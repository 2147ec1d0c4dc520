#pragma once

#include <array>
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

enum class Constant;

/// The hardware under a job, as its calibration corrects it. It serves every layout and context of the same cluster,
/// GPU count and software preset.
class Machine {
 public:
  /// Once a stop is requested, whatever builds or times a step on it throws Cancelled.
  explicit Machine(const Job& job, std::stop_token stop = {});
  /// For a what-if of the job on `original`, whose stop and schedules it shares. With the same fabric and NCCL, it
  /// shares the routes too.
  Machine(const Job& job, const Machine& original, bool has_same_links);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  const Cluster& cluster() const { return cluster_; }
  const Topology& topology() const { return *topology_; }
  const KernelCosts& kernels() const { return kernels_; }
  const TransferCosts& transfers() const { return transfers_; }
  /// For the times that kernels() and transfers() do not give; 1 without a calibration.
  double ratio(Constant constant) const;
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
  struct Routes;
  /// The latest of each pass, since a long ring's is slow to build.
  using Schedules = std::array<std::pair<AttentionScheme, std::shared_ptr<const std::vector<Instruction>>>, 2>;

  Machine(const Job& job, std::shared_ptr<Routes> routes, std::shared_ptr<Schedules> schedules, std::stop_token stop);
  const std::vector<LinkLoads>& flows_of_gpu(const Pattern& pattern, int gpu, std::vector<int> gpus);

  Cluster cluster_;
  std::shared_ptr<Routes> routes_;
  const Topology* topology_;
  std::shared_ptr<const TimeRatios> ratios_;  // null without a calibration
  KernelCosts kernels_;
  TransferCosts transfers_;
  std::shared_ptr<Schedules> schedules_;
  std::stop_token stop_;
};

/// The pattern without what leaves its links' loads alone. Where two agree in this, their flows differ only in what
/// adopt_shape() sets.
Pattern routes_of(Pattern pattern);
void adopt_shape(const Pattern& pattern, TransferShape& shape);

}  // namespace ringsim
