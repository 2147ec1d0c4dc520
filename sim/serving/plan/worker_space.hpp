#pragma once

#include <optional>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/serving/plan/deployment.hpp"
#include "sim/serving/pools/pool_jobs.hpp"
#include "sim/serving/serving.hpp"
#include "sim/workload/layout/degree_limits.hpp"
#include "sim/workload/layout/refusals.hpp"

namespace ringsim {

/// The workers that a scenario leaves open and its engine runs. There are too many to list, so it gives places to start
/// from, and the choices next to one.
class WorkerSpace {
 public:
  WorkerSpace(const Scenario& scenario, ServingSimulator& simulator);

  bool has_pooled() const { return !pinned_pool_; }
  bool has_separate() const { return has_separate_; }
  /// 0 unless the scenario gives them.
  int prefill_gpus() const { return pinned_pool_ ? pinned_pool_->gpus : 0; }
  /// That the cluster has.
  int most_gpus() const { return most_gpus_; }
  /// Whether several such workers lie in the nodes as the first does. Only that one's times are worked out.
  bool packs(const WorkerChoice& choice) const;

  /// For each tensor degree and each way to add GPUs to it, the smallest worker that holds the longest request.
  std::vector<WorkerChoice> starts(WorkerRole role);
  /// With one degree a step larger or smaller, with two traded, or with another setting.
  std::vector<WorkerChoice> neighbours(const WorkerChoice& choice, WorkerRole role);
  /// With each other depth of the pipeline at which workers pack.
  std::vector<WorkerChoice> other_depths(const WorkerChoice& choice, WorkerRole role) const;
  /// The choice's own token budget and, if that is the default, the smaller ones that its worker's times serve for.
  std::vector<int> token_budgets(const WorkerChoice& choice, WorkerRole role) const;
  bool pins_token_budget(WorkerRole role) const;
  /// From 256 tokens up to the default or, where that is more, to a few prompts for each scheduler.
  bool searches_budget(const WorkerChoice& choice, int budget) const;
  double mean_prompt() const { return lengths_.mean_prompt; }
  int default_budget() const { return default_budget_; }

  /// Whether the engine runs these two pools together.
  bool runs(const WorkerChoice& prefill, const WorkerChoice& decode);
  /// Null unless it is legal, the engine runs it, and it holds the longest request.
  Worker* worker(const WorkerChoice& choice, WorkerRole role);
  bool holds_longest(const Deployment& deployment);
  /// Of all that were legal and run, but too small: the one that comes closest.
  const std::optional<WorkerChoice>& roomiest() const { return roomiest_; }

 private:
  enum Degree { tensor, ring, pipeline, data };
  struct Degrees {
    std::array<int, 4> of{1, 1, 1, 1};
    bool splits_experts = false;  // each GPU has a slice of every expert, and not some whole ones
  };
  static Degrees degrees_of(const Layout& layout);
  /// `like` gives the settings, as far as they suit the degrees.
  std::optional<WorkerChoice> choice_of(const Degrees& degrees, const WorkerChoice& like, WorkerRole role);
  std::vector<int> shard_counts(const Layout& layout, WorkerRole role) const;
  std::optional<Layout> pinned_layout(WorkerRole role) const;
  WorkerChoice given(WorkerRole role) const;
  int decode_budget(const Layout& layout) const;
  Job job_of(const WorkerChoice& choice, WorkerRole role) const;
  const Job& judged(const Deployment& deployment, WorkerRole role);
  bool runs(const WorkerChoice& choice, WorkerRole role);
  bool step(Degrees& degrees, int degree, int direction) const;

  const Scenario& scenario_;
  const Job& job_;
  ServingSimulator& simulator_;
  std::optional<PrefillPool> pinned_pool_;
  bool has_separate_;
  bool pins_shards_;
  int most_gpus_;
  int default_budget_;
  TrafficLengths lengths_;
  std::vector<const Layer*> kinds_;
  DegreeLimits limits_;
  std::array<std::vector<int>, 4> ladders_;  // of each degree, rising
  Job judged_;                               // as the refusals last saw it
  Refusals refusals_;
  std::optional<WorkerChoice> roomiest_;
  double roomiest_bytes_ = -HUGE_VAL;
};

}  // namespace ringsim
