#include "sim/workload/memory/caching_allocator.hpp"

#include <algorithm>
#include <optional>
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
  const auto serves = [&](BlockId block) { return blocks_[block].bytes >= wanted; };
  if (cached.empty() || !serves(cached.front())) expands_ ? expand(wanted, pool) : reserve(segment_bytes(wanted), pool);
  const auto best = std::prev(std::ranges::partition_point(cached, serves));

  const BlockId block = *best;
  Block& own = blocks_[block];
  own.is_cached = false;
  if (const std::int64_t rest = own.bytes - wanted; rest > (is_small ? 0 : largest_small_bytes)) {
    own.bytes = wanted;
    cache_at(best, insert({rest, own.address + wanted, pool, block, own.next}));
  } else {
    cached.erase(best);
  }
  return block;
}

void CachingAllocator::free(BlockId block) {
  Block& own = blocks_[block];
  std::optional<Place> joined;
  for (const BlockId neighbour : {own.previous, own.next}) {
    if (!is_cached(neighbour)) continue;
    if (joined) pools_[own.pool].cached.erase(*joined);
    joined = place_of(neighbour);
    own.bytes += blocks_[neighbour].bytes;
    own.address = std::min(own.address, blocks_[neighbour].address);
    erase(neighbour);
  }
  joined ? cache_at(*joined, block) : cache(block);
}

void CachingAllocator::reserve(std::int64_t bytes, int pool) {
  if (static_cast<double>(reserved_bytes_ + bytes) > limit_bytes_) release_empty_segments();
  reserved_bytes_ += bytes;
  most_reserved_bytes_ = std::max(most_reserved_bytes_, reserved_bytes_);
  cache(insert({bytes, std::exchange(next_segment_address_, next_segment_address_ + bytes), pool}));
}

void CachingAllocator::expand(std::int64_t bytes, int pool) {
  BlockId& end = pools_[pool].end;
  if (end == no_block) end = insert({.pool = pool});
  const BlockId last = blocks_[end].previous;
  const std::int64_t lacking = bytes - (is_cached(last) ? blocks_[last].bytes : 0);
  const std::int64_t mapped = round_up(lacking, pool % 2 == 1 ? page_bytes : shared_segment_bytes);
  free(insert({mapped, blocks_[end].address, pool, last, end}));
  blocks_[end].address += mapped;
  reserved_bytes_ += mapped;
  most_reserved_bytes_ = std::max(most_reserved_bytes_, reserved_bytes_);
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

bool CachingAllocator::precedes(BlockId first, BlockId second) const {
  const Block& one = blocks_[first];
  const Block& other = blocks_[second];
  return one.bytes == other.bytes ? one.address > other.address : one.bytes > other.bytes;
}

CachingAllocator::Place CachingAllocator::place_of(BlockId block) {
  return std::ranges::partition_point(pools_[blocks_[block].pool].cached,
                                      [&](BlockId other) { return precedes(other, block); });
}

void CachingAllocator::cache(BlockId block) {
  blocks_[block].is_cached = true;
  pools_[blocks_[block].pool].cached.insert(place_of(block), block);
}

void CachingAllocator::cache_at(Place place, BlockId block) {
  std::vector<BlockId>& cached = pools_[blocks_[block].pool].cached;
  const bool keeps_order = (place == cached.begin() || precedes(place[-1], block)) &&
                           (place + 1 == cached.end() || precedes(block, place[1]));
  if (keeps_order) {
    blocks_[block].is_cached = true;
    *place = block;
  } else {
    cached.erase(place);
    cache(block);
  }
}

}  // namespace ringsim
