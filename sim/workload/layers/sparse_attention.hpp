#pragma once

// Attention whose keys are picked by an indexer or pooled. docs/architectures.md gives the sources.

#include "sim/workload/layers/part_kind.hpp"

namespace ringsim {

/// What one rank's kernels attend with. MLA runs in its absorbed form, as one head whose values are part of its keys.
struct SparseHeads {
  int heads = 0;
  int kv_heads = 0;
  int dim_qk = 0;
  int dim_v = 0;
  int key_elements = 0;  // of all its KV heads, for one token or pooled entry
};
SparseHeads sparse_heads(const Attention& attention, int tensor);

/// Null unless the layer scores keys itself.
const Indexer* own_indexer(const Attention& attention);

/// On one tensor rank. Heads whose scores are summed cannot be split, so every rank runs them all.
int indexer_heads(const Attention& attention, int tensor);

/// Engines score single keys in fp8, whatever the cache's type.
DataType indexer_type(const LayerContext& context, const Indexer& indexer);

/// Tokens in each key beyond the window; 0 where a query sees its window alone.
int pooled_tokens(const Attention& attention);

/// What a query sees beyond its window, or without one.
KeyReach far_reach(const Attention& attention);

/// The keys that the kernel walks for a query that has `tokens` behind it.
std::int64_t attended_keys(const Attention& attention, std::int64_t tokens);

/// What the ranks of a ring gather of one sequence, on one tensor rank. Each has the indexer's cached keys already.
struct GatheredElements {
  double keys = 0;
  double indexer_keys = 0;
};
GatheredElements gathered_elements(const Attention& attention, int tensor, std::int64_t queries, std::int64_t cached);

PartFlops sparse_flops(const Attention& attention);
PartCache sparse_cache(const Attention& attention);
/// What one GPU holds of one sequence, where `shards` GPUs split the keys by position.
double sparse_cache_bytes(const LayerContext& context, const Attention& attention, std::int64_t tokens, int shards);

/// The indexer's and the attention's kernels, with their tensors.
void add_sparse_kernels(LayerBuilder& builder, const Attention& attention);

}  // namespace ringsim
