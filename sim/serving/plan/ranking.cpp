#include "sim/serving/plan/ranking.hpp"

namespace ringsim {

bool answers_better(const ServingTrial& first, const ServingTrial& second, const ServingGoal& goal, double margin) {
  if (first.meets() != second.meets()) return first.meets();
  const int gpus = first.deployment.gpus();
  const int other_gpus = second.deployment.gpus();
  if (first.meets() && goal.question == ServingQuestion::fewest_gpus && gpus != other_gpus) return gpus < other_gpus;
  if (first.meets() && goal.question == ServingQuestion::most_load)
    return first.load.amount() * (goal.is_per_gpu ? 1.0 * other_gpus / gpus : 1) > second.load.amount() * (1 + margin);
  if (first.meets()) return first.mean_latency_s() * (1 + margin) < second.mean_latency_s();
  return first.excess * (1 + margin) < second.excess;
}

bool is_near(const ServingTrial& trial, const ServingTrial& best, const ServingGoal& goal) {
  constexpr double most_behind = 0.35;
  if (trial.latencies() == nullptr) return false;
  if (goal.question == ServingQuestion::best_layout) return true;
  if (goal.question == ServingQuestion::most_load)
    return trial.meets() && !answers_better(best, trial, goal, most_behind);
  return trial.meets() && trial.deployment.gpus() <= (1 + most_behind) * best.deployment.gpus();
}

bool is_runner_up(const ServingTrial& trial, const ServingTrial& best, const ServingGoal& goal) {
  return is_near(trial, best, goal) && !answers_better(trial, best, goal, 0.005);
}

}  // namespace ringsim
