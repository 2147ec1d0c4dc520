#include "sim/workload/layers/part_kind.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <tuple>
#include <type_traits>

#include "sim/scenario/scenario.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/model_units.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

struct EmptyPart {};

struct IgnorePart {
  void operator()(const auto& /*kind*/, const auto& /*part*/) const {}
};

template <typename Held>
concept Dispatched = requires(const Held& held) { with_part(held, IgnorePart{}); };

// Weights, ops, FLOPs, caches and limits are all asked for through with_part.
static_assert(Dispatched<Mixer> && Dispatched<FeedForward>);
static_assert(!DescribedPart<EmptyPart>);
static_assert(!Dispatched<std::variant<std::monostate, Attention, Mamba, EmptyPart>>);

class KindWithoutRankCache : public PartKind<EmptyPart> {
  void list_weights(const EmptyPart& /*part*/, const WeightContext& /*sizes*/, WeightList& /*weights*/) const override {
  }
  void add_ops(const EmptyPart& /*part*/, LayerBuilder& /*builder*/) const override {}
  PartFlops flops(const EmptyPart& /*part*/) const override { return {}; }
  PartCache cache(const EmptyPart& /*part*/, std::int64_t /*hidden*/) const override { return {}; }
  DegreeLimits limits(const EmptyPart& /*part*/, const LayerContext& /*context*/) const override { return {}; }
  std::string describe(const EmptyPart& /*part*/) const override { return {}; }
  PartRemarks remarks(const EmptyPart& /*part*/, const LayerContext& /*context*/) const override { return {}; }
};

class WholeKind : public KindWithoutRankCache {
  double rank_cache_bytes(const EmptyPart& /*part*/, const LayerContext& /*context*/) const override { return 0; }
};

static_assert(std::is_abstract_v<KindWithoutRankCache> && !std::is_abstract_v<WholeKind>);

Job llama_on_two_tensor_ranks() {
  return read_scenario(test::shipped(), {.overrides = {{"model", "llama-3.1-8b"},
                                                       {"gpus", "2"},
                                                       {"workload.context", "1K"},
                                                       {"layout.tensor", "2"}}})
      .job;
}

TEST(PartKinds, HaveLettersOfTheirOwn) {
  std::string letters{Attention::windowed_letter.symbol};
  for_each_kind([&]<typename Part>(const Part& /*kind*/) {
    EXPECT_EQ(letters.find(Part::letter.symbol), std::string::npos) << Part::letter.meaning;
    letters += Part::letter.symbol;
  });
  EXPECT_THAT(letters, testing::MatchesRegex("[A-Z]+"));
}

TEST(PartKinds, OpsMustReadTheListedMatricesOnce) {
  const Job job = llama_on_two_tensor_ranks();
  const Partition partition = partition_of(job);
  const WeightContext sizes(job.model);
  const auto finish_after = [&](int products, std::string_view name) {
    LayerBuilder builder(job, partition, sizes, head_weights(sizes), WeightStorage(job, nullptr));
    for (int product = 0; product < products; ++product) builder.project(OpRole::logits, {name});
    return builder.finish(UnitKind::head, "head");
  };
  EXPECT_EQ(finish_after(1, "head").weights.dense.all, 4096.0 * 128'256 + 4096);
  EXPECT_THROW(finish_after(0, "head"), InternalError);
  EXPECT_THROW(finish_after(2, "head"), InternalError);
  EXPECT_THROW(finish_after(1, "tail"), InternalError);
}

TEST(PartKinds, OpsKeepTheirRoleShapeAndTensors) {
  const Job job = llama_on_two_tensor_ranks();
  const Partition partition = partition_of(job);
  const LayerPrograms programs = layer_programs(job, partition);
  ASSERT_EQ(programs.units.size(), 3);
  EXPECT_EQ(programs.units[1].kind, UnitKind::embedding);
  EXPECT_EQ(programs.units[2].kind, UnitKind::head);

  const LayerProgram& layer = programs.units[0];
  std::vector<std::tuple<OpRole, std::int64_t, std::int64_t>> products;
  std::map<std::string, double> attention_saves;
  for (const LayerOp& op : layer.ops) {
    if (const auto* linear = std::get_if<Linear>(&op.work))
      products.emplace_back(op.role, linear->inputs, linear->outputs);
    for (const LayerTensor& tensor : layer.tensors_of(op)) {
      if (op.role == OpRole::attention && tensor.lifetime == Lifetime::saved)
        attention_saves[tensor.name] = tensor.bytes;
    }
  }
  // Each rank has 16 query heads and 4 KV heads of 128, and half of an FFN of 14,336.
  EXPECT_EQ(products, (decltype(products){{OpRole::qkv_projection, 4096, (16 + 2 * 4) * 128},
                                          {OpRole::output_projection, 16 * 128, 4096},
                                          {OpRole::ffn_up, 4096, 2 * 7168},
                                          {OpRole::ffn_down, 7168, 4096}}));
  EXPECT_EQ(attention_saves, (decltype(attention_saves){{"Q", 2 * 1024 * 16 * 128},
                                                        {"K", 2 * 1024 * 4 * 128},
                                                        {"V", 2 * 1024 * 4 * 128},
                                                        {"output", 2 * 1024 * 16 * 128},
                                                        {"log-sum-exp", 4 * 1024 * 16}}));
}

}  // namespace
}  // namespace ringsim
