#include "sim/workload/layout/legality.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layers/vision.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/partition.hpp"
#include "sim/workload/pipeline/schedule_rules.hpp"

namespace ringsim {
namespace {

std::string choices(int value) {
  std::vector<int> found = divisors(value);
  constexpr std::size_t most_shown = 16;
  const bool cut = found.size() > most_shown;
  found.resize(std::min(found.size(), most_shown));
  return fmt::format("{}{}", fmt::join(found, ", "), cut ? ", ..." : "");
}

void require_divisor(const char* key, const char* what, std::int64_t degree, int whole, const char* of,
                     bool layers_differ = false) {
  if (whole % degree == 0) return;
  const std::string size = layers_differ ? "of every layer" : fmt::format("({})", whole);
  throw KeyError(
      key, fmt::format("{} is {}, which does not divide {} {}; it can be {}", what, degree, of, size, choices(whole)));
}

void check_gpu_count(const Job& job) {
  const Layout& layout = job.layout;
  const double replica = 1.0 * layout.tensor * layout.ulysses * layout.ring * layout.pipeline;
  if (replica > job.gpus || job.gpus % static_cast<int>(replica) != 0) {
    throw KeyError("layout", fmt::format("tensor {} x ulysses {} x ring {} x pipeline {} is {}, which does not divide "
                                         "the {} GPUs; the product can be {}",
                                         layout.tensor, layout.ulysses, layout.ring, layout.pipeline, replica, job.gpus,
                                         choices(job.gpus)));
  }
  if (layout.data && *layout.data * replica != job.gpus) {
    throw KeyError("layout.data", fmt::format("the degrees multiply to {}, not to the {} GPUs; set data to {} or leave "
                                              "it out",
                                              *layout.data * replica, job.gpus, job.gpus / replica));
  }
}

void check_sequence_split(const LayerContext& context, const DegreeLimits& limits) {
  const Layout& layout = context.layout;
  const std::int64_t head_parts = std::int64_t{layout.tensor} * layout.ulysses;
  require_divisor("layout.tensor", "tensor", layout.tensor, limits.tensor, "the heads", limits.layers_differ);
  if (layout.ulysses > 1 && limits.refuses_ulysses != nullptr)
    throw KeyError("layout.ulysses", fmt::format("{}; split the sequence with layout.ring", limits.refuses_ulysses));
  require_divisor("layout.ulysses", "tensor x ulysses", head_parts, limits.tensor_ulysses, "the query heads",
                  limits.layers_differ);
  if (limits.sequence_ranks > 0) {
    require_divisor("layout.ring", "tensor x ulysses x ring", head_parts * layout.ring, limits.sequence_ranks,
                    limits.sequence_text->divided, limits.layers_differ);
  }
  if (layout.ring > 1 && layout.tokens == TokenLayout::striped && limits.refuses_stripes != nullptr) {
    throw KeyError("layout.tokens", fmt::format("{}; use zigzag or contiguous", limits.refuses_stripes));
  }
}

void check_cache_sharding(const LayerContext& context, int copies) {
  const int shards = context.software.shard_kv_cache ? context.software.kv_cache_shards : 0;
  if (!is_inference(context.workload.kind) || shards == 0 || copies % shards == 0) return;
  throw KeyError(
      "software.shard_kv_cache",
      fmt::format("{} does not divide the ranks of tensor {} that hold the same cache ({}); it can be true, false, {}",
                  shards, context.layout.tensor, copies, fmt::join(divisors(copies), ", ")));
}

void check_ring(const LayerContext& context, const DegreeLimits& limits) {
  const Layout& layout = context.layout;
  if (layout.ring > max_ring) throw KeyError("layout.ring", fmt::format("a ring has at most {} ranks", max_ring));
  const Exchange exchange = layout.exchange.value_or(context.software.exchange);
  if (limits.only_gathers()) {
    if (layout.inner_ring == 0) return;
    throw KeyError("layout.inner_ring", "sparse attention gathers its keys, so there is no double ring; leave it out");
  }
  if (layout.inner_ring > 0) {
    require_divisor("layout.inner_ring", "inner_ring", layout.inner_ring, layout.ring, "the ring");
    if (layout.exchange && exchange != Exchange::pass_kv) {
      throw KeyError("layout.inner_ring", "a double ring passes K and V; set layout.exchange to pass_kv");
    }
  }
  if (exchange == Exchange::pass_q && runs_backward(context.workload) && layout.ring > 1) {
    throw KeyError(
        "layout.exchange",
        "pass_q has no backward pass; use pass_kv or all_gather, or a prefill, decode or forward-only workload");
  }
}

void check_pipeline(const Job& job) {
  const Layout& layout = job.layout;
  const int layers = job.model.layers.size();
  const std::int64_t chunks = std::int64_t{layout.pipeline} * layout.virtual_stages;
  if (job.workload.kind == WorkloadKind::attention && chunks > 1) {
    throw KeyError("layout.pipeline", "an attention workload is one layer, so pipeline and virtual_stages must be 1");
  }
  check_schedule_of_layout(job);
  if (layout.virtual_stages > 1 && (layout.pipeline == 1 || job.workload.kind != WorkloadKind::train)) {
    throw KeyError("layout.virtual_stages", "interleaving needs a training workload and a pipeline of 2 or more");
  }
  if (layout.stage_layers.empty()) {
    // When interleaving, the embedding and the head may each fill a chunk alone.
    const int most = layers + (layout.virtual_stages > 1 && job.model.vocab > 0 ? 2 : 0);
    if (chunks <= most) return;
    throw KeyError("layout.pipeline",
                   fmt::format("pipeline x virtual_stages is {}, but {} layers fill at most {}", chunks, layers, most));
  }
  const auto sum = std::accumulate(layout.stage_layers.begin(), layout.stage_layers.end(), std::int64_t{0});
  if (std::ssize(layout.stage_layers) != chunks || sum != layers) {
    throw KeyError("layout.stage_layers",
                   fmt::format("give {} numbers (pipeline x virtual_stages) that add up to the {} layers, not {} that "
                               "add up to {}",
                               chunks, layers, layout.stage_layers.size(), sum));
  }
}

void check_experts(const Job& job, const DegreeLimits& limits) {
  const Layout& layout = job.layout;
  if (layout.expert == 1 && layout.expert_tensor == 1) return;
  if (limits.expert == 1 && limits.expert_tensor == 1 && !has_experts(job.model)) {
    throw KeyError("layout.expert", "the model has no experts, so expert and expert_tensor must be 1");
  }
  require_divisor("layout.expert", "expert", layout.expert, limits.expert, "the routed experts", limits.layers_differ);
  require_divisor("layout.expert_tensor", "expert_tensor", layout.expert_tensor, limits.expert_tensor,
                  "an expert's width", limits.layers_differ);
  require_divisor("layout.expert", "expert x expert_tensor", std::int64_t{layout.expert} * layout.expert_tensor,
                  job.gpus / layout.pipeline, "the GPUs of a pipeline stage");
}

void check_dispatch_sms(const Job& job) {
  const std::optional<int> sms = job.software.dispatch_sms;
  if (!sms || job.software.dispatcher == Dispatcher::all_to_all) return;
  if (*sms > job.cluster.gpu.sms) {
    throw KeyError("software.dispatch_sms", fmt::format("the GPU has only {} SMs; use fewer", job.cluster.gpu.sms));
  }
  if (job.software.dispatcher == Dispatcher::deepep && *sms % 2 != 0) {
    throw KeyError("software.dispatch_sms", "DeepEP's SMs work in pairs; use an even number");
  }
}

bool has_window(const Model& model) {
  return std::ranges::any_of(pair_flops_by_reach(model.layers).attention,
                             [](const auto& entry) { return entry.first.window > 0; });
}

}  // namespace

void check_workload(const Job& job) {
  const Workload& workload = job.workload;
  if (job.gpus < 1) throw KeyError("gpus", "missing; give the number of GPUs, as in --gpus 64");
  if (workload.context < 1) {
    throw KeyError("workload.context",
                   fmt::format("missing; {}give the tokens, as in --context 128K",
                               job.service ? "`ringsim serving` runs the traffic. For one step, " : ""));
  }
  check_weight_storage(job);
  check_images(job);
  check_schedule_of_workload(job);
  if (!job.software.offload.empty() && job.cluster.fabric.host_bytes_per_s <= 0) {
    throw KeyError("software.offload",
                   "the cluster has no link to host memory; set cluster.host_bandwidth and cluster.host_memory");
  }
  if (workload.kind == WorkloadKind::attention) widest_attention(job.model);
  const bool packed = !workload.documents.empty() || !workload.document_samples.empty();
  if (packed && (workload.kind == WorkloadKind::decode || workload.cached > 0 || workload.chunk > 0)) {
    throw KeyError("workload.documents", "packed documents go with neither decode, a cached context nor chunks");
  }
  const auto total = std::accumulate(workload.documents.begin(), workload.documents.end(), std::int64_t{0});
  if (!workload.documents.empty() && total != workload.context) {
    throw KeyError("workload.documents", fmt::format("the lengths add up to {}, not to the context of {}; leave the "
                                                     "context out, or give a file of lengths to sample",
                                                     total, workload.context));
  }
  if ((workload.cached > 0 || workload.chunk > 0) && runs_backward(workload)) {
    throw KeyError(workload.cached > 0 ? "workload.cached" : "workload.chunk",
                   "belongs to a forward pass with a KV cache; set workload.kind to prefill, or leave it out");
  }
  if (workload.kind == WorkloadKind::train && !workload.backward) {
    throw KeyError("workload.backward",
                   "training always has a backward pass; for a forward pass, set workload.kind to prefill");
  }
  if (workload.cached >= workload.context) {
    throw KeyError("workload.cached",
                   fmt::format("must be less than the context of {}, which includes it", workload.context));
  }
  const bool causal = workload.mask.value_or(job.model.mask) == Mask::causal;
  if (workload.kind == WorkloadKind::decode && !causal) {
    throw KeyError("workload.kind", "a model without a causal mask does not decode; use prefill for its forward pass");
  }
  if (!causal && has_window(job.model)) {
    throw KeyError("workload.mask",
                   "a window on both sides of a token is not modelled; use a causal mask, or set model.window to 0");
  }
  if ((workload.cached > 0 || workload.chunk > 0) && !causal) {
    throw KeyError(workload.cached > 0 ? "workload.cached" : "workload.chunk",
                   "needs a causal mask, since earlier tokens would have to see later ones");
  }
  if (workload.chunk > 0 && ceil_div(workload.context - workload.cached, workload.chunk) > max_prefill_pieces) {
    throw KeyError("workload.chunk",
                   fmt::format("a prefill has at most {} chunks; use at least {} tokens", max_prefill_pieces,
                               ceil_div(workload.context - workload.cached, max_prefill_pieces)));
  }
}

DegreeLimits check_layout(const Job& job, const std::vector<const Layer*>& kinds) {
  const Layout& layout = job.layout;
  check_gpu_count(job);
  const DegreeLimits limits = degree_limits(job, kinds);
  check_sequence_split(job, limits);
  check_cache_sharding(job, limits.cache_shards);
  check_ring(job, limits);
  check_pipeline(job);
  check_experts(job, limits);
  check_dispatch_sms(job);
  if (job.software.shard_group > 0 && job.workload.kind != WorkloadKind::attention) {
    require_divisor("software.shard_group", "shard_group", job.software.shard_group,
                    job.gpus / layout.tensor / layout.pipeline, "the ranks that hold the same weights");
  }
  return limits;
}

}  // namespace ringsim
