#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <tuple>

namespace ringsim {

/// PyTorch's CUDA allocator (c10/cuda/CUDACachingAllocator.cpp). It cuts each tensor from
/// the smallest cached block of its stream that is large enough, and otherwise reserves a new segment.
class CachingAllocator {
 public:
  using Address = std::int64_t;

  /// Rather than reserve more than `limit_bytes`, it first gives back the segments that hold no tensor. It goes beyond
  /// the limit where the real one would fail.
  /// With `expands`, each stream has one segment, which grows at its end.
  explicit CachingAllocator(double limit_bytes, bool expands = false) : limit_bytes_(limit_bytes), expands_(expands) {}

  Address allocate(double bytes, int stream);
  void free(Address address);

  double most_reserved_bytes() const { return most_reserved_bytes_; }

 private:
  struct Block {
    std::int64_t bytes = 0;
    int pool = 0;
    Address segment = 0;
    bool is_free = false;
  };
  using Blocks = std::map<Address, Block>;

  Blocks::iterator reserve(std::int64_t bytes, int pool);
  Blocks::iterator expand(std::int64_t bytes, int pool);
  void release_empty_segments();
  void cache(Blocks::iterator block);
  void uncache(Blocks::iterator block);

  double limit_bytes_;
  bool expands_;
  std::int64_t reserved_bytes_ = 0;
  std::int64_t most_reserved_bytes_ = 0;
  Address next_segment_ = 0;
  Blocks blocks_;
  std::set<std::tuple<int, std::int64_t, Address>> cached_;  // pool, bytes, address
};

}  // namespace ringsim
