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

Miniature::Miniature(int all_workers, int schedulers, int all_prefill_workers, bool is_closed) {
  // A router evens out a rate's chance over several workers. A closed loop's clients are even from the start.
  const int kept = all_prefill_workers > 0 ? (schedulers < 16 ? 4 : 2) : std::max(2, is_closed ? 1 : 8 / schedulers);
  scale =
      std::max(1.0, 1.0 * (all_prefill_workers > 0 ? std::min(all_workers, all_prefill_workers) : all_workers) / kept);
  workers = static_cast<int>(std::lround(all_workers / scale));
  prefill_workers = static_cast<int>(std::lround(all_prefill_workers / scale));
}

std::int64_t short_run_requests(const Traffic& traffic) {
  constexpr double prompt_tokens = 32e6;  // of a run
  const double requests =
      std::clamp(prompt_tokens / lengths_of(traffic).mean_prompt, 320.0, 1.0 * least_steady_requests);
  return std::llround(requests * std::min(8.0, length_variability(traffic)));
}

std::int64_t short_run_requests(const Traffic& traffic, const QueueSystem& system) {
  constexpr double small_budget = 1024;
  const double share = system.prefill.value_or(system.decode).costs->shape().token_budget / small_budget;
  const std::int64_t requests = short_run_requests(traffic);
  return std::clamp<std::int64_t>(std::llround(share * requests), std::min<std::int64_t>(requests, 400), requests);
}

QueueResult short_run(const QueueSystem& system, const Traffic& traffic, const Load& load, std::int64_t requests,
                      const Runtime& runtime) {
  if (load.is_listed()) return run_queue(system, traffic, runtime);
  if (load.is_closed()) {
    return run_load(system, traffic,
                    {.clients = load.concurrency, .requests = closed_loop_requests(traffic, load.concurrency)},
                    runtime);
  }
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
