#pragma once

#include <cstdint>
#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

/// What the traits of a job need from its model's layers, read once for all of a search's candidates.
struct ModelTraits {
  ModelTraits(const Model& model, WorkloadKind workload);

  Traits traits;
  std::vector<int> kv_heads;       // the distinct counts
  std::vector<int> cache_heads;    // likewise in the cache, where a latent is one
  std::vector<int> scan_groups;    // likewise
  std::int64_t widths = 0;         // the greatest common divisor of those that tensor ranks cut
  std::int64_t ffn_widths = 0;     // the same divisor of the dense and shared FFNs that are quantized in blocks
  std::int64_t expert_widths = 0;  // and of such routed experts
  bool gathers_keys = false;       // some attention is sparse, and does so whatever the layout's exchange
  bool has_dense_attention = false;
};

/// The features that the job uses, and its other traits. Its degrees must divide its GPUs.
Traits traits_of(const Job& job, const ModelTraits& model);
Traits traits_of(const Job& job);

/// The tensor ranks that split a cache by position, in every layer; 1 if none do.
int cache_shards_of(const Job& job, const ModelTraits& model);

/// Whether its software is ROCm's, not CUDA's.
bool is_amd(const Cluster& cluster);

/// Whether a stage waits for its sends.
bool has_blocking_sends(const Job& job);

}  // namespace ringsim
