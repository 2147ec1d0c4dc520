#pragma once

// How Megatron's hybrid context parallelism deals a step's documents to the data and context ranks.

#include <cstdint>
#include <vector>

namespace ringsim {

/// Consecutive ranks that run these documents together, one after another.
struct SampleRing {
  int ranks = 1;
  std::vector<std::int64_t> documents;

  bool operator==(const SampleRing&) const = default;
};

/// Rings that cover all ranks, in their order. A barrier follows it.
using SampleGroup = std::vector<SampleRing>;

/// The least power of two that leaves each rank at most `rank_tokens`.
int ranks_for_sample(std::int64_t tokens, std::int64_t rank_tokens);

/// `ranks` is a power of two, and enough for the longest document.
std::vector<SampleGroup> sample_groups(std::vector<std::int64_t> documents, int ranks, std::int64_t rank_tokens);

}  // namespace ringsim
