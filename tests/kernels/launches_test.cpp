#include "kernels/attention/launches.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>
#include <set>

namespace ringsim::cuda {
namespace {

constexpr AttentionShape llama_heads{.heads = 32, .kv_heads = 8, .dim_qk = 128, .dim_v = 128};

TEST(Launches, HundredsOfDocumentLengthsNeedAFewPlansAndOneLaunchAStep) {
  RingSequence sequence{.ranks = 8};
  std::mt19937 random(1);
  for (int i = 0; i < 200; ++i) sequence.documents.push_back(16 * (2 + random() % 400));
  std::set<SdpaProblem> plans;
  for (int owner = 0; owner < sequence.ranks; ++owner) {
    const auto launches = launches_of(llama_heads, attention_blocks(sequence, 3, owner), SdpaLayout::ragged);
    EXPECT_THAT(launches.dense, testing::IsEmpty());
    ASSERT_EQ(launches.ragged.size(), 1);
    EXPECT_EQ(launches.ragged[0].blocks.size(), 200);
    plans.insert(launches.ragged[0].problem);
  }
  EXPECT_EQ(plans.size(), 3) << "zigzag's diagonal, half of the keys, and half of the queries";
}

TEST(Launches, OneDocumentKeepsTheDenseKernels) {
  const RingSequence sequence{.ranks = 4, .documents = {4096}};
  for (const int owner : {0, 1, 2, all_ranks}) {
    const auto blocks = attention_blocks(sequence, 1, owner);
    EXPECT_EQ(launches_of(llama_heads, blocks, SdpaLayout::ragged).dense.size(), blocks.size());
  }
}

TEST(Launches, SizesAreTransformerEnginesAndOnlySquaresAreAlignedToTheTopLeft) {
  std::vector<AttentionBlock> blocks(33, {0, 100, 0, 100, Mask::causal});
  const auto problem = [&] { return launches_of(llama_heads, blocks, SdpaLayout::ragged).ragged.at(0).problem; };
  EXPECT_EQ(problem().shape, (AttentionShape{64, 4096, 4096, 32, 8, 128, 128, Mask::causal}));
  EXPECT_FALSE(problem().bottom_right);
  blocks[7].kv_len = 101;
  EXPECT_TRUE(problem().bottom_right);
  blocks[7].kv_len = 70'000;
  EXPECT_EQ(problem().shape.kv_len, 3 * 32768);
}

RC_GTEST_PROP(Launches, HoldEachBlockOnceWithinBoundsThatWasteLittle, (bool padded)) {
  AttentionShape heads = llama_heads;
  heads.batch = *rc::gen::inRange(1, 4);
  const auto length = [] { return *rc::gen::inRange<std::int64_t>(1, 2 << *rc::gen::inRange(0, 18)); };
  std::vector<AttentionBlock> blocks(*rc::gen::inRange(0, 40));
  std::vector<std::int64_t> gradient_rows{0};
  for (std::int64_t index = 0; AttentionBlock & block : blocks) {
    block = {index++, length(), 0, length(), *rc::gen::element(Mask::none, Mask::causal), *rc::gen::element(0, 0, 5)};
    gradient_rows.push_back(gradient_rows.back() + block.kv_len);
  }
  const AttentionLaunches launches =
      launches_of(heads, blocks, padded ? SdpaLayout::ragged_with_padded_statistics : SdpaLayout::ragged);
  std::vector<PlacedBlock> all = launches.dense;
  for (const auto& [problem, members] : launches.ragged) {
    std::int64_t queries = 0;
    std::int64_t keys = 0;
    for (const PlacedBlock& block : members) {
      RC_ASSERT(block.mask == problem.shape.mask && block.window == problem.shape.window);
      queries = padded ? block.q_len : queries + heads.batch * block.q_len;
      keys = padded ? block.kv_len : keys + heads.batch * block.kv_len;
      RC_ASSERT(queries <= problem.shape.q_len && keys <= problem.shape.kv_len);
      RC_ASSERT(!padded || problem.shape.q_len <= std::max<std::int64_t>({1024, 2 * queries, 2 * keys}));
      all.push_back(block);
    }
    RC_ASSERT(problem.shape.batch >= heads.batch * std::ssize(members));
  }
  std::ranges::sort(all, {}, &PlacedBlock::q_begin);
  RC_ASSERT(all.size() == blocks.size());
  for (std::size_t i = 0; i < all.size(); ++i)
    RC_ASSERT(all[i] == blocks[i] && all[i].gradient_begin == gradient_rows[i]);
}

}  // namespace
}  // namespace ringsim::cuda
