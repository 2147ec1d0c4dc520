#include "sim/plan/search/stage_balance.hpp"

#include <gmock/gmock.h>

#include <random>

#include "sim/plan/search/candidates.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

using ::testing::ElementsAre;

TEST(StageBalance, TheHeadTakesThePlaceOfItsWorthInLayers) {
  const auto balanced = balance_stages({0, std::vector(32, 1.0), 4}, {4, 1, 4, true}, {8, 8, 8, 8});
  EXPECT_THAT(balanced->stage_layers, ElementsAre(9, 9, 9, 5));
  EXPECT_DOUBLE_EQ(balanced->share, (3.0 * 9 + 36) / (3 * 12 + 36));
  EXPECT_FALSE(balance_stages({0, std::vector(32, 1.0), 0.5}, {4, 1, 4, true}, {8, 8, 8, 8}));
}

TEST(StageBalance, CheapLayersCrowdOnOneStage) {
  const auto balanced = balance_stages({0, {1, 1, 1, 3, 3, 3}, 0}, {2, 1, 2, true}, {3, 3});
  EXPECT_THAT(balanced->stage_layers, ElementsAre(4, 2));
}

TEST(StageBalance, LikeLayersEndAsEvenAsAnySplit) {
  std::mt19937 random(5);
  for (int draw = 0; draw < 200; ++draw) {
    const int layers = 3 + random() % 30;
    const ModelSeconds model{random() % 30 / 10.0, std::vector(layers, 1.0), random() % 80 / 10.0};
    double least_s = HUGE_VAL;
    for (int first = 1; first < layers - 1; ++first) {
      for (int last = 1; first + last < layers; ++last)
        least_s =
            std::min(least_s, std::max({model.before + first, 1.0 * (layers - first - last), model.after + last}));
    }
    const PipelineSchedule schedule(3, 1, 3, true);
    const std::vector<int> even = even_stage_layers(layers, 3);
    const auto balanced = balance_stages(model, schedule, even);
    const std::vector<int>& sizes = balanced ? balanced->stage_layers : even;
    EXPECT_NEAR(std::max({model.before + sizes[0], 1.0 * sizes[1], model.after + sizes[2]}), least_s, 1e-9);
  }
}

TEST(StageBalance, AFullFirstStageCanBeSpared) {
  const ModelSeconds model{0, std::vector(4, 1.0), 1.5};
  const PipelineSchedule schedule(2, 2, 8, true);
  EXPECT_THAT(balance_stages(model, schedule, {1, 1, 1, 1})->stage_layers, ElementsAre(1, 1, 2, 0));
  EXPECT_THAT(balance_stages(model, schedule, {1, 1, 1, 1}, 1)->stage_layers, ElementsAre(1, 2, 1, 0));
}

TEST(StageBalance, TheClosedFormIsABoundOnTheTypicalRanks) {
  for (const char* settings :
       {"model=llama-3.1-8b; workload={context: 2K, batch: 16}", "model=deepseek-v2-lite; workload.context=8K",
        "model=gemma-2-9b; workload={context: 32K, batch: 4}; cluster={base: dgx-h100, gpus_per_node: 2, "
        "nics_per_node: 2}"}) {
    const Scenario scenario = scenario_with(std::string(settings) + "; gpus=8");
    const std::int64_t context = scenario.job.workload.context;
    Candidates candidates(scenario.job, scenario.pinned);
    double closest = 0;
    for (const Candidate& plain : candidates.plain()) {
      if (const std::optional<double> least_s = candidates.closed_form_seconds(plain, context))
        closest =
            std::max(closest, *least_s / candidates.seconds(*candidates.select(plain, context), Depth::typical_ranks));
    }
    EXPECT_LE(closest, 1) << settings;
    EXPECT_GT(closest, 0.8) << settings;
  }
}

TEST(StageBalance, TheHeadIsTimedByItsProduct) {
  const Job job = job_with("model=llama-3.1-8b; gpus=4; workload.context=4K; layout.pipeline=4; software=ideal");
  Machine machine(job);
  const ModelSeconds model = model_seconds(job, partition_of(job), machine);
  ASSERT_EQ(model.layers.size(), 32);
  EXPECT_NEAR(model.after / (6 * 4096 * llama_hidden * llama_vocab / h100_flops_per_s), 1, 0.01);
  EXPECT_EQ(model.layers.front(), model.layers.back());
  EXPECT_LT(model.before, model.layers.front() / 10);
}

}  // namespace
}  // namespace ringsim::test
