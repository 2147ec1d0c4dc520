#include "sim/serving/costs/worker.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "sim/serving/costs/time_table.hpp"
#include "sim/serving/serving.hpp"
#include "sim/workload/layers/routing.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim {
namespace {

Job worker_with(const std::string& settings) { return test::job_with("workload.kind=decode; " + settings); }

double iteration_seconds(Worker& worker, const std::vector<IterationBatch>& batches) { return worker.seconds(batches); }

TEST(Worker, DataRanksThatShareExpertsAreOneWorker) {
  EXPECT_EQ(worker_gpus_of({.tensor = 4, .pipeline = 2, .expert = 4}), 8);
  EXPECT_EQ(schedulers_of({.tensor = 4, .pipeline = 2, .expert = 4}), 1);
  EXPECT_EQ(worker_gpus_of({.tensor = 2, .expert = 16}), 16);
  EXPECT_EQ(schedulers_of({.tensor = 2, .expert = 16}), 8);
}

TEST(TimeTable, IsExactForABilinearTimeAndWorksOutOnlyNearbyPoints) {
  struct Bilinear : TimeTable {
    int points = 0;
    TimedParts work_out(std::int64_t count, std::int64_t context) override {
      ++points;
      return {count * (3.0 + context)};
    }
  } table;
  EXPECT_DOUBLE_EQ(table.seconds(1000, 5000), 1000 * 5003.0);
  EXPECT_EQ(table.points, 4);
  std::mt19937 random(1);
  for (int draw = 0; draw < 1000; ++draw) {
    const double count = std::exp2(random() % 2000 / 100.0);
    const double context = std::exp2(random() % 3000 / 100.0) - 1;
    EXPECT_NEAR(table.seconds(count, context) / count / (3 + context), 1, 1e-12);
  }
}

TEST(Worker, AMixedIterationReadsTheWeightsOnceAndCountsEveryFlop) {
  Worker ideal(worker_with("model=llama-3.1-8b; gpus=1; software=ideal"), WorkerRole::both);
  constexpr double layers = 32;
  constexpr double tokens = 16 + 2048 + 512;
  const double pairs = 16 * 8192 + 2048 * 65'536.0 + test::causal_pairs(2048) + test::causal_pairs(512);
  const double flops = layers * (2 * tokens * test::llama_layer_matrices + pairs * test::llama_pair_flops) +
                       2 * 18 * test::llama_hidden * test::llama_vocab;
  const double seconds = iteration_seconds(ideal, {{16, 16 * 8192, {{2048, 65'536}, {512, 0}}}});
  EXPECT_NEAR(seconds / (flops / test::h100_flops_per_s), 1, 0.002);

  Worker real(worker_with("model=llama-3.1-8b; gpus=1; software=vllm"), WorkerRole::both);
  const double apart_s = iteration_seconds(real, {{16, 16 * 1024}}) + iteration_seconds(real, {{0, 0, {{16, 0}}}});
  const double weights_s = 2 * layers * test::llama_layer_matrices / 3.35e12;
  EXPECT_GT(apart_s - iteration_seconds(real, {{16, 16 * 1024, {{16, 0}}}}), weights_s);
}

TEST(Worker, PartsAddUpAndMoreWorkTakesNoLess) {
  std::mt19937 random(2);
  for (const char* settings : {"model=qwen3-32b; layout.tensor=4; software=sglang",
                               "model=deepseek-v3; cluster=dgx-b200; layout.expert=8; software=vllm",
                               "model=gpt-oss-120b; layout={tensor: 2, pipeline: 2}; software=vllm",
                               "model=qwen3-next-80b-a3b; layout.tensor=4; software={base: vllm, draft_tokens: 3}"}) {
    Worker worker(worker_with(fmt::format("gpus=8; {}", settings)), WorkerRole::both);
    for (int draw = 0; draw < 30; ++draw) {
      std::vector<IterationBatch> batches(worker.shape().schedulers);
      for (IterationBatch& batch : batches) {
        batch.decoding = 1 + static_cast<int>(random() % 100);
        batch.decoded_tokens = batch.decoding * (1.0 + random() % 100'000);
        if (random() % 2 == 0)
          batch.chunks = {{1 + static_cast<int>(random() % 4000), static_cast<int>(random() % 100'000)}};
      }
      TimeParts parts;
      const double seconds = worker.seconds(batches, &parts, 2);
      EXPECT_NEAR(std::accumulate(parts.seconds.begin(), parts.seconds.end(), 0.0) / seconds, 2, 1e-6) << settings;
      const std::span<const double> shares = worker.latest_stage_shares();
      EXPECT_NEAR(std::accumulate(shares.begin(), shares.end(), 0.0), 1, 1e-9);
      for (IterationBatch& batch : batches) batch.decoded_tokens *= 2;
      EXPECT_GE(worker.seconds(batches), seconds) << settings;
    }
  }
}

TEST(Worker, ARequestsCacheIsItsKeysWindowsAndState) {
  const Worker windowed(worker_with("model=gpt-oss-120b; gpus=2; layout.tensor=2"), WorkerRole::both);
  constexpr double layer_token_bytes = 4 * 64 * 2 * 2;  // of a GPU's 4 heads
  EXPECT_NEAR(windowed.shape().request_cache.bytes(100), 36 * 100 * layer_token_bytes, 1);
  EXPECT_NEAR(windowed.shape().request_cache.bytes(10'000), 18 * (10'000 + 128) * layer_token_bytes, 1);
  const Worker whole(worker_with("model=gpt-oss-120b; gpus=1"), WorkerRole::both);
  EXPECT_NEAR(whole.shape().request_cache.bytes(10'000), 2 * 18 * (10'000 + 128) * layer_token_bytes, 1);

  const std::string latent = "model=deepseek-v3; cluster=dgx-b200; gpus=8; layout.tensor=8; software.kv_cache=fp8";
  const Worker copied(worker_with(latent), WorkerRole::both);
  const Worker sharded(worker_with(latent + "; software.shard_kv_cache=true"), WorkerRole::both);
  EXPECT_NEAR(copied.shape().request_cache.bytes(1 << 19) / (1 << 19), 61 * 576, 1);
  EXPECT_NEAR(sharded.shape().request_cache.bytes(1 << 19) / (1 << 19), 61 * 576 / 8.0, 1);

  const Worker recurrent(worker_with("model=mamba2-370m; gpus=1"), WorkerRole::both);
  EXPECT_GT(recurrent.shape().request_cache.state_bytes, 0);
  EXPECT_EQ(recurrent.shape().request_cache.token_bytes, 0);
}

TEST(Worker, DraftsCostALatentsProductsButLittleWhereReadingLimits) {
  const auto attention_growth = [](const std::string& settings) {
    const auto attention_s = [&](int drafts) {
      Worker worker(worker_with(fmt::format("{}; software.draft_tokens={}", settings, drafts)), WorkerRole::decode);
      const std::vector<IterationBatch> batches(worker.shape().schedulers, {32, 32 * 65'536});
      TimeParts parts;
      worker.seconds(batches, &parts);
      return parts[TimePart::attention];
    };
    return attention_s(3) / attention_s(0);
  };
  // 128 heads do 242 FLOPs for each byte of a latent, near an H100's 295. Four heads on a KV head do 4.
  EXPECT_GT(attention_growth("model=deepseek-v3; gpus=16; layout.expert=16"), 3);
  EXPECT_LT(attention_growth("model=llama-3.1-8b; gpus=1"), 1.4);
}

TEST(Worker, SglangsFractionRisesOnlyWhereItsDefaultLeavesNoCache) {
  const std::string settings = "model=deepseek-v3; cluster=dgx-b200; software=sglang; gpus=8; layout.tensor=";
  const Worker tight(worker_with(settings + "4"), WorkerRole::both);
  EXPECT_EQ(tight.job().software.memory_fraction, 0.95);
  EXPECT_GT(tight.shape().cache_bytes, 0);
  EXPECT_FALSE(Worker(worker_with(settings + "8"), WorkerRole::both).job().software.memory_fraction);
  EXPECT_LT(Worker(worker_with(settings + "4; software.memory_fraction=0.85"), WorkerRole::both).shape().cache_bytes,
            0);
}

TEST(Worker, CorrelatedTokensPickAsManyExpertsAsFromPolyasUrn) {
  const Moe moe{.experts = 256, .top_k = 8};
  for (const double correlation : {0.01, 0.05, 0.2}) {
    double unpicked = 1;
    for (int tokens = 1; tokens <= 512; ++tokens) {
      const double balls = 1 / correlation - 1;
      unpicked *= (balls * (1 - 8.0 / 256) + tokens - 1) / (balls + tokens - 1);
      EXPECT_NEAR(routing_of({}, moe, 1, 8.0 * tokens, correlation).mean.experts, 256 * (1 - unpicked), 0.7);
    }
  }
}

// Means from InferenceX (SemiAnalysisAI/InferenceX), as ai-dynamo/aiconfigurator at 095f58a lists them. Each model has
// its row of 8K prompts and 16 clients. `python -m validation.serving` takes all rows.
TEST(Worker, TheEnginesPresetsComeNearMeasuredServices) {
  struct Measured {
    const char* settings;
    double tpot_s;
    double ttft_s;
  };
  for (const auto& [settings, tpot_s, ttft_s] :
       {Measured{"model=llama-3.1-70b; cluster=dgx-b200; gpus=2; layout.tensor=2; workload.precision=fp8; "
                 "software={kv_cache: fp8, token_budget: 8192}",
                 0.0175, 0.759},
        Measured{"model=minimax-m2; cluster=dgx-b200; gpus=4; layout.tensor=4; software.kv_cache=fp8", 0.012, 0.324},
        Measured{"model=kimi-k2.5; cluster=dgx-h200; gpus=8; layout.tensor=8", 0.0219, 0.847},
        Measured{"model=gpt-oss-120b; cluster=dgx-h200; gpus=4; layout.tensor=4", 0.007, 0.294},
        Measured{"model=glm-5; cluster=dgx-h200; gpus=8; layout.tensor=8; workload.precision=fp8; software=sglang",
                 0.0356, 1.55}}) {
    const ServingOutcome outcome = ServingSimulator().serve(test::job_with(
        fmt::format("traffic={{prompt: 8K, output: 1K, shortest: 0.8, concurrency: 16}}; {}", settings)));
    ASSERT_TRUE(outcome.is_sustained()) << settings;
    EXPECT_NEAR(outcome.queue->latencies->tpot_s.mean / tpot_s, 1, 0.12) << settings;
    EXPECT_NEAR(outcome.queue->latencies->ttft_s.mean / ttft_s, 1, 0.2) << settings;
  }
}

}  // namespace
}  // namespace ringsim
