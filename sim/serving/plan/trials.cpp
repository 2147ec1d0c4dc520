#include "sim/serving/plan/trials.hpp"

#include <algorithm>

#include "sim/core/errors.hpp"

namespace ringsim {
namespace {

// The work of a run, in CPU seconds of an optimised build.
constexpr double run_work = 3e-4;
constexpr double new_worker_work = 8e-3;  // its tables
constexpr double iteration_work = 2e-7;
constexpr double scheduler_work = 6e-8;  // for each in an iteration
constexpr double stage_work = 1e-8;
constexpr double most_full_work = 0.3;

constexpr std::int64_t rough_count = 2000;  // of requests under a rate
constexpr double overload_excess = 1e6;     // times the load's share of the capacity
/// A closed loop is sustained on any GPUs. Where no target bounds its TTFT, this share of the latency bounds the wait.
constexpr double most_waiting_share = 0.25;

double excess_of(const ServingTrial& trial, const ServingGoal& goal) {
  const QueueResult* queue = trial.queue();
  if (queue == nullptr) return HUGE_VAL;
  const RequestLatencies* latencies = trial.latencies();
  const double load = trial.load.is_closed() ? 0 : queue->offered_requests_per_s / queue->most_requests_per_s;
  if (latencies == nullptr) return overload_excess * load;
  const LatencyTargets& targets = goal.targets;
  const double excess = targets.excess(*latencies);
  if (goal.question == ServingQuestion::best_layout || trial.load.is_listed()) return excess;
  if (!trial.load.is_closed()) return load > most_planned_load ? std::max(excess, load / most_planned_load) : excess;
  if (std::isfinite(targets.max_ttft_s)) return excess;
  return std::max(excess, latencies->mean_wait_s / latencies->latency_s.mean / most_waiting_share);
}

}  // namespace

double miniature_scale(int workers, int schedulers, int prefill_workers) {
  const double scale = 1.0 * workers / std::max(2, 8 / schedulers);
  return std::max(1.0, prefill_workers > 0 ? std::min(scale, prefill_workers / 8.0) : scale);
}

Job ServingTrials::job_of(const Deployment& deployment, const Load& load, std::optional<std::int64_t> requests) const {
  Job job = under_load(deployed(job_, deployment), load);
  return requests ? with_requests(std::move(job), *requests) : job;
}

const TrialRun& ServingTrials::simulate(const Deployment& deployment, const Load& load,
                                        std::optional<std::int64_t> requests, bool keeps_outcome) {
  const auto [entry, is_new] = runs_.try_emplace({deployment, load, requests});
  TrialRun& run = entry->second;
  if (!is_new) return run;
  runtime_.throw_if_cancelled();
  run.requests = requests;
  const Job job = job_of(deployment, load, requests);
  try {
    std::vector<const Worker*> workers{
        &simulator_.worker(job, deployment.is_separate() ? WorkerRole::decode : WorkerRole::both)};
    if (deployment.is_separate()) workers.push_back(&simulator_.worker(job, WorkerRole::prefill));
    const auto work_so_far = [&] {
      double work = 0;
      for (const Worker* worker : workers) {
        const WorkerShape& shape = worker->shape();
        work += worker->timed_iterations() *
                (iteration_work + scheduler_work * shape.schedulers + stage_work * shape.stage_shares.size());
      }
      return work;
    };
    for (const Worker* worker : workers) work_ += timed_.insert(worker).second ? new_worker_work : 0;
    const double before = work_so_far();
    ServingOutcome outcome = simulator_.serve(job, keeps_outcome ? Advice::full : Advice::none);
    run.work = run_work + work_so_far() - before;
    run.queue = outcome.queue;
    if (keeps_outcome) run.outcome = std::make_unique<ServingOutcome>(std::move(outcome));
  } catch (const KeyError&) {
    return run;  // the cluster has no such size
  }
  work_ += run.work;
  return run;
}

/// Nothing where the traffic's own run is as short.
std::optional<std::int64_t> ServingTrials::rough_requests(const Load& load) const {
  const Traffic& traffic = job_.service->traffic;
  if (load.is_listed()) return std::nullopt;
  const bool keeps_count = load == load_of(traffic) || (!load.is_closed() && traffic.concurrency == 0);
  const std::int64_t usual = !traffic.listed.empty() ? std::ssize(traffic.listed) : load.is_closed() ? 0 : INT64_MAX;
  const std::int64_t own = keeps_count ? traffic.requests.value_or(usual) : usual;
  const std::int64_t count = std::max(rough_count, 10 * std::int64_t{load.concurrency});
  return own > count ? std::optional(count) : std::nullopt;
}

ServingTrial ServingTrials::run(const Deployment& deployment, const Load& load, const ServingGoal& goal,
                                TrialScale scale) {
  const double times =
      miniature_scale(deployment.workers, schedulers_of(deployment.decode.layout), deployment.prefill_workers);
  Deployment small = deployment;
  if (scale != TrialScale::rough && !load.is_listed()) {
    small.workers = static_cast<int>(std::lround(deployment.workers / times));
    small.prefill_workers = static_cast<int>(std::lround(deployment.prefill_workers / times));
  }
  const Load share = small == deployment ? load : load.with_amount(load.amount() * small.gpus() / deployment.gpus());
  ServingTrial trial{deployment, load};
  if (scale != TrialScale::full) {
    trial.run = &simulate(small, share, rough_requests(share));
    trial.is_miniature = small != deployment;
  } else {
    // A rough run tells how many requests the rate needs, and what each costs.
    std::optional<std::int64_t> requests;
    const Traffic& traffic = job_.service->traffic;
    if (load.rate_per_s > 0 && (!traffic.requests || traffic.concurrency > 0)) {
      const TrialRun& rough = simulate(small, share, rough_requests(share));
      if (rough.queue && rough.queue->latencies) {
        // Its warm-up is about as long as the run itself.
        const double affordable = 2 * rough.queue->requests * most_full_work / rough.work;
        const double under_way = load.rate_per_s * rough.queue->latencies->latency_s.mean;
        std::int64_t count = rough_count;
        while (2.0 * count <= affordable || count < 2 * under_way) count *= 2;
        if (count < rough.queue->settling_requests * std::max(1.0, times)) requests = count;
      }
    }
    trial.run = &simulate(deployment, load, requests, true);
  }
  trial.excess = excess_of(trial, goal);
  return trial;
}

const RequestLatencies* ServingTrials::alone(Deployment deployment) {
  deployment.workers = 1;
  deployment.prefill_workers = std::min(deployment.prefill_workers, 1);
  return ServingTrial{.run = &simulate(deployment, {1}, 100)}.latencies();
}

ServingOutcome ServingTrials::outcome_of(const ServingTrial& trial) {
  if (trial.run->outcome) return *trial.run->outcome;
  return simulator_.serve(job_of(trial.deployment, trial.load, trial.run->requests));
}

}  // namespace ringsim
