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

/// `load` is the rate's share of the capacity.
QueueResult run_poisson(const QueueSystem& system, const Traffic& traffic, double load, const Runtime& runtime) {
  // A queue forgets its past in about this many requests. A hundred times as many give the mean wait within 10%.
  const double memory = 4 * length_variability(traffic) / ((1 - load) * (1 - load));
  std::int64_t warm_up = doubled_until(least_steady_requests / 4, std::min<double>(most_default_requests, 4 * memory));
  for (;;) {
    const std::int64_t settling = doubled_until(least_steady_requests, std::max(100 * memory, 1.0 * warm_up));
    const std::int64_t requests = traffic.requests.value_or(
        traffic.listed.empty() ? std::min(settling, most_default_requests)
                               : round_up(std::min(settling, most_default_requests), std::ssize(traffic.listed)));
    QueueResult result = run_load(
        system, traffic, {.rate_per_s = traffic.rate_per_s, .requests = requests, .warm_up = warm_up}, runtime);
    result.settling_requests = settling;
    // The batches fill over a few of a request's lifetimes, and more slowly near capacity.
    const double in_system = traffic.rate_per_s * result.latencies->latency_s.mean;
    const double filling = std::min<double>(most_warm_up, in_system * std::min(20.0, 2 / (1 - load)));
    if (warm_up >= filling) return result;
    warm_up = doubled_until(warm_up, filling);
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
    const double load = offered_per_s / most_per_s;
    if (load < most_settling_load) result = run_poisson(system, traffic, load, runtime);
  } else {
    const std::int64_t requests = std::min(listed, traffic.requests.value_or(listed));
    result = run_load(system, traffic, {.requests = requests}, runtime);
    const double span_s = traffic.listed[requests - 1].arrival_s - traffic.listed.front().arrival_s;
    offered_per_s = is_burst(result, span_s) ? result.requests_per_s : (requests - 1) / span_s;
    if (!is_burst(result, span_s) && offered_per_s > most_per_s) result.latencies.reset();
  }
  if (!result.latencies) result = saturated ? *saturated : run_saturated(system, traffic, runtime);
  result.offered_requests_per_s = offered_per_s;
  result.most_requests_per_s = most_per_s;
  return result;
}

}  // namespace ringsim
