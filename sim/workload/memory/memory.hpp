#pragma once

#include <array>
#include <numeric>

#include "sim/workload/layout/partition.hpp"
#include "sim/workload/memory_item.hpp"

namespace ringsim {

struct LayerProgram;

/// The fullest GPU at the moment of its peak.
struct Memory {
  std::array<double, enum_names<MemoryItem>.size()> item_bytes{};
  double fragmentation_bytes = 0;  // the least that the allocator needs beyond the tensors
  double cached_bytes = 0;         // what it reserves beyond them, given the room; only a prediction works this out
  double reserve_bytes = 0;  // outside the allocator: the part of the runtime's that finds no room beyond the limit
  double overlap_buffer_bytes = 0;   // outside it too: Transformer Engine's, for tensor transfers beside their products
  double dispatch_buffer_bytes = 0;  // and DeepEP's or HybridEP's
  double limit_bytes = 0;            // what the driver offers, times the engine's memory fraction
  int stage = 0;

  double host_bytes = 0;  // offloaded by the GPUs of the fullest node
  double host_limit_bytes = 0;

  double sequence_bytes = 0;        // inference: one sequence's cache on this GPU
  std::int64_t most_sequences = 0;  // inference: whose caches fit at once, over the whole job
  std::int64_t cache_tokens = 0;    // and the tokens that there is room for, in sequences of this length

  double& operator[](MemoryItem item) { return item_bytes[static_cast<int>(item)]; }
  double operator[](MemoryItem item) const { return item_bytes[static_cast<int>(item)]; }
  /// What torch.cuda.max_memory_allocated() reports.
  double tensor_bytes() const { return std::accumulate(item_bytes.begin(), item_bytes.end(), 0.0); }
  /// What torch.cuda.max_memory_reserved() reports.
  double reserved_bytes() const { return tensor_bytes() + cached_bytes; }
  double outside_bytes() const { return reserve_bytes + overlap_buffer_bytes + dispatch_buffer_bytes; }
  /// The allocator empties its cache before it fails, so this can be less than it reserves.
  double needed_bytes() const { return tensor_bytes() + fragmentation_bytes + outside_bytes(); }
  bool fits_host() const { return host_bytes <= host_limit_bytes; }
  /// `headroom`: the share of the limit to leave free.
  bool fits(double headroom = 0) const { return needed_bytes() <= limit_bytes * (1 - headroom) && fits_host(); }
};

Memory peak_memory(const Job& job, const Partition& partition);

/// Whether that peak leaves the software's headroom free. Far quicker, unless the job is near the limit.
bool fits_with_headroom(const Job& job, const Partition& partition);
/// `units`: as layer_programs takes them. Those that it builds are left there.
bool fits_with_headroom(const Job& job, const Partition& partition, std::vector<LayerProgram>& units);

/// Under software.context_by_sample, the plain job of the pass that needs the most.
Job fullest_pass_job(const Job& job);

}  // namespace ringsim
