#pragma once

// Beside the residual stream, some models carry tensors from one layer to later ones: shared keys and values, an
// indexer's picks, per-layer inputs, and the block sums of attention residuals. These outlive the recomputation of the
// layer that made them, and cross the boundaries of a pipeline.

#include <vector>

#include "sim/workload/layout/partition.hpp"

namespace ringsim {

/// What they add for one rank in one chunk of layers.
struct Carried {
  // For each micro-batch.
  double sent_bytes = 0;      // to the next chunk
  double returned_bytes = 0;  // the gradients of those
  double held_bytes = 0;      // from the chunk's forward pass to the end of its last one
  double gradient_bytes = 0;  // during its backward pass

  double cache_bytes = 0;  // inference: each sequence's copy of an earlier stage's cache

  bool operator==(const Carried&) const = default;
};

/// One for each chunk, or none if the model carries nothing.
std::vector<Carried> carried_by_chunk(const Job& job, const Partition& partition);

/// Whether a layer reads the keys and values, or the picks, of a layer in an earlier chunk of these sizes.
bool shares_attention_across(const Model& model, const std::vector<int>& chunk_layers);

}  // namespace ringsim
