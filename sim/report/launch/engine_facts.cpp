#include "sim/report/launch/engine_facts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/layout/stage_layers.hpp"
#include "sim/workload/memory/engine_limits.hpp"

namespace ringsim {
namespace {

void add_server_facts(LaunchFacts& facts, const EngineServers& servers) {
  const Job& job = *servers.job;
  set_fact(facts, "command", "server");
  set_fact(facts, "kind", name_of(job.workload.kind));
  set_fact(facts, "has_router", servers.has_router);
  set_fact(facts, "nodes", servers.nodes());
  set_fact(facts, "stage_gpus", server_stage_gpus(job.layout));
  set_fact(facts, "schedulers", expert_sharing_replicas(job.layout));
  set_fact(facts, "cache_shards", cache_shards_of(job, {job.model, job.workload.kind}));
  set_fact(facts, "stage_layers", fmt::to_string(fmt::join(stage_layers_of(job), ",")));
}

void add_limit_facts(LaunchFacts& facts, const EngineServers& servers) {
  const Job& job = *servers.job;
  const int schedulers = expert_sharing_replicas(job.layout);
  const int checked = 1 + servers.draft_tokens;  // tokens of a decoding request
  const std::int64_t sequences =
      std::clamp<std::int64_t>(servers.token_budget / checked, 1, std::max<std::int64_t>(servers.sequences, 1));
  const EngineLimits limits = engine_limits(job);
  set_fact(facts, "token_budget", servers.token_budget);
  set_fact(facts, "server_token_budget", servers.token_budget * schedulers);
  set_fact(facts, "max_sequences", sequences);
  // SGLang keeps 4 bytes for each position of each request that may run, outside its fraction. That is held to 1 GiB.
  const std::int64_t indexed =
      std::max({(std::int64_t{1} << 28) / servers.longest_tokens, servers.running, std::int64_t{1}});
  set_fact(facts, "server_sequences", std::min(sequences, indexed) * schedulers);
  set_fact(facts, "draft_tokens", servers.draft_tokens);
  set_fact(facts, "checked_tokens", checked);
  set_fact(facts, "decoded_tokens", sequences * checked);
  // Its low-latency buffers take a multiple of 4 tokens. The memory counts at least its own default.
  const std::int64_t rank_tokens = round_up(ceil_div(sequences * checked, job.layout.tensor), 4);
  set_fact(facts, "deepep_tokens", std::max<std::int64_t>(rank_tokens, 128));
  set_fact(facts, "fits_deepep", rank_tokens <= 1024);
  set_fact(facts, "graph_sequences", std::min<std::int64_t>({sequences, indexed, limits.graph_tokens / checked}));
  set_fact(facts, "prefill_graph_tokens", limits.prefill_graph_tokens);
  // SGLang keeps a few tokens of the context for itself.
  const std::int64_t context = servers.longest_tokens + (job.software.engine == ServingEngine::sglang ? 8 : 0);
  set_fact(facts, "longest_tokens", context);
  set_fact(facts, "is_long", context > 32768);
}

/// Whether the workload's precision is narrower than any product that the checkpoint itself asks for.
bool narrows_products(Job job) {
  const DataType precision = std::exchange(job.workload.precision, DataType::bf16);
  return bits_of(precision) < bits_of(narrowest_product(job));
}

/// What the checkpoint must be, and what the engine makes of it.
void add_format_facts(LaunchFacts& facts, const Job& job) {
  const Quantization& stored = job.model.quantization;
  const int bits = stored_weight_bits(job);
  const bool is_stored_narrow = !stored.weights.empty() || !stored.unread.empty();
  const bool is_as_stored = keeps_quantized_checkpoint(job) ? bits == nominal_bits(stored) && !narrows_products(job)
                                                            : !is_stored_narrow && bits == 16;
  const bool quantizes = !is_stored_narrow && bits == 8 && bits_of(job.workload.precision) == 8;
  set_fact(facts, "weight_bits", bits);
  set_fact(facts, "weights", is_as_stored ? "stored" : (quantizes ? "quantized" : "other"));
  set_fact(facts, "kv_cache", name_of(kv_cache_type(job)));
  set_fact(facts, "stored_kv_cache", name_of(stored.kv_cache.value_or(DataType::bf16)));
}

/// The share of the memory that the predicted weights and cache take, as SGLang counts it.
double weights_and_cache_fraction(const Job& job, const Memory& memory) {
  const double bytes = memory.limit_bytes * (1 - job.software.headroom) - memory.needed_bytes() +
                       memory[MemoryItem::weights] + memory[MemoryItem::kv_cache];
  const double thousandths = 1000 * bytes / (job.cluster.gpu.memory_bytes - job.software.counted_reserve_bytes);
  return std::floor(thousandths + 1e-6) / 1000;
}

}  // namespace

int EngineServers::gpus() const { return server_stage_gpus(job->layout) * job->layout.pipeline; }

int EngineServers::nodes() const { return static_cast<int>(ceil_div(gpus(), job->cluster.fabric.gpus_per_node)); }

EngineServers servers_of(const Job& job, const Memory& memory) {
  const Partition partition = partition_of(job);
  const EngineLimits limits = engine_limits(job);
  const bool decodes = job.workload.kind == WorkloadKind::decode;
  const std::int64_t running = partition.micro_batch * (decodes ? partition.micro_batches : job.layout.pipeline);
  EngineServers servers{.job = &job, .memory = &memory, .running = running, .longest_tokens = job.workload.context + 1};
  servers.copies = job.gpus / servers.gpus();
  // DeepEP's low-latency buffers grow with the limit. SGLang has them in a prefill too.
  const bool has_buffers =
      job.software.dispatcher == Dispatcher::deepep && (decodes || job.software.engine == ServingEngine::sglang);
  servers.sequences = has_buffers ? running : std::max<std::int64_t>(running, limits.sequences);
  servers.token_budget =
      decodes ? std::max<std::int64_t>(running, limits.token_budget) : partition.micro_batch * partition.queries;
  return servers;
}

LaunchFacts engine_facts(const EngineServers& servers) {
  const Job& job = *servers.job;
  LaunchFacts facts = launch_facts(job, partition_of(job), 0);
  add_server_facts(facts, servers);
  add_limit_facts(facts, servers);
  add_format_facts(facts, job);
  set_fact(facts, "static_fraction", weights_and_cache_fraction(job, *servers.memory));
  return facts;
}

}  // namespace ringsim
