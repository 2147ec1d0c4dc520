#include "validation/compare/runner_job.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"
#include "sim/predict/prediction.hpp"
#include "sim/workload/layers/attention.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/partition.hpp"
#include "sim/workload/layout/sample_passes.hpp"

namespace ringsim {
namespace {

/// Between the numbers of two GPUs that are neighbours along the axis.
int rank_stride(const Layout& layout, int data, Axis axis) {
  const std::array sizes{layout.tensor, layout.ulysses, layout.ring, data, layout.pipeline};
  int stride = 1;
  for (auto inner = layout.order.begin(); *inner != axis; ++inner) stride *= sizes[static_cast<int>(*inner)];
  return stride;
}

/// The runners follow the schedule as it is written, hold no weights of a model, and never wait for a framework.
Software without_framework(Software software) {
  software.modules = Modules::transformer_engine;
  software.sharding = Sharding::megatron;
  software.keeps_ring_blocks = software.ring_copies_cache = software.gathers_tokens = false;
  software.ring_sends = RingSends::batched;
  software.ring_priority = true;
  software.ring_step_stall_s = software.call_time_s = 0;
  software.cuda_graphs = software.overlap_dispatch = software.context_by_sample = false;
  software.dispatcher = Dispatcher::all_to_all;
  software.shard_group = 0;
  software.offload.clear();
  return software;
}

/// A model of one layer, of which only these roles take time.
void keep_only(Job& job, const Layer& layer, std::vector<OpRole> roles) {
  job.model = {.name = job.model.name, .hidden = job.model.hidden, .layers = {layer}};
  job.workload.timed_roles = std::move(roles);
  job.software.zero = job.software.lora_rank = 0;
  job.software.weight_bits = 16;
}

std::vector<std::string> differences_from(const Job& job, const Partition& partition, const Attention& attention) {
  std::vector<std::string> notes;
  const auto note_if = [&](bool holds, const char* note) {
    if (holds) notes.emplace_back(note);
  };
  note_if(job.workload.kind != WorkloadKind::attention || partition.micro_batches > 1,
          "The runner runs one layer's attention for one micro-batch, without projections.");
  note_if(job.layout.pipeline > 1, "It runs the ranks of one pipeline stage.");
  note_if(!job.workload.document_samples.empty(), "Every replica takes the first draw of documents.");
  note_if(splits_by_sample(job), "It runs a packed sequence on the layout's ring, and not each document on its own.");
  const bool decodes = job.workload.kind == WorkloadKind::decode;
  note_if(decodes, "In decode, it gives its attention kernel one query for each sequence, and a cache without pages.");
  note_if(decodes && kv_cache_type(job) == DataType::fp8, "The runner holds and sends the cache in bf16, not in fp8.");
  note_if(decodes && attention.latent,
          "The runner keeps MLA's values apart from its latent, which nearly doubles the cache. Its heads are then "
          "larger than most GPU kernels take.");
  note_if(!decodes && attention.latent && job.software.pass_latent,
          "The runner sends MLA's K and V expanded, not as latents.");
  note_if(!decodes && attention_precision(job, attention) == DataType::fp8,
          "The runner attends in 16 bits, not in fp8.");
  note_if(attention.mixture && attention.mixture->sparse, "The runner computes every head of MoH.");
  return notes;
}

/// Makes `alone` an attention workload of the job's scheme, and returns its own.
AttentionScheme narrow_to_attention(Job& alone, const AttentionScheme& of_job, const Attention& attention) {
  const RingSequence& sequence = of_job.sequence;
  Attention plain{attention.heads, attention.kv_heads, attention.dim_qk, attention.dim_v, attention.window};
  plain.chunked = attention.chunked;
  alone.model.layers = {Layer{plain}};
  alone.workload = {.kind = WorkloadKind::attention,
                    .context = sequence.cached + query_count(sequence),
                    .micro_batch = static_cast<int>(of_job.heads.batch),
                    .precision = wide_type(of_job.heads.type),
                    .mask = sequence.mask,
                    .backward = runs_backward(alone.workload),
                    .cached = sequence.cached};
  if (sequence.documents.size() > 1) alone.workload.documents = sequence.documents;
  alone.software.ring_gradients = of_job.gradients;
  alone.software.attention_type = std::nullopt;
  alone.software.window_stops_ring = of_job.window_stops_ring;
  return attention_scheme(alone, partition_of(alone), widest_attention(alone.model));
}

/// The same for a decode step. MLA becomes the one KV head that its absorbed form is.
AttentionScheme narrow_to_decode(Job& alone, const AttentionScheme& of_job, const Attention& attention,
                                 const Partition& partition) {
  const Attention plain{attention.heads, attention.latent ? 1 : attention.kv_heads, of_job.heads.dim_qk,
                        of_job.heads.dim_v, attention.window};
  alone.workload = {
      .kind = WorkloadKind::decode, .context = alone.workload.context, .batch = partition.micro_batch * partition.data};
  alone.software.kv_cache_type = of_job.heads.type;
  keep_only(alone, {plain}, {OpRole::attention});
  return decode_scheme(alone, partition_of(alone), plain);
}

RunnerLayer lone_moe_layer(const Job& job, const MoeJob& layer) {
  Moe moe{.experts = layer.ffn_experts, .top_k = layer.top_k, .width = layer.width};
  // A random router favours no kind of expert, and its rows differ in length by about 1 / sqrt(hidden).
  if (layer.zero_experts + layer.copy_experts + layer.constant_experts > 0)
    moe.zero_computation = {layer.zero_experts, layer.copy_experts, layer.constant_experts, 1};
  Job alone{job.model,
            job.cluster,
            layer.ranks,
            {.kind = WorkloadKind::prefill,
             .context = layer.tokens,
             .batch = layer.ranks,
             .routing_skew = 1 / std::sqrt(layer.hidden)},
            {.expert = layer.ranks},
            without_framework(job.software)};
  // Rows arrive sorted by expert, and there is no earlier layer to take a gating residual from.
  keep_only(alone, {.feed_forward = moe}, {OpRole::router, OpRole::dispatch, OpRole::routed_experts, OpRole::combine});
  return {{.moe = layer},
          std::move(alone),
          {"The runner's MoE layer is the forward pass of the routed experts, in bf16 and with a random router."}};
}

}  // namespace

std::optional<RunnerLayer> runner_attention(const Job& job) {
  const Partition partition = partition_of(job);
  const auto has_attention = [](const Layer* layer) { return std::holds_alternative<Attention>(layer->mixer); };
  if (std::ranges::none_of(partition.kinds, has_attention)) return std::nullopt;
  const Attention& attention = widest_attention(job.model);
  if (attention.is_sparse()) return std::nullopt;  // the runners have dense kernels only

  Job alone = job;
  alone.gpus = partition.stage_ranks;
  alone.software = without_framework(job.software);
  Layout& layout = alone.layout;
  layout.pipeline = layout.virtual_stages = layout.expert = layout.expert_tensor = 1;
  layout.stage_layers.clear();
  layout.schedule = ScheduleKind::one_forward_one_backward;
  layout.exchange = partition.exchange;
  const bool decodes = job.workload.kind == WorkloadKind::decode;
  const AttentionScheme scheme =
      decodes ? narrow_to_decode(alone, decode_scheme(job, partition, attention), attention, partition)
              : narrow_to_attention(alone, attention_scheme(job, partition, attention), attention);
  const bool is_transformer_engine =
      job.software.modules == Modules::transformer_engine && job.software.keeps_ring_blocks;
  const AttentionJob for_runner{
      .scheme = scheme,
      .backward = runs_backward(job.workload),
      .ranks = alone.gpus,
      .ring_stride = rank_stride(layout, partition.data, Axis::ring),
      .ulysses_stride = rank_stride(layout, partition.data, Axis::ulysses),
      .kernel = job.software.attention_kernel,
      .shard_stride = scheme.cache_shards > 1 ? rank_stride(layout, partition.data, Axis::tensor) : 1,
      .compute_streams = is_transformer_engine && can_alternate_streams(scheme) ? 2 : 1};
  RunnerLayer layer{.for_simulator = std::move(alone), .notes = differences_from(job, partition, attention)};
  layer.for_runner.attention = for_runner;
  return layer;
}

std::optional<RunnerLayer> runner_moe(const Job& job) {
  if (job.workload.kind == WorkloadKind::attention) return std::nullopt;
  const Partition partition = partition_of(job);
  for (const Layer* layer : partition.kinds) {
    const auto* moe = std::get_if<Moe>(&layer->feed_forward);
    if (moe == nullptr || !moe->gated) continue;
    const ZeroComputationExperts free = moe->zero_computation.value_or(ZeroComputationExperts{});
    return lone_moe_layer(job, {.ranks = job.layout.expert,
                                .tokens = ceil_div(partition.tokens * job.layout.expert_tensor, job.layout.tensor),
                                .hidden = static_cast<int>(moe->routed_width(job.model.hidden)),
                                .width = moe->width / job.layout.expert_tensor,
                                .top_k = moe->top_k,
                                .ffn_experts = moe->experts,
                                .zero_experts = free.zero,
                                .copy_experts = free.copy,
                                .constant_experts = free.constant});
  }
  return std::nullopt;
}

ExportedJob exported_job(const Job& job) {
  ExportedJob exported{.kernels = kernels_of(job)};
  for (const std::optional<RunnerLayer>& layer : {runner_attention(job), runner_moe(job)}) {
    if (!layer) continue;
    exported.kernels.merge(kernels_of(layer->for_simulator));
    if (layer->for_runner.attention) exported.layers.attention = layer->for_runner.attention;
    if (layer->for_runner.moe) exported.layers.moe = layer->for_runner.moe;
    exported.notes.insert(exported.notes.end(), layer->notes.begin(), layer->notes.end());
  }
  return exported;
}

}  // namespace ringsim
