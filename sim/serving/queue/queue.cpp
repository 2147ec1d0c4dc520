#include "sim/serving/queue/queue.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/core/arithmetic.hpp"
#include "sim/serving/queue/load_run.hpp"
#include "sim/serving/queue/request_source.hpp"

namespace ringsim {
namespace {

constexpr std::int64_t least_steady_requests = 2000;
constexpr std::int64_t most_default_requests = 128 * least_steady_requests;
constexpr std::int64_t most_warm_up = 2'000'000;

/// Counts rise in steps, so that neighbouring loads run the very same requests.
std::int64_t doubled_until(std::int64_t count, double enough) {
  while (count < enough) count *= 2;
  return count;
}

/// Clients enough that requests always wait at each of the pool's schedulers.
std::int64_t clients_to_fill(const WorkerPool& pool, const Traffic& traffic) {
  constexpr int samples = 256;
  const RequestSource source(traffic, samples);
  const WorkerShape& shape = pool.costs->shape();
  const std::int64_t stride = std::max<std::int64_t>(1, std::ssize(traffic.listed) / samples);
  double bytes = 0;
  for (int i = 0; i < samples; ++i) bytes += shape.request_cache.bytes(source.request(i * stride).prompt) / samples;
  const double held = std::min<double>(shape.max_sequences, std::ceil(shape.cache_bytes / bytes));
  return static_cast<std::int64_t>(1.5 * held + 8) * shape.schedulers * pool.workers;
}

QueueResult run_with_clients(const QueueSystem& system, const Traffic& traffic, std::int64_t clients,
                             const Runtime& runtime) {
  std::int64_t requests = round_up(std::max(least_steady_requests, 4 * clients), clients);
  if (!traffic.listed.empty()) requests = round_up(requests, std::ssize(traffic.listed));
  return run_load(system, traffic, {.clients = clients, .requests = requests, .warm_up = 3 * clients}, runtime);
}

/// The steady state with a queue that is never empty.
QueueResult run_saturated(QueueSystem system, const Traffic& traffic, const Runtime& runtime) {
  system.batching.response_time_s = 0;
  QueueResult result;
  if (system.prefill) {
    // Filling a large decode pool takes long, and changes nothing once the prefill pool or the network is the limit.
    const std::int64_t most = clients_to_fill(system.decode, traffic) + 2 * std::int64_t{system.prefill->workers};
    for (std::int64_t clients = std::min<std::int64_t>(most, 2048);; clients = std::min(most, 4 * clients)) {
      const double before = result.requests_per_s;
      result = run_with_clients(system, traffic, clients, runtime);
      if (clients == most || result.requests_per_s < 1.005 * before) break;
    }
  } else {
    // Full workers do not affect each other.
    const int workers = std::exchange(system.decode.workers, 1);
    result = run_with_clients(system, traffic, clients_to_fill(system.decode, traffic), runtime);
    result.requests *= workers;
    result.decode.preemptions *= workers;
    for (double* rate : {&result.requests_per_s, &result.prompt_tokens_per_s, &result.output_tokens_per_s}) {
      *rate *= workers;
    }
  }
  result.latencies.reset();
  return result;
}

/// `load` is the rate's share of the capacity.
QueueResult run_poisson(const QueueSystem& system, const Traffic& traffic, double load, const Runtime& runtime) {
  // A queue forgets its past in about 4 / (1 - load)^2 requests. A hundred times that gives the mean wait within 10%.
  const double memory = 4 / ((1 - load) * (1 - load));
  std::int64_t warm_up = doubled_until(least_steady_requests / 4, 4 * memory);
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
