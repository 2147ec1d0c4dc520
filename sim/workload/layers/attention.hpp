#pragma once

// What the lowering of attention's kernels and transfers shares with the kind itself.

#include <cstdint>

#include "sim/schedule/attention_schedule.hpp"
#include "sim/workload/layers/layer_context.hpp"

namespace ringsim {

class LayerBuilder;
struct Partition;

/// The share of heads that are computed for a token: 1, or that of a sparse MoH kernel.
double computed_head_share(const Attention& attention);

/// Forward FLOPs of one (query, key) pair over all query heads; for MLA, in its expanded form.
double flops_per_pair(const Attention& attention);

/// Elements that one token adds to the layer's KV cache.
std::int64_t kv_elements_per_token(const Attention& attention);

/// Whether MLA's latent travels round the ring in place of K and V.
bool passes_latent(const Software& software, const Attention& attention, const AttentionScheme& scheme);

/// The bytes of MLA's latent over those of the K and V that it stands for, where it travels in their place; else 1.
double travelling_kv_share(const Software& software, const Attention& attention, const AttentionScheme& scheme);

/// Whether each rank of the ring keeps all that it gathers. Only new tokens' keys then travel.
bool ring_copies_cache(const LayerContext& context);

/// The sequences that the busiest rank of such a ring attends to in decode; otherwise all of a pass's.
std::int64_t attended_sequences(const LayerContext& context, const Partition& partition);

/// Of a block's keys in a prefill, the share that travels: all, or the new ones of a copied cache.
double travelling_key_share(const LayerContext& context, const RingSequence& sequence);

/// The tensor ranks that would hold the same part of the KV cache and split it by position instead; 1 if none do.
int cache_sharers(const LayerContext& context, const Attention& attention);

/// One rank's decode kernel for one sequence. MLA runs in its absorbed form.
DecodeShape cache_shape(const LayerContext& context, const Attention& attention, std::int64_t tokens);

/// The layer in decode, on one context-parallel group and the tensor ranks that share its cache. It has 16-bit keys,
/// and values apart from them.
AttentionScheme decode_scheme(const LayerContext& context, const Partition& partition, const Attention& attention);

/// What one GPU holds of one sequence's cache in this layer.
double cache_bytes(const LayerContext& context, const Attention& attention, std::int64_t tokens);

/// Attention without its projections.
void add_attention_core(LayerBuilder& builder, const Attention& attention);

}  // namespace ringsim
