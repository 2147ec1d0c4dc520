#include <gmock/gmock.h>

#include <random>

#include <rapidcheck/gtest.h>

#include "sim/predict/budget.hpp"
#include "sim/report/budget_report.hpp"
#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using testing::HasSubstr;

const std::string small_job = " --model llama-3.1-8b --gpus 16 --context 8K --set layout.tensor=4";

TEST(FewestGpus, IsTheFirstOfAllWholeNodeCounts) {
  for (const char* job :
       {"--model llama-3.1-70b --context 256K", "--model llama-3.1-8b --context 128K --max-step-time 4s",
        "--model llama-3.1-70b --context 256K --set workload.kind=prefill --max-step-time 5s"}) {
    const auto searched = json_output(std::string("plan ") + job);
    const int fewest = searched["fewest_gpus"];
    ASSERT_GT(fewest, 8) << job;
    const auto listed = json_output("plan --gpus $(seq -s, 8 8 " + std::to_string(fewest) + ") " + job);
    EXPECT_EQ(listed["fewest_gpus"], fewest) << job;
  }
}

TEST(FewestGpus, KeepsToAGivenLayout) {
  EXPECT_EQ(
      json_output("plan --model llama-3.1-8b --context 12K --set layout.tensor=4 --set layout.ring=3")["fewest_gpus"],
      24);
}

TEST(FewestGpus, SaysWhereNoCountWillDo) {
  const auto plan = json_output("plan --model llama-3.1-405b --context 16M --max-step-time 1s", 1);
  EXPECT_TRUE(plan["fewest_gpus"].is_null());
  EXPECT_EQ(plan["rows"][0]["gpus"], 16'384);
}

TEST(Budget, FollowsFromTheStep) {
  const auto run = json_output(
      "run --tokens 65.536B --fewer-steps 25% --gpu-hour-price 2.5 --gpu-power 1.25kW "
      "--kwh-price 0.2" +
      small_job);
  const auto& budget = run["budget"];
  EXPECT_EQ(budget["steps"], 1'500'000);  // four replicas of 8,192 tokens
  const double hours = 1.5e6 * run["step_time_s"].get<double>() / 3600;
  EXPECT_NEAR(budget["days"], hours / 24, 1e-9);
  EXPECT_NEAR(budget["gpu_hours"], 16 * hours, 1e-6);
  EXPECT_NEAR(budget["energy_kwh"], 20 * hours, 1e-6);
  EXPECT_NEAR(budget["cost"], (16 * 2.5 + 20 * 0.2) * hours, 1e-6);
}

TEST(Budget, IsWrittenToTwoDigits) {
  EXPECT_EQ(format_estimate(141'716, {{124'710, 208'322}}), "140,000 (120,000 to 210,000)");
  EXPECT_EQ(format_estimate(9.96), "10");
  EXPECT_EQ(format_estimate(0.0635001), "0.064");
  EXPECT_EQ(format_estimate(0), "0");
  EXPECT_EQ(format_days(2, {{1.76, 2.94}}), "2.0 days (1.8 to 2.9)");
  EXPECT_EQ(format_days(0.5, {{0.25, 1.5}}), "12 hours (6.0 to 36)");
  EXPECT_EQ(format_days(1.0 / 48), "30 minutes");
}

TEST(Budget, FailuresStretchEachRowOfAPlan) {
  const auto row = json_output("plan --tokens 1T --gpu-mtbf 160h --checkpoint-time 1min --restart-time 10min" +
                               small_job)["rows"][0];
  const auto& budget = row["budget"];
  EXPECT_EQ(budget["job_mtbf_s"], 36'000);
  EXPECT_EQ(budget["gpu_power_w"], 700);
  EXPECT_TRUE(budget["cost"].is_null());
  EXPECT_NEAR(budget["days"], 1e12 / row["tokens_per_s"].get<double>() / 86'400 / budget["goodput"].get<double>(),
              1e-3);
}

TEST(Budget, RefusesHalfAQuestion) {
  EXPECT_THAT(refusal("run --gpu-hour-price 2" + small_job), HasSubstr("needs --tokens"));
  EXPECT_THAT(refusal("run --gpu-mtbf 100h --restart-time 1min" + small_job), HasSubstr("needs --checkpoint-time"));
  EXPECT_THAT(refusal("run --tokens 1T --fewer-steps 0.5" + small_job), HasSubstr("such as 25%"));
  EXPECT_THAT(refusal("run --tokens 1T --gpu-power 700" + small_job), HasSubstr("with its unit"));
}

TEST(Goodput, AgreesWithASimulationOfFailures) {
  const double mtbf_s = 3000;
  const double work_s = 1200;
  const FailureTerms failures{100 * mtbf_s, 200, 500, work_s};
  std::mt19937 random(1);
  std::exponential_distribution<double> uptime(1 / mtbf_s);
  double elapsed_s = 0;
  double kept_s = 0;
  for (int failure = 0; failure < 400'000; ++failure) {
    const double up_s = uptime(random);
    elapsed_s += up_s;
    kept_s += work_s * std::floor(std::max(0.0, up_s - failures.restart_s) / (work_s + failures.checkpoint_s));
  }
  EXPECT_NEAR(goodput_of(10, 100, failures).used.goodput, kept_s / elapsed_s, 0.002);
}

TEST(Goodput, TheBestIntervalIsYoungsWhereFailuresAreRare) {
  EXPECT_NEAR(goodput_of(1, 1, {1e8, 2, 60}).best.steps, std::sqrt(2 * 2 * 1e8), 3);
}

TEST(Goodput, TheBestIntervalsAreThoseOfDalysFigures) {
  const auto best_minutes = [](double mtbf_minutes) {
    return goodput_of(1, 1, {60 * mtbf_minutes, 300, 600}).best.steps / 60;
  };
  EXPECT_NEAR(best_minutes(24 * 60), 117, 0.5);
  EXPECT_NEAR(best_minutes(6 * 60), 57, 0.5);
  EXPECT_NEAR(best_minutes(15), 9.1, 0.1);
}

RC_GTEST_PROP(Goodput, NoIntervalBeatsTheBest, ()) {
  const double step_s = *rc::gen::inRange(1, 600);
  const FailureTerms failures{1e5 * *rc::gen::inRange(1, 1000), 1.0 * *rc::gen::inRange(0, 600),
                              1.0 * *rc::gen::inRange(0, 3600), step_s * *rc::gen::inRange(1, 300)};
  const Goodput goodput = goodput_of(step_s, 1024, failures);
  RC_ASSERT(goodput.used.goodput <= goodput.best.goodput * (1 + 1e-12));
  RC_ASSERT(goodput.best.goodput < 1);
}

}  // namespace
}  // namespace ringsim::test
