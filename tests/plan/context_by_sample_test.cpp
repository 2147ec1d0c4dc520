#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <fstream>

#include "sim/predict/simulator.hpp"
#include "sim/workload/layout/sample_passes.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

const std::string two_layers = "model={base: llama-3.1-8b, layers: 2}; gpus=4; software=ideal;";
const std::string by_sample = two_layers + "software.context_by_sample=true; layout.ring=4; workload.context=32K;";

/// Only the barriers and the sending of tokens are in no plain job.
void expect_about_as_long(double step_s, double plain_s) {
  EXPECT_GE(step_s, plain_s * (1 - 1e-9));
  EXPECT_LT(step_s, plain_s + 1e-4);
}

// The record is the output of validation/oracle/sample_groups.py.
TEST(SampleGroups, AreThoseOfMegatronsScheduler) {
  std::ifstream record(source_dir() / "tests/plan/sample_groups.jsonl");
  int cases = 0;
  for (std::string line; std::getline(record, line); ++cases) {
    const auto one = nlohmann::json::parse(line);
    std::vector<SampleGroup> expected;
    std::vector<std::int64_t> documents;
    for (const auto& group : one["groups"]) {
      SampleGroup& rings = expected.emplace_back();
      for (const auto& ring : group) {
        rings.push_back({ring[0].get<int>(), ring[1].get<std::vector<std::int64_t>>()});
        documents.insert(documents.end(), rings.back().documents.begin(), rings.back().documents.end());
      }
    }
    EXPECT_TRUE(sample_groups(documents, one["ranks"].get<int>(), one["rank_tokens"].get<int>()) == expected) << line;
  }
  EXPECT_GE(cases, 40);
}

TEST(ContextBySample, WithoutDocumentsIsThePlainRing) {
  const Prediction prediction = predict(job_with(by_sample));
  EXPECT_EQ(prediction.step_s, seconds_with(by_sample + "software.context_by_sample=false"));
  EXPECT_THAT(prediction.notes,
              testing::Contains(testing::HasSubstr("effect on this job: software.context_by_sample")));
}

TEST(ContextBySample, ADocumentOfTheWholeContextTakesThePlainRing) {
  const std::string plain = by_sample + "workload.batch=3;";
  const std::string drawn = plain + "workload.documents={sample: [32768]}";
  expect_about_as_long(seconds_with(drawn), seconds_with(plain));
  EXPECT_EQ(memory_with(drawn).needed_bytes(), memory_with(plain).needed_bytes());
}

TEST(ContextBySample, ShortDocumentsRunAsReplicasWithNoRing) {
  const std::string job = by_sample + "workload.documents=[4K, 4K, 4K, 4K, 4K, 4K, 4K, 4K]";
  const std::string replicas = two_layers + "layout.data=4; workload={context: 4K, batch: 8}";
  const Prediction prediction = predict(job_with(job));
  EXPECT_EQ(prediction.time[TimePart::ring], 0);
  EXPECT_EQ(prediction.time[TimePart::imbalance], 0);
  expect_about_as_long(prediction.step_s, seconds_with(replicas));
  EXPECT_EQ(prediction.memory.needed_bytes(), memory_with(replicas).needed_bytes());
}

TEST(ContextBySample, AGroupWaitsForItsSlowestRing) {
  // The long document takes two ranks, and the others one each.
  const Prediction prediction = predict(job_with(by_sample + "workload.documents=[16K, 8K, 8K]"));
  expect_about_as_long(prediction.step_s, seconds_with(two_layers + "layout.ring=2; workload.context=16K"));
  // A rank of that ring has as many tokens as the others, and twice their pairs. Half the ranks wait. Backward does 2.5
  // times forward's work.
  const double more_s = 2 * 3.5 * llama_pair_flops * (causal_pairs(16'384) / 2 - causal_pairs(8192)) / h100_flops_per_s;
  EXPECT_NEAR(prediction.time[TimePart::imbalance], more_s / 2, 0.001 * more_s);
}

TEST(ContextBySample, ItsKernelsAreThoseOfItsDocumentsOwnRings) {
  KernelRequests expected = kernels_of(job_with(two_layers + "layout.ring=2; workload.context=16K"));
  expected.merge(kernels_of(job_with(two_layers + "layout.data=4; workload.context=8K")));
  EXPECT_TRUE(kernels_of(job_with(by_sample + "workload.documents=[16K, 8K, 8K]")) == expected);
}

TEST(ContextBySample, MemoryCoversEveryLengthThatADrawCanBeCutTo) {
  // A document of 17K takes four ranks, but one that is cut to 16K only two.
  EXPECT_EQ(memory_with(by_sample + "workload.documents={sample: [17408]}").needed_bytes(),
            memory_with(two_layers + "layout.ring=2; workload={context: 16K, batch: 4}").needed_bytes());
}

TEST(ContextBySample, TheFastPathIsNearTheExactOneAndAboveItsBound) {
  for (const int seed : {1, 2, 3}) {
    const Job job = job_with(
        fmt::format("model={{base: llama-3.1-8b, layers: 2}}; gpus=8; layout={{tensor: {}, ring: 2}}; "
                    "workload={{context: 32K, seed: "
                    "{}, documents: {{sample: [700, 800, 900, 3000, 3300, 3500, 9000, 10000, 11000, 30000]}}}};"
                    "software={{base: megatron, context_by_sample: true}}",
                    seed == 1 ? 2 : 1, seed));
    Simulator simulator(job);
    const Prediction fast = predict(job, simulator);
    EXPECT_NEAR(fast.step_s / predict(job, simulator, {.exact = true}).step_s, 1, 0.01) << seed;
    EXPECT_NEAR(simulator.step_seconds(job, partition_of(job)), fast.step_s, 1e-9) << seed;
    EXPECT_LE(simulator.least_seconds(job, partition_of(job), Detail::sketch), fast.step_s) << seed;
  }
}

TEST(ContextBySample, RefusesRanksThatMustRunInStep) {
  const std::string job = by_sample + "workload.documents=[16K, 16K];";
  for (const char* change :
       {"gpus=8; layout.pipeline=2", "software.zero=3", "gpus=12", "workload.micro_batch=2",
        "layout={ring: 2, ulysses: 2}", "model={base: mixtral-8x7b, layers: 2}; layout.expert=2"}) {
    EXPECT_THAT(input_error_of([&] { partition_of(job_with(job + change)); }), testing::HasSubstr("set it to false"))
        << change;
  }
}

}  // namespace
}  // namespace ringsim::test
