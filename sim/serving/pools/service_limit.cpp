#include "sim/serving/pools/service_limit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include "sim/core/errors.hpp"
#include "sim/core/units.hpp"
#include "sim/serving/queue/saturation.hpp"
#include "sim/workload/layout/refusals.hpp"

namespace ringsim {
namespace {

/// From this share of the time on, something counts as full: a queue's waits then grow steeply.
constexpr double full_share = 0.8;
/// Of the time, from which requests count as waiting for something.
constexpr double waiting_share = 0.1;
/// Twice the running requests must give this much more throughput for their number to count as the limit.
constexpr double worthwhile_gain = 1.25;

std::string whole_percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string requests_a_second(double rate) { return fmt::format("{:g}/s", std::stod(fmt::format("{:.3g}", rate))); }

const char* part_in_words(TimePart part) {
  switch (part) {
    case TimePart::attention:
      return "attention";
    case TimePart::compute:
      return "kernels other than attention";
    case TimePart::imbalance:
      return "uneven work";
    case TimePart::bubble:
      return "the pipeline's bubble";
    case TimePart::host:
      return "the host";
    default:
      return "transfers between its GPUs";
  }
}

std::string largest_part_of(const PoolUse& use) {
  const auto& seconds = use.time.seconds;
  const auto largest = std::ranges::max_element(seconds);
  const double all = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  return fmt::format("{} of a worker's time goes to {}", whole_percent(all > 0 ? *largest / all : 0),
                     part_in_words(static_cast<TimePart>(largest - seconds.begin())));
}

bool lacks_room(const PoolUse& use) {
  return std::max(use.cache_bound_share, use.sequence_bound_share) >= waiting_share;
}

bool is_front_end_full(const PoolUse& use) {
  return use.front_end_share >= std::max(full_share, queued_time_share(use));
}

/// Decode sets a request's cache aside before prefill starts, so a slow prefill pool also fills decode's cache.
bool is_prefill_pool_full(const QueueResult& queue) {
  const PoolUse& use = *queue.prefill;
  return queued_time_share(use) >= full_share || is_front_end_full(use) ||
         use.busy_share >= (lacks_room(queue.decode) ? 0.95 : full_share);
}

/// Where a layout states its data ranks, they must follow its GPUs.
std::string data_setting(const char* key, const Layout& layout, int gpus) {
  return layout.data ? fmt::format(" --set {}.data={}", key, replicas_of(gpus, layout)) : "";
}

class LimitFinder {
 public:
  LimitFinder(ServingOutcome& outcome, const TrafficLengths& lengths, ServingSimulator& simulator,
              const PoolNetwork* network)
      : outcome_(outcome),
        queue_(*outcome.queue),
        lengths_(lengths),
        simulator_(simulator),
        network_(network),
        role_(outcome.prefill ? WorkerRole::decode : WorkerRole::both) {}

  void find_limit() {
    const PoolUse& use = queue_.decode;
    const double load = queue_.most_requests_per_s > 0 ? queue_.offered_requests_per_s / queue_.most_requests_per_s : 0;
    if (outcome_.is_sustained() && load > 0 && load < full_share) return set_light_load(load);
    const double prefill_busy = queue_.prefill ? queue_.prefill->busy_share : 0;
    if (queue_.link_busy_share >= std::max(full_share, prefill_busy)) return set_transfers();
    if (const PoolUse entry = queue_.prefill.value_or(use); is_front_end_full(entry)) return set_front_end(entry);
    if (queue_.prefill && is_prefill_pool_full(queue_)) return set_prefill_pool();

    const bool has_idle_time = use.busy_share < full_share;
    const double gain = has_idle_time ? 2 : gain_of_twice_the_requests();
    if (gain >= worthwhile_gain) {
      if (lacks_room(use) || std::max(use.mean_cache_share, sequences_share()) >= full_share) return set_room();
      if (outcome_.is_sustained() && load == 0) {
        return set(ServingLimit::load,
                   fmt::format("It could serve more clients: the mean batch is {:.3g}, and the cache is {} full.",
                               running(), whole_percent(use.mean_cache_share)));
      }
      if (queue_.prefill) return queue_.link_busy_share > prefill_busy ? set_transfers() : set_prefill_pool();
    }
    if (queue_.prefill) {
      return set(ServingLimit::decode,
                 fmt::format("The decode pool's mean batch is {:.3g}, a larger one would gain little, and {}.",
                             running(), largest_part_of(use)));
    }
    if (use.prefill_share >= 0.5) {
      return set(ServingLimit::prefill, fmt::format("Prompts take {} of the time that the GPUs are busy, and {}.",
                                                    whole_percent(use.prefill_share), largest_part_of(use)));
    }
    set(ServingLimit::decode,
        fmt::format("Decoding takes {} of the time that the GPUs are busy, at a mean batch of {:.3g}, and {}.",
                    whole_percent(1 - use.prefill_share), running(), largest_part_of(use)));
  }

  void explain_overload() {
    const double load = queue_.offered_requests_per_s / queue_.most_requests_per_s;
    if (load <= 1) {
      outcome_.limit_because =
          fmt::format("At {:.1f}% of its capacity, the queue does not settle. {}", 100 * load, outcome_.limit_because);
    }
    add_remedies();
  }

 private:
  /// With room for the bursts of random arrivals. Separate pools hold each other up, so their sizes are tried.
  std::optional<std::string> enough_gpus() const {
    constexpr int most_tries = 6;
    constexpr int most_tried_schedulers = 512;  // more take seconds to fill
    const ServingPool& decode = outcome_.decode;
    const double wanted = queue_.offered_requests_per_s / full_share;
    const int stated = stated_nodes(outcome_.job.cluster.fabric);
    const double most_gpus = stated > 0 ? stated * outcome_.job.cluster.fabric.gpus_per_node : max_gpus;
    if (!outcome_.prefill) {
      const double gpus = std::ceil(wanted / queue_.most_requests_per_s * decode.workers) * decode.shape.gpus;
      if (gpus > most_gpus) return std::nullopt;
      return fmt::format("--gpus {}{}", gpus, data_setting("layout", outcome_.job.layout, gpus));
    }
    const WorkerShape& prefill = outcome_.prefill->shape;
    double prefill_workers = outcome_.prefill->workers;
    double decode_workers = decode.workers;
    Job job = outcome_.job;
    Service service = *job.service;
    service.traffic.rate_per_s = HUGE_VAL;  // only its capacity is run
    job.layout.data = service.prefill_pool->layout->data = std::nullopt;
    QueueResult queue = queue_;
    for (int tries = 0; tries < most_tries && queue.link_busy_share < full_share; ++tries) {
      const double times = wanted / queue.most_requests_per_s;
      const bool lacks_prefill = is_prefill_pool_full(queue);
      const double prefill_times = lacks_prefill ? times : times * queue.prefill->busy_share;
      prefill_workers = std::max(prefill_workers, std::ceil(prefill_times * prefill_workers));
      if (!lacks_prefill) decode_workers = std::ceil(times * decode_workers);
      const double gpus = prefill_workers * prefill.gpus + decode_workers * decode.shape.gpus;
      const double schedulers = prefill_workers * prefill.schedulers + decode_workers * decode.shape.schedulers;
      if (gpus > most_gpus || schedulers > most_tried_schedulers) break;
      job.gpus = gpus;
      const int prefill_gpus = service.prefill_pool->gpus = prefill_workers * prefill.gpus;
      job.service = std::make_shared<const Service>(service);
      try {
        queue = *simulator_.serve(job, Advice::none).queue;
      } catch (const KeyError&) {
        break;  // the cluster has no place for so many
      }
      if (queue.most_requests_per_s < 0.95 * wanted) continue;
      return fmt::format(
          "--gpus {} --set prefill_pool.gpus={}{}{}", job.gpus, prefill_gpus,
          data_setting("layout", outcome_.job.layout, job.gpus - prefill_gpus),
          data_setting("prefill_pool.layout", *outcome_.job.service->prefill_pool->layout, prefill_gpus));
    }
    return std::nullopt;
  }

  void add_remedies() {
    const ServingLimit limit = outcome_.limit;
    std::vector<std::string>& remedies = outcome_.remedies;
    if (const auto settings = enough_gpus()) remedies.push_back(*settings);
    remedies.push_back("--rate " + requests_a_second(full_share * queue_.most_requests_per_s));
    if (limit == ServingLimit::sequences)
      remedies.push_back(fmt::format("--set software.max_sequences={}", 2 * outcome_.decode.shape.max_sequences));
    if (limit == ServingLimit::cache || limit == ServingLimit::transfers) {
      Job job = outcome_.job;
      job.software.shard_kv_cache = true;
      job.software.kv_cache_shards = 0;
      if (shrinks_cache(job)) remedies.emplace_back("--set software.shard_kv_cache=true");
      job = outcome_.job;
      job.software.kv_cache_type = DataType::fp8;
      if (shrinks_cache(job)) remedies.emplace_back("--set software.kv_cache=fp8");
    }
    if (limit == ServingLimit::transfers) remedies.emplace_back("a faster network, or no prefill pool");
    remedies.emplace_back("another layout; with none given, --max-ttft and --max-tpot search them");
  }

  void set(ServingLimit limit, std::string because) {
    outcome_.limit = limit;
    outcome_.limit_because = std::move(because);
  }

  /// With what would run out first.
  void set_light_load(double load) {
    Job job = outcome_.job;
    Service service = *job.service;
    service.traffic.rate_per_s = HUGE_VAL;
    job.service = std::make_shared<const Service>(std::move(service));
    ServingOutcome full = simulator_.serve(job, Advice::none);
    LimitFinder(full, lengths_, simulator_, network_).find_limit();
    const RequestLatencies& latencies = *queue_.latencies;
    if (outcome_.job.service->traffic.rate_per_s == 0 && 2 * latencies.mean_wait_s > latencies.latency_s.mean) {
      return set(full.limit,
                 fmt::format("The requests come in bursts, and mostly wait, though their mean rate is {} of the {} "
                             "that it sustains. {}",
                             whole_percent(load), requests_a_second(queue_.most_requests_per_s), full.limit_because));
    }
    full.limit_because.front() = std::tolower(full.limit_because.front());
    set(ServingLimit::load,
        fmt::format("Requests arrive at {}, which is {} of the {} that it sustains. At full load, {}",
                    requests_a_second(queue_.offered_requests_per_s), whole_percent(load),
                    requests_a_second(queue_.most_requests_per_s), full.limit_because));
  }

  void set_front_end(const PoolUse& use) {
    set(ServingLimit::front_end,
        fmt::format("A worker's front end is busy {} of the time, taking requests in and tokenizing them, as "
                    "software.request_time and prompt_token_time say.",
                    whole_percent(use.front_end_share)));
  }

  void set_transfers() {
    set(ServingLimit::transfers,
        fmt::format("A mean request sends {} of cache to decode, which keeps the link {} busy {} of the time.",
                    format_bytes(network_->sent_bytes(std::llround(lengths_.mean_prompt))),
                    network_->busiest_link_name(), whole_percent(queue_.link_busy_share)));
  }

  void set_prefill_pool() {
    const PoolUse& use = *queue_.prefill;
    if (use.busy_share < full_share && use.cache_bound_share >= waiting_share) {
      return set(ServingLimit::cache,
                 fmt::format("The prefill pool's cache holds {} tokens, and prompts wait for it {} of the time.",
                             format_count(outcome_.prefill->cache_tokens), whole_percent(use.cache_bound_share)));
    }
    set(ServingLimit::prefill, fmt::format("The prefill pool is busy {} of the time, and {}.",
                                           whole_percent(use.busy_share), largest_part_of(use)));
  }

  void set_room() {
    const PoolUse& use = queue_.decode;
    if (lacks_room(use) ? use.sequence_bound_share > use.cache_bound_share : sequences_share() > use.mean_cache_share) {
      return set(
          ServingLimit::sequences,
          fmt::format("A scheduler runs at most {} requests at once, and others wait {} of the time.",
                      format_count(outcome_.decode.shape.max_sequences), whole_percent(use.sequence_bound_share)));
    }
    const std::int64_t tokens = outcome_.decode.cache_tokens;
    set(ServingLimit::cache,
        fmt::format("The cache holds {} tokens, or {} mean requests. It is {} full, and requests wait for it {} of "
                    "the time.",
                    format_count(tokens), format_count(tokens / (lengths_.mean_prompt + lengths_.mean_output)),
                    whole_percent(use.mean_cache_share), whole_percent(use.cache_bound_share)));
    if (preempted_share() >= 0.01)
      outcome_.limit_because += fmt::format(" For 100 requests it has {:.0f} preemptions.", 100 * preempted_share());
  }

  double sequences_share() const { return running() / outcome_.decode.shape.max_sequences; }
  double preempted_share() const { return 1.0 * queue_.decode.preemptions / queue_.requests; }

  /// Of one scheduler, while it is busy.
  double running() const {
    const PoolUse& use = queue_.decode;
    return std::clamp(use.mean_running / std::max(use.busy_share, 1e-9), 1.0, std::max(1.0, 1.0 * use.most_running));
  }

  /// Prompts take as long in any batch, but decoding shares its reads of the weights, and nothing is run twice.
  double gain_of_twice_the_requests() const {
    Worker& worker = simulator_.worker(outcome_.job, role_);
    const int stages = worker.shape().stage_shares.size();
    const auto token_s = [&](double requests) {
      const int each = std::ceil(requests / stages);
      const std::vector batches(worker.shape().schedulers,
                                IterationBatch{each, each * (lengths_.mean_prompt + lengths_.mean_output / 2)});
      return worker.seconds(batches) / requests;
    };
    const double requests = std::round(running());
    const double prefill_share = queue_.decode.prefill_share;
    return 1 /
           (prefill_share / (1 + preempted_share()) + (1 - prefill_share) * token_s(2 * requests) / token_s(requests));
  }

  bool shrinks_cache(const Job& job) const {
    try {
      const Worker& worker = simulator_.worker(job, role_);
      Job judged = worker.job();
      judged.service = job.service;
      const std::int64_t tokens = std::llround(lengths_.mean_prompt + lengths_.mean_output);
      return worthwhile_gain * worker.shape().request_cache.bytes(tokens) <=
                 outcome_.decode.shape.request_cache.bytes(tokens) &&
             refusals_beyond(outcome_.decode.job).allows(judged);
    } catch (const KeyError&) {
      return false;
    }
  }

  ServingOutcome& outcome_;
  const QueueResult& queue_;
  const TrafficLengths& lengths_;
  ServingSimulator& simulator_;
  const PoolNetwork* network_;
  WorkerRole role_;
};

}  // namespace

void explain_limit(ServingOutcome& outcome, const TrafficLengths& lengths, ServingSimulator& simulator,
                   const PoolNetwork* network) {
  LimitFinder finder(outcome, lengths, simulator, network);
  finder.find_limit();
  if (!outcome.is_sustained()) finder.explain_overload();
}

}  // namespace ringsim
