#pragma once

#include <vector>

#include "sim/serving/plan/steady_state.hpp"
#include "sim/serving/plan/worker_space.hpp"

namespace ringsim {

/// A deployment and a load at which the closed form expects the goal's answer.
struct ServingLead {
  Deployment deployment;
  Load load;
  double users = 0;
  double score = 0;  // the lower the better
};

/// Ranks workers by the closed form. From each start it goes on to the neighbours of the best so far.
class Shortlist {
 public:
  Shortlist(const Job& job, LatencyFigure figure, WorkerSpace& space, const Runtime& runtime);

  /// The best first. `effort` is how many workers it rates before it stops.
  std::vector<ServingLead> pooled(const ServingGoal& goal, int effort);
  /// For the fewest GPUs or else the most load. Workers of over `largest_gpus` are tried only where none smaller fits.
  std::vector<ServingLead> separate(const ServingGoal& goal, int effort, int largest_gpus);

 private:
  struct Rating {
    WorkerChoice choice;
    SteadyPoint point;   // the most that it takes within the targets, or else its lightest load
    double workers = 1;  // about as many as the goal takes
    bool meets = false;
    bool is_full = false;  // at that point
    double score = 0;
  };
  std::vector<Rating> ratings(WorkerRole role, const ServingGoal& goal, int effort, int largest_gpus);
  Rating rate(SteadyState& state, const WorkerChoice& choice, WorkerRole role, const ServingGoal& goal) const;
  double amount_of(const ServingGoal& goal) const;
  std::optional<ServingLead> lead_of(const Rating& prefill, const Rating& decode, const ServingGoal& goal) const;

  const Batching& batching_;
  TrafficMeans means_;
  double listed_rate_per_s_ = 0;
  double prefill_s_ = 0;  // of the best prefill workers, while those that decode are rated
  WorkerSpace& space_;
  const Runtime& runtime_;
};

}  // namespace ringsim
