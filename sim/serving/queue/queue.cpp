#include "sim/serving/queue/queue.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"
#include "sim/serving/queue/load_run.hpp"
#include "sim/serving/queue/saturation.hpp"

namespace ringsim {
namespace {

constexpr std::int64_t most_warm_up = 2'000'000;

/// Counts rise in steps, so that neighbouring loads run the very same requests.
std::int64_t doubled_until(std::int64_t count, double enough) {
  while (count < enough) count *= 2;
  return count;
}

/// What is left of a run whose queue grew by that share of the arrivals.
QueueResult fallen_behind(QueueResult run, double share) {
  run.latencies.reset();
  for (double* rate : {&run.requests_per_s, &run.prompt_tokens_per_s, &run.output_tokens_per_s}) *rate *= 1 - share;
  return run;
}

bool mostly_waits(const QueueResult& run) {
  const PoolUse prefill = run.prefill.value_or(PoolUse{});
  return std::max(queued_time_share(run.decode), queued_time_share(prefill)) > 0.5;
}

int schedulers_in(const WorkerPool& pool) { return pool.workers * pool.costs->shape().schedulers; }

/// The rate must be below `most_per_s`.
QueueResult run_poisson(const QueueSystem& system, const Traffic& traffic, double most_per_s, const Runtime& runtime) {
  const double rate = traffic.rate_per_s;
  const double slack = 1 - rate / most_per_s;
  // In heavy traffic about this many requests wait,
  const double variability = length_variability(traffic);
  const double usual_queue = variability / slack;
  // and the queue forgets its past in about this many. A hundred times as many give the mean wait within 10%.
  const double memory = 4 * usual_queue / slack;
  const std::int64_t most_requests = most_default_requests(system, traffic);
  std::int64_t warm_up = std::min(most_requests, doubled_until(least_steady_requests / 4, 4 * memory));
  // With that many waiting at each scheduler, the load is nearer to the true capacity than settles.
  const double unsettled_queue = variability / (1 - most_settling_load) *
                                 (schedulers_in(system.decode) + (system.prefill ? schedulers_in(*system.prefill) : 0));
  double long_queue = 0;        // of the run before, if it was far above the usual
  double long_queue_after = 0;  // requests
  for (;;) {
    const std::int64_t settling = doubled_until(least_steady_requests, std::max(100 * memory, warm_up / 8.0));
    const std::int64_t requests = traffic.requests.value_or(
        round_up(std::min(settling, most_requests), std::max<std::int64_t>(1, std::ssize(traffic.listed))));
    QueueResult run =
        run_load(system, traffic, {.rate_per_s = rate, .requests = requests, .warm_up = warm_up}, runtime);
    run.settling_requests = settling;

    // Data ranks and pipelines can lock into a rhythm that serves less than the saturated run's did. So a long queue
    // must show, later in the run, that it has stopped growing, and at a length that settles.
    const double queue = rate * run.latencies->mean_wait_s;
    const double after = warm_up + requests / 2.0;
    const bool is_long = queue > 5 * usual_queue && mostly_waits(run);
    if (is_long && long_queue > 0 && queue > std::min(1.5 * long_queue, unsettled_queue)) {
      return fallen_behind(run, std::clamp((queue - long_queue) / (after - long_queue_after), 0.0, 0.5));
    }
    // The batches fill over a few of a request's lifetimes, and more slowly near capacity.
    const double enough =
        std::min<double>(most_warm_up, rate * run.latencies->latency_s.mean * std::min(20.0, 2 / slack));
    if (warm_up >= enough && (!is_long || long_queue > 0)) return run;
    // A run that is not yet full has too few requests in it, so aim higher.
    warm_up = std::llround(is_long ? 4 * after : 1.25 * enough);
    long_queue = is_long ? queue : 0;
    long_queue_after = after;
  }
}

/// A short run may end before it meets a slow rhythm. So the default run decides near capacity, or if there is a queue.
bool needs_a_longer_run(const QueueSystem& system, const Traffic& traffic, const QueueResult& run, double most_per_s) {
  constexpr double near_capacity = 0.95;
  if (system.prefill || !keeps_its_rhythm(system.decode.costs->shape(), traffic) || !run.latencies) return false;
  const double load = traffic.rate_per_s / most_per_s;
  const bool has_queue = mostly_waits(run) && traffic.rate_per_s * run.latencies->mean_wait_s > 1 / (1 - load);
  return (load > near_capacity || has_queue) &&
         run.requests < std::min(run.settling_requests, most_default_requests(system, traffic));
}

/// A few requests, or ones that all come within the time that one is served, are a burst. That has latencies of its own
/// at any rate.
bool is_burst(const QueueResult& run, double span_s) {
  constexpr int least_of_a_load = 20;
  return run.requests < least_of_a_load || span_s < run.latencies->latency_s.mean - run.latencies->mean_wait_s;
}

/// Even arrivals never fill the cache, so they can be served faster than a full queue that preempts. The run shows that
/// if it is long against a request, and they seldom wait.
bool has_kept_up(const QueueResult& run, double span_s) {
  constexpr double least_lifetimes = 10;
  const double front_end_share = run.prefill.value_or(run.decode).front_end_share;
  return span_s > least_lifetimes * run.latencies->latency_s.mean && !mostly_waits(run) &&
         front_end_share < most_settling_load;
}

QueueResult overloaded_by(double offered_per_s, QueueResult saturated) {
  saturated.offered_requests_per_s = offered_per_s;
  saturated.most_requests_per_s = saturated.requests_per_s;
  return saturated;
}

QueueResult run_listed(const QueueSystem& system, const Traffic& traffic, const QueueResult& saturated,
                       const Runtime& runtime) {
  const std::int64_t listed = std::ssize(traffic.listed);
  const std::int64_t requests = std::min(listed, traffic.requests.value_or(listed));
  QueueResult run = run_load(system, traffic, {.requests = requests}, runtime);
  const double span_s = traffic.listed[requests - 1].arrival_s - traffic.listed.front().arrival_s;
  run.most_requests_per_s = saturated.requests_per_s;
  if (is_burst(run, span_s)) {
    run.offered_requests_per_s = run.requests_per_s;
    return run;
  }
  const double offered_per_s = run.offered_requests_per_s = (requests - 1) / span_s;
  if (offered_per_s <= run.most_requests_per_s) return run;
  if (!has_kept_up(run, span_s)) return overloaded_by(offered_per_s, saturated);
  run.most_requests_per_s = offered_per_s;
  return run;
}

}  // namespace

std::int64_t longest_request_tokens(const Traffic& traffic) {
  if (traffic.listed.empty()) return std::ranges::max(traffic.prompt.tokens) + std::ranges::max(traffic.output.tokens);
  std::int64_t longest = 0;
  for (const Request& request : traffic.listed) longest = std::max(longest, request.prompt + request.output);
  return longest;
}

double most_requests_per_s(const QueueSystem& system, const Traffic& traffic, const Runtime& runtime) {
  return run_saturated(system, traffic, runtime).requests_per_s;
}

std::int64_t closed_loop_requests(const Traffic& traffic, std::int64_t clients) {
  // With this many for each unit of variability, one more or fewer of the longest moves the work by about 1%.
  constexpr double mixing_requests = 200;
  const std::int64_t requests = 10 * clients;
  if (!traffic.listed.empty()) return round_up(requests, std::ssize(traffic.listed));
  if (traffic.prompt.tokens.size() == 1 && traffic.output.tokens.size() == 1) return requests;
  const double mixed = std::min<double>(longest_default_run, mixing_requests * length_variability(traffic));
  return std::max<std::int64_t>(requests, std::llround(mixed));
}

QueueResult run_queue(const QueueSystem& system, const Traffic& traffic, const Runtime& runtime) {
  if (traffic.concurrency == 0) return run_arrivals(system, traffic, run_saturated(system, traffic, runtime), runtime);
  const std::int64_t requests = traffic.requests.value_or(closed_loop_requests(traffic, traffic.concurrency));
  return run_load(system, traffic, {.clients = traffic.concurrency, .requests = requests}, runtime);
}

QueueResult run_arrivals(const QueueSystem& system, const Traffic& traffic, const QueueResult& saturated,
                         const Runtime& runtime) {
  const double rate = traffic.rate_per_s;
  if (rate == 0) return run_listed(system, traffic, saturated, runtime);
  if (rate >= most_settling_load * saturated.requests_per_s) return overloaded_by(rate, saturated);
  QueueResult run = run_poisson(system, traffic, saturated.requests_per_s, runtime);
  if (needs_a_longer_run(system, traffic, run, saturated.requests_per_s)) {
    Traffic longer = traffic;
    longer.requests.reset();
    if (const QueueResult whole = run_poisson(system, longer, saturated.requests_per_s, runtime); !whole.latencies)
      run = whole;
  }
  run.offered_requests_per_s = rate;
  run.most_requests_per_s = run.latencies ? saturated.requests_per_s : run.requests_per_s;
  return run;
}

}  // namespace ringsim
