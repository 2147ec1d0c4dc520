#include "sim/workload/memory/caching_allocator.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <random>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"

namespace ringsim::test {
namespace {

TEST(CachingAllocator, CutsTensorsFromSegmentsOfItsOwnSizes) {
  CachingAllocator allocator(HUGE_VAL);
  allocator.allocate(1000, 0);
  EXPECT_EQ(allocator.most_reserved_bytes(), 2 * mib);
  for (int tensor = 0; tensor < 4; ++tensor) allocator.allocate(5 * mib, 0);
  EXPECT_EQ(allocator.most_reserved_bytes(), (2 + 20) * mib);
  allocator.allocate(11 * mib, 0);
  EXPECT_EQ(allocator.most_reserved_bytes(), (2 + 20 + 12) * mib);
}

TEST(CachingAllocator, ReusesABlockOnlyOnItsStreamAndJoinsItsPieces) {
  CachingAllocator allocator(HUGE_VAL);
  allocator.free(allocator.allocate(100 * mib, 0));
  const auto first = allocator.allocate(40 * mib, 0);
  const auto second = allocator.allocate(40 * mib, 0);
  allocator.free(first);
  allocator.free(second);
  allocator.free(allocator.allocate(100 * mib, 0));
  EXPECT_EQ(allocator.most_reserved_bytes(), 100 * mib);
  allocator.allocate(100 * mib, 1);
  EXPECT_EQ(allocator.most_reserved_bytes(), 200 * mib);
}

TEST(CachingAllocator, AtItsLimitGivesBackOnlySegmentsThatHoldNoTensor) {
  const auto reserved_mib = [](bool pins) {
    CachingAllocator allocator(150 * mib);
    allocator.free(allocator.allocate(100 * mib, 0));
    if (pins) allocator.allocate(2 * mib, 0);
    allocator.allocate(120 * mib, 0);
    return allocator.most_reserved_bytes() / mib;
  };
  EXPECT_EQ(reserved_mib(false), 120);
  EXPECT_EQ(reserved_mib(true), 220);
}

TEST(CachingAllocator, AnExpandableSegmentGrowsOnlyByWhatItsEndLacks) {
  CachingAllocator allocator(HUGE_VAL, true);
  const auto hole = allocator.allocate(40 * mib, 0);
  allocator.allocate(20 * mib, 0);
  allocator.free(allocator.allocate(60 * mib, 0));
  allocator.free(hole);
  allocator.allocate(100 * mib, 0);
  EXPECT_EQ(allocator.most_reserved_bytes(), (40 + 20 + 100) * mib);
}

/// The same rules on one list of blocks in the order of their addresses, which it searches whole.
struct ListAllocator {
  static constexpr std::int64_t mib_bytes = 1 << 20;
  struct Block {
    std::int64_t bytes = 0;
    int pool = 0;
    int segment = 0;
    bool is_free = true;
  };
  using Place = std::list<Block>::iterator;

  double limit_bytes = 0;
  bool expands = false;
  std::list<Block> blocks{};
  int segments = 0;
  std::int64_t most_bytes = 0;

  std::int64_t reserved_bytes() const {
    std::int64_t bytes = 0;
    for (const Block& block : blocks) bytes += block.bytes;
    return bytes;
  }

  Place new_segment(std::int64_t wanted, int pool) {
    const bool shares = wanted > mib_bytes && wanted < 10 * mib_bytes;
    const std::int64_t bytes = shares ? 20 * mib_bytes : round_up(wanted, 2 * mib_bytes);
    if (reserved_bytes() + bytes > limit_bytes) {
      blocks.remove_if([all = blocks](const Block& block) {
        return block.is_free && std::ranges::count(all, block.segment, &Block::segment) == 1;
      });
    }
    return blocks.insert(blocks.end(), {bytes, pool, segments++});
  }

  Place grown_end(std::int64_t wanted, int pool) {
    auto end = std::ranges::find(blocks, pool, &Block::pool);
    while (end != blocks.end() && end->pool == pool) ++end;
    const bool ends_free = end != blocks.begin() && std::prev(end)->pool == pool && std::prev(end)->is_free;
    const auto last = ends_free ? std::prev(end) : blocks.insert(end, {0, pool, pool});
    last->bytes += round_up(wanted - last->bytes, (wanted <= mib_bytes ? 2 : 20) * mib_bytes);
    return last;
  }

  Place allocate(std::int64_t bytes, int stream) {
    const std::int64_t wanted = round_up(bytes, 512);
    const int pool = 2 * stream + (wanted <= mib_bytes ? 1 : 0);
    auto best = blocks.end();
    for (auto block = blocks.begin(); block != blocks.end(); ++block) {
      const bool serves = block->is_free && block->pool == pool && block->bytes >= wanted;
      if (serves && (best == blocks.end() || block->bytes < best->bytes)) best = block;
    }
    if (best == blocks.end()) best = expands ? grown_end(wanted, pool) : new_segment(wanted, pool);
    most_bytes = std::max(most_bytes, reserved_bytes());
    if (best->bytes - wanted > (wanted <= mib_bytes ? 0 : mib_bytes)) {
      blocks.insert(std::next(best), {best->bytes - wanted, pool, best->segment});
      best->bytes = wanted;
    }
    best->is_free = false;
    return best;
  }

  void free(Place freed) {
    freed->is_free = true;
    for (auto block = blocks.begin(); std::next(block) != blocks.end();) {
      const auto next = std::next(block);
      if (block->is_free && next->is_free && block->segment == next->segment) {
        block->bytes += next->bytes;
        blocks.erase(next);
      } else {
        block = next;
      }
    }
  }
};

RC_GTEST_PROP(CachingAllocator, ReservesWhatASearchOfEveryBlockDoes, (unsigned seed, bool expands)) {
  const double limit_bytes = *rc::gen::element(HUGE_VAL, 2000 * mib, 200 * mib);
  CachingAllocator allocator(limit_bytes, expands);
  ListAllocator plain{limit_bytes, expands};
  std::vector<std::pair<CachingAllocator::BlockId, ListAllocator::Place>> live;
  std::mt19937 random(seed);
  for (int event = 0; event < 400; ++event) {
    const unsigned frees_in_ten = event / 50 % 2 == 0 ? 3 : 7;  // as in forward and backward passes
    if (!live.empty() && random() % 10 < frees_in_ten) {
      std::swap(live[random() % live.size()], live.back());
      allocator.free(live.back().first);
      plain.free(live.back().second);
      live.pop_back();
      continue;
    }
    const std::int64_t multiple = 1 + random() % 3;  // so that many blocks tie in size
    const std::int64_t bytes = multiple << (random() % 4 == 0 ? random() % 20 : 18 + random() % 8);
    const int stream = random() % 4 == 0 ? 1 : 0;
    live.emplace_back(allocator.allocate(bytes, stream), plain.allocate(bytes, stream));
    RC_ASSERT(allocator.most_reserved_bytes() == static_cast<double>(plain.most_bytes));
  }
}

}  // namespace
}  // namespace ringsim::test
