#include "sim/serving/plan/trials.hpp"

#include <algorithm>

#include "sim/core/errors.hpp"

namespace ringsim {
namespace {

constexpr double worker_work = 10'000;
constexpr double trial_work = 200;
constexpr double overload_excess = 1e6;  // times the load over what is served
/// A closed loop is sustained on any GPUs. Where no target bounds its TTFT, this share of the latency bounds the wait.
constexpr double most_waiting_share = 0.25;

double excess_of(const ServingTrial& trial, const ServingGoal& goal) {
  const QueueResult* queue = trial.queue;
  if (queue == nullptr) return HUGE_VAL;
  const RequestLatencies* latencies = trial.latencies();
  if (latencies == nullptr) return overload_excess * queue->offered_requests_per_s / queue->requests_per_s;
  const LatencyTargets& targets = goal.targets;
  const double excess =
      targets.excess(figure_of(latencies->ttft_s, targets.figure), figure_of(latencies->tpot_s, targets.figure));
  if (!trial.load.is_closed() || std::isfinite(targets.max_ttft_s) || goal.question == ServingQuestion::best_layout)
    return excess;
  return std::max(excess, latencies->mean_wait_s / latencies->latency_s.mean / most_waiting_share);
}

}  // namespace

double miniature_scale(int workers, int schedulers, int prefill_workers) {
  const int kept = std::max(2, 8 / schedulers);
  return std::max(1.0,
                  prefill_workers > 0 ? std::min(1.0 * workers / kept, prefill_workers / 8.0) : 1.0 * workers / kept);
}

const QueueResult* ServingTrials::result(const Deployment& deployment, const Load& load, bool is_alone) {
  const auto [entry, is_new] = results_.try_emplace({deployment, load, is_alone});
  std::optional<QueueResult>& queue = entry->second;
  if (!is_new) return queue ? &*queue : nullptr;
  runtime_.throw_if_cancelled();
  Job job = under_load(deployed(job_, deployment), load);
  if (is_alone) {
    Service service = *job.service;
    service.traffic.requests = 200;
    job.service = std::make_shared<const Service>(std::move(service));
  }
  try {
    queue = simulator_.serve(job, Advice::none).queue;
  } catch (const KeyError&) {
    return nullptr;  // the cluster has no such size
  }
  const bool is_separate = deployment.is_separate();
  work_ += trial_work + (queue ? queue->requests : 0);
  if (timed_.emplace(deployment.decode, is_separate ? WorkerRole::decode : WorkerRole::both).second)
    work_ += worker_work;
  if (is_separate && timed_.emplace(deployment.prefill, WorkerRole::prefill).second) work_ += worker_work / 2;
  return queue ? &*queue : nullptr;
}

ServingTrial ServingTrials::run(const Deployment& deployment, const Load& load, const ServingGoal& goal,
                                bool in_miniature) {
  const double scale = in_miniature ? miniature_scale(deployment.workers, schedulers_of(deployment.decode.layout),
                                                      deployment.prefill_workers)
                                    : 1;
  Deployment small = deployment;
  small.workers = static_cast<int>(std::lround(deployment.workers / scale));
  small.prefill_workers = static_cast<int>(std::lround(deployment.prefill_workers / scale));
  const Load share = small == deployment ? load : load.with_amount(load.amount() * small.gpus() / deployment.gpus());
  ServingTrial trial{deployment, load, result(small, share, false)};
  trial.excess = excess_of(trial, goal);
  return trial;
}

const RequestLatencies* ServingTrials::alone(Deployment deployment) {
  deployment.workers = 1;
  deployment.prefill_workers = std::min(deployment.prefill_workers, 1);
  return ServingTrial{.queue = result(deployment, {1}, true)}.latencies();
}

}  // namespace ringsim
