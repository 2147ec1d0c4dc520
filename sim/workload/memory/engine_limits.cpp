#include "sim/workload/memory/engine_limits.hpp"

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/cost/gpu_product.hpp"
#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

/// Its low-latency buffers have room for a fixed number of tokens, which bounds the requests.
bool serves_with_deepep(const Job& job) {
  return job.service && job.software.dispatcher == Dispatcher::deepep && job.layout.expert > 1;
}

/// By its engine/arg_utils.py and platforms/cuda.py. Each data rank has the whole of each limit.
EngineLimits vllm_limits(const Job& job) {
  const Gpu& gpu = job.cluster.gpu;
  EngineLimits limits{2048, 256, 512, 512};
  // It leaves out the A100: the one GPU of that size with no fp8 units.
  if (gpu.memory_bytes >= 70 * gib && gpu.peak_fp8_flops_per_s > 0) {
    limits.token_budget = gpu.memory_bytes >= 160 * gib ? 16384 : 8192;
    limits.sequences = 1024;
  }
  if (!is_amd(job.cluster) && gpu.product != nullptr && gpu.product->id.compute_capability / 10 == 10)
    limits.graph_tokens = limits.prefill_graph_tokens = 8192;
  if (serves_with_deepep(job)) limits.sequences = 256 / (1 + job.software.batching.draft_tokens);
  limits.token_budget = job.software.token_budget.value_or(limits.token_budget);
  limits.sequences = job.software.max_sequences.value_or(limits.sequences);
  return limits;
}

/// By its arg_groups/memory_hook.py and parallel_hook.py. The data ranks divide the limits that it is given.
EngineLimits sglang_limits(const Job& job) {
  const Software& software = job.software;
  const double memory_bytes = job.cluster.gpu.memory_bytes;
  const bool is_narrow_group = server_stage_gpus(job.layout) < 4;
  int budget = 16384;
  int graph_requests = 512;
  if (memory_bytes < 20 * gib) {
    budget = 2048;
    graph_requests = 8;
  } else if (memory_bytes < 60 * gib) {
    budget = 4096;
    graph_requests = is_narrow_group ? 128 : 160;
  } else if (memory_bytes < 160 * gib) {
    budget = 8192;
    graph_requests = is_narrow_group ? 256 : 512;
  }
  const int schedulers = expert_sharing_replicas(job.layout);
  const auto share = [&](int whole) { return std::max(whole / schedulers, std::min(whole, 1)); };
  EngineLimits limits{.token_budget = share(software.token_budget.value_or(budget)), .sequences = 2048};
  // It does not start unless a rank's share is whole pages, which are of 64 tokens for most kernels.
  constexpr int page_tokens = 64;
  if (schedulers > 1 && limits.token_budget > 0)
    limits.token_budget = std::max(limits.token_budget / page_tokens, 1) * page_tokens;
  if (serves_with_deepep(job)) limits.sequences = 128 * job.layout.tensor / (1 + software.batching.draft_tokens);
  graph_requests = std::min(graph_requests, limits.sequences);
  if (software.max_sequences) graph_requests = limits.sequences = share(*software.max_sequences);
  limits.graph_tokens = graph_requests * (1 + software.batching.draft_tokens);
  // By its arg_groups/cuda_graph_hook.py.
  const bool graphs_prefill = !is_amd(job.cluster) && job.layout.ring == 1 && job.layout.pipeline == 1 &&
                              !software.shard_kv_cache && !software.overlap_dispatch;
  limits.prefill_graph_tokens = graphs_prefill ? std::min(limits.token_budget, 8192) : 0;
  return limits;
}

/// What its default fraction leaves for a step, the graphs and DeepEP, by arg_groups/memory_hook.py.
double sglang_held_back_bytes(const Job& job) {
  constexpr double mebibyte = gib / 1024;
  const EngineLimits limits = engine_limits(job);
  const int schedulers = expert_sharing_replicas(job.layout);
  const double graph_requests = 1.0 * limits.graph_tokens / (1 + job.software.batching.draft_tokens);
  double mib = 512 + 1.5 * std::max(1.0 * limits.token_budget * schedulers, 2048.0) +
               128.0 * server_stage_gpus(job.layout) * job.layout.pipeline + 2 * graph_requests;
  if (schedulers > 1) mib += graph_requests * schedulers * (graph_requests > 300 ? 4.5 : 3);
  // It captures those of prompts whether or not a prediction replays them: 8 MiB for each of about 60 sizes.
  if (job.software.cuda_graphs && sglang_limits(job).prefill_graph_tokens > 0) mib += 512;
  if (job.cluster.gpu.memory_bytes > 60 * gib) mib = std::max(mib, 10240.0);
  return (mib + (job.software.dispatcher == Dispatcher::deepep ? 2048 : 0)) * mebibyte;
}

}  // namespace

EngineLimits engine_limits(const Job& job) {
  const Software& software = job.software;
  if (!is_inference(job.workload.kind) || software.ideal) return {};
  EngineLimits limits = software.engine == ServingEngine::sglang ? sglang_limits(job) : vllm_limits(job);
  if (software.largest_graph_tokens) limits.graph_tokens = limits.prefill_graph_tokens = *software.largest_graph_tokens;
  if (!software.cuda_graphs) limits.graph_tokens = 0;
  if (!software.cuda_graphs || !software.graphs_with_prefill) limits.prefill_graph_tokens = 0;
  return limits;
}

Batching engine_batching(const Job& job) {
  Batching batching = job.software.batching;
  if (job.software.engine != ServingEngine::sglang) return batching;
  // By its arg_groups/overrides.py and parallel_hook.py.
  if (job.layout.pipeline > 1) batching.schedules_ahead = false;
  if (expert_sharing_replicas(job.layout) > 1) batching.reserved_output *= 0.3;
  return batching;
}

std::optional<double> static_memory_fraction(const Job& job) {
  const Software& software = job.software;
  if (!is_inference(job.workload.kind) || software.engine != ServingEngine::sglang) return std::nullopt;
  if (software.memory_fraction) return software.memory_fraction;
  return std::max(0.0, 1 - sglang_held_back_bytes(job) / job.cluster.gpu.memory_bytes);
}

}  // namespace ringsim
