#include "sim/serving/plan/trials.hpp"

#include <algorithm>

#include "sim/core/errors.hpp"
#include "sim/serving/plan/chance.hpp"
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

constexpr int most_other_seeds = 3;
constexpr int most_reseeded_clients = 2048;    // more are dear to run, and leave less to chance
constexpr double most_stepped_requests = 4;    // under way at each worker
constexpr double least_reseeding_work = 0.22;  // more than the kind of deployment that is behind gets

constexpr double overload_excess = 1e6;  // times the load's share of the capacity
/// A closed loop is sustained on any GPUs. Where no target bounds its TTFT, this share of the latency bounds the wait.
constexpr double most_waiting_share = 0.5;

double closed_excess(const RequestLatencies& latencies, const ServingGoal& goal) {
  const double excess = goal.targets.excess(latencies);
  if (goal.question == ServingQuestion::best_layout || std::isfinite(goal.targets.max_ttft_s)) return excess;
  return std::max(excess, latencies.mean_wait_s / latencies.latency_s.mean / most_waiting_share);
}

double excess_of(const ServingTrial& trial, const ServingGoal& goal) {
  const QueueResult* queue = trial.queue();
  if (queue == nullptr) return HUGE_VAL;
  const RequestLatencies* latencies = trial.latencies();
  const double load = queue->most_requests_per_s > 0 ? queue->offered_requests_per_s / queue->most_requests_per_s : 0;
  if (latencies == nullptr) return overload_excess * load;
  const LatencyTargets& targets = goal.targets;
  if (trial.load.is_listed()) return targets.excess(*latencies);
  if (trial.load.is_closed()) {
    double excess = closed_excess(*latencies, goal);
    for (const QueueResult& other : trial.run->others) excess = std::max(excess, closed_excess(*other.latencies, goal));
    return excess;
  }
  const bool is_short = !trial.run->outcome;
  // A short run stands for the job's own, which will be longer.
  const ChanceMargins margins =
      chance_margins(*queue, targets.figure, is_short ? 4 * least_steady_requests : queue->requests);
  double ttft_s = figure_of(latencies->ttft_s, targets.figure) + margins.ttft_s;
  const bool is_sized = goal.question != ServingQuestion::best_layout;
  // One that is not much longer than the queue's memory sees too few of the long waits.
  if (is_short && is_sized && load <= most_planned_load)
    ttft_s *= 1 + 0.4 * std::min(1.0, 4 / ((1 - load) * (1 - load)) / queue->requests) * load;
  double tpot_s = figure_of(latencies->tpot_s, targets.figure) + margins.tpot_s;
  for (const QueueResult& other : trial.run->others)
    tpot_s = std::max(tpot_s, figure_of(other.latencies->tpot_s, targets.figure));
  const double excess = targets.excess(ttft_s, tpot_s);
  return is_sized && load > most_planned_load ? std::max(excess, load / most_planned_load) : excess;
}

}  // namespace

double ServingTrial::users() const {
  if (load.is_closed() || latencies() == nullptr) return load.concurrency;
  return (load.is_listed() ? queue()->requests_per_s : load.rate_per_s) * latencies()->latency_s.mean;
}

double ServingTrial::mean_latency_s() const {
  double longest_s = latencies()->latency_s.mean;
  for (const QueueResult& other : run->others) longest_s = std::max(longest_s, other.latencies->latency_s.mean);
  return longest_s;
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
      const QueueSystem system = simulator_.system_of(job);
      const Traffic& traffic = job_.service->traffic;
      run.queue = short_run(system, traffic, load, short_run_requests(traffic, system), runtime_);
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

int ServingTrials::other_seeds(const ServingTrial& trial, const LatencyTargets& targets) const {
  if (trial.load.is_closed()) return trial.load.concurrency > most_reseeded_clients ? 0 : most_other_seeds;
  // Where a request meets only a few long prompts, its TPOT rises in steps, and no margin tells how near the next is.
  const Deployment& deployment = trial.deployment;
  const bool has_steps = !deployment.is_separate() && trial.users() < most_stepped_requests * deployment.workers;
  return has_steps && trial.latencies()->tpot_s.p99 > targets.max_tpot_s && most_full_work_ >= least_reseeding_work
             ? most_other_seeds
             : 0;
}

void ServingTrials::add_other_runs(TrialRun& run, const Deployment& deployment, const Load& load, int seeds) {
  const Job job = under_load(deployed(job_, deployment), load);
  const double before = work_of(job);
  run.others = other_runs(simulator_.system_of(job), job.service->traffic, seeds, runtime_);
  work_ += work_of(job) - before;
  for (const QueueResult& other : run.others) work_ += run_work + request_work * other.requests;
}

/// Only a run that meets the targets needs its capacity.
TrialRun& ServingTrials::short_trial(const Deployment& deployment, const Load& load, const ServingGoal& goal) {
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
  work_ += work_of(job) - before + 2 * request_work * queue.requests;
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
  const bool is_short = scale <= TrialScale::rough;
  std::optional<std::int64_t> requests;
  if (!is_short && load.rate_per_s > 0 && (!traffic.requests || traffic.concurrency > 0)) {
    requests = scale == TrialScale::brief ? least_steady_requests
                                          : affordable_requests(deployment, load, simulate(small, share, 0));
  }
  TrialRun& run = is_short ? short_trial(small, share, goal) : simulate(deployment, load, requests);
  ServingTrial trial{deployment, load, &run};
  trial.excess = excess_of(trial, goal);
  if (!load.is_listed() && trial.meets() && run.others.empty()) {
    const int seeds = is_short ? 0 : other_seeds(trial, goal.targets);
    add_other_runs(run, is_short ? small : deployment, is_short ? share : load, seeds);
    trial.excess = excess_of(trial, goal);
  }
  return trial;
}

const RequestLatencies* ServingTrials::alone(Deployment deployment) {
  deployment.workers = 1;
  deployment.prefill_workers = std::min(deployment.prefill_workers, 1);
  return ServingTrial{.run = &simulate(deployment, {1}, 100)}.latencies();
}

}  // namespace ringsim
