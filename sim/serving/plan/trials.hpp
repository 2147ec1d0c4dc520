#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "sim/serving/plan/deployment.hpp"
#include "sim/serving/serving.hpp"

namespace ringsim {

/// One deployment under one load, as simulated.
struct ServingTrial {
  Deployment deployment;
  Load load;
  const QueueResult* queue = nullptr;  // null if it does not fit or run
  /// By the goal that it was run for: at most 1 if it meets that. Of two that miss, the lower is the nearer.
  double excess = HUGE_VAL;

  bool meets() const { return excess <= 1; }
  const RequestLatencies* latencies() const {
    return queue != nullptr && queue->latencies ? &*queue->latencies : nullptr;
  }
};

/// Simulates each deployment and load once, and counts the work, by which a search ends at the same place on any
/// machine.
class ServingTrials {
 public:
  ServingTrials(const Job& job, ServingSimulator& simulator, const Runtime& runtime)
      : job_(job), simulator_(simulator), runtime_(runtime) {}

  /// `in_miniature`: a few of many workers, under their share of the load.
  ServingTrial run(const Deployment& deployment, const Load& load, const ServingGoal& goal, bool in_miniature = false);
  /// The least latencies that its workers give: those of one client.
  const RequestLatencies* alone(Deployment deployment);

  /// In requests, where a worker's first times count as what they cost.
  double work() const { return work_; }

 private:
  const QueueResult* result(const Deployment& deployment, const Load& load, bool is_alone);

  const Job& job_;
  ServingSimulator& simulator_;
  const Runtime& runtime_;
  std::map<std::tuple<Deployment, Load, bool>, std::optional<QueueResult>> results_;
  std::set<std::pair<WorkerChoice, WorkerRole>> timed_;
  double work_ = 0;
};

/// How many times as many workers as a miniature has.
double miniature_scale(int workers, int schedulers, int prefill_workers);

}  // namespace ringsim
