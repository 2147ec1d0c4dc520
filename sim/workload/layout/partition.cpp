#include "sim/workload/layout/partition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/batch.hpp"
#include "sim/workload/documents/cut_documents.hpp"
#include "sim/workload/documents/documents.hpp"
#include "sim/workload/documents/padded_batches.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/legality.hpp"
#include "sim/workload/layout/sample_passes.hpp"
#include "sim/workload/layout/stage_layers.hpp"
#include "sim/workload/pipeline/schedule_rules.hpp"

namespace ringsim {
namespace {

std::int64_t piece_tokens(const Workload& workload) {
  const std::int64_t fresh = workload.context - workload.cached;
  return workload.chunk > 0 ? std::min(workload.chunk, fresh) : fresh;
}

RingSequence ring_sequence(const LayerContext& context, const Partition& partition, std::optional<int> chosen) {
  const Workload& workload = context.workload;
  const int sample = chosen.value_or(0);
  RingSequence sequence{.ranks = context.layout.ring,
                        .layout = context.layout.tokens,
                        .mask = partition.mask,
                        .splits_documents = context.software.splits_documents};
  if (is_padded(workload)) {
    sequence.documents = {chosen ? partition.padded_lengths[sample] : partition.queries};
  } else if (workload.cached > 0 || workload.chunk > 0) {
    sequence.cached = workload.cached + sample * piece_tokens(workload);
    sequence.documents = {std::min(piece_tokens(workload), workload.context - sequence.cached)};
  } else {
    const int samples = partition.variants * partition.draws;
    auto cut = cut_documents(workload, sequence, sample, samples);
    sequence.documents = cut ? std::move(*cut) : packed_documents(workload, sample, samples);
  }
  const bool splits_over_tensor = context.software.sequence_parallel && workload.kind != WorkloadKind::attention;
  std::int64_t sharers = std::int64_t{context.layout.ulysses} * (splits_over_tensor ? context.layout.tensor : 1);
  if (sequence.ranks > 1) {
    // torchtitan's ring gives each rank whole blocks of FlexAttention's mask.
    if (context.software.modules == Modules::torchtitan) sharers = std::lcm(sharers, flex_block_tokens);
    if (partition.slice_multiple > 1)
      sharers = std::lcm(sharers, partition.slice_multiple * (sequence.layout == TokenLayout::zigzag ? 2 : 1));
  }
  return padded(std::move(sequence), sharers);
}

void apply_window(AttentionScheme& scheme, const LayerContext& context, const Attention& attention) {
  RingSequence& sequence = scheme.sequence;
  sequence.window = attention.window;
  sequence.chunked = attention.chunked;
  if (sequence.ranks == 1 || attention.is_sparse()) return;
  // The cache keeps only what the window still shows, so no more can travel.
  const std::int64_t kept =
      attention.chunked ? sequence.cached % attention.window : std::min(sequence.cached, attention.window);
  sequence.cached = round_up(kept, sequence.ranks);
  // All draws of documents share one schedule, and a short document that is split needs every hop.
  const Workload& workload = context.workload;
  const bool draws_differ = sequence.splits_documents && !workload.document_samples.empty() && !is_padded(workload);
  scheme.window_stops_ring = context.software.window_stops_ring && scheme.exchange == Exchange::pass_kv &&
                             !draws_differ && steps_in_window(sequence).skips_ranks();
  if (scheme.window_stops_ring) scheme.inner_ring = 0;
}

void set_queries(const Job& job, std::optional<int> sample, Partition& partition) {
  partition.queries = query_count(ring_sequence(job, partition, sample));
  partition.tokens = partition.micro_batch * (partition.queries / job.layout.ulysses / job.layout.ring);
}

void split_padded_batch(const Job& job, Partition& partition) {
  partition.padded_lengths = padded_lengths(job, partition.data, partition.micro_batches);
  partition.variants = partition.padded_lengths.size();
  partition.queries = job.workload.context;
  partition.padding = query_count(ring_sequence(job, partition, {})) - job.workload.context;
  partition.queries = longest_sample_tokens(job.workload);
  set_queries(job, {}, partition);
}

void split_batch(const Job& job, Partition& partition) {
  const Workload& workload = job.workload;
  const Layout& layout = job.layout;
  const std::int64_t round = std::int64_t{partition.data} * workload.micro_batch;
  const std::int64_t multiple =
      round * PipelineSchedule::micro_batch_multiple(layout.pipeline, layout.virtual_stages, layout.schedule);
  partition.batch =
      batch_for(workload, multiple).value_or(round * (is_inference(workload.kind) ? 1 : default_micro_batches(layout)));
  if (workload.kind == WorkloadKind::decode) {
    // Every sequence is in flight at once, in as many groups as keep the stages busy.
    const std::int64_t sequences = ceil_div(partition.batch, partition.data);
    partition.micro_batches = std::min<std::int64_t>(layout.pipeline, sequences);
    partition.micro_batch = ceil_div(sequences, partition.micro_batches);
    return;
  }
  if (partition.batch % multiple != 0) {
    throw KeyError(
        workload.batch_tokens ? "workload.batch_tokens" : "workload.batch",
        fmt::format("{} sequences do not divide by data {} x micro_batch {}{}; use a multiple of {}, such as {}",
                    partition.batch, partition.data, workload.micro_batch,
                    multiple > round ? " x the interleaved stages" : "", multiple,
                    round_up(partition.batch, multiple)));
  }
  partition.pieces = ceil_div(workload.context - workload.cached, piece_tokens(workload));
  const std::int64_t micro_batches = partition.batch / round * partition.pieces;
  if (micro_batches * layout.pipeline * layout.virtual_stages > max_pipeline_tasks) {
    throw KeyError(
        "workload.batch",
        fmt::format("micro-batches x pipeline x virtual_stages is over {}; use a smaller batch", max_pipeline_tasks));
  }
  partition.micro_batch = workload.micro_batch;
  partition.micro_batches = micro_batches;
}

void split_layers(const Job& job, std::vector<LayerRun> runs, Partition& partition) {
  const std::vector<int> sizes = stage_layers_of(job);
  partition.chunks.reserve(sizes.size(), sizes.size() + runs.size());
  auto run = runs.begin();
  for (int left : sizes) {
    partition.chunks.add_chunk();
    while (left > 0) {
      const int taken = std::min(left, run->count);
      partition.chunks.append({run->kind, taken});
      left -= taken;
      run->count -= taken;
      if (run->count == 0) ++run;
    }
  }
}

}  // namespace

LayerRuns layer_runs(const Model& model) {
  LayerRuns layers;
  for (const Layer& layer : model.layers) {
    int kind = static_cast<int>(layers.kinds.size()) - 1;
    while (kind >= 0 && *layers.kinds[kind] != layer) --kind;
    if (kind < 0) {
      kind = layers.kinds.size();
      layers.kinds.push_back(&layer);
    }
    if (layers.runs.empty() || layers.runs.back().kind != kind) layers.runs.push_back({kind, 0});
    ++layers.runs.back().count;
  }
  for (const Layer& layer : model.mtp_stack) {
    if (std::ranges::none_of(layers.kinds, [&](const Layer* kind) { return *kind == layer; }))
      layers.kinds.push_back(&layer);
  }
  return layers;
}

int sequence_ranks_of(const Layout& layout) { return layout.tensor * layout.ulysses * layout.ring; }

int replicas_of(int gpus, const Layout& layout) { return gpus / (sequence_ranks_of(layout) * layout.pipeline); }

int expert_sharing_replicas(const Layout& layout) { return server_stage_gpus(layout) / sequence_ranks_of(layout); }

int server_stage_gpus(const Layout& layout) {
  return std::lcm(layout.expert * layout.expert_tensor, sequence_ranks_of(layout));
}

Exchange exchange_of(const Job& job) {
  return job.layout.exchange.value_or(job.layout.inner_ring > 0 ? Exchange::pass_kv : job.software.exchange);
}

Partition partition_of(const Job& job) { return partition_of(job, layer_runs(job.model)); }

Partition partition_of(const Job& job, const LayerRuns& layers) {
  const Layout& layout = job.layout;
  check_workload(job);
  Partition partition;
  partition.kinds = layers.kinds;
  const DegreeLimits limits = check_layout(job, partition.kinds);
  const int context_ranks = layout.ulysses * layout.ring;
  partition.stage_ranks = job.gpus / layout.pipeline;
  partition.data = replicas_of(job.gpus, layout);
  partition.shard_group = job.software.shard_group > 0 ? job.software.shard_group : partition.data * context_ranks;
  partition.exchange = limits.only_gathers() ? Exchange::all_gather : exchange_of(job);
  partition.slice_multiple = limits.slice_multiple;
  partition.mask = job.workload.mask.value_or(job.model.mask);
  split_batch(job, partition);
  if (splits_by_sample(job)) check_split_by_sample(job, partition, limits);
  split_layers(job, layers.runs, partition);
  partition.schedule = schedule_of(job, partition.micro_batches, partition.data * partition.micro_batch);
  if (is_padded(job.workload)) {
    split_padded_batch(job, partition);
    return partition;
  }
  partition.variants = partition.pieces;
  if (!job.workload.document_samples.empty()) {
    partition.draws = std::min(partition.data, sampled_replicas);
    partition.variants = std::min(partition.micro_batches, sampled_sequences / partition.draws);
  }
  if (job.workload.kind == WorkloadKind::decode) {
    partition.queries = 1;
    partition.tokens = ceil_div(partition.micro_batch, context_ranks);
  } else {
    set_queries(job, 0, partition);
    const std::int64_t last_queries =
        partition.pieces == 1 ? partition.queries : query_count(ring_sequence(job, partition, partition.pieces - 1));
    partition.padding =
        (partition.pieces - 1) * partition.queries + last_queries - (job.workload.context - job.workload.cached);
  }
  if (splits_by_sample(job)) partition.padding = 0;  // each pass pads its own document
  return partition;
}

Partition variant_partition(const Job& job, Partition partition, int variant) {
  set_queries(job, variant * partition.draws, partition);
  return partition;
}

double mean_pass_tokens(const Partition& partition) {
  const std::vector<std::int64_t>& lengths = partition.padded_lengths;
  if (lengths.empty()) return partition.tokens;
  return std::accumulate(lengths.begin(), lengths.end(), 0.0) / lengths.size() / partition.queries * partition.tokens;
}

std::vector<int> even_stage_layers(int layers, int chunks) {
  std::vector<int> sizes(chunks, layers / chunks + 1);
  for (int shortened = 0; shortened < chunks - layers % chunks; ++shortened) --sizes[wrap(shortened - 1, chunks)];
  return sizes;
}

AttentionScheme attention_scheme(const LayerContext& context, const Partition& partition, const Attention& attention,
                                 std::optional<int> sample) {
  const Software& software = context.software;
  const int heads = attention.heads / context.layout.tensor;
  const bool is_flat = context.layout.inner_ring == context.layout.ring || context.layout.inner_ring == 1;
  // The reversed ring starts from the block that forward received last, which keep_attention does not keep.
  const bool must_trail =
      context.workload.kind == WorkloadKind::train && software.recompute == Recompute::keep_attention;
  AttentionScheme scheme{
      .sequence = ring_sequence(context, partition, sample),
      .heads = {.batch = partition.micro_batch,
                .heads = heads,
                .kv_heads = software.expands_kv_heads
                                ? heads
                                : kv_heads_per_part(attention.heads, attention.kv_heads, context.layout.tensor),
                .dim_qk = attention.dim_qk,
                .dim_v = attention.dim_v,
                .type = attention_precision(context, attention)},
      .ulysses = context.layout.ulysses,
      .inner_ring = is_flat || attention.is_sparse() ? 0 : context.layout.inner_ring,
      .exchange = attention.is_sparse() ? Exchange::all_gather : partition.exchange,
      .gradients = must_trail ? RingGradients::trailing : software.ring_gradients,
      .fp32_gradients = software.fp32_ring_gradients,
      .overlap = software.overlap_ring,
      .gathered_kv_heads = software.gathered_kv_heads};
  if (attention.window > 0 && attention.window < context.workload.context) apply_window(scheme, context, attention);
  return scheme;
}

const Attention& widest_attention(const Model& model) {
  const Attention* widest = nullptr;
  for (const Layer& layer : model.layers) {
    const auto* attention = find_part<Attention>(layer);
    if (attention != nullptr && attention->window == 0) return *attention;
    if (attention != nullptr && (widest == nullptr || attention->window > widest->window)) widest = attention;
  }
  if (widest == nullptr)
    throw KeyError("workload.kind", "the model has no attention layer; use train, prefill or decode");
  return *widest;
}

int default_expert_tensor(const Job& job, const Layout& layout) {
  if (!is_inference(job.workload.kind) || layout.expert >= layout.tensor) return 1;
  // Where the degrees or an expert's width do not divide, the most that they allow.
  const int split = std::gcd(layout.tensor / layout.expert, layout.tensor / std::gcd(layout.tensor, layout.expert));
  return std::gcd(split, degree_limits(job, layer_runs(job.model).kinds).expert_tensor);
}

}  // namespace ringsim
