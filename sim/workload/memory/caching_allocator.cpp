#include "sim/workload/memory/caching_allocator.hpp"

#include <algorithm>
#include <cmath>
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

CachingAllocator::Address CachingAllocator::allocate(double bytes, int stream) {
  const std::int64_t wanted = round_up(std::max<std::int64_t>(std::llround(bytes), 1), least_block_bytes);
  const bool is_small = wanted <= largest_small_bytes;
  const int pool = 2 * stream + (is_small ? 1 : 0);
  const auto best = cached_.lower_bound({pool, wanted, 0});
  const bool is_cached = best != cached_.end() && std::get<0>(*best) == pool;
  const auto grown = [&] { return expands_ ? expand(wanted, pool) : reserve(segment_bytes(wanted), pool); };
  const auto block = is_cached ? blocks_.find(std::get<2>(*best)) : grown();
  uncache(block);

  Block rest = block->second;
  rest.bytes -= wanted;
  if (rest.bytes > (is_small ? 0 : largest_small_bytes)) {
    block->second.bytes = wanted;
    cache(blocks_.emplace_hint(std::next(block), block->first + wanted, rest));
  }
  return block->first;
}

void CachingAllocator::free(Address address) {
  auto block = blocks_.find(address);
  const auto joins = [&](Blocks::iterator other) {
    return other != blocks_.end() && other->second.is_free && other->second.segment == block->second.segment;
  };
  if (const auto next = std::next(block); joins(next)) {
    uncache(next);
    block->second.bytes += next->second.bytes;
    blocks_.erase(next);
  }
  if (block != blocks_.begin() && joins(std::prev(block))) {
    const auto previous = std::prev(block);
    uncache(previous);
    previous->second.bytes += block->second.bytes;
    blocks_.erase(block);
    block = previous;
  }
  cache(block);
}

CachingAllocator::Blocks::iterator CachingAllocator::reserve(std::int64_t bytes, int pool) {
  if (static_cast<double>(reserved_bytes_ + bytes) > limit_bytes_) release_empty_segments();
  reserved_bytes_ += bytes;
  most_reserved_bytes_ = std::max(most_reserved_bytes_, reserved_bytes_);
  const Address segment = std::exchange(next_segment_, next_segment_ + bytes);
  return blocks_.emplace_hint(blocks_.end(), segment, Block{bytes, pool, segment});
}

CachingAllocator::Blocks::iterator CachingAllocator::expand(std::int64_t bytes, int pool) {
  constexpr Address segment_range = Address{1} << 56;
  const Address segment = pool * segment_range;
  const auto after = blocks_.lower_bound(segment + segment_range);
  auto last = after == blocks_.begin() ? blocks_.end() : std::prev(after);
  if (last == blocks_.end() || last->second.pool != pool) {
    last = blocks_.emplace_hint(after, segment, Block{0, pool, segment});
  } else if (!last->second.is_free) {
    last = blocks_.emplace_hint(after, last->first + last->second.bytes, Block{0, pool, segment});
  }
  uncache(last);
  const std::int64_t mapped = round_up(bytes - last->second.bytes, pool % 2 == 1 ? page_bytes : shared_segment_bytes);
  last->second.bytes += mapped;
  reserved_bytes_ += mapped;
  most_reserved_bytes_ = std::max(most_reserved_bytes_, reserved_bytes_);
  return last;
}

void CachingAllocator::release_empty_segments() {
  std::erase_if(cached_, [&](const auto& cached) {
    const auto block = blocks_.find(std::get<2>(cached));
    const auto next = std::next(block);
    const Address segment = block->second.segment;
    if (block->first != segment || (next != blocks_.end() && next->second.segment == segment)) return false;
    reserved_bytes_ -= block->second.bytes;
    blocks_.erase(block);
    return true;
  });
}

void CachingAllocator::cache(Blocks::iterator block) {
  block->second.is_free = true;
  cached_.emplace(block->second.pool, block->second.bytes, block->first);
}

void CachingAllocator::uncache(Blocks::iterator block) {
  block->second.is_free = false;
  cached_.erase({block->second.pool, block->second.bytes, block->first});
}

}  // namespace ringsim
