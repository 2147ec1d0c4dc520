#include "sim/workload/layers/sparse_attention.hpp"

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/layers/attention.hpp"
#include "sim/workload/layers/layer_builder.hpp"

namespace ringsim {
namespace {

/// Queries are scored in slices whose fp32 scores take at most this, as in vLLM.
constexpr double most_score_bytes = 512.0 * (1 << 20);

/// FlashMLA's fp8 cache keeps a key's rotary part in 16 bits. MLA's has an fp32 scale for each 128 values, and
/// DeepSeek-V4's has 64 rotary values and 8 bytes of scales.
double cached_key_bytes(const Attention& attention, const SparseHeads& heads, DataType type) {
  if (type != DataType::fp8) return 1.0 * heads.key_elements * bytes_of(type);
  if (const auto& latent = attention.latent)
    return heads.key_elements + latent->rope_dim + 4 * ceil_div(latent->kv_rank, 128);
  return heads.key_elements + (attention.compression ? 64 + 8 : 0);
}

double indexer_key_bytes(const LayerContext& context, const Indexer& indexer) {
  if (indexer_type(context, indexer) == DataType::fp8) return indexer.dim + 4 * ceil_div(indexer.dim, 128);
  return 1.0 * indexer.dim * bytes_of(context.cache_type);
}

/// Of one token.
double indexer_elements(const Attention& attention) {
  const Indexer* indexer = own_indexer(attention);
  return indexer != nullptr ? 1.0 * indexer->dim / pooled_tokens(attention) : 0;
}

/// The fp32 values and gates of the tokens whose entry is not yet complete.
double pooling_state_bytes(const Attention& attention) {
  if (!attention.compression) return 0;
  const int overlap = attention.indexer ? 2 : 1;
  const int width = attention.dim_qk + (own_indexer(attention) != nullptr ? attention.indexer->dim : 0);
  return 2 * 4.0 * overlap * attention.compression->ratio * overlap * width;
}

void hold_indexer_tensors(LayerBuilder& builder, const Attention& attention, double context_tokens) {
  const Indexer& indexer = *attention.indexer;
  const double choosers = indexer.block > 1 ? indexer_heads(attention, builder.tensor) : 1;
  const double keys = context_tokens / pooled_tokens(attention) / indexer.block;
  const double picks = std::min(keys, 1.0 * indexer.top_k / indexer.block);
  // A shared indexer's picks are the earlier layer's tensor.
  if (indexer.shared) return;
  const LayerTensor chosen = saved("picks", 4 * builder.tokens * choosers * picks);
  builder.hold(runs_backward(builder.context.workload) ? chosen : in_forward(chosen.name, chosen.bytes));
  builder.hold(in_forward("scores", std::min(4 * builder.tokens * choosers * keys, most_score_bytes)));
}

}  // namespace

SparseHeads sparse_heads(const Attention& attention, int tensor) {
  const int heads = attention.heads / tensor;
  if (const auto& latent = attention.latent) {
    const int width = latent->kv_rank + latent->rope_dim;
    return {heads, 1, width, latent->kv_rank, width};
  }
  if (attention.compression) return {heads, 1, attention.dim_qk, attention.dim_v, attention.dim_qk};
  const int kv_heads = kv_heads_per_part(attention.heads, attention.kv_heads, tensor);
  return {heads, kv_heads, attention.dim_qk, attention.dim_v, kv_heads * (attention.dim_qk + attention.dim_v)};
}

const Indexer* own_indexer(const Attention& attention) {
  return attention.indexer && !attention.indexer->shared ? &*attention.indexer : nullptr;
}

int indexer_heads(const Attention& attention, int tensor) {
  const Indexer& indexer = *attention.indexer;
  return indexer.block > 1 ? static_cast<int>(ceil_div(indexer.heads, tensor)) : indexer.heads;
}

DataType indexer_type(const LayerContext& context, const Indexer& indexer) {
  const bool is_engine = is_inference(context.workload.kind) && !context.software.ideal;
  return is_engine && indexer.block == 1 ? DataType::fp8 : DataType::bf16;
}

int pooled_tokens(const Attention& attention) { return attention.compression ? attention.compression->ratio : 1; }

KeyReach far_reach(const Attention& attention) {
  return {.pooled = std::max(1, pooled_tokens(attention)), .picks = attention.indexer ? attention.indexer->top_k : 0};
}

std::int64_t attended_keys(const Attention& attention, std::int64_t tokens) {
  const int pooled = pooled_tokens(attention);
  const std::int64_t far = pooled == 0 ? 0 : tokens / pooled;
  return std::min(tokens, attention.window) +
         (attention.indexer ? std::min<std::int64_t>(far, attention.indexer->top_k) : far);
}

GatheredElements gathered_elements(const Attention& attention, int tensor, std::int64_t queries, std::int64_t cached) {
  const int pooled = pooled_tokens(attention);
  const double far_keys = pooled == 0 ? 0 : 1.0 * (queries + cached) / pooled;
  const double near_keys = attention.window > 0 ? queries + std::min(cached, attention.window) : 0;
  return {(near_keys + far_keys) * sparse_heads(attention, tensor).key_elements, queries * indexer_elements(attention)};
}

PartFlops sparse_flops(const Attention& attention) {
  const SparseHeads heads = sparse_heads(attention, 1);
  const double per_pair = 2.0 * heads.heads * (heads.dim_qk + heads.dim_v);
  PartFlops flops;
  if (attention.window > 0) flops.attention[0] = {per_pair, {.window = attention.window}};
  if (pooled_tokens(attention) > 0) flops.attention[1] = {per_pair, far_reach(attention)};
  if (const Indexer* indexer = own_indexer(attention))
    flops.indexer = {2.0 * indexer->heads * indexer->dim, {.pooled = pooled_tokens(attention)}};
  return flops;
}

PartCache sparse_cache(const Attention& attention) {
  const int pooled = pooled_tokens(attention);
  const int elements = attention.shared_kv ? 0 : sparse_heads(attention, 1).key_elements;
  return {.elements_per_token = pooled == 0 ? 0 : 1.0 * elements / pooled,
          .windowed_elements_per_token = attention.window > 0 ? elements : 0,
          .window = attention.window,
          .indexer_elements_per_token = indexer_elements(attention)};
}

double sparse_cache_bytes(const LayerContext& context, const Attention& attention, std::int64_t tokens, int shards) {
  const int pooled = pooled_tokens(attention);
  const std::int64_t entries = pooled == 0 ? 0 : tokens / pooled;
  const SparseHeads heads = sparse_heads(attention, context.layout.tensor);
  const std::int64_t keys = attention.shared_kv ? 0 : ceil_div(entries + std::min(tokens, attention.window), shards);
  double bytes = keys * cached_key_bytes(attention, heads, context.cache_type) + pooling_state_bytes(attention);
  // Every GPU picks from all the keys, so it has a whole copy of the indexer's.
  if (const Indexer* indexer = own_indexer(attention)) bytes += entries * indexer_key_bytes(context, *indexer);
  return bytes;
}

void add_sparse_kernels(LayerBuilder& builder, const Attention& attention) {
  const LayerContext& context = builder.context;
  const SparseHeads heads = sparse_heads(attention, builder.tensor);
  const bool has_backward = runs_backward(context.workload);
  const bool decodes = context.workload.kind == WorkloadKind::decode;
  const double context_tokens = has_backward ? builder.partition.queries : context.workload.context;
  // A prefill's last piece has the most keys.
  const std::int64_t queries = builder.partition.queries;
  const bool gathers_cache = !has_backward && !ring_copies_cache(context);
  const std::int64_t cached = !gathers_cache ? 0 : std::max<std::int64_t>(context.workload.context - queries, 0);
  const GatheredElements each = gathered_elements(attention, builder.tensor, queries, cached);
  const double q_bytes = element_bytes * builder.tokens * heads.heads * heads.dim_qk;
  const double out_bytes = element_bytes * builder.tokens * heads.heads * heads.dim_v;
  const double gathered_bytes = element_bytes * builder.partition.micro_batch * (each.keys + each.indexer_keys);
  const bool gathers = context.layout.ring > 1 && !decodes;
  // Without a gather, a layer that shares its keys reads the earlier layer's tensor.
  const double saved_key_bytes = attention.shared_kv && !gathers ? 0 : gathered_bytes;
  const MemoryItem keys_item = gathers ? MemoryItem::ring_buffers : MemoryItem::working_layer;

  if (has_backward) {
    builder.add(OpRole::attention, {}, {saved("Q", q_bytes), saved("keys of the whole sequence", saved_key_bytes)});
  }
  builder.start(Recompute::full);
  builder.add(OpRole::attention, &attention);
  if (attention.indexer) hold_indexer_tensors(builder, attention, context_tokens);
  if (gathers) builder.hold(in_forward("keys as gathered", gathered_bytes).as(keys_item));
  if (!has_backward) {
    builder.hold(in_forward("Q", q_bytes));
    builder.hold(in_forward("output", out_bytes));
    return;
  }
  builder.hold(saved("output", out_bytes));
  builder.hold(saved("log-sum-exp", 4 * builder.tokens * heads.heads));
  builder.hold(in_backward("dO", out_bytes));
  builder.hold(in_backward("dQ", q_bytes));
  // Any query may add to any key's gradient, so the sum is in fp32 and covers the sequence.
  builder.hold(in_backward("fp32 sum for the keys' gradient", 2 * gathered_bytes).as(keys_item));
  builder.hold(in_backward("the keys' gradient", gathered_bytes).as(keys_item));
}

}  // namespace ringsim
