#include "sim/serving/plan/trials.hpp"

#include <algorithm>

#include "sim/core/errors.hpp"
#include "sim/serving/plan/short_run.hpp"
#include "sim/serving/queue/saturation.hpp"

namespace ringsim {
namespace {

// The work of a run, in CPU seconds of an optimised build.
constexpr double run_work = 3e-4;
constexpr double new_worker_work = 8e-3;  // its tables
constexpr double iteration_work = 2e-7;
constexpr double scheduler_work = 6e-8;  // for each in an iteration
constexpr double stage_work = 3e-9;
constexpr double request_work = 1.5e-6;

constexpr double overload_excess = 1e6;  // times the load's share of the capacity
/// A closed loop is sustained on any GPUs. Where no target bounds its TTFT, this share of the latency bounds the wait.
constexpr double most_waiting_share = 0.5;

double excess_of(const ServingTrial& trial, const ServingGoal& goal) {
  const QueueResult* queue = trial.queue();
  if (queue == nullptr) return HUGE_VAL;
  const RequestLatencies* latencies = trial.latencies();
  const double load = queue->most_requests_per_s > 0 ? queue->offered_requests_per_s / queue->most_requests_per_s : 0;
  if (latencies == nullptr) return overload_excess * load;
  const LatencyTargets& targets = goal.targets;
  const double excess = targets.excess(*latencies);
  if (goal.question == ServingQuestion::best_layout || trial.load.is_listed()) return excess;
  if (!trial.load.is_closed()) {
    if (load > most_planned_load) return std::max(excess, load / most_planned_load);
    if (trial.run->outcome || load == 0) return excess;
    // A short run that is not much longer than the queue's memory sees too few of the long waits.
    const double unseen = 0.4 * std::min(1.0, 4 / ((1 - load) * (1 - load)) / queue->requests) * load;
    return std::max(excess, (1 + unseen) * figure_of(latencies->ttft_s, targets.figure) / targets.max_ttft_s);
  }
  if (std::isfinite(targets.max_ttft_s)) return excess;
  return std::max(excess, latencies->mean_wait_s / latencies->latency_s.mean / most_waiting_share);
}

}  // namespace

double ServingTrial::users() const {
  if (load.is_closed() || latencies() == nullptr) return load.concurrency;
  return (load.is_listed() ? queue()->requests_per_s : load.rate_per_s) * latencies()->latency_s.mean;
}

ServingTrials::ServingTrials(const Job& job, ServingSimulator& simulator, WorkerSpace& space, const Runtime& runtime)
    : job_(job),
      simulator_(simulator),
      space_(space),
      runtime_(runtime),
      short_requests_(short_run_requests(job.service->traffic)) {}

/// All that the job's workers have been asked so far.
double ServingTrials::work_of(const Job& job) {
  double work = 0;
  for (const WorkerRole role : {WorkerRole::both, WorkerRole::prefill, WorkerRole::decode}) {
    if ((role == WorkerRole::both) == job.service->prefill_pool.has_value()) continue;
    const Worker& worker = simulator_.worker(job, role);
    const WorkerShape& shape = worker.shape();
    if (timed_.insert(&worker).second) work_ += new_worker_work;
    work += worker.timed_iterations() *
            (iteration_work + scheduler_work * shape.schedulers + stage_work * shape.stage_shares.size());
  }
  return work;
}

TrialRun& ServingTrials::simulate(const Deployment& deployment, const Load& load,
                                  std::optional<std::int64_t> requests) {
  const auto [entry, is_new] = runs_.try_emplace({deployment, load, requests});
  TrialRun& run = entry->second;
  if (!is_new) return run;
  runtime_.throw_if_cancelled();
  Job job = deployed(job_, deployment);
  try {
    const double before = work_of(job);
    if (requests != 0) {
      job = under_load(std::move(job), load);
      run.outcome = simulator_.serve(requests ? with_requests(job, *requests) : job);
      run.queue = run.outcome->queue;
    } else if (space_.holds_longest(deployment)) {
      run.queue = short_run(simulator_.system_of(job), job_.service->traffic, load, short_requests_, runtime_);
    }
    run.work = run_work + work_of(job) - before + (run.queue ? request_work * run.queue->requests : 0);
    // More requests arrive until the last measured one has finished.
    if (run.queue && run.queue->latencies)
      run.work += request_work * load.rate_per_s * run.queue->latencies->latency_s.p99;
    if (deployment.is_separate() && deployment.workers + deployment.prefill_workers > 32)
      run.work *= 1.5;  // the routes
  } catch (const KeyError& error) {
    if (!first_error_) first_error_ = error;
    return run;
  }
  work_ += run.work;
  return run;
}

/// Only a run that meets the targets needs its capacity.
const TrialRun& ServingTrials::short_trial(const Deployment& deployment, const Load& load, const ServingGoal& goal) {
  // A closed loop's short run is its own, and with long prompts too dear to make twice.
  const Traffic& traffic = job_.service->traffic;
  const bool is_own =
      load.is_closed() && !traffic.requests && traffic.listed.empty() && short_requests_ < least_steady_requests / 4;
  TrialRun& run = simulate(deployment, load, is_own ? std::nullopt : std::optional<std::int64_t>(0));
  if (!run.queue || load.rate_per_s == 0 || run.queue->most_requests_per_s > 0) return run;
  QueueResult& queue = *run.queue;
  if (goal.targets.excess(*queue.latencies) > 1) return run;
  const Job job = deployed(job_, deployment);
  const double before = work_of(job);
  queue.most_requests_per_s = short_run_capacity(simulator_.system_of(job), job_.service->traffic, queue, runtime_);
  work_ += work_of(job) - before;
  if (load.rate_per_s >= most_settling_load * queue.most_requests_per_s) queue.latencies.reset();
  return run;
}

/// Nothing if all that the rate needs can be afforded.
std::optional<std::int64_t> ServingTrials::affordable_requests(const Deployment& deployment, const Load& load,
                                                               const TrialRun& rough) {
  std::int64_t count = least_steady_requests;
  if (!rough.queue || !rough.queue->latencies) return count;
  const double affordable = 2 * rough.queue->requests * most_full_work_ / rough.work;  // it had a warm-up too
  const double under_way = load.rate_per_s * rough.queue->latencies->latency_s.mean;
  while (2.0 * count <= affordable || count < 2 * under_way) count *= 2;
  if (count == least_steady_requests || 20 * under_way > affordable) return count;
  const TrialRun& brief = simulate(deployment, load, least_steady_requests);
  return brief.queue && brief.queue->settling_requests > count ? std::optional(count) : std::nullopt;
}

ServingTrial ServingTrials::run(const Deployment& deployment, const Load& load, const ServingGoal& goal,
                                TrialScale scale) {
  Deployment small = deployment;
  Load share = load;
  if (scale != TrialScale::rough && !load.is_listed()) {
    const Miniature few(deployment.workers, schedulers_of(deployment.decode.layout), deployment.prefill_workers,
                        load.is_closed());
    small.workers = few.workers;
    small.prefill_workers = few.prefill_workers;
    if (few.scale > 1) share = load.with_amount(load.amount() / few.scale);
  }
  const Traffic& traffic = job_.service->traffic;
  ServingTrial trial{deployment, load};
  if (scale <= TrialScale::rough) {
    trial.run = &short_trial(small, share, goal);
  } else if (load.rate_per_s == 0 || (traffic.requests && traffic.concurrency == 0)) {
    trial.run = &simulate(deployment, load, std::nullopt);
  } else if (scale == TrialScale::brief) {
    trial.run = &simulate(deployment, load, least_steady_requests);
  } else {
    trial.run = &simulate(deployment, load, affordable_requests(deployment, load, simulate(small, share, 0)));
  }
  trial.excess = excess_of(trial, goal);
  return trial;
}

const RequestLatencies* ServingTrials::alone(Deployment deployment) {
  deployment.workers = 1;
  deployment.prefill_workers = std::min(deployment.prefill_workers, 1);
  return ServingTrial{.run = &simulate(deployment, {1}, 100)}.latencies();
}

}  // namespace ringsim
