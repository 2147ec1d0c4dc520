#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

const std::string plain_job = "model={base: llama-3.1-8b, layers: 2}; software={base: ideal, zero: 3}; layout.ring=1; ";

std::string padded_job(const std::string& documents) {
  return plain_job + "workload.padded=true; workload.documents=" + documents + "; ";
}

double two_layer_flops(double tokens) {
  return 6 * tokens * (2 * llama_layer_matrices + llama_hidden * llama_vocab) +
         3 * 2 * llama_pair_flops * causal_pairs(tokens);
}

double mean_padded_flops(const Job& job) {
  const Partition partition = partition_of(job);
  double flops = 0;
  for (int pass = 0; pass < partition.micro_batches; ++pass)
    flops += two_layer_flops(partition.padded_lengths[pass % partition.variants]);
  return flops / partition.micro_batches;
}

TEST(PaddedBatches, SamplesOfOneLengthAreAPlainJobOfThatLength) {
  const std::string rest =
      "software={base: torchtitan}; gpus=16; layout={ring: 2, pipeline: 2}; workload.batch=96; workload.micro_batch=2";
  const Prediction padded = predict(job_with(padded_job("{sample: [6K]}") + "workload.context=32K; " + rest));
  const Prediction plain = predict(job_with(plain_job + "workload.context=6K; " + rest));
  EXPECT_NEAR(padded.step_s / plain.step_s, 1, 1e-9);
  EXPECT_NEAR(padded.useful_flops / plain.useful_flops, 1, 1e-9);
  EXPECT_DOUBLE_EQ(padded.step_tokens, 96 * 6144);
}

TEST(PaddedBatches, UsefulWorkLeavesOutPaddingAndWhatTheContextCuts) {
  const Prediction prediction = predict(job_with(padded_job("{sample: [1K, 64K], counts: [3, 1]}") +
                                                 "gpus=2; workload.context=8K; workload.micro_batch=4"));
  EXPECT_DOUBLE_EQ(prediction.step_tokens, 8 * (0.75 * 1024 + 0.25 * 8192));
  EXPECT_NEAR(prediction.useful_flops / (8 * (0.75 * two_layer_flops(1024) + 0.25 * two_layer_flops(8192))), 1, 1e-9);
}

TEST(PaddedBatches, AMicroBatchTakesTheTimeOfItsLongestSample) {
  // Both samples are short in a quarter of the micro-batches.
  const std::string rest = "gpus=1; workload.micro_batch=2; workload.batch=16";
  const double expected_s = 0.25 * seconds_with(plain_job + "workload.context=2K; " + rest) +
                            0.75 * seconds_with(plain_job + "workload.context=16K; " + rest);
  EXPECT_NEAR(seconds_with(padded_job("{sample: [2K, 16K]}") + rest) / expected_s, 1, 1e-9);
}

TEST(PaddedBatches, MemoryIsThatOfTheLongestSampleHoweverRare) {
  const auto peak_bytes = [](const std::string& settings) { return memory_with(settings + "; gpus=8").tensor_bytes(); };
  const std::string job = padded_job("{sample: [1K, 24K], counts: [100000, 1]}");
  EXPECT_EQ(peak_bytes(job + "workload.context=64K"), peak_bytes(plain_job + "workload.context=24K"));
  EXPECT_EQ(peak_bytes(job + "workload.context=16K"), peak_bytes(plain_job + "workload.context=16K"));
}

RC_GTEST_PROP(PaddedBatches, ShardedReplicasWaitForTheLongestSampleOfAll, ()) {
  const int replicas = *rc::gen::element(1, 2, 8);
  const int micro_batch = *rc::gen::inRange(1, 5);
  const int passes = *rc::gen::inRange(1, 30);
  const int short_count = *rc::gen::inRange(1, 100);
  const Job job = job_with(padded_job(fmt::format("{{sample: [2K, 64K], counts: [{}, 1]}}", short_count)) +
                           fmt::format("gpus={}; workload.micro_batch={}; workload.batch={}", replicas, micro_batch,
                                       replicas * micro_batch * passes));
  const double all_short = std::pow(short_count / (short_count + 1.0), replicas * micro_batch);
  const double expected = all_short * two_layer_flops(2048) + (1 - all_short) * two_layer_flops(65'536);
  RC_ASSERT(std::abs(mean_padded_flops(job) / expected - 1) < 1e-3);
}

TEST(PaddedBatches, ReplicasThatMeetOnceAStepWaitForTheSlowestSum) {
  constexpr int replicas = 8;
  constexpr int passes = 16;
  constexpr int steps = 2000;
  std::mt19937 random(1);
  double flops = 0;
  for (int step = 0; step < steps; ++step) {
    std::array<double, replicas> sums{};
    for (double& sum : sums) {
      for (int pass = 0; pass < passes; ++pass) sum += two_layer_flops(512 << random() % 5);
    }
    flops += std::ranges::max(sums) / passes / steps;
  }
  const Job job =
      job_with(padded_job("{sample: [512, 1K, 2K, 4K, 8K]}") + "software.zero=0; gpus=8; workload.batch=128");
  EXPECT_NEAR(mean_padded_flops(job) / flops, 1, 0.03);
}

TEST(PaddedBatches, NeedTrainingAndLengthsToDraw) {
  EXPECT_THROW(job_with(padded_job("[1K, 2K]")), InputError);
  EXPECT_THROW(job_with(plain_job + "workload.padded=true; workload.context=4K"), InputError);
  EXPECT_THROW(job_with(padded_job("{sample: [1K]}") + "workload.kind=prefill"), InputError);
}

}  // namespace
}  // namespace ringsim::test
