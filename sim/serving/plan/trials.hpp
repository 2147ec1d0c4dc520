#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "sim/serving/plan/worker_space.hpp"

namespace ringsim {

/// Nearer to its capacity, an error of the cost model decides whether a deployment keeps up with a rate at all.
inline constexpr double most_planned_load = 0.9;

enum class TrialScale {
  miniature,  // a short run of a few of many workers, under their share of the load
  rough,      // a short run
  brief,      // the job's own run, with the fewest requests that a rate ever gets
  full,       // the job's own run, with as many of the requests that a rate needs as can be afforded
};

struct TrialRun {
  std::optional<QueueResult> queue;       // nothing if it does not fit
  std::optional<ServingOutcome> outcome;  // of the job's own run
  double work = 0;
  std::vector<QueueResult> others;  // `other_runs`, once this one has met a goal
};

/// One deployment under one load, as simulated.
struct ServingTrial {
  Deployment deployment;
  Load load;
  const TrialRun* run = nullptr;
  /// By the goal that it was run for: at most 1 if it meets that. Of two that miss, the lower is the nearer.
  double excess = HUGE_VAL;

  /// A closed loop's clients, or else the mean number of requests under way.
  double users() const;
  /// The longest of its runs.
  double mean_latency_s() const;
  bool meets() const { return excess <= 1; }
  const QueueResult* queue() const { return run != nullptr && run->queue ? &*run->queue : nullptr; }
  const RequestLatencies* latencies() const {
    return queue() != nullptr && queue()->latencies ? &*queue()->latencies : nullptr;
  }
};

/// Simulates each deployment and load once. It counts its work, so that a search ends at the same place on any machine.
class ServingTrials {
 public:
  ServingTrials(const Job& job, ServingSimulator& simulator, WorkerSpace& space, const Runtime& runtime);

  ServingTrial run(const Deployment& deployment, const Load& load, const ServingGoal& goal, TrialScale scale);
  /// The least latencies that its workers give: those of one client.
  const RequestLatencies* alone(Deployment deployment);

  /// Of a deployment that was refused as input, such as one that the cluster has no room for.
  const std::optional<KeyError>& first_error() const { return first_error_; }
  /// The work that one run at full scale may take from now on.
  void afford(double work) { most_full_work_ = work; }
  /// About the CPU seconds that it has taken.
  double work() const { return work_; }

 private:
  /// With `requests` of 0 a short run, and with none the traffic's own count.
  TrialRun& simulate(const Deployment& deployment, const Load& load, std::optional<std::int64_t> requests);
  int other_seeds(const ServingTrial& trial, const LatencyTargets& targets) const;
  void add_other_runs(TrialRun& run, const Deployment& deployment, const Load& load, int seeds);
  TrialRun& short_trial(const Deployment& deployment, const Load& load, const ServingGoal& goal);
  std::optional<std::int64_t> affordable_requests(const Deployment& deployment, const Load& load,
                                                  const TrialRun& rough);
  double work_of(const Job& job);

  const Job& job_;
  ServingSimulator& simulator_;
  WorkerSpace& space_;
  const Runtime& runtime_;
  std::int64_t short_requests_;
  std::map<std::tuple<Deployment, Load, std::optional<std::int64_t>>, TrialRun> runs_;
  std::set<const Worker*> timed_;
  std::optional<KeyError> first_error_;
  double work_ = 0;
  double most_full_work_ = 0;
};

}  // namespace ringsim
