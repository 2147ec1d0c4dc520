#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

nlohmann::json json_from(const std::string& command) { return nlohmann::json::parse(shell(command + " --json").out); }

double sum_of(const nlohmann::json& items) {
  double sum = 0;
  for (const nlohmann::json& item : items) sum += item.get<double>();
  return sum;
}

TEST(PlanCommand, EachRowReproducesUnderRun) {
  const Scratch scratch;
  for (const char* plan :
       {"--model llama-3.1-70b --gpus 32,96,512", "--model mixtral-8x7b --gpus 16,64 --max-step-time 20s",
        "--model llama-3.1-405b --gpus 16,32 --set workload.kind=prefill --max-step-time 30s"}) {
    const nlohmann::json rows = json_from(std::string("ringsim plan ") + plan)["rows"];
    ASSERT_GE(rows.size(), 2);
    for (const nlohmann::json& row : rows) {
      const nlohmann::json run = json_from("ringsim run " + scratch.write("row.json", row["scenario"].dump()).string());
      EXPECT_EQ(run["step_time_s"], row["step_time_s"]) << plan;
      EXPECT_EQ(run["scenario"], row["scenario"]) << plan;
      EXPECT_NEAR(sum_of(run["time"]) / run["step_time_s"].get<double>(), 1, 1e-6);
      EXPECT_NEAR(sum_of(run["memory"]) / run["peak_memory_bytes"].get<double>(), 1, 1e-9);
    }
  }
}

TEST(PlanCommand, PricesEachClusterOnItsOwn) {
  const nlohmann::json rows = json_from(
      "ringsim plan --model llama-3.1-8b --gpus 8 --context 8K --cluster dgx-h100 --cluster dgx-b200 --tokens 1B "
      "--gpu-hour-price 2.25 --gpu-hour-price 5.75")["rows"];
  EXPECT_DOUBLE_EQ(rows[0]["budget"]["cost"], 2.25 * rows[0]["budget"]["gpu_hours"].get<double>());
  EXPECT_DOUBLE_EQ(rows[1]["budget"]["cost"], 5.75 * rows[1]["budget"]["gpu_hours"].get<double>());
}

TEST(PlanCommand, TellsAMissedLimitFromALackOfMemory) {
  EXPECT_THAT(shell("ringsim plan --model llama-3.1-8b --gpus 8 --context 8K --max-step-time 1ms").out,
              HasSubstr("tokens fit, but"));
}

TEST(PlanCommand, SaysWhereNothingFits) {
  const Outcome outcome = shell("ringsim plan --model llama-3.1-405b --gpus 8 --json");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(nlohmann::json::parse(outcome.out)["rows"][0]["context"].is_null());
}

TEST(RunCommand, SaysFirstThatItDoesNotFitAndWhatWould) {
  const std::string job = "ringsim run --model llama-3.1-8b --gpus 8 --context 64K --set layout.ring=2";
  const Outcome outcome = shell(job);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, AllOf(StartsWith("Does not fit"), HasSubstr("short"), HasSubstr("What would help")));
  const nlohmann::json json = json_from(job);
  EXPECT_TRUE(json["step_time_s"].is_null());
  EXPECT_GT(json["step_time_if_it_fit_s"], 0);
  EXPECT_EQ(shell(job + " " + json["remedies"][0].get<std::string>()).status, 0);
}

TEST(RunCommand, SaysThatItPaddedAndThatTheGpuIsScaled) {
  const Outcome outcome = shell(
      "ringsim run --model llama-3.1-8b --gpus 6 --context 10000 --set layout.ring=6 --set workload.kind=attention "
      "--set 'cluster.gpu={base: h100, peak_flops: 800TFLOP/s}'");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("padded by 8 tokens"), HasSubstr("datasheet")));
}

TEST(RunCommand, AnImpossibleLayoutNamesItsLineAndWhatWouldBeLegal) {
  const Scratch scratch;
  for (const auto& [layout, message] :
       {std::pair{"tensor: 3",
                  "bad.yaml:5: layout.tensor: tensor is 3, which does not divide the heads (32); it can be 1, 2, 4"},
        {"ring: 5", "the product can be 1, 2, 3, 4, 6"},
        {"pipeline: 48", "32 layers fill at most 32"},
        {"expert: 2", "bad.yaml:5: layout.expert: the model has no experts"},
        {"data: 5", "set data to 48"},
        {"virtual_stages: 2", "a pipeline of 2 or more"}}) {
    scratch.write("bad.yaml",
                  std::string("model: llama-3.1-8b\ngpus: 48\nworkload: {context: 8K}\nlayout:\n  ") + layout + "\n");
    const Outcome outcome = shell("ringsim run bad.yaml", scratch.path());
    EXPECT_EQ(outcome.status, 2) << layout;
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST(RunCommand, NoExtremeNumberReachesAnAbort) {
  for (const char* setting :
       {"cluster.nic_bandwidth=0GB/s", "cluster.nic_bandwidth=1B/s", "cluster.nvlink_bandwidth=1e30GB/s",
        "cluster.nvlink_latency=0s", "cluster.nic_latency=1000s", "cluster.oversubscription=1e300",
        "cluster.background_load=0.999999", "workload.context=1", "workload.context=65536M",
        "cluster.gpu.peak_flops=1e-300TFLOP/s", "cluster.gpu.peak_flops=1e280TFLOP/s", "gpus=2000000"}) {
    const Outcome outcome =
        shell(std::string("ringsim run --exact --json --model '{base: llama-3.1-8b, layers: 2}' --gpus 16 --context 8K "
                          "--set 'layout={tensor: 2, ring: 4}' --set ") +
              setting);
    ASSERT_LE(outcome.status, 2) << setting << outcome.err;
    if (outcome.status == 2) continue;
    const nlohmann::json json = nlohmann::json::parse(outcome.out);
    EXPECT_GT(json[outcome.status == 0 ? "step_time_s" : "step_time_if_it_fit_s"], 0) << setting;
  }
}

}  // namespace
}  // namespace ringsim::test
