#include "sim/serving/queue/saturation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "sim/core/arithmetic.hpp"
#include "sim/serving/queue/load_run.hpp"
#include "sim/serving/queue/request_source.hpp"
#include "sim/workload/documents/length_distribution.hpp"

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

double mean_uncached_tokens(const std::vector<Request>& sample) {
  double sum = 0;
  for (const Request& request : sample) sum += request.prompt - request.cached;
  return sum / sample.size();
}

/// Clients enough that requests always wait at each of the pool's schedulers.
std::int64_t clients_to_fill(const WorkerPool& pool, const std::vector<Request>& sample, bool only_prefills) {
  const WorkerShape& shape = pool.costs->shape();
  double bytes = 0;
  for (const Request& request : sample) bytes += shape.request_cache.bytes(request.prompt) / sample.size();
  const double uncached = mean_uncached_tokens(sample);
  double held = std::min<double>(shape.max_sequences, std::ceil(shape.cache_bytes / bytes));
  if (only_prefills) held = std::min(held, (shape.stage_shares.size() + 2) * shape.token_budget / uncached);
  return static_cast<std::int64_t>(1.5 * held + 8) * shape.schedulers * pool.workers;
}

QueueResult run_with_clients(const QueueSystem& system, const Traffic& traffic, std::int64_t clients,
                             const Runtime& runtime) {
  // Rare long requests take much of the time, so each must come often.
  const double variability = std::min(8.0, length_variability(traffic));
  const auto least = std::min(static_cast<std::int64_t>(least_steady_requests * variability * variability),
                              most_default_requests(system, traffic));
  std::int64_t requests = round_up(std::max(least, std::min(4 * clients, 8 * least)), clients);
  if (!traffic.listed.empty()) requests = round_up(requests, std::ssize(traffic.listed));
  return run_load(system, traffic, {.clients = clients, .requests = requests, .warm_up = 3 * clients}, runtime);
}

/// With outputs of one length, the requests of data ranks or of a pipeline keep whatever rhythm they start in, and a
/// queue stays long in a slow one. So the slowest of a few counts, unless they take long.
QueueResult run_slowest_rhythm(const QueueSystem& system, const Traffic& traffic, std::int64_t clients,
                               const Runtime& runtime) {
  constexpr std::int64_t rhythms = 6;
  QueueResult slowest = run_with_clients(system, traffic, clients, runtime);
  const bool is_quick = 2 * rhythms * slowest.requests <= most_default_requests(system, traffic);
  if (!is_quick || !keeps_its_rhythm(system.decode.costs->shape(), traffic)) return slowest;
  Traffic other = traffic;
  for (int rhythm = 1; rhythm < rhythms; ++rhythm) {
    other.seed = random_bits(traffic.seed, rhythm);
    const QueueResult run = run_with_clients(system, other, clients, runtime);
    if (run.requests_per_s < slowest.requests_per_s) slowest = run;
  }
  return slowest;
}

class LengthMoments {
 public:
  void add(double tokens, double count) {
    count_ += count;
    sum_ += count * tokens;
    squares_ += count * tokens * tokens;
  }
  /// 1 for exponential lengths.
  double variability() const { return squares_ * count_ / (2 * sum_ * sum_); }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

double drawn_variability(const TokenLengths& lengths, double shortest) {
  LengthMoments moments;
  for (std::size_t i = 0; i < lengths.tokens.size(); ++i)
    moments.add(lengths.tokens[i], lengths.counts.empty() ? 1 : lengths.counts[i]);
  const double scale_spread = (1 - shortest) / (1 + shortest);
  return moments.variability() * (1 + scale_spread * scale_spread / 3);
}

}  // namespace

double length_variability(const Traffic& traffic) {
  if (traffic.listed.empty()) {
    return std::max({1.0, drawn_variability(traffic.prompt, traffic.shortest),
                     drawn_variability(traffic.output, traffic.shortest)});
  }
  LengthMoments prompts;
  LengthMoments outputs;
  for (const Request& request : traffic.listed) {
    prompts.add(request.prompt, 1);
    outputs.add(request.output, 1);
  }
  return std::max({1.0, prompts.variability(), outputs.variability()});
}

std::int64_t most_default_requests(const QueueSystem& system, const Traffic& traffic) {
  // An iteration visits each data rank and each stage, and its timing costs as much as a few of those.
  constexpr double most_visits = 1e8;
  constexpr double timing_visits = 8;
  const WorkerShape& shape = system.prefill.value_or(system.decode).costs->shape();
  const double visits = timing_visits + shape.schedulers + shape.stage_shares.size();
  const double chunks = mean_uncached_tokens(sample_requests(traffic)) / shape.token_budget;
  std::int64_t requests = longest_default_run;
  while (requests > least_steady_requests / 8 && requests * chunks * visits > most_visits) requests /= 2;
  return requests;
}

bool keeps_its_rhythm(const WorkerShape& shape, const Traffic& traffic) {
  const bool has_one_output = traffic.listed.empty() && traffic.output.tokens.size() == 1 && traffic.shortest == 1;
  return has_one_output && (shape.schedulers > 1 || shape.stage_shares.size() > 1);
}

QueueResult saturated_workers(QueueResult one, int workers) {
  one.requests *= workers;
  one.decode.preemptions *= workers;
  for (double* rate : {&one.requests_per_s, &one.prompt_tokens_per_s, &one.output_tokens_per_s}) *rate *= workers;
  return one;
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
    const int workers = std::exchange(system.decode.workers, 1);
    const std::int64_t clients = clients_to_fill(system.decode, sample, false);
    result = saturated_workers(run_slowest_rhythm(system, traffic, clients, runtime), workers);
  }
  result.latencies.reset();
  return result;
}

}  // namespace ringsim
