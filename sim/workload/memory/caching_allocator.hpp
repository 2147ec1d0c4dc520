#pragma once

#include <cstdint>
#include <vector>

namespace ringsim {

/// PyTorch's CUDA allocator (c10/cuda/CUDACachingAllocator.cpp). It cuts each tensor from
/// the smallest cached block of its stream that is large enough, and otherwise reserves a new segment.
class CachingAllocator {
 public:
  using BlockId = int;

  /// Rather than reserve more than `limit_bytes`, it first gives back the segments that hold no tensor. It goes beyond
  /// the limit where the real one would fail.
  /// With `expands`, each stream has one segment, which grows at its end.
  explicit CachingAllocator(double limit_bytes, bool expands = false) : limit_bytes_(limit_bytes), expands_(expands) {}

  BlockId allocate(std::int64_t bytes, int stream);
  void free(BlockId block);

  double most_reserved_bytes() const { return most_reserved_bytes_; }

 private:
  static constexpr BlockId no_block = -1;

  struct Block {
    std::int64_t bytes = 0;
    std::int64_t address = 0;
    int pool = 0;
    BlockId previous = no_block;  // in its segment
    BlockId next = no_block;
    bool is_cached = false;
  };
  struct Pool {
    std::vector<BlockId> cached;  // by falling size and address, since the small ones come and go most often
    BlockId end = no_block;       // an empty block that closes its expandable segment
  };

  using Place = std::vector<BlockId>::iterator;  // among a pool's cached blocks

  /// Each caches a block of at least that size.
  void reserve(std::int64_t bytes, int pool);
  void expand(std::int64_t bytes, int pool);
  void release_empty_segments();

  /// Between the neighbours that it names.
  BlockId insert(const Block& block);
  void erase(BlockId block);

  bool is_cached(BlockId block) const { return block != no_block && blocks_[block].is_cached; }
  bool precedes(BlockId first, BlockId second) const;
  Place place_of(BlockId block);
  void cache(BlockId block);
  /// Instead of the one at that place, which a block that was only cut or joined can often keep.
  void cache_at(Place place, BlockId block);

  double limit_bytes_;
  bool expands_;
  std::int64_t reserved_bytes_ = 0;
  std::int64_t most_reserved_bytes_ = 0;
  std::int64_t next_segment_address_ = 0;
  std::vector<Block> blocks_;
  std::vector<BlockId> unused_ids_;
  std::vector<Pool> pools_;
};

}  // namespace ringsim
