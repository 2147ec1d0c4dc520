#include "sim/serving/plan/short_run.hpp"

#include <algorithm>
#include <bit>

#include "sim/serving/pools/pool_jobs.hpp"
#include "sim/serving/queue/load_run.hpp"
#include "sim/serving/queue/saturation.hpp"

namespace ringsim {
namespace {

std::int64_t under_way_in(const QueueResult& run) {
  const RequestLatencies& latencies = *run.latencies;
  return 1 + std::llround(run.requests_per_s * (latencies.latency_s.mean - latencies.mean_wait_s));
}

}  // namespace

std::int64_t short_run_requests(const Traffic& traffic) {
  constexpr double prompt_tokens = 32e6;  // of a run
  const double requests =
      std::clamp(prompt_tokens / lengths_of(traffic).mean_prompt, 320.0, 1.0 * least_steady_requests);
  return std::llround(requests * std::min(8.0, length_variability(traffic)));
}

QueueResult short_run(const QueueSystem& system, const Traffic& traffic, const Load& load, std::int64_t requests,
                      const Runtime& runtime) {
  if (load.is_listed()) return run_queue(system, traffic, runtime);
  if (load.is_closed())
    return run_load(system, traffic, {.clients = load.concurrency, .requests = 10 * std::int64_t{load.concurrency}},
                    runtime);
  // The batches fill over a few lifetimes of a request, which show only in a run.
  RunLoad counts{.rate_per_s = load.rate_per_s, .requests = requests, .warm_up = requests / 2};
  for (int tries = 1;; ++tries) {
    QueueResult result = run_load(system, traffic, counts, runtime);
    result.offered_requests_per_s = load.rate_per_s;
    const std::int64_t filling = 4 * under_way_in(result);
    if (counts.warm_up >= filling || tries == 2) return result;
    counts.warm_up = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(filling));
    counts.requests = std::max(requests, counts.warm_up / 2);
  }
}

double short_run_capacity(const QueueSystem& system, const Traffic& traffic, const QueueResult& run,
                          const Runtime& runtime) {
  const std::int64_t clients = 2 * under_way_in(run) + 2;
  const RunLoad counts{.clients = clients,
                       .requests = std::max(run.requests / 2 / clients, std::int64_t{2}) * clients,
                       .warm_up = 2 * clients};
  return run_load(system, traffic, counts, runtime).requests_per_s;
}

}  // namespace ringsim
