#include <gmock/gmock.h>

#include <algorithm>

#include "sim/core/files.hpp"
#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

const std::string small_service = "serving --model llama-3.1-8b --prompt-tokens 4K --output-tokens 128 ";
const std::string two_workers = small_service + "--gpus 2 --set layout.tensor=1 ";

/// The keys that a deployment's figures have at any level of the JSON.
void expect_same_service(const nlohmann::json& found, const nlohmann::json& expected) {
  for (const char* key : {"gpus", "layout", "ttft_s", "tpot_s", "output_tokens_per_s", "preemptions", "limit"})
    EXPECT_EQ(found.at(key), expected.at(key)) << key;
}

TEST(ServingCommand, ItsFiguresObeyLittlesLawAndThePrice) {
  const nlohmann::json answer = json_output(two_workers + "--concurrency 8 --requests 800 --gpu-hour-price 3");
  const auto figure = [&](const char* key) { return answer.at(key).get<double>(); };
  EXPECT_EQ(answer["layout"], "2 x TP1");
  EXPECT_TRUE(answer["question"].is_null());
  EXPECT_TRUE(answer["curve"].empty());
  const double latency_s = answer["latency_s"]["mean"];
  const double tpot_s = answer["tpot_s"]["mean"];
  EXPECT_NEAR(figure("requests_per_s") * latency_s, 8, 0.2);
  EXPECT_NEAR(answer["ttft_s"]["mean"].get<double>() + 127 * tpot_s, latency_s, 1e-6);
  const double output_per_s = figure("output_tokens_per_s");
  EXPECT_NEAR(output_per_s / figure("requests_per_s"), 128, 0.5);
  EXPECT_DOUBLE_EQ(figure("output_tokens_per_s_per_gpu"), output_per_s / 2);
  EXPECT_DOUBLE_EQ(figure("output_tokens_per_s_per_user"), 1 / tpot_s);
  EXPECT_DOUBLE_EQ(figure("cost_per_hour"), 6);
  EXPECT_NEAR(figure("cost_per_million_output_tokens"), 6 / (output_per_s * 3600 / 1e6), 1e-9);
  EXPECT_NEAR(figure("cost_per_million_output_tokens") / figure("cost_per_million_tokens"), (4096 + 128) / 128.0, 0.2);
  for (const char* latency : {"ttft_s", "tpot_s", "itl_s"}) {
    EXPECT_LE(answer[latency]["p50"], answer[latency]["p90"]);
    EXPECT_LE(answer[latency]["p90"], answer[latency]["p99"]);
  }
}

TEST(ServingCommand, IsEqualFromRunToRunAndMovesWithItsSeed) {
  const std::string random = two_workers + "--rate 4/s --requests 500 ";
  const nlohmann::json first = json_output(random);
  EXPECT_EQ(json_output(random), first);
  EXPECT_NE(json_output(random + "--seed 2")["ttft_s"], first["ttft_s"]);
}

TEST(ServingCommand, ALoadThatIsNotSustainedHasNoLatency) {
  const nlohmann::json answer = json_output(two_workers + "--rate 500/s", 1);
  EXPECT_TRUE(answer["fits"]);
  EXPECT_FALSE(answer["sustained"]);
  for (const char* key : {"ttft_s", "tpot_s", "itl_s", "output_tokens_per_s_per_user"})
    EXPECT_TRUE(answer[key].is_null());
  // Two H100s at their peak, with two FLOPs for each token and each of the layers' 7e9 weights.
  EXPECT_LT(answer["most_requests_per_s"], 2 * 989e12 / (2 * 7e9 * 4096));
  const std::string text = shell("ringsim " + two_workers + "--rate 500/s").out;
  EXPECT_THAT(text, StartsWith("Cannot sustain 500 requests/s: 2 GPUs as 2 x TP1 can serve at most "));
  EXPECT_THAT(text, testing::Not(HasSubstr("TTFT")));
}

TEST(ServingCommand, OneTokenHasNoTimePerToken) {
  const nlohmann::json answer = json_output(two_workers + "--concurrency 2 --set traffic.output=1");
  EXPECT_GT(answer["ttft_s"]["mean"], 0);
  EXPECT_TRUE(answer["tpot_s"].is_null());
  EXPECT_TRUE(answer["itl_s"].is_null());
}

TEST(ServingCommand, WhatDoesNotFitHasTheSameKeysAndWritesNoScenario) {
  const Scratch scratch;
  const std::string large =
      "serving --model llama-3.1-405b --prompt-tokens 4K --output-tokens 128 --gpus 2 --concurrency 2 ";
  const nlohmann::json fitting = json_output(two_workers + "--concurrency 2");
  for (const std::string layout : {"", "--set layout.tensor=2 "}) {
    const nlohmann::json answer = json_output(large + layout + "-o " + (scratch.path() / "best.yaml").string(), 1);
    for (const auto& [key, value] : fitting.items()) EXPECT_TRUE(answer.contains(key)) << key;
    EXPECT_FALSE(answer["fits"]);
    EXPECT_TRUE(answer["output_tokens_per_s"].is_null());
    EXPECT_THAT(answer["answer"].get<std::string>(), StartsWith("Does not fit"));
    EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
    // A change to the layout is of use only to one who gave it.
    EXPECT_EQ(answer["remedies"].dump().find("layout") == std::string::npos, layout.empty());
  }
}

TEST(ServingCommand, TheWrittenPlanGivesTheSameFiguresAndTheCsvItsCurve) {
  const Scratch scratch;
  const std::string folder = scratch.path().string();
  const nlohmann::json plan =
      json_output(small_service + "--rate 20/s --max-ttft 1s --max-tpot 40ms --percentile 99 -o " + folder +
                  "/best.yaml --csv " + folder + "/curve.csv");
  EXPECT_EQ(plan["question"], "fewest_gpus");
  EXPECT_LE(plan["ttft_s"]["p99"], 1);
  EXPECT_LE(plan["tpot_s"]["p99"], 0.04);
  expect_same_service(plan, plan[plan["prefill_gpus"] == 0 ? "pooled" : "separate"]);
  expect_same_service(json_output("serving " + folder + "/best.yaml"), plan);

  std::ptrdiff_t points = 0;
  for (const char* kind : {"pooled", "separate"}) points += plan[kind].is_null() ? 0 : plan[kind]["curve"].size();
  const std::string csv = read_text_file(scratch.path() / "curve.csv");
  const std::string header = csv.substr(0, csv.find('\n'));
  EXPECT_GT(points, 3);
  EXPECT_THAT(header, HasSubstr(",ttft_p99_s,"));
  EXPECT_EQ(std::ranges::count(csv, '\n'), points + 1);
  EXPECT_EQ(std::ranges::count(csv, ','), (points + 1) * std::ranges::count(header, ','));
}

TEST(ServingCommand, SaysWhenNothingMeetsTheTargets) {
  const nlohmann::json answer = json_output(small_service + "--gpus 2 --concurrency 4 --max-tpot 100us", 1);
  EXPECT_FALSE(answer["meets_targets"]);
  EXPECT_THAT(answer["answer"].get<std::string>(), StartsWith("Nothing that was tried meets a p90 of 100 us a token."));
}

TEST(ServingCommand, ThePricesDecideBetweenClusters) {
  const std::string both = two_workers + "--rate 2/s --requests 200 --cluster dgx-h100 --cluster dgx-b200 ";
  const nlohmann::json answer = json_output(both + "--gpu-hour-price 2 --gpu-hour-price 3");
  EXPECT_EQ(answer["cluster"], "dgx-h100");
  expect_same_service(answer["clusters"][0], answer);
  EXPECT_EQ(answer["clusters"][1]["cost_per_hour"], 6);
  EXPECT_EQ(json_output(both + "--gpu-hour-price 3 --gpu-hour-price 2")["cluster"], "dgx-b200");
}

TEST(ServingCommand, ACheapClusterThatFallsShortDoesNotLead) {
  const std::string both = two_workers +
                           "--requests 200 --cluster dgx-h100 --cluster dgx-b200 --gpu-hour-price 1 "
                           "--gpu-hour-price 9 --rate ";
  EXPECT_THAT(shell("ringsim " + both + "20/s").out, HasSubstr("Of the 2 clusters, only dgx-b200 will do."));
  const Outcome neither = shell("ringsim " + both + "500/s");
  EXPECT_EQ(neither.status, 1);
  EXPECT_THAT(neither.out, HasSubstr("None of the 2 clusters will do. These figures are for dgx-b200."));
}

TEST(ServingCommand, TheAnswerSaysThatTheEngineWouldRefuse) {
  const std::string text = shell("ringsim " + small_service + "--gpus 2 --set layout.ulysses=2 --concurrency 1").out;
  EXPECT_THAT(text.substr(0, text.find("\n\n")), HasSubstr("would not start this deployment"));
}

TEST(ServingCommand, SaysHowMuchOfAListIsCached) {
  const Outcome outcome = shell(
      "ringsim serving --model llama-3.1-8b --gpus 1 --set layout.tensor=1 --concurrency 1 "
      "--set 'traffic.listed={prompt: [100, 300], output: [8, 8], cached: [0, 100]}'");
  EXPECT_THAT(outcome.out, HasSubstr("25.0% of the prompts' tokens are cached"));
}

TEST(ServingCommand, NoCommandWritesOverAFileThatItsScenarioNames) {
  const Scratch scratch;
  const std::string requests = "prompt,output\n100,8\n";
  scratch.write("requests.csv", requests);
  scratch.write("service.yaml", "{model: llama-3.1-8b, gpus: 1, traffic: {file: requests.csv, concurrency: 1}}");
  scratch.write("model.yaml", "base: llama-3.1-8b\n");
  scratch.write("job.yaml", "{model: model.yaml, gpus: 8, workload: {context: 8K}}");
  for (const char* arguments :
       {"serving service.yaml --html new.html --csv requests.csv", "run job.yaml --html model.yaml",
        "plan job.yaml --csv model.yaml", "sweep job.yaml --vary gpus=8 --csv model.yaml",
        "compare job.yaml --vary gpus=8,16 --html model.yaml"})
    EXPECT_THAT(refusal(arguments, scratch.path()), HasSubstr("already an input"));
  EXPECT_EQ(read_text_file(scratch.path() / "requests.csv"), requests);
  EXPECT_FALSE(std::filesystem::exists(scratch.path() / "new.html"));
}

TEST(ServingCommand, RefusesBadInput) {
  const Scratch scratch;
  scratch.write("lengths.txt", "100\n200\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"serving --model llama-3.1-8b --gpus 8", "has no traffic"},
      {"serving --model llama-3.1-8b --prompt-tokens 4K", "'output'"},
      {"serving --model llama-3.1-8b --prompt-tokens 0 --output-tokens 1", "--prompt-tokens 0"},
      {"serving --model llama-3.1-8b --prompt-tokens lengths.txt --output-tokens 1 --csv lengths.txt",
       "already an input"},
      {two_workers + "--output 1K", "use --output-tokens 1K"},
      {two_workers + "--concurrency 4 --rate 1/s", "not both"},
      {two_workers + "--concurrency 0", "--concurrency 0"},
      {two_workers + "--rate often", "--rate often"},
      {two_workers + "--max-ttft 0s", "--max-ttft 0s"},
      {two_workers + "--max-tpot 50", "--max-tpot 50"},
      {two_workers + "--max-tpot 50ms --percentile 95", "50, 90, 99 or mean"},
      {two_workers + "--percentile 99", "needs --max-ttft or --max-tpot"},
      {two_workers + "--gpu-hour-price 1 --gpu-hour-price 2", "once for each --cluster"},
      {two_workers + "--concurrency 4 --set layout.tensor=3", "workers of 3"}};
  for (const auto& [arguments, message] : cases) EXPECT_THAT(refusal(arguments, scratch.path()), HasSubstr(message));
}

}  // namespace
}  // namespace ringsim::test
