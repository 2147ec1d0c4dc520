#include <fmt/core.h>

#include "sim/core/arithmetic.hpp"
#include "sim/core/errors.hpp"
#include "sim/core/units.hpp"
#include "sim/serving/pools/service_limit.hpp"
#include "sim/workload/layout/refusals.hpp"

namespace ringsim {
namespace {

/// In rising order of what they cost in quality.
struct CacheSaving {
  const char* setting;
  void (*apply)(Software&);
};
constexpr std::array<CacheSaving, 4> cache_savings{
    {{"software.shard_kv_cache=true",
      [](Software& software) {
        software.shard_kv_cache = true;
        software.kv_cache_shards = 0;
      }},
     {"software.kv_cache=fp8", [](Software& software) { software.kv_cache_type = DataType::fp8; }},
     {"software.weight_bits=8", [](Software& software) { software.weight_bits = 8; }},
     {"software.weight_bits=4", [](Software& software) { software.weight_bits = 4; }}}};

/// Changes to a service that does not fit, each one checked. None adds to what the engine refuses.
class FitTrials {
 public:
  FitTrials(const ServingOutcome& outcome, const TrafficLengths& lengths, ServingSimulator& simulator)
      : outcome_(outcome), lengths_(lengths), simulator_(simulator) {}

  std::optional<std::string> savings() const {
    for (unsigned chosen = 1; chosen < 1U << cache_savings.size(); ++chosen) {
      Job job = outcome_.job;
      std::string settings;
      for (std::size_t index = 0; index < cache_savings.size(); ++index) {
        if ((chosen >> index & 1) == 0) continue;
        cache_savings[index].apply(job.software);
        settings += fmt::format("{}--set {}", settings.empty() ? "" : " ", cache_savings[index].setting);
      }
      if (outcome_.prefill ? fits(job, WorkerRole::prefill) && fits(job, WorkerRole::decode)
                           : fits(job, WorkerRole::both)) {
        return settings;
      }
    }
    return std::nullopt;
  }

  /// The smallest worker that fits with one degree raised, and GPUs that divide into such workers.
  std::optional<std::string> larger_worker(WorkerRole role) const {
    const ServingPool& pool = pool_of(role);
    const bool is_prefill = role == WorkerRole::prefill;
    const Fabric& fabric = outcome_.job.cluster.fabric;
    for (int times = 2; times <= 32 && std::int64_t{times} * pool.shape.gpus <= max_gpus; times *= 2) {
      for (const auto& [name, degree] : {std::pair{"tensor", &Layout::tensor}, {"pipeline", &Layout::pipeline}}) {
        Job job = outcome_.job;
        Service service = *job.service;
        Layout& layout = is_prefill ? *service.prefill_pool->layout : job.layout;
        layout.*degree *= times;
        if (layout.tensor > pool.job.layout.tensor && layout.tensor > fabric.gpus_per_node) continue;
        if (degree == &Layout::tensor) layout.expert_tensor = default_expert_tensor(pool.job, layout);
        const int added = round_up(pool.gpus(), worker_gpus_of(layout)) - pool.gpus();
        std::string settings =
            fmt::format("--set {}layout.{}={}", is_prefill ? "prefill_pool." : "", name, layout.*degree);
        if (layout.expert_tensor != pool.job.layout.expert_tensor) {
          settings +=
              fmt::format(" --set {}layout.expert_tensor={}", is_prefill ? "prefill_pool." : "", layout.expert_tensor);
        }
        if (layout.data) {
          settings += fmt::format(" --set {}layout.data={}", is_prefill ? "prefill_pool." : "",
                                  replicas_of(pool.gpus() + added, layout));
        }
        if (added > 0 && is_prefill) settings += fmt::format(" --set prefill_pool.gpus={}", pool.gpus() + added);
        if (added > 0) settings += fmt::format(" --gpus {}", job.gpus + added);
        job.service = std::make_shared<const Service>(std::move(service));
        if (fits(job, role)) return settings;
      }
    }
    return std::nullopt;
  }

 private:
  const ServingPool& pool_of(WorkerRole role) const {
    return role == WorkerRole::prefill ? *outcome_.prefill : outcome_.decode;
  }

  bool fits(const Job& job, WorkerRole role) const {
    try {
      const Worker& worker = simulator_.worker(job, role);
      Job judged = worker.job();
      judged.service = job.service;
      return holds_request(worker.shape(), job.software.batching, lengths_.longest_in(role)) &&
             refusals_beyond(pool_of(role).job).allows(judged);
    } catch (const KeyError&) {
      return false;
    }
  }

  const ServingOutcome& outcome_;
  const TrafficLengths& lengths_;
  ServingSimulator& simulator_;
};

std::int64_t longest_held_tokens(const WorkerShape& shape, const Batching& batching, std::int64_t too_long) {
  std::int64_t held = 0;
  while (held + 1 < too_long) {
    const std::int64_t middle = (held + too_long) / 2;
    (holds_request(shape, batching, middle) ? held : too_long) = middle;
  }
  return held;
}

}  // namespace

void explain_misfit(ServingOutcome& outcome, const TrafficLengths& lengths, ServingSimulator& simulator) {
  const Batching& batching = outcome.job.software.batching;
  const FitTrials trials(outcome, lengths, simulator);
  outcome.limit = ServingLimit::memory;
  if (const auto settings = trials.savings()) outcome.remedies.push_back(*settings);
  const auto explain = [&](const ServingPool& pool, WorkerRole role, const char* gpu) {
    const std::int64_t tokens = lengths.longest_in(role);
    if (holds_request(pool.shape, batching, tokens)) return;
    const char* what = role == WorkerRole::prefill ? "prompt" : "request";
    if (!outcome.limit_because.empty()) outcome.limit_because += ' ';
    if (pool.shape.cache_bytes <= 0) {
      outcome.limit_because +=
          fmt::format("The weights take {} of a {}, which with the engine's buffers is {} more than it may use.",
                      format_bytes(pool.memory[MemoryItem::weights]), gpu, format_bytes(-pool.shape.cache_bytes));
    } else {
      outcome.limit_because += fmt::format(
          "The longest {}, of {} tokens, needs {} of cache on a {}, which has room for {}.", what, format_count(tokens),
          format_bytes(pool.shape.request_cache.bytes(tokens)), gpu, format_bytes(pool.shape.cache_bytes));
    }
    if (const auto settings = trials.larger_worker(role)) outcome.remedies.push_back(*settings);
    if (const std::int64_t held = longest_held_tokens(pool.shape, batching, tokens); held > 1)
      outcome.remedies.push_back(fmt::format("{}s of at most {} tokens", what, format_count(held)));
  };
  if (outcome.prefill) {
    explain(*outcome.prefill, WorkerRole::prefill, "prefill GPU");
    explain(outcome.decode, WorkerRole::decode, "decode GPU");
  } else {
    explain(outcome.decode, WorkerRole::both, "GPU");
  }
  outcome.remedies.emplace_back("another layout; with none given, --max-ttft and --max-tpot search them");
}

}  // namespace ringsim
