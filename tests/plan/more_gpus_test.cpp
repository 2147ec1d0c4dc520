#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

TEST(MoreGpus, NeverHoldLessWithinALatency) {
  const Scenario scenario = scenario_with("model=deepseek-v3; cluster=gb200-nvl72; workload.kind=decode");
  const auto alone = [&](int gpus) { return make_plan(scenario, {{gpus}, std::nullopt, 0.03}).rows.front(); };
  const PlanRow more = alone(128);
  for (const int fewer : {48, 64, 72})
    EXPECT_GE(more.prediction->job.workload.context, alone(fewer).prediction->job.workload.context) << fewer;
  EXPECT_EQ(more.prediction->job.gpus + more.idle_gpus(), 128);
}

TEST(MoreGpus, ACountWithNoLayoutOfItsOwnLeavesSomeIdle) {
  // DeepSpeed splits a sequence by its 32 heads only, so one sequence cannot use 7 GPUs.
  const Scenario scenario = scenario_with("model=llama-3.1-8b; software=deepspeed; workload.batch=1");
  EXPECT_EQ(make_plan(scenario, {{7}, 8192}).rows.front().idle_gpus(), 3);
}

TEST(MoreGpus, AreAsQuickAsACountThatSuitsTheBatch) {
  const Scenario scenario = scenario_with("model=qwen2.5-7b; workload={kind: prefill, batch: 3}");
  const auto alone_s = [&](int gpus) { return make_plan(scenario, {{gpus}, 2048}).rows.front().prediction->step_s; };
  EXPECT_LE(alone_s(16), 1.005 * alone_s(12));
}

TEST(MoreGpus, GiveAGivenLayoutNoReplicaWithoutASequence) {
  const Scenario scenario = scenario_with("model=llama-3.1-8b; layout.tensor=8; workload={kind: decode, batch: 3}");
  const PlanRow row = make_plan(scenario, {{64}, 8192}).rows.front();
  EXPECT_EQ(row.prediction->job.layout.data, 3);
  EXPECT_EQ(row.idle_gpus(), 64 - 3 * 8);
}

TEST(MoreGpus, ThanOneRequestCanUseAreIdle) {
  // DeepSpeed splits a sequence by its 28 heads only.
  for (const char* workload : {"kind: prefill", "kind: decode, batch: 1"}) {
    const Scenario scenario = scenario_with(fmt::format(
        "model={{base: qwen2.5-7b, kv_heads: 28}}; software=deepspeed; gpus=8; workload={{context: 8K, {}}}",
        workload));
    const Prediction run = predict_scenario(scenario);
    EXPECT_EQ(run.job.workload.batch, 1);
    EXPECT_EQ(run.job.gpus, 7);
    EXPECT_NE(run.notes.front().find("7 of the 8 GPUs"), std::string::npos);
    EXPECT_EQ(make_plan(scenario, {{64}, 8192}).rows.front().prediction->job.workload.batch, 1);
  }
}

TEST(MoreGpus, TheFewestNodesMayBePartlyIdle) {
  // No whole number of nodes divides the 28 heads. The limit is one that 14 GPUs just meet.
  const Scenario scenario =
      scenario_with("model={base: qwen2.5-7b, kv_heads: 28}; software=deepspeed; workload.kind=prefill");
  const double limit_s = 1.01 * make_plan(scenario, {{14}, 262144}).rows.front().prediction->step_s;
  const Plan plan = make_plan(scenario, {{}, 262144, limit_s});
  ASSERT_EQ(plan.fewest_gpus(), 16);
  EXPECT_EQ(plan.answer()->idle_gpus(), 2);
}

TEST(LongestContext, IsAsLongWhereMemoryStopsTheQuickestMicroBatch) {
  const Scenario scenario = scenario_with("model=gpt2; workload.batch=4096");
  const std::int64_t longest =
      make_plan(scenario, {{2}, std::nullopt, 20}).rows.front().prediction->job.workload.context;
  EXPECT_TRUE(make_plan(scenario, {{2}, longest, 20}).rows.front().prediction);
  EXPECT_FALSE(make_plan(scenario, {{2}, longest * 102 / 100, 20}).rows.front().prediction);
}

class MoreGpusAtRandom : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Seeds, MoreGpusAtRandom, ::testing::Range(0, 12));

TEST_P(MoreGpusAtRandom, AreNeverSlowerAndNeverHoldLess) {
  RandomJobs random(GetParam());
  const char* model = random.pick({"llama-3.1-8b", "mixtral-8x7b", "qwen3-32b", "deepseek-v2-lite"});
  const char* cluster = random.pick({"dgx-h100", "pcie-l40s", "{base: dgx-a100, nics_per_node: 1}"});
  const char* workload = random.pick({"{kind: decode}", "{kind: prefill}", "{kind: decode, batch: 4}", "{batch: 4}"});
  const std::string settings =
      fmt::format("model={{base: {}, layers: 4}}; cluster={}; workload={}", model, cluster, workload);
  SCOPED_TRACE(settings);
  const Scenario scenario = scenario_with(settings);
  const std::int64_t context = random.pick({1024, 16384});
  double rate = 0;
  double limit_s = 0;
  for (const int gpus : {2, 4, 8, 12, 16}) {
    const Prediction fastest = *make_plan(scenario, {{gpus}, context}).rows.front().prediction;
    EXPECT_GE(fastest.tokens_per_s() * 1.01, rate) << gpus;
    EXPECT_LE(*fastest.job.layout.data, *fastest.job.workload.batch);
    rate = fastest.tokens_per_s();
    if (gpus == 2) limit_s = 1.5 * fastest.step_s;
  }
  std::int64_t longest = context;
  for (const PlanRow& row : make_plan(scenario, {{2, 3, 8, 12, 16}, std::nullopt, limit_s}).rows) {
    ASSERT_TRUE(row.prediction) << row.gpus;
    EXPECT_GE(row.prediction->job.workload.context, longest) << row.gpus;
    EXPECT_LE(row.prediction->step_s, limit_s * (1 + 1e-9));
    longest = row.prediction->job.workload.context;
  }
}

}  // namespace
}  // namespace ringsim::test
