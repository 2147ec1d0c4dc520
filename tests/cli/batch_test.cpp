#include <gmock/gmock.h>

#include <random>

#include "sim/workload/batch.hpp"
#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using testing::HasSubstr;

const std::string sixteen_gpus = "--model llama-3.1-8b --gpus 16 ";

TEST(BatchTokens, WholeSequencesAreTheSameJobAsThatBatch) {
  const nlohmann::json in_tokens = json_output("run " + sixteen_gpus + "--context 32K --batch-tokens 1M");
  const nlohmann::json in_sequences = json_output("run " + sixteen_gpus + "--context 32K --batch 32");
  for (const char* key : {"batch", "batch_tokens", "step_time_s", "layout_shorthand", "notes"})
    EXPECT_EQ(in_tokens[key], in_sequences[key]) << key;
  EXPECT_EQ(in_tokens["batch_tokens"], 1 << 20);
}

TEST(BatchTokens, FollowTheContextOfASweepAndOfAPlan) {
  const nlohmann::json sweep =
      json_output("sweep " + sixteen_gpus + "--batch-tokens 1M --set layout.tensor=4 --vary context=8K,24K,64K,512K");
  // 42.7 sequences go to 44 on four replicas, and two do not fill them.
  EXPECT_EQ(sweep["rows"][0]["batch"], 128);
  EXPECT_EQ(sweep["rows"][1]["batch"], 44);
  EXPECT_THAT(sweep["rows"][1]["notes"].dump(), HasSubstr("3.1% more than the 1M asked for"));
  EXPECT_EQ(sweep["rows"][2]["batch"], 16);
  EXPECT_EQ(sweep["rows"][3]["status"], "illegal");

  const nlohmann::json row = json_output("plan " + sixteen_gpus + "--batch-tokens 16M")["rows"][0];
  EXPECT_NEAR(row["batch"].get<double>(), (16 << 20) / row["context"].get<double>(), 1);
}

TEST(BatchTokens, ReplaceAFilesBatchAndReadBackFromTheResult) {
  const Scratch scratch;
  const auto file = scratch.write("job.yaml", "workload: {context: 24K, batch: 8}\nlayout: {tensor: 4}\n");
  const nlohmann::json first = json_output("run " + file.string() + " " + sixteen_gpus + "--batch-tokens 1M");
  const auto resolved = scratch.write("resolved.json", first["scenario"].dump());
  EXPECT_EQ(json_output("run " + resolved.string())["step_time_s"], first["step_time_s"]);
  EXPECT_EQ(json_output("run " + resolved.string() + " --context 8K")["batch"], 128);
  EXPECT_EQ(json_output("run " + resolved.string() + " --batch 4")["batch"], 4);
}

TEST(BatchTokens, AGivenLayoutMayNotChangeThemByMuch) {
  // Twelve sequences, which eight replicas would make 16 and nine would make 9.
  const std::string job = " --model llama-3.1-8b --set layout.tensor=8 --context 8K --batch-tokens 96K --gpus ";
  EXPECT_THAT(refusal("run" + job + "64"), HasSubstr("give --batch 16"));
  const nlohmann::json plan = json_output("plan" + job + "32,64,72 --tokens 1B");
  ASSERT_EQ(plan["ranking"].size(), 1);
  EXPECT_EQ(plan["best"]["stages"][0]["batch"], 12);

  // Three replicas are the fewest that hold this job, and four the fewest that also divide its batch.
  const std::string large = "plan --model llama-3.1-70b --set layout.tensor=8 --context 8K ";
  EXPECT_EQ(json_output(large + "--batch-tokens 32K")["fewest_gpus"], json_output(large + "--batch 4")["fewest_gpus"]);
}

TEST(BatchTokens, RowsThatASearchRoundedFarRunAgain) {
  const Scratch scratch;
  const nlohmann::json plan =
      json_output("plan --model llama-3.1-8b --set layout.tensor=8 --gpus 64 --batch-tokens 5M");
  double furthest = 0;
  for (const nlohmann::json& row : {plan["rows"][0], plan["usable_rows"][0]}) {
    furthest = std::max(furthest, std::abs(row["batch_tokens"].get<double>() / (5 << 20) - 1));
    const auto resolved = scratch.write("resolved.json", row["scenario"].dump());
    EXPECT_EQ(json_output("run " + resolved.string())["step_time_s"], row["step_time_s"]);
  }
  EXPECT_GT(furthest, 0.05);
}

TEST(BatchTokens, MistakesAreNamed) {
  const std::string run = "run " + sixteen_gpus + "--context 8K ";
  for (const char* batch : {"4M", "16M", "64M"})
    EXPECT_THAT(refusal(run + "--batch " + batch), HasSubstr(std::string("did you mean ") + batch + " tokens?"));
  EXPECT_THAT(refusal(run + "--batch 8 --batch-tokens 1M"), HasSubstr("only one"));
  EXPECT_THAT(refusal(run + "--kind decode --batch-tokens 1M"), HasSubstr("set workload.batch"));
  EXPECT_THAT(refusal(run + "--precision fp7"), HasSubstr("--precision fp7"));
}

TEST(BatchTokens, GoToTheNearestCountThatALayoutTakes) {
  std::mt19937 random(1);
  for (int draw = 0; draw < 2000; ++draw) {
    Workload workload;
    workload.context = 1 + random() % 200'000;
    workload.batch_tokens = 1 + random() % 8'000'000;
    const std::int64_t multiple = 1 + random() % 64;
    const std::int64_t batch = *batch_for(workload, multiple);
    const auto miss = [&](std::int64_t sequences) {
      return std::abs(sequences * workload.context - *workload.batch_tokens);
    };
    if (batch % multiple != 0) {
      EXPECT_GT(multiple * workload.context, *workload.batch_tokens);
      EXPECT_FALSE(suits_batch(workload, multiple, true));
      continue;
    }
    EXPECT_LE(miss(batch), miss(batch + multiple));
    EXPECT_TRUE(batch == multiple || miss(batch) <= miss(batch - multiple));
    if (suits_batch(workload, multiple, false) && batch > 1) {
      EXPECT_LE(miss(batch), std::max(0.5 * workload.context, 0.05 * *workload.batch_tokens));
    }
  }
}

TEST(Results, GiveEachGpusRatesAndTheLayoutInShort) {
  const std::string run =
      "run --model llama-3.1-8b --gpus 32 --context 64K --batch 4 --set layout.tensor=2 --set layout.ulysses=2 --set "
      "layout.ring=4";
  const nlohmann::json result = json_output(run);
  EXPECT_EQ(result["layout_shorthand"], "TP2 CP8 (Ulysses 2 x ring 4) DP2");
  EXPECT_NEAR(result["tflops_per_gpu"].get<double>(), result["mfu"].get<double>() * 989.4, 0.5);
  EXPECT_NEAR(result["tokens_per_s_per_gpu"].get<double>() * result["step_time_s"].get<double>(), 8192, 1e-6);
  EXPECT_THAT(shell("ringsim " + run).out, HasSubstr("TFLOP/s a GPU"));
}

}  // namespace
}  // namespace ringsim::test
