#pragma once

// The sizes of a whole model, summed from what each kind of part lists.

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "sim/model/model.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layers/weight_list.hpp"

namespace ringsim {

WeightList weights_of(const Model& model, const Layer& layer);

/// The embedding's, the head's, and those before the layers of multi-token prediction.
std::array<WeightList, 3> outer_weights(const Model& model);

bool has_experts(const Model& model);

/// Throws InputError if the model has more than max_parameters. The counts below hold only for one that has not.
void check_parameter_count(const Model& model);

std::int64_t parameters(const Model& model);

/// Everything in one layer, its norms and biases included.
std::int64_t parameters(const Model& model, const Layer& layer);

/// Everything outside the layers, with a tied table once.
std::int64_t outer_parameters(const Model& model);

/// The total less the routed experts that a token does not select; under MoE++, on average.
std::int64_t active_parameters(const Model& model, const Layer& layer);
std::int64_t active_parameters(const Model& model);

/// The part of those that lies in routed experts.
double active_routed_parameters(const Model& model);

/// Of all parameters as the checkpoint has them, with scales and zero points. What is not quantized takes two bytes.
std::int64_t stored_weight_bytes(const Model& model);

/// FLOPs of one token's forward pass through the layer, other than attention's pairs.
double linear_flops_per_token(const Model& model, const Layer& layer);

/// FLOPs of one token's logits, and of those of each depth of multi-token prediction.
double head_flops_per_token(const Model& model);

/// Of the projections for per-layer inputs and for those depths. An embedding is a lookup and has none.
double input_flops_per_token(const Model& model);

struct Sequence {
  std::int64_t tokens = 0;
  Mask mask = Mask::causal;
  std::span<const std::int64_t> documents;  // lengths that add up to `tokens`; empty: one document
  std::int64_t cached = 0;                  // leading tokens that are keys but not queries
};

/// Unmasked (query, key) pairs of one head.
double attention_pairs(const Sequence& sequence, const KeyReach& reach);

/// Forward FLOPs of one (query, key) pair, summed over the layers of each reach.
struct PairFlopsByReach {
  std::map<KeyReach, double> attention;  // empty if no layer attends
  std::map<KeyReach, double> indexer;
};
PairFlopsByReach pair_flops_by_reach(std::span<const Layer> layers);

/// What a forward pass needs, whatever the kernels execute.
struct ModelFlops {
  double linear = 0;
  double attention = 0;
  double indexer = 0;  // its scores
  double head = 0;     // logits for every new token

  double total() const { return linear + attention + indexer + head; }
  /// Backward has two products for each of forward's, but goes through only the few scores that were picked.
  double with_backward() const { return 3 * (linear + attention + head) + indexer; }
};
ModelFlops model_flops(const Model& model, const Sequence& sequence);
/// Those of attention and its indexers alone.
ModelFlops pair_flops(std::span<const Layer> layers, const Sequence& sequence);

/// One for each part of these layers.
std::vector<PartCache> caches_of(std::span<const Layer> layers, int hidden);
/// With the layers of multi-token prediction.
std::vector<PartCache> caches_of(const Model& model);

/// Elements that one token adds to the caches of all layers.
struct KvElements {
  double full = 0;
  double windowed = 0;
  double indexer = 0;
};
KvElements kv_elements_per_token(const Model& model);

/// Elements in the caches of one sequence, its indexers' too, where a windowed layer keeps only its window.
double kv_cache_elements(const Model& model, std::int64_t tokens);

/// Elements of one sequence's recurrent and convolution state.
std::int64_t state_elements(const Model& model);

/// Their bytes, as an engine keeps them.
std::int64_t state_bytes(const Model& model);

}  // namespace ringsim
