#pragma once

#include <map>
#include <vector>

#include "sim/records/job_file.hpp"
#include "validation/runner/device.hpp"

namespace ringsim::runner {

/// K and V, or their gradients. In a buffer each token has the heads of K and then those of V.
struct KeyValues {
  Slab k, v;
  int heads = 0;

  KeyValues rows(std::int64_t first, std::int64_t count) const {
    return {k.rows(first, count), v.rows(first, count), heads};
  }
  KeyValues head_range(int first, int count) const;
  KeyValues head_part(int index, int parts) const { return head_range(index * (heads / parts), heads / parts); }
};

/// What a buffer holds beside its tensor.
enum class Part {
  values,
  lse,
  running,     // out, shard_out: the fp32 sum that merges build up
  key_rows,    // partial_gradients: dK and dV of each block in turn, since blocks may share keys
  in_transit,  // the tensor in the order, and of the type, in which it travels
  lse_in_transit
};

/// One rank's place in an attention job, and the memory behind the schedule's buffers.
class AttentionBuffers {
 public:
  AttentionBuffers(const AttentionJob& job, int rank, Device& device);

  const AttentionScheme& scheme() const { return scheme_; }
  int ring_rank() const { return ring_rank_; }
  int ulysses_rank() const { return ulysses_rank_; }
  int shard() const { return shard_; }
  const std::vector<int>& shard_members() const { return shard_members_; }
  const std::vector<int>& ring_members() const { return ring_members_; }
  const std::vector<int>& ulysses_members() const { return ulysses_members_; }

  /// The tokens of a ring rank's buffers. In decode these have a batch of 1, and hold one sequence after another.
  std::int64_t queries() const { return queries_; }
  std::int64_t cached() const { return cached_; }
  std::int64_t keys() const { return cached_ + (scheme_.decodes ? 0 : queries_); }

  /// Of a Ulysses rank.
  int heads() const { return scheme_.heads.heads / scheme_.ulysses; }
  int kv_heads() const { return kv_heads_per_part(scheme_.heads.heads, scheme_.heads.kv_heads, scheme_.ulysses); }
  /// The layer's KV head of which a Ulysses rank's `kv_head` is a copy.
  int source_kv_head(int ulysses_rank, int kv_head) const;

  /// Allocated at first use.
  Slab at(Buffer buffer, Part part = Part::values);
  /// For parts whose size the caller knows best. It must be the same each time.
  Slab sized(Buffer buffer, Part part, DataType type, std::int64_t tokens, std::int64_t width);

  KeyValues split(const Slab& slab) const;
  void poison() { memory_.poison(); }

 private:
  AttentionScheme scheme_;
  int ring_rank_;
  int ulysses_rank_;
  int shard_;
  std::vector<int> ring_members_;
  std::vector<int> ulysses_members_;
  std::vector<int> shard_members_;
  std::int64_t queries_;
  std::int64_t cached_;
  Memory memory_;
  std::map<std::pair<Buffer, Part>, Slab> slabs_;
};

}  // namespace ringsim::runner
