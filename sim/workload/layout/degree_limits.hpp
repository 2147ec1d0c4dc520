#pragma once

#include <vector>

#include "sim/workload/layers/layer_context.hpp"

namespace ringsim {

/// The words that explain a limit on the ranks of one sequence.
struct SequenceLimitText {
  const char* divided;  // ends "... does not divide"
  const char* cause;    // begins "... keep a sequence to 8 GPUs"
  const char* remedy;   // a setting that lifts the limit
};

/// The numbers that the degrees must divide; 0 allows any.
struct DegreeLimits {
  int tensor = 0;
  int tensor_ulysses = 0;  // their product
  int kv_heads = 0;        // that product too, or else KV heads are replicated
  int sequence_ranks = 0;  // tensor x ulysses x ring
  const SequenceLimitText* sequence_text = nullptr;
  int cache_shards = 0;  // software.kv_cache_shards, under the context's own layout
  int expert = 0;
  int expert_tensor = 0;
  const char* refuses_stripes = nullptr;  // why, where a ring needs runs of consecutive tokens
  const char* refuses_ulysses = nullptr;  // why, where no heads are exchanged
  bool gathers_keys = false;   // some attention gathers its keys over the ring's ranks, whatever the layout's exchange
  bool uses_exchange = false;  // some attention follows the layout's exchange
  int slice_multiple = 1;      // of the consecutive tokens that a rank holds
  bool layers_differ = false;  // some limit is the greatest common divisor of unequal sizes

  bool only_gathers() const { return gathers_keys && !uses_exchange; }
};

/// Of all the layers together. Where none has experts, their degrees are limited to 1.
DegreeLimits degree_limits(const LayerContext& context, const std::vector<const Layer*>& kinds);

}  // namespace ringsim
