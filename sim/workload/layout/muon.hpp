#pragma once

// Muon keeps one momentum for each of the layers' matrices, and orthogonalizes it whole. AdamW updates the rest.

#include <cstdint>
#include <vector>

#include "sim/workload/layout/sharding.hpp"

namespace ringsim {

/// Equal matrices of a unit. Those that run as one product count as one.
struct MuonMatrices {
  std::int64_t short_side = 0;  // of the whole matrix
  std::int64_t long_side = 0;
  double copies = 1;  // of which a rank holds a part, before ZeRO shards them
  int parts = 1;      // tensor ranks that cut each
  bool routed = false;
  int units = 1;  // that have them

  double elements() const { return 1.0 * short_side * long_side; }
  double rank_parameters() const { return copies * elements() / parts; }
};

/// Empty under another optimizer.
std::vector<MuonMatrices> muon_matrices(const LayerContext& context, const LayerProgram& program);

/// How many of them one product takes. Where a layer's experts are one tensor, those are a ZeRO shard's.
std::int64_t muon_batch(const Software& software, const MuonMatrices& matrices, int shards);

/// What orthogonalizing one such batch holds.
double muon_workspace_bytes(const MuonMatrices& matrices, std::int64_t batch);

}  // namespace ringsim
