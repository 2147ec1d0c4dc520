#include "sim/serving/pools/pool_jobs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/core/errors.hpp"
#include "sim/serving/queue/queue.hpp"
#include "sim/topology/network/sites.hpp"

namespace ringsim {
namespace {

/// `before`: the GPUs that `gpus_key` counts beside this pool's.
void check_pool_size(const Layout& layout, int gpus, const std::string& layout_key, const char* gpus_key, int before) {
  const double sequence_ranks = 1.0 * layout.tensor * layout.ulysses * layout.ring;
  const double expert_ranks = 1.0 * layout.expert * layout.expert_tensor;
  const double each = std::max(sequence_ranks, expert_ranks) * layout.pipeline;
  if (each > max_gpus) throw KeyError(layout_key, fmt::format("a worker would have over {} GPUs", max_gpus));
  if (expert_ranks > sequence_ranks && layout.expert * layout.expert_tensor % sequence_ranks_of(layout) != 0) {
    throw KeyError(layout_key + ".expert",
                   fmt::format("expert x expert_tensor is {}, which is not a whole number of attention groups; use a "
                               "multiple or a divisor of tensor x ulysses x ring ({})",
                               expert_ranks, sequence_ranks));
  }
  const int worker = worker_gpus_of(layout);
  if (gpus % worker != 0) {
    const std::string fewer = gpus > worker ? fmt::format("{} or ", before + gpus / worker * worker) : "";
    throw KeyError(gpus_key, fmt::format("{} GPUs{} do not divide into workers of {}; use {}{}, or change {}", gpus,
                                         before > 0 ? " are left to decode, which" : "", worker, fewer,
                                         before + round_up(gpus, worker), layout_key));
  }
  const int data = gpus / (sequence_ranks_of(layout) * layout.pipeline);
  if (layout.data.value_or(data) != data) {
    throw KeyError(
        layout_key + ".data",
        fmt::format("the pool's {} GPUs make {} data ranks; set data to {} or leave it out", gpus, data, data));
  }
}

void check_load(const Job& job) {
  const Traffic& traffic = job.service->traffic;
  if (traffic.listed.empty() && traffic.prompt.tokens.empty())
    throw KeyError("traffic.prompt", "missing; give the tokens of a prompt, as in --prompt-tokens 8K");
  if (traffic.listed.empty() && traffic.output.tokens.empty())
    throw KeyError("traffic.output", "missing; give the tokens of an answer, as in --output-tokens 1K");
  if (traffic.concurrency == 0 && traffic.rate_per_s == 0 && !traffic.has_arrivals) {
    throw KeyError("traffic",
                   "it has no load; give concurrency (clients), rate (as in 2/s), or requests with arrival times");
  }
  if (traffic.requests && *traffic.requests < traffic.concurrency) {
    throw KeyError("traffic.requests",
                   fmt::format("{} would leave some of the {} clients with none; give at least as many",
                               *traffic.requests, traffic.concurrency));
  }
  if (job.software.batching.draft_tokens > 0 && !traffic.acceptance) {
    throw KeyError("traffic.acceptance",
                   "missing; speculation needs the chance, from 0 to 1, that a drafted token is kept on your texts");
  }
}

/// A pool's workers are timed as one, so none may have a fault. Those of the network can still slow a cache's transfer.
void check_faults(const Fabric& fabric, const Layout& layout) {
  const bool uses_network = worker_gpus_of(layout) > fabric.gpus_per_node * fabric.nodes_per_nvlink_domain;
  for (const Fault& fault : fabric.faults) {
    const bool is_of_network = std::holds_alternative<NicFault>(fault) || std::holds_alternative<UplinkFault>(fault);
    if (is_of_network && !uses_network) continue;
    throw KeyError(
        "cluster.faults",
        "a service's workers are all alike, so it takes only faults of NICs and uplinks, and only where each "
        "worker is within an NVLink domain. Leave them out with --set cluster.faults=[]; `ringsim run` "
        "times a step with them");
  }
}

double mean_length(const TokenLengths& lengths) {
  double sum = 0;
  double count = 0;
  for (std::size_t index = 0; index < lengths.tokens.size(); ++index) {
    const double times = lengths.counts.empty() ? 1 : lengths.counts[index];
    sum += times * lengths.tokens[index];
    count += times;
  }
  return sum / count;
}

}  // namespace

void check_service(const Job& job) {
  if (!job.service) throw KeyError("traffic", "missing; give its prompt, its output and a concurrency or a rate");
  if (job.gpus < 1) throw KeyError("gpus", "missing; give the number of GPUs, as in --gpus 8");
  if (job.model.vocab == 0 || job.model.mask != Mask::causal) {
    throw KeyError("model",
                   "it does not generate tokens, so it cannot be served; `ringsim run --kind prefill` times its pass");
  }
  check_load(job);
  const std::optional<PrefillPool>& prefill = job.service->prefill_pool;
  if (prefill) {
    if (prefill->gpus < 1 || prefill->gpus >= job.gpus) {
      throw KeyError("prefill_pool.gpus",
                     fmt::format("must be at least 1, and leave some of the {} GPUs to decode", job.gpus));
    }
    check_pool_size(pool_job(job, WorkerRole::prefill).layout, prefill->gpus, "prefill_pool.layout",
                    "prefill_pool.gpus", 0);
    check_faults(job.cluster.fabric, prefill->layout.value_or(job.layout));
  }
  const int taken = prefill ? prefill->gpus : 0;
  check_pool_size(job.layout, job.gpus - taken, "layout", "gpus", taken);
  check_faults(job.cluster.fabric, job.layout);
}

Job pool_job(Job job, WorkerRole role) {
  const PrefillPool* pool = job.service && job.service->prefill_pool ? &*job.service->prefill_pool : nullptr;
  const bool has_expert_ranks = job.layout.expert > 1 || (pool && pool->layout && pool->layout->expert > 1);
  Software& software = job.software;
  if (role == WorkerRole::prefill) {
    job.layout.data.reset();  // it counts the decode pool's
    software.shard_kv_cache = false;
    software.kv_cache_shards = 0;
    if (pool && pool->layout) job.layout = *pool->layout;
    if (pool && pool->token_budget) software.token_budget = pool->token_budget;
  }
  if (role != WorkerRole::both && has_expert_ranks && job.layout.expert == 1) {
    software.dispatcher = Dispatcher::all_to_all;
    software.overlap_dispatch = false;
  }
  return job;
}

int worker_sites(const Job& job) {
  const Fabric& fabric = job.cluster.fabric;
  if (fabric.sites.count == 1 || stated_nodes(fabric) > 0) return fabric.sites.count;
  int left = worker_gpus_of(job.layout);
  int sites = 0;
  for (const int gpus : gpus_by_site(fabric, std::max(job.gpus, left))) {
    if (left > 0) ++sites;
    left -= gpus;
  }
  return sites;
}

bool holds_request(const WorkerShape& shape, const Batching& batching, std::int64_t tokens) {
  const std::int64_t held = round_up(tokens + batching.draft_tokens, batching.block_tokens);
  return shape.cache_bytes > 0 && shape.request_cache.bytes(held) <= shape.cache_bytes;
}

TrafficLengths lengths_of(const Traffic& traffic) {
  TrafficLengths lengths{.longest_request = longest_request_tokens(traffic)};
  if (traffic.listed.empty()) {
    const double scale = (1 + traffic.shortest) / 2;
    lengths.mean_prompt = scale * mean_length(traffic.prompt);
    lengths.mean_output = scale * mean_length(traffic.output);
    lengths.longest_prompt = std::ranges::max(traffic.prompt.tokens);
  }
  for (const Request& request : traffic.listed) {
    lengths.mean_prompt += 1.0 * request.prompt / traffic.listed.size();
    lengths.mean_output += 1.0 * request.output / traffic.listed.size();
    lengths.longest_prompt = std::max(lengths.longest_prompt, request.prompt);
  }
  return lengths;
}

}  // namespace ringsim
