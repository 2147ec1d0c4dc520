#pragma once

#include "sim/model/model.hpp"
#include "sim/workload/software.hpp"

namespace ringsim {

/// What one GPU could offload. `Software::offload` says which of it leaves.
struct Offloadable {
  double weight_bytes = 0;        // its shard, as stored beside the optimizer's master copy
  double trained_parameters = 0;  // that its optimizer updates
  double checkpoint_bytes = 0;    // the most that are kept at once

  // Pinned memory is rounded piece by piece.
  double matrix_parameters = 0;  // its shard of a matrix of the commonest size
  double one_checkpoint_bytes = 0;

  double muon_parameters = 0;  // those of trained_parameters that have one moment
};

/// Of the matrix that holds most of a model's parameters: a feed-forward one.
double commonest_matrix_parameters(const Model& model);

/// What PyTorch's pinned allocator takes for a tensor: the next power of two.
double pinned_bytes(double bytes);

/// The host memory of one GPU's process in a steady step, with its staging buffers and what the pinned allocator keeps.
double host_bytes(const Software& software, const Offloadable& offloadable);

}  // namespace ringsim
