#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/attention/sdpa.hpp"
#include "sim/schedule/attention_blocks.hpp"

namespace ringsim::cuda {

struct PlacedBlock : AttentionBlock {
  std::int64_t gradient_begin = 0;  // its first row of dK and dV, which have each block's keys in turn
};

/// Blocks of one mask that cuDNN takes as the sequences of one ragged batch.
struct RaggedBatch {
  SdpaProblem problem;  // of the forward pass; its sizes are rounded up, so that many batches share a plan
  std::vector<PlacedBlock> blocks;
};

struct AttentionLaunches {
  std::vector<PlacedBlock> dense;  // a launch each
  std::vector<RaggedBatch> ragged;
};

/// Sorts blocks into launches. `layout` is one of the two ragged ones.
AttentionLaunches launches_of(const AttentionShape& heads, std::span<const AttentionBlock> blocks, SdpaLayout layout);

}  // namespace ringsim::cuda
