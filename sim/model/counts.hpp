#pragma once

#include <cstdint>
#include <span>

#include "sim/model/model.hpp"

namespace ringsim {

bool has_experts(const Model& model);

std::int64_t parameters(const Model& model);

/// Everything in one layer, its norms and biases included.
std::int64_t parameters(const Model& model, const Layer& layer);

/// The part of parameters(model, layer) that belongs to routed FFN experts.
std::int64_t routed_expert_parameters(const Model& model, const Layer& layer);

/// Everything outside the layers. `head` is 0 where the head is tied to the embedding.
struct OuterParameters {
  std::int64_t embedding = 0;  // the token and position tables, and Model::other_parameters
  std::int64_t final_norm = 0;
  std::int64_t head = 0;
};
OuterParameters outer_parameters(const Model& model);

/// The total less the routed experts that a token does not select; under MoE++, on average.
std::int64_t active_parameters(const Model& model, const Layer& layer);
std::int64_t active_parameters(const Model& model);

/// The share of routing slots that reach an FFN expert: 1, or MoE++'s tau Nf / (tau Nf + Nz).
double ffn_slot_share(const Moe& moe);

/// The share of heads that are computed for a token: 1, or that of a sparse MoH kernel.
double computed_head_share(const Attention& attention);

/// FLOPs of one token's forward pass through the layer, other than attention's pairs.
double linear_flops_per_token(const Model& model, const Layer& layer);

/// FLOPs of one token's logits. An embedding is a lookup and has none.
double head_flops_per_token(const Model& model);

struct Sequence {
  std::int64_t tokens = 0;
  Mask mask = Mask::causal;
  std::span<const std::int64_t> documents;  // lengths that add up to `tokens`; empty: one document
  std::int64_t cached = 0;                  // leading tokens that are keys but not queries
};

/// Unmasked (query, key) pairs of one head. A window of 0 is the whole context.
double attention_pairs(const Sequence& sequence, std::int64_t window);

/// Forward FLOPs of one (query, key) pair over all query heads; for MLA, in its expanded form.
double flops_per_pair(const Attention& attention);

/// What a forward pass needs, whatever the kernels execute. A training step needs three times as much.
struct ModelFlops {
  double linear = 0;
  double attention = 0;
  double head = 0;  // logits for every new token

  double total() const { return linear + attention + head; }
};
ModelFlops model_flops(const Model& model, const Sequence& sequence);

/// Elements that one token adds to the layer's KV cache.
std::int64_t kv_elements_per_token(const Attention& attention);

/// Elements that one token adds to the caches of all layers.
struct KvElements {
  std::int64_t full = 0;
  std::int64_t windowed = 0;
};
KvElements kv_elements_per_token(const Model& model);

/// Elements in the caches of one sequence, where a windowed layer keeps only its window.
double kv_cache_elements(const Model& model, std::int64_t tokens);

/// Elements of one sequence's recurrent and convolution state.
std::int64_t state_elements(const Mamba& mamba);
std::int64_t state_elements(const Model& model);

/// Their bytes, as an engine keeps them.
std::int64_t state_bytes(const Mamba& mamba);
std::int64_t state_bytes(const Model& model);

}  // namespace ringsim
