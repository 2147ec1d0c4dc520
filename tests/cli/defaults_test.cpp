#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string text_output(const std::string& arguments) { return shell("ringsim " + arguments).out; }

TEST(Defaults, InferenceIsOneRequestOnAllTheGpus) {
  const std::string job = "--model llama-3.1-70b --context 128K --set workload.kind=prefill";
  const json rows = json_output("plan --gpus 8,16,32,64 " + job)["rows"];
  // Two FLOPs for each of 68.4e9 weights and token, and 80 layers of causal attention over 8,192 channels.
  const double flops = 2 * 68.4e9 * 131072 + 80 * 4.0 * 8192 * 131072 * 131072 / 2;
  for (const json& row : rows) {
    EXPECT_EQ(row["batch"], 1);
    EXPECT_EQ(row["scenario"]["layout"]["data"], 1);
    // A request that ran on one node of the 64 GPUs would be at 6% of their peak.
    const double share = flops / row["gpus"].get<int>() / 989e12 / row["time_to_first_token_s"].get<double>();
    EXPECT_GT(share, 0.3) << row["gpus"];
    EXPECT_LT(share, 0.7) << row["gpus"];
  }
  const json cases = json_output("compare --gpus 8 --vary cluster=dgx-h100,dgx-h200 " + job)["cases"];
  EXPECT_LE(cases[1]["step_time_s"], cases[0]["step_time_s"]);
}

TEST(Defaults, AGivenLayoutHasOneRequestForEachReplica) {
  const std::string job = "run --model llama-3.1-8b --gpus 8 --context 8K --set workload.kind=decode ";
  EXPECT_EQ(json_output(job + "--set 'layout={tensor: 2, pipeline: 2}'")["batch"], 2);
  const json few = json_output(job + "--set layout.tensor=2 --set workload.batch=3");
  EXPECT_EQ(few["scenario"]["layout"]["data"], 3);
  EXPECT_THAT(few["notes"][0], HasSubstr("6 of the 8 GPUs"));
}

TEST(Defaults, StepTimesOfDifferentBatchesAreMarked) {
  const std::string job = " --model llama-3.1-8b --context 8K --set layout.tensor=8 ";
  for (const char* command : {"compare --vary gpus=8,16", "sweep --vary gpus=8,16", "plan --gpus 8,16"}) {
    EXPECT_THAT(text_output(command + job), HasSubstr("The batches differ")) << command;
    EXPECT_THAT(text_output(command + job + "--set workload.batch=2"), Not(HasSubstr("The batches differ"))) << command;
  }
}

TEST(Defaults, ASearchSetsTheMicroBatchUnlessItOrTheLayoutIsGiven) {
  const std::string job = "run --model gpt2 --gpus 8 --context 1K --set workload.batch=512 ";
  const json by_hand = json_output(job + "--set layout.data=8 --set workload.micro_batch=64");
  EXPECT_LE(json_output(job)["step_time_s"], 1.001 * by_hand["step_time_s"].get<double>());
  EXPECT_EQ(json_output(job + "--set layout.data=8")["scenario"]["workload"]["micro_batch"], 1);
  EXPECT_EQ(json_output(job + "--set workload.micro_batch=1")["scenario"]["workload"]["micro_batch"], 1);
}

TEST(Defaults, ARemedyRecomputesTheFewestLayersThatFit) {
  const std::string job = "run --model llama-3.1-8b --gpus 8 --context 32K --set layout.data=8 --set software.zero=3 ";
  const std::string remedy = json_output(job, 1)["remedies"][0];
  const std::string prefix = "--set software.recompute=full --set software.recompute_layers=";
  ASSERT_THAT(remedy, testing::StartsWith(prefix));
  EXPECT_EQ(json_output(job + remedy)["verdict"], "fits");
  const int layers = std::stoi(remedy.substr(prefix.size()));
  EXPECT_EQ(json_output(job + prefix + std::to_string(layers - 1))["verdict"], "tight");
}

TEST(Defaults, AResultNamesTheFinerChoices) {
  EXPECT_THAT(
      text_output("run --model deepseek-v2-lite --gpus 16 --context 4K "
                  "--set 'layout={pipeline: 2, virtual_stages: 2, stage_layers: [8, 7, 7, 5], expert: 8}' "
                  "--set 'software={dispatcher: deepep, overlap_dispatch: true, recompute_modules: [moe_act]}'"),
      testing::AllOf(HasSubstr("pipeline 2 (2 virtual, 8+2x7+5 layers)"),
                     HasSubstr("ZeRO 1, moe_act recompute, DeepEP, overlapped dispatch")));
}

TEST(Defaults, OffloadingIsARemedyWhereNothingElseFits) {
  // 18 bytes for each of 70.6e9 parameters are 148 GiB on each of 8 GPUs, and 12 of the 18 are the optimizer's.
  const std::string job = " --model llama-3.1-70b --gpus 8 --context 8K ";
  const std::string remedy = "--set software.offload=optimizer";
  EXPECT_THAT(json_output("run" + job, 1)["remedies"], Contains(remedy));
  EXPECT_THAT(json_output("run" + job + "--set layout.tensor=8", 1)["remedies"][0], StartsWith(remedy));
  EXPECT_THAT(json_output("plan" + job, 1)["rows"][0]["remedies"], Contains(remedy));
  EXPECT_EQ(json_output("run" + job + remedy)["verdict"], "fits");
  EXPECT_THAT(text_output("run" + job + "--set cluster.host_memory=100GB"), Not(HasSubstr("offload")));
}

TEST(Defaults, RemediesForALargeBatchWorkWhenApplied) {
  const std::string prefill =
      "run --model nemotron-h-56b --gpus 2 --context 128K --set workload.kind=prefill --set workload.micro_batch=2 ";
  const json remedies = json_output(prefill + "--set workload.batch=64", 1)["remedies"];
  const std::string remedy = remedies[remedies.size() - 2];
  const std::string start = "a batch of at most ";
  ASSERT_THAT(remedy, StartsWith(start));
  EXPECT_EQ(json_output(prefill + "--set workload.batch=" + remedy.substr(start.size()))["verdict"], "fits");

  const std::string train = "run --model llama-3.1-8b --gpus 8 --context 4K --set layout.data=8 --set software.zero=3 ";
  EXPECT_EQ(json_output(train + "--set workload.micro_batch=8", 1)["remedies"][0], "--set workload.micro_batch=1");
  EXPECT_EQ(json_output(train + "--set workload.micro_batch=1")["verdict"], "fits");
}

TEST(Defaults, InferenceSplitsExpertsOverTheTensorRanks) {
  const std::string job = "run --model mixtral-8x7b --gpus 8 --context 4K --set layout.tensor=8 ";
  const std::string decode = job + "--set workload.kind=decode ";
  const auto split = [](const json& result) { return result["scenario"]["layout"]["expert_tensor"]; };
  const json plain = json_output(decode);
  EXPECT_NEAR(plain["memory"]["weights_bytes"].get<double>() / (2 * 46'702'792'704.0 / 8), 1, 0.002);
  EXPECT_EQ(split(plain), 8);
  EXPECT_EQ(split(json_output(decode + "--set layout.expert=2")), 4);
  EXPECT_EQ(split(json_output(decode + "--set layout.expert=8")), 1);
  EXPECT_EQ(split(json_output(decode + "--set layout.expert_tensor=1", 1)), 1);
  EXPECT_EQ(split(json_output(job, 1)), 1);
}

TEST(Defaults, RunAndPlanKeepOneMargin) {
  const Scratch scratch;
  const json run = json_output("run --model llama-3.1-70b --gpus 64 --context 128K");
  const std::string file = scratch.write("job.json", run["scenario"].dump()).string();
  const int longest = run["longest_context_in_layout"];
  const json row = json_output("plan " + file)["rows"][0];
  EXPECT_EQ(row["context"], longest);
  EXPECT_EQ(row["verdict"], "fits");
  EXPECT_THAT(text_output("run " + file), StartsWith("Fits."));

  const std::string longer = fmt::format("{} --context {}", file, longest * 103 / 100);
  const json tight = json_output("run " + longer);
  EXPECT_GT(tight["needed_memory_bytes"], 0.9 * tight["available_memory_bytes"].get<double>());
  EXPECT_EQ(tight["verdict"], "tight");
  EXPECT_EQ(tight["fits"], true);
  EXPECT_THAT(text_output("run " + longer), StartsWith("Tight:"));
  EXPECT_EQ(json_output("plan " + longer, 1)["rows"][0]["verdict"], "tight");

  const json rows = json_output(fmt::format("sweep {} --vary context=128K,{},1M", file, longest * 103 / 100))["rows"];
  EXPECT_EQ(rows[0]["verdict"], "fits");
  EXPECT_EQ(rows[1]["verdict"], "tight");
  EXPECT_EQ(rows[2]["verdict"], "does_not_fit");
}

TEST(Defaults, AStoredSweepKeepsItsDoubts) {
  const json rows = json_output("merge tests/cli/fixtures/sweep-0.1.0.json")["rows"];
  EXPECT_EQ(rows[0]["verdict"], "fits");
  EXPECT_EQ(rows[2]["verdict"], "tight");
  EXPECT_TRUE(rows[0]["outside_validation"].empty());
  EXPECT_THAT(rows[1]["outside_validation"][0], HasSubstr("the GPU b200"));
}

}  // namespace
}  // namespace ringsim::test
