#pragma once

#include "sim/workload/step/block_builder.hpp"

namespace ringsim {

/// The tensor ranks that would hold the same part of the KV cache and split it by position instead; 1 if none do.
int cache_sharers(const Job& job, const Attention& attention);

/// Throws KeyError if the tensor group has too few copies of the cache for the degree of shard_kv_cache.
void check_cache_sharding(const Job& job, const std::vector<const Layer*>& kinds);

/// What one GPU holds of one sequence's cache in this layer.
double cache_bytes(const Job& job, const Attention& attention, std::int64_t tokens);

/// One new token of each sequence attends to its cache, which is spread over the ring by position.
void lower_decode_attention(BlockBuilder& builder, const Job& job, const Partition& partition,
                            const Placement& placement, const Attention& attention);

}  // namespace ringsim
