#include "sim/serving/queue/queue.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"
#include "sim/serving/queue/load_run.hpp"
#include "sim/serving/queue/saturation.hpp"

namespace ringsim {
namespace {

constexpr std::int64_t most_default_requests = 128 * least_steady_requests;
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
  run.most_requests_per_s = run.requests_per_s;
  return run;
}

/// The rate must be below `most_per_s`.
QueueResult run_poisson(const QueueSystem& system, const Traffic& traffic, double most_per_s, const Runtime& runtime) {
  const double rate = traffic.rate_per_s;
  const double slack = 1 - rate / most_per_s;
  // In heavy traffic about this many requests wait,
  const double usual_queue = length_variability(traffic) / slack;
  // and the queue forgets its past in about this many. A hundred times as many give the mean wait within 10%.
  const double memory = 4 * usual_queue / slack;
  std::int64_t warm_up = doubled_until(least_steady_requests / 4, std::min<double>(most_default_requests, 4 * memory));
  double long_queue = 0;        // of the run before, if it was far above the usual
  double long_queue_after = 0;  // requests
  for (;;) {
    const std::int64_t settling = doubled_until(least_steady_requests, std::max(100 * memory, warm_up / 8.0));
    const std::int64_t requests = traffic.requests.value_or(
        round_up(std::min(settling, most_default_requests), std::max<std::int64_t>(1, std::ssize(traffic.listed))));
    QueueResult run =
        run_load(system, traffic, {.rate_per_s = rate, .requests = requests, .warm_up = warm_up}, runtime);
    run.settling_requests = settling;

    // Data ranks and pipelines can lock into a rhythm that serves less than the saturated run's did. So a long queue
    // must show, later in the run, that it has stopped growing.
    const double queue = rate * run.latencies->mean_wait_s;
    const double after = warm_up + requests / 2.0;
    const bool is_long = queue > 5 * usual_queue && std::max(queued_time_share(run.decode),
                                                             queued_time_share(run.prefill.value_or(PoolUse{}))) > 0.5;
    if (is_long && long_queue > 0 && queue > 1.5 * long_queue) {
      return fallen_behind(run, std::min(0.5, (queue - long_queue) / (after - long_queue_after)));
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

/// A few requests, or ones that all come within the time that one is served, are a burst. That has latencies of its own
/// at any rate.
bool is_burst(const QueueResult& run, double span_s) {
  constexpr int least_of_a_load = 20;
  return run.requests < least_of_a_load || span_s < run.latencies->latency_s.mean - run.latencies->mean_wait_s;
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

QueueResult run_queue(const QueueSystem& system, const Traffic& traffic, const Runtime& runtime) {
  const std::int64_t listed = std::ssize(traffic.listed);
  if (traffic.concurrency > 0) {
    const std::int64_t requests =
        traffic.requests.value_or(listed > 0 ? listed : 10 * std::int64_t{traffic.concurrency});
    return run_load(system, traffic, {.clients = traffic.concurrency, .requests = requests}, runtime);
  }

  std::optional<QueueResult> saturated;
  if (!system.most_requests_per_s) saturated = run_saturated(system, traffic, runtime);
  const double most_per_s = saturated ? saturated->requests_per_s : *system.most_requests_per_s;
  double offered_per_s = traffic.rate_per_s;
  QueueResult result;
  if (offered_per_s > 0) {
    if (offered_per_s < most_settling_load * most_per_s) result = run_poisson(system, traffic, most_per_s, runtime);
  } else {
    const std::int64_t requests = std::min(listed, traffic.requests.value_or(listed));
    result = run_load(system, traffic, {.requests = requests}, runtime);
    const double span_s = traffic.listed[requests - 1].arrival_s - traffic.listed.front().arrival_s;
    offered_per_s = is_burst(result, span_s) ? result.requests_per_s : (requests - 1) / span_s;
    if (!is_burst(result, span_s) && offered_per_s > most_per_s) result = {};
  }
  if (result.requests == 0) result = saturated ? *saturated : run_saturated(system, traffic, runtime);
  result.offered_requests_per_s = offered_per_s;
  if (result.most_requests_per_s == 0) result.most_requests_per_s = most_per_s;
  return result;
}

}  // namespace ringsim
