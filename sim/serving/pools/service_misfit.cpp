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

/// " --set layout.tensor=4", for each degree that differs from `before`, or without that for each that matters.
std::string degree_settings(const char* key, const Layout& layout, const Layout* before) {
  std::string settings;
  for (const auto& [name, degree] : {std::pair{"tensor", &Layout::tensor},
                                     {"ulysses", &Layout::ulysses},
                                     {"ring", &Layout::ring},
                                     {"pipeline", &Layout::pipeline},
                                     {"expert", &Layout::expert},
                                     {"expert_tensor", &Layout::expert_tensor}}) {
    if (before ? layout.*degree != before->*degree : layout.*degree > 1 || degree == &Layout::tensor)
      settings += fmt::format(" --set {}.{}={}", key, name, layout.*degree);
  }
  if (before && layout.data != before->data) settings += fmt::format(" --set {}.data={}", key, *layout.data);
  return settings;
}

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

  /// Workers that fit in each pool, and GPUs that divide into them.
  std::optional<std::string> larger_workers() const {
    const Job& job = outcome_.job;
    std::optional<Layout> decode = fitting_layout(outcome_.prefill ? WorkerRole::decode : WorkerRole::both);
    if (!decode) return std::nullopt;
    int gpus = round_up(outcome_.decode.gpus(), worker_gpus_of(*decode));
    if (decode->data) decode->data = replicas_of(gpus, *decode);
    std::string settings = degree_settings("layout", *decode, &job.layout);
    if (outcome_.prefill) {
      std::optional<Layout> prefill = fitting_layout(WorkerRole::prefill);
      if (!prefill) return std::nullopt;
      const int prefill_gpus = round_up(outcome_.prefill->gpus(), worker_gpus_of(*prefill));
      if (prefill->data) prefill->data = replicas_of(prefill_gpus, *prefill);
      // It may have had no layout of its own, and would then follow decode's or start from nothing.
      const Layout& before = *job.service->prefill_pool->layout;
      Layout followed = job.layout;
      followed.data.reset();
      settings += degree_settings("prefill_pool.layout", *prefill, before == followed ? nullptr : &before);
      if (prefill_gpus != outcome_.prefill->gpus())
        settings += fmt::format(" --set prefill_pool.gpus={}", prefill_gpus);
      gpus += prefill_gpus;
    }
    if (gpus != job.gpus) settings += fmt::format(" --gpus {}", gpus);
    return settings.substr(1);
  }

 private:
  /// The pool's own, or else that of the smallest worker that has one degree raised.
  std::optional<Layout> fitting_layout(WorkerRole role) const {
    const ServingPool& pool = pool_of(role);
    const Fabric& fabric = outcome_.job.cluster.fabric;
    const int domain_gpus = fabric.gpus_per_node * fabric.nodes_per_nvlink_domain;
    for (int times = 1; times <= 32 && times * pool.shape.gpus <= max_gpus; times *= 2) {
      for (int Layout::* degree : {&Layout::tensor, &Layout::expert, &Layout::pipeline}) {
        Job job = outcome_.job;
        Service service = *job.service;
        Layout& layout = role == WorkerRole::prefill ? *service.prefill_pool->layout : job.layout;
        layout.*degree *= times;
        if (times > 1 && degree == &Layout::tensor && layout.tensor > domain_gpus) continue;
        if (times > 1 && degree != &Layout::pipeline) layout.expert_tensor = default_expert_tensor(pool.job, layout);
        job.service = std::make_shared<const Service>(service);
        if (fits(job, role)) return layout;
      }
    }
    return std::nullopt;
  }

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
  if (const auto settings = trials.larger_workers()) outcome.remedies.push_back(*settings);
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
