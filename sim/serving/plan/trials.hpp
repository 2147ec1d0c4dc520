#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>

#include "sim/serving/plan/deployment.hpp"
#include "sim/serving/serving.hpp"

namespace ringsim {

/// Nearer to its capacity, an error of the cost model decides whether a deployment keeps up with a rate at all.
inline constexpr double most_planned_load = 0.9;

/// `rough` is a short run, and `miniature` one with a few of many workers under their share of the load. `full` is the
/// job's own run or, where that would cost too much, as many requests as can be afforded.
enum class TrialScale { miniature, rough, full };

struct TrialRun {
  std::optional<QueueResult> queue;      // nothing if it does not fit
  std::optional<std::int64_t> requests;  // in place of the traffic's
  double work = 0;
  std::unique_ptr<ServingOutcome> outcome;  // of a run at full scale, with its advice
};

/// One deployment under one load, as simulated.
struct ServingTrial {
  Deployment deployment;
  Load load;
  const TrialRun* run = nullptr;
  /// By the goal that it was run for: at most 1 if it meets that. Of two that miss, the lower is the nearer.
  double excess = HUGE_VAL;
  bool is_miniature = false;

  bool meets() const { return excess <= 1; }
  const QueueResult* queue() const { return run != nullptr && run->queue ? &*run->queue : nullptr; }
  const RequestLatencies* latencies() const {
    return queue() != nullptr && queue()->latencies ? &*queue()->latencies : nullptr;
  }
};

/// Simulates each deployment and load once. It counts its work, so that a search ends at the same place on any machine.
class ServingTrials {
 public:
  ServingTrials(const Job& job, ServingSimulator& simulator, const Runtime& runtime)
      : job_(job), simulator_(simulator), runtime_(runtime) {}

  ServingTrial run(const Deployment& deployment, const Load& load, const ServingGoal& goal, TrialScale scale);
  /// The least latencies that its workers give: those of one client.
  const RequestLatencies* alone(Deployment deployment);
  /// Of a trial that is no miniature.
  ServingOutcome outcome_of(const ServingTrial& trial);

  /// About the CPU seconds that it has taken.
  double work() const { return work_; }

 private:
  Job job_of(const Deployment& deployment, const Load& load, std::optional<std::int64_t> requests) const;
  const TrialRun& simulate(const Deployment& deployment, const Load& load, std::optional<std::int64_t> requests,
                           bool keeps_outcome = false);
  std::optional<std::int64_t> rough_requests(const Load& load) const;

  const Job& job_;
  ServingSimulator& simulator_;
  const Runtime& runtime_;
  std::map<std::tuple<Deployment, Load, std::optional<std::int64_t>>, TrialRun> runs_;
  std::set<const Worker*> timed_;
  double work_ = 0;
};

/// How many times as many workers as a miniature has.
double miniature_scale(int workers, int schedulers, int prefill_workers);

}  // namespace ringsim
