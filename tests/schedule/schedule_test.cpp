#include <gmock/gmock.h>

#include <map>
#include <random>

#include "sim/core/arithmetic.hpp"
#include "sim/schedule/attention_blocks.hpp"
#include "sim/schedule/attention_schedule.hpp"

namespace ringsim {
namespace {

using ::testing::ElementsAre;
using PairCounts = std::map<std::pair<std::int64_t, std::int64_t>, int>;

std::vector<std::int64_t> positions_of(const std::vector<Segment>& segments) {
  std::vector<std::int64_t> positions;
  for (const Segment& segment : segments) {
    for (std::int64_t i = 0; i < segment.count; ++i) positions.push_back(segment.start + i * segment.stride);
  }
  return positions;
}

PairCounts pairs_by_definition(const RingSequence& sequence) {
  PairCounts pairs;
  std::int64_t start = sequence.cached;
  for (const std::int64_t length : sequence.documents) {
    for (std::int64_t query = start; query < start + length; ++query) {
      for (std::int64_t key = start == sequence.cached ? 0 : start; key < start + length; ++key) {
        const std::int64_t first = start == sequence.cached ? 0 : start;
        const bool hidden = (sequence.mask == Mask::causal && key > query) ||
                            (sequence.window > 0 && query - key >= sequence.window) ||
                            (sequence.chunked && (query - first) / sequence.window != (key - first) / sequence.window);
        if (!hidden) pairs[{query, key}] = 1;
      }
    }
    start += length;
  }
  return pairs;
}

void count_pairs(PairCounts& pairs, const RingSequence& sequence, Owners owners) {
  const auto queries = positions_of(query_segments(sequence, owners.q));
  const auto keys = positions_of(key_segments(sequence, owners.kv));
  for (const AttentionBlock& block : attention_blocks(sequence, owners.q, owners.kv)) {
    for (std::int64_t i = 0; i < block.q_len; ++i) {
      const std::int64_t diagonal = i + block.kv_len - block.q_len;
      for (std::int64_t j = 0; j < block.kv_len; ++j) {
        if ((block.mask == Mask::causal && j > diagonal) || (block.window > 0 && j <= diagonal - block.window))
          continue;
        ++pairs[{queries.at(block.q_begin + i), keys.at(block.kv_begin + j)}];
      }
    }
  }
}

AttentionScheme random_scheme(std::mt19937& random) {
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  RingSequence sequence{.ranks = 1 + pick(6),
                        .layout = static_cast<TokenLayout>(pick(3)),
                        .mask = static_cast<Mask>(pick(2)),
                        .window = pick(2) == 0 ? 0 : 1 + pick(30),
                        .splits_documents = pick(2) == 0,
                        .cached = pick(3) == 0 ? pick(20) : 0};
  for (int left = 1 + pick(3); left > 0; --left) sequence.documents.push_back(1 + pick(25));
  AttentionScheme scheme{.sequence = padded(sequence),
                         .heads = {.heads = 4, .kv_heads = 2, .dim_qk = 8, .dim_v = 8},
                         .exchange = static_cast<Exchange>(pick(3)),
                         .gradients = static_cast<RingGradients>(pick(2))};
  const std::vector<int> sizes = divisors(sequence.ranks);
  if (scheme.exchange == Exchange::pass_kv && pick(2) == 0) scheme.inner_ring = sizes[pick(sizes.size())];
  scheme.sequence.chunked = sequence.window > 0 && pick(2) == 0;
  scheme.window_stops_ring = pick(2) == 0;
  return scheme;
}

/// A long ring under a narrow window.
AttentionScheme random_stopping_scheme(std::mt19937& random) {
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  RingSequence sequence{.ranks = 2 + pick(9),
                        .layout = static_cast<TokenLayout>(pick(3)),
                        .window = 1 + pick(12),
                        .splits_documents = pick(2) == 0,
                        .chunked = pick(2) == 0};
  for (int left = 1 + pick(2); left > 0; --left) sequence.documents.push_back(1 + pick(70));
  return {.sequence = padded(sequence),
          .heads = {.heads = 4, .kv_heads = 2, .dim_qk = 8, .dim_v = 8},
          .gradients = static_cast<RingGradients>(pick(2)),
          .window_stops_ring = true};
}

/// Follows each block from buffer to buffer, so that what a kernel reads comes from the shifts and not from its offset.
class BlockTracker {
 public:
  explicit BlockTracker(const AttentionScheme& scheme) : scheme_(scheme), owners_(scheme.sequence.ranks) {
    for (int rank = 0; rank < scheme.sequence.ranks; ++rank)
      owners_[rank] = {{{Tensor::q}, rank}, {{Tensor::kv}, rank}};
  }

  PairCounts run(Pass pass) {
    PairCounts pairs;
    for (const Instruction& instruction : attention_schedule(scheme_, pass)) {
      const auto before = owners_;
      for (int rank = 0; rank < scheme_.sequence.ranks; ++rank) {
        if (instruction.action == Action::shift) {
          const int receiver = ring_neighbour(rank, instruction.offset, scheme_.sequence.ranks, scheme_.inner_ring);
          owners_[receiver][instruction.writes[0]] = before[rank].at(instruction.reads[0]);
        } else if (!collective_of(instruction.action)) {
          run_kernel(instruction, rank, pairs);
        }
      }
    }
    return pairs;
  }

  int owner(int rank, Buffer buffer) const { return owners_[rank].at(buffer); }

 private:
  void run_kernel(const Instruction& instruction, int rank, PairCounts& pairs) {
    const Owners owners = owners_at(scheme_, instruction.offset, instruction.whole, rank);
    if (instruction.action == Action::accumulate && instruction.writes[1].tensor == Tensor::dkv) {
      if (instruction.fresh) owners_[rank][instruction.writes[1]] = owners.kv;
      EXPECT_EQ(owner(rank, instruction.writes[1]), owners.kv);
    }
    if (instruction.action != Action::attend && instruction.action != Action::attend_backward) return;
    EXPECT_EQ(owner(rank, instruction.reads[0]), owners.q);
    if (instruction.reads[1].tensor == Tensor::kv) {
      EXPECT_EQ(owner(rank, instruction.reads[1]), owners.kv);
    }
    count_pairs(pairs, scheme_.sequence, owners);
  }

  AttentionScheme scheme_;
  std::vector<std::map<Buffer, int>> owners_;
};

TEST(Schedule, CoversEveryUnmaskedPairOnceAndBringsGradientsHome) {
  for (int seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const AttentionScheme scheme = seed < 1500 ? random_scheme(random) : random_stopping_scheme(random);
    const PairCounts expected = pairs_by_definition(scheme.sequence);
    BlockTracker tracker(scheme);
    ASSERT_TRUE(tracker.run(Pass::forward) == expected);
    if (scheme.exchange == Exchange::pass_q) continue;
    ASSERT_TRUE(tracker.run(Pass::backward) == expected);
    for (int rank = 0; scheme.exchange == Exchange::pass_kv && rank < scheme.sequence.ranks; ++rank) {
      ASSERT_EQ(tracker.owner(rank, {Tensor::dkv}), rank);
    }
  }
}

TEST(Schedule, ARingThatStopsHasWorkAtEveryStepOfASlidingWindow) {
  for (int seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    RingSequence sequence = random_stopping_scheme(random).sequence;
    sequence.chunked = false;
    sequence.documents = {query_count(sequence)};
    const RingSteps steps = steps_in_window(sequence);
    for (int step = 0; step < steps.count(); ++step) {
      bool has_work = false;
      for (int rank = 0; rank < sequence.ranks; ++rank)
        has_work |= !attention_blocks(sequence, rank, wrap(rank - steps.offset(step), sequence.ranks)).empty();
      ASSERT_TRUE(has_work) << seed << ", step " << step;
    }
  }
}

TEST(Schedule, ARingThatStopsSendsABlockForEachSliceInTheWindow) {
  constexpr double block = 1024.0 * 2 * (128 + 128) * 2;
  AttentionScheme scheme{
      .sequence = {.ranks = 16, .layout = TokenLayout::contiguous, .window = 1500, .documents = {16384}},
      .heads = {.heads = 32, .kv_heads = 2, .dim_qk = 128, .dim_v = 128},
      .window_stops_ring = true};
  EXPECT_EQ(sent_bytes(scheme, Pass::forward), 2 * block);
  EXPECT_EQ(sent_bytes(scheme, Pass::backward), 4 * block);
  scheme.gradients = RingGradients::trailing;
  EXPECT_EQ(sent_bytes(scheme, Pass::backward), 5 * block);
  scheme.sequence.layout = TokenLayout::zigzag;  // three pieces of 512, on either side
  EXPECT_EQ(sent_bytes(scheme, Pass::forward), 6 * block);
  scheme.sequence.layout = TokenLayout::striped;
  EXPECT_EQ(sent_bytes(scheme, Pass::forward), 15 * block);
  scheme.sequence.layout = TokenLayout::contiguous;
  scheme.sequence.window = 512;
  EXPECT_EQ(visiting_slots(scheme, Tensor::kv), 1);
  scheme.sequence.chunked = true;  // no chunk has two owners
  EXPECT_EQ(sent_bytes(scheme, Pass::forward) + sent_bytes(scheme, Pass::backward), 0);
  EXPECT_THAT(attention_blocks(scheme.sequence, 3, 3), ElementsAre(AttentionBlock{0, 512, 0, 512, Mask::causal},
                                                                   AttentionBlock{512, 512, 512, 512, Mask::causal}));
}

TEST(Schedule, BlocksThatDependOnOrderAloneRepeat) {
  for (int seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const RingSequence sequence = random_scheme(random).sequence;
    if (!depends_on_order_alone(sequence)) continue;
    for (int q = 0; q < sequence.ranks; ++q) {
      for (int kv = 0; kv < sequence.ranks; ++kv) {
        ASSERT_EQ(attention_blocks(sequence, q, kv), attention_blocks(sequence, kv<q, kv> q)) << seed;
      }
    }
  }
}

TEST(Schedule, KernelShapesAreThoseOfThePublishedRings) {
  RingSequence sequence{.ranks = 4, .documents = {400}};
  const AttentionBlock diagonal{0, 100, 0, 100, Mask::causal};
  EXPECT_THAT(attention_blocks(sequence, 2, 2), ElementsAre(diagonal));
  EXPECT_THAT(attention_blocks(sequence, 2, 1), ElementsAre(AttentionBlock{0, 100, 0, 50}));
  EXPECT_THAT(attention_blocks(sequence, 2, 3), ElementsAre(AttentionBlock{50, 50, 0, 100}));
  sequence.layout = TokenLayout::striped;
  EXPECT_THAT(attention_blocks(sequence, 2, 1), ElementsAre(diagonal));
  EXPECT_THAT(attention_blocks(sequence, 2, 3), ElementsAre(AttentionBlock{1, 99, 0, 99, Mask::causal}));
  sequence.layout = TokenLayout::contiguous;
  EXPECT_THAT(attention_blocks(sequence, 2, 1), ElementsAre(AttentionBlock{0, 100, 0, 100}));
  EXPECT_THAT(attention_blocks(sequence, 2, 3), ElementsAre());
  sequence.window = 30;
  EXPECT_THAT(attention_blocks(sequence, 2, 2), ElementsAre(AttentionBlock{0, 100, 0, 100, Mask::causal, 30}));
}

TEST(Schedule, SendsTheBytesOfItsClosedForm) {
  constexpr double block = 1024.0 * 2 * (128 + 128) * 2;  // one rank's K and V
  AttentionScheme scheme{.sequence = {.ranks = 8, .documents = {8192}},
                         .heads = {.heads = 32, .kv_heads = 2, .dim_qk = 128, .dim_v = 128}};
  EXPECT_EQ(sent_bytes(scheme, Pass::forward), 7 * block);
  EXPECT_EQ(sent_bytes(scheme, Pass::backward), 14 * block);
  scheme.gradients = RingGradients::trailing;
  scheme.fp32_gradients = true;
  EXPECT_EQ(sent_bytes(scheme, Pass::backward), 23 * block);
  scheme.exchange = Exchange::all_gather;
  scheme.gathered_kv_heads = 1;
  EXPECT_EQ(sent_bytes(scheme, Pass::forward), 7 * block);
  EXPECT_EQ(sent_bytes(scheme, Pass::backward), 14 * block);
  scheme.exchange = Exchange::pass_q;
  EXPECT_EQ(sent_bytes(scheme, Pass::forward), 7.0 * 1024 * 32 * (128 * 2 + 128 * 2 + 4));
  scheme.sequence.ranks = 1;
  scheme.ulysses = 8;  // more ranks than KV heads, which are copied
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    EXPECT_EQ(sent_bytes(scheme, pass), 7.0 / 8 * 1024 * 2 * (32 + 8) * 256);
  }
}

}  // namespace
}  // namespace ringsim
