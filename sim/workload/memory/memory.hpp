#pragma once

#include <array>
#include <numeric>

#include "sim/workload/layout/partition.hpp"

namespace ringsim {

enum class MemoryItem {
  weights,
  gradients,
  optimizer,
  gathered_weights,
  activations,    // kept for backward
  working_layer,  // the running layer's recomputed activations, and its temporaries
  ring_buffers,
  logits,    // of the loss, or of an engine's sampler
  kv_cache,  // with the state of recurrent layers
};
template <>
inline constexpr auto enum_names<MemoryItem> =
    std::array{"weights",       "gradients",    "optimizer", "gathered_weights", "activations",
               "working_layer", "ring_buffers", "logits",    "kv_cache"};

/// The fullest GPU at the moment of its peak.
struct Memory {
  std::array<double, enum_names<MemoryItem>.size()> item_bytes{};
  double fragmentation_bytes = 0;
  double reserve_bytes = 0;  // the part of the runtime's that finds no room outside the limit
  double limit_bytes = 0;    // what the driver offers, times the engine's memory fraction
  int stage = 0;

  double host_bytes = 0;  // offloaded by the GPUs of the fullest node
  double host_limit_bytes = 0;

  double sequence_bytes = 0;        // inference: one sequence's cache on this GPU
  std::int64_t most_sequences = 0;  // inference: whose caches fit at once, over the whole job
  std::int64_t cache_tokens = 0;    // and the tokens that there is room for, in sequences of this length

  double& operator[](MemoryItem item) { return item_bytes[static_cast<int>(item)]; }
  double operator[](MemoryItem item) const { return item_bytes[static_cast<int>(item)]; }
  double tensor_bytes() const { return std::accumulate(item_bytes.begin(), item_bytes.end(), 0.0); }
  /// By the allocator.
  double reserved_bytes() const { return tensor_bytes() + fragmentation_bytes; }
  double needed_bytes() const { return reserved_bytes() + reserve_bytes; }
  bool fits_host() const { return host_bytes <= host_limit_bytes; }
  /// `headroom`: the share of the limit to leave free.
  bool fits(double headroom = 0) const { return needed_bytes() <= limit_bytes * (1 - headroom) && fits_host(); }
};

Memory peak_memory(const Job& job, const Partition& partition);

}  // namespace ringsim
