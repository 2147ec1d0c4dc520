#include "sim/workload/memory/caching_allocator.hpp"

#include <algorithm>
#include <utility>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

constexpr std::int64_t least_block_bytes = 512;
constexpr std::int64_t largest_small_bytes = 1 << 20;  // tensors up to this size have pools of their own
constexpr std::int64_t page_bytes = 2 << 20;
constexpr std::int64_t shared_segment_bytes = 20 << 20;  // for tensors of under half its size

std::int64_t segment_bytes(std::int64_t bytes) {
  const bool shares = bytes > largest_small_bytes && bytes < shared_segment_bytes / 2;
  return shares ? shared_segment_bytes : round_up(bytes, page_bytes);
}

}  // namespace

CachingAllocator::BlockId CachingAllocator::allocate(std::int64_t bytes, int stream) {
  const std::int64_t wanted = round_up(std::max<std::int64_t>(bytes, 1), least_block_bytes);
  const bool is_small = wanted <= largest_small_bytes;
  const int pool = 2 * stream + (is_small ? 1 : 0);
  if (pool >= std::ssize(pools_)) pools_.resize(pool + 1);
  std::vector<BlockId>& cached = pools_[pool].cached;
  const auto too_small = std::ranges::partition_point(cached, [&](BlockId id) { return blocks_[id].bytes >= wanted; });
  BlockId block = no_block;
  if (too_small == cached.begin()) {
    block = expands_ ? expand(wanted, pool) : reserve(segment_bytes(wanted), pool);
  } else {
    block = too_small[-1];
    blocks_[block].is_cached = false;
    cached.erase(too_small - 1);
  }

  Block& own = blocks_[block];
  if (const std::int64_t rest = own.bytes - wanted; rest > (is_small ? 0 : largest_small_bytes)) {
    own.bytes = wanted;
    cache(insert({rest, own.address + wanted, pool, block, own.next}));
  }
  return block;
}

void CachingAllocator::free(BlockId block) {
  Block& own = blocks_[block];
  for (const BlockId neighbour : {own.previous, own.next}) {
    if (!is_cached(neighbour)) continue;
    uncache(neighbour);
    own.bytes += blocks_[neighbour].bytes;
    own.address = std::min(own.address, blocks_[neighbour].address);
    erase(neighbour);
  }
  cache(block);
}

CachingAllocator::BlockId CachingAllocator::reserve(std::int64_t bytes, int pool) {
  if (static_cast<double>(reserved_bytes_ + bytes) > limit_bytes_) release_empty_segments();
  reserved_bytes_ += bytes;
  most_reserved_bytes_ = std::max(most_reserved_bytes_, reserved_bytes_);
  return insert({bytes, std::exchange(next_segment_address_, next_segment_address_ + bytes), pool});
}

CachingAllocator::BlockId CachingAllocator::expand(std::int64_t bytes, int pool) {
  BlockId& end = pools_[pool].end;
  if (end == no_block) end = insert({.pool = pool});
  BlockId last = blocks_[end].previous;
  if (is_cached(last)) {
    uncache(last);
  } else {
    last = insert({0, blocks_[end].address, pool, last, end});
  }
  const std::int64_t mapped = round_up(bytes - blocks_[last].bytes, pool % 2 == 1 ? page_bytes : shared_segment_bytes);
  blocks_[last].bytes += mapped;
  blocks_[end].address += mapped;
  reserved_bytes_ += mapped;
  most_reserved_bytes_ = std::max(most_reserved_bytes_, reserved_bytes_);
  return last;
}

void CachingAllocator::release_empty_segments() {
  for (Pool& pool : pools_) {
    std::erase_if(pool.cached, [&](BlockId block) {
      if (blocks_[block].previous != no_block || blocks_[block].next != no_block) return false;
      reserved_bytes_ -= blocks_[block].bytes;
      erase(block);
      return true;
    });
  }
}

CachingAllocator::BlockId CachingAllocator::insert(const Block& block) {
  if (unused_ids_.empty()) {
    unused_ids_.push_back(blocks_.size());
    blocks_.emplace_back();
  }
  const BlockId id = unused_ids_.back();
  unused_ids_.pop_back();
  blocks_[id] = block;
  if (block.previous != no_block) blocks_[block.previous].next = id;
  if (block.next != no_block) blocks_[block.next].previous = id;
  return id;
}

void CachingAllocator::erase(BlockId block) {
  const Block& own = blocks_[block];
  if (own.previous != no_block) blocks_[own.previous].next = own.next;
  if (own.next != no_block) blocks_[own.next].previous = own.previous;
  unused_ids_.push_back(block);
}

std::vector<CachingAllocator::BlockId>::iterator CachingAllocator::place_of(BlockId block) {
  const Block& own = blocks_[block];
  return std::ranges::partition_point(pools_[own.pool].cached, [&](BlockId id) {
    const Block& other = blocks_[id];
    return other.bytes == own.bytes ? other.address > own.address : other.bytes > own.bytes;
  });
}

void CachingAllocator::cache(BlockId block) {
  blocks_[block].is_cached = true;
  pools_[blocks_[block].pool].cached.insert(place_of(block), block);
}

void CachingAllocator::uncache(BlockId block) {
  blocks_[block].is_cached = false;
  pools_[blocks_[block].pool].cached.erase(place_of(block));
}

}  // namespace ringsim
