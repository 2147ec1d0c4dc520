#include "sim/serving/queue/saturation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "sim/core/arithmetic.hpp"
#include "sim/serving/queue/load_run.hpp"
#include "sim/serving/queue/request_source.hpp"

namespace ringsim {
namespace {

std::vector<Request> sample_requests(const Traffic& traffic) {
  const bool has_files = !traffic.listed.empty() || traffic.prompt.tokens.size() + traffic.output.tokens.size() > 2;
  const std::int64_t count = has_files ? 4096 : 16;
  const RequestSource source(traffic, count);
  std::vector<Request> sample(count);
  for (std::int64_t i = 0; i < count; ++i) {
    sample[i] = source.request(traffic.listed.empty() ? i : i * std::ssize(traffic.listed) / count);
  }
  return sample;
}

/// Clients enough that requests always wait at each of the pool's schedulers.
std::int64_t clients_to_fill(const WorkerPool& pool, const std::vector<Request>& sample, bool only_prefills) {
  const WorkerShape& shape = pool.costs->shape();
  double bytes = 0;
  double uncached = 0;
  for (const Request& request : sample) {
    bytes += shape.request_cache.bytes(request.prompt) / sample.size();
    uncached += 1.0 * (request.prompt - request.cached) / sample.size();
  }
  double held = std::min<double>(shape.max_sequences, std::ceil(shape.cache_bytes / bytes));
  if (only_prefills) held = std::min(held, (shape.stage_shares.size() + 2) * shape.token_budget / uncached);
  return static_cast<std::int64_t>(1.5 * held + 8) * shape.schedulers * pool.workers;
}

QueueResult run_with_clients(const QueueSystem& system, const Traffic& traffic, std::int64_t clients,
                             const Runtime& runtime) {
  // Rare long requests take much of the time, so each must come often.
  const double variability = std::min(8.0, length_variability(traffic));
  const auto least = static_cast<std::int64_t>(least_steady_requests * variability * variability);
  std::int64_t requests = round_up(std::max(least, std::min(4 * clients, 8 * least)), clients);
  if (!traffic.listed.empty()) requests = round_up(requests, std::ssize(traffic.listed));
  return run_load(system, traffic, {.clients = clients, .requests = requests, .warm_up = 3 * clients}, runtime);
}

}  // namespace

double length_variability(const Traffic& traffic) {
  const std::vector<Request> sample = sample_requests(traffic);
  double variability = 1;
  for (const auto length : {&Request::prompt, &Request::output}) {
    double sum = 0;
    double squares = 0;
    for (const Request& request : sample) {
      sum += request.*length;
      squares += 1.0 * request.*length * request.*length;
    }
    variability = std::max(variability, squares * sample.size() / (2 * sum * sum));
  }
  return variability;
}

QueueResult run_saturated(QueueSystem system, const Traffic& traffic, const Runtime& runtime) {
  system.batching.response_time_s = 0;
  const std::vector<Request> sample = sample_requests(traffic);
  QueueResult result;
  if (system.prefill) {
    // Filling a large decode pool takes long, and changes nothing once the prefill pool or the network is the limit.
    const std::int64_t for_prefill = clients_to_fill(*system.prefill, sample, true);
    const std::int64_t most = for_prefill + clients_to_fill(system.decode, sample, false);
    for (std::int64_t clients = std::min(most, for_prefill + 2048);; clients = std::min(most, 4 * clients)) {
      const double before = result.requests_per_s;
      result = run_with_clients(system, traffic, clients, runtime);
      const bool is_full = std::max(queued_time_share(*result.prefill), queued_time_share(result.decode)) > 0.995;
      if (clients == most || is_full || result.requests_per_s < 1.005 * before) break;
    }
  } else {
    // Full workers do not affect each other.
    const int workers = std::exchange(system.decode.workers, 1);
    result = run_with_clients(system, traffic, clients_to_fill(system.decode, sample, false), runtime);
    result.requests *= workers;
    result.decode.preemptions *= workers;
    for (double* rate : {&result.requests_per_s, &result.prompt_tokens_per_s, &result.output_tokens_per_s}) {
      *rate *= workers;
    }
  }
  result.latencies.reset();
  return result;
}

}  // namespace ringsim
