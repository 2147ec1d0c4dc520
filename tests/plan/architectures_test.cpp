#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layers/routing.hpp"
#include "tests/plan/jobs.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

// The step is built from layer programs and the count from the model's formulas, so each checks the other.
TEST(Architectures, AnIdealForwardPassDoesTheModelsFlops) {
  for (const char* name :
       {"deepseek-v3", "deepseek-v2-lite", "deepseek-tiny-mla-o", "gemma-3-27b", "gpt-oss-20b", "gpt2", "mamba-2.8b",
        "mamba2-370m", "mixtral-8x7b", "moe++-7b", "moh-llama3-8b", "nemotron-3-nano-30b-a3b", "qwen3-235b-a22b",
        "vit-l-16", "cogvideox-5b", "{base: llama-3.1-8b, mixture_of_heads: {shared: 16, routed: 8, sparse: true}}"}) {
    const Prediction prediction =
        predict(job_with(std::string("software=ideal; gpus=1; workload={kind: prefill, context: 16K}; model=") + name));
    EXPECT_NEAR(prediction.mfu(), 1, 0.005) << name;
  }
}

TEST(Architectures, EveryOneRunsUnderEveryContextParallelSchemeWithNoWorkLost) {
  for (const char* name : {"deepseek-v2-lite", "gemma-2-9b", "mamba-2.8b", "moe++-1b", "moh-llama3-8b",
                           "nemotron-3-nano-30b-a3b", "vit-l-16"}) {
    const std::string job =
        std::string("software=ideal; workload={context: 32K, routing: balanced}; model=") + name + ";";
    const double alone_s = seconds_with(job + "gpus=1");
    for (const char* layout :
         {"{ring: 4}", "{ring: 4, tokens: striped}", "{ring: 4, tokens: contiguous}", "{ring: 4, exchange: all_gather}",
          "{ring: 4, inner_ring: 2}", "{ulysses: 4}", "{ulysses: 2, ring: 2}"}) {
      const TimeParts time = predict(job_with(job + "gpus=4; layout=" + layout)).time;
      // Nemotron's two groups of B and C, and its two KV heads, are copied at a small cost.
      EXPECT_NEAR(4 * (time[TimePart::attention] + time[TimePart::compute]) / alone_s, 1, 0.01) << name << layout;
    }
  }
}

constexpr const char* slow_links = "software=ideal; gpus=8; cluster.nvlink_bandwidth=1MB/s; workload.context=8K;";

/// What each rank sends, from the time that it takes over a link of 1 MB/s.
double exposed_bytes(const std::string& settings, TimePart part) {
  return 1e6 * predict(job_with(slow_links + settings)).time[part];
}

TEST(Experts, DispatchAndCombineSendEachRoutedSlot) {
  const std::string job =
      "workload.kind=prefill; workload.routing=balanced; layout.expert=8; model={base: mixtral-8x7b, layers: 1};";
  const double bytes = 2 * 7.0 / 8 * 8192 * 2 * 4096 * 2;
  EXPECT_NEAR(exposed_bytes(job, TimePart::expert) / bytes, 1, 1e-3);
  EXPECT_NEAR(exposed_bytes(job + "workload.capacity_factor=1.25", TimePart::expert) / bytes, 1.25, 1e-3);
  EXPECT_NEAR(exposed_bytes(job + "model.zero_computation_experts={zero: 1, copy: 1, constant: 2, tau: 0.75}",
                            TimePart::expert) /
                  bytes,
              0.6, 1e-3);
  const std::string training = job + "workload.kind=train;";
  EXPECT_NEAR(exposed_bytes(training, TimePart::expert) / bytes, 2, 1e-3);
  EXPECT_NEAR(exposed_bytes(training + "software.recompute=selective", TimePart::expert) / bytes, 3, 1e-3);
}

TEST(Experts, TheBusiestOfTwoHasTheMeanOfItsClosedForm) {
  // The larger of two log-normal loads over their mean is 1 + tanh(skew |z| / sqrt 2), for a standard normal z.
  const Routing routing = routing_of({.routing_skew = 0.1}, {.experts = 2, .top_k = 1}, 2, 1e9);
  EXPECT_NEAR(routing.busiest.rows / routing.mean.rows - 1, 0.1 / std::sqrt(M_PI), 0.012);
}

TEST(Experts, RoutingDoesNotDependOnWhatWasDrawnBefore) {
  const auto busiest_rows = [](const Workload& workload) {
    return routing_of(workload, {.experts = 8, .top_k = 2}, 4, 1e6).busiest.rows;
  };
  Workload used;
  const double first_rows = busiest_rows(used);
  used.seed = 2;
  EXPECT_EQ(busiest_rows(used), busiest_rows({.seed = 2}));
  EXPECT_NE(busiest_rows(used), first_rows);
}

TEST(LayersThatDiffer, LimitTheDegreesTogether) {
  const auto refusal = [](const std::string& layout) {
    const std::string job =
        "model={base: mixtral-8x7b, layer_sizes: [{layers: 7, heads: 12, kv_heads: 4, experts: 6}]}; gpus=8; "
        "workload.context=1K; layout=";
    return input_error_of([&] { partition_of(job_with(job + layout)); });
  };
  EXPECT_THAT(refusal("{tensor: 8}"),
              testing::HasSubstr("does not divide the heads of every layer; it can be 1, 2, 4"));
  EXPECT_THAT(refusal("{expert: 4}"),
              testing::HasSubstr("does not divide the routed experts of every layer; it can be 1, 2"));
  EXPECT_EQ(refusal("{tensor: 4, expert: 2}"), "");
}

TEST(LayersThatDiffer, HideTheRingOnlyOnceEachOfThemDoes) {
  const auto hidden_from = [](const std::string& keys) {
    const Job job = job_with("model={base: llama-3.1-8b, " + keys + "}; gpus=16; layout.ring=16; workload.context=64K");
    return predict(job).ring_hidden_from_tokens.value();
  };
  EXPECT_EQ(hidden_from("layer_sizes: [{layers: 0, kv_heads: 1}]"), hidden_from("kv_heads: 8"));
  EXPECT_EQ(hidden_from("layer_sizes: [{layers: 31, kv_heads: 32}]"), hidden_from("kv_heads: 32"));
}

TEST(Experts, NaturalRoutingCostsTimeAndMemoryButLessAtLongContext) {
  const std::string job = "model=qwen3-235b-a22b; gpus=256; layout={ring: 8, expert: 32, pipeline: 8};";
  const auto slowdown = [&](const std::string& tokens) {
    return seconds_with(job + tokens) / seconds_with(job + tokens + ";workload.routing=balanced");
  };
  EXPECT_GT(slowdown("workload.context=32K"), slowdown("workload.context=512K"));
  EXPECT_GT(slowdown("workload.context=512K"), 1);
  EXPECT_GT(memory_with(job + "workload.context=32K").tensor_bytes(),
            memory_with(job + "workload={context: 32K, routing: balanced}").tensor_bytes());
}

TEST(Latents, AreSeventyOneTimesSmallerOnTheRingAndCostAnExpansion) {
  const std::string job = "model=deepseek-v3; layout.ring=8; workload.kind=attention; workload.backward=false;";
  EXPECT_NEAR(exposed_bytes(job, TimePart::ring) / exposed_bytes(job + "software.pass_latent=true", TimePart::ring),
              40'960.0 / 576, 0.1);
  const auto kernel_s = [&](const char* more) {
    return predict(job_with(slow_links + job + more)).time[TimePart::attention];
  };
  EXPECT_NEAR(
      (kernel_s("software.pass_latent=true") - kernel_s("")) * h100_flops_per_s / (7 * 1024 * 2.0 * 512 * 128 * 256), 1,
      1e-6);
}

TEST(MixtureOfHeads, SavesOnlyWithASparseKernelAndNeverOnTheRing) {
  const std::string job = "model=llama-3.1-8b; layout.ring=8; workload.kind=attention;";
  const auto time_of = [&](const char* more) { return predict(job_with(slow_links + job + more)); };
  const Prediction plain = time_of("");
  const Prediction sparse = time_of("model.mixture_of_heads={shared: 16, routed: 8, sparse: true}");
  EXPECT_EQ(time_of("model.mixture_of_heads={shared: 16, routed: 8}").step_s, plain.step_s);
  EXPECT_NEAR(sparse.time[TimePart::attention] / plain.time[TimePart::attention], 0.75, 1e-9);
  EXPECT_NEAR(sparse.step_s / plain.step_s, 1, 1e-4);
}

TEST(Mamba, PassedStateDoesNotGrowWithTheContextAndExchangedHeadsDo) {
  const std::string job =
      "model={base: mamba2-370m, layers: 1}; layout={ring: 8, tokens: contiguous}; workload.kind=prefill;";
  const double state_bytes = 7 * 4.0 * 2048 * (128 + 3);
  EXPECT_NEAR(exposed_bytes(job + "software.scan_exchange=pass_state", TimePart::ring) / state_bytes, 1, 1e-3);
  EXPECT_NEAR(
      exposed_bytes(job + "software.scan_exchange=pass_state; workload.context=1M", TimePart::ring) / state_bytes, 1,
      1e-3);
  EXPECT_NEAR(exposed_bytes(job, TimePart::ulysses) / (7.0 / 8 * 1024 * 2 * (3 * 2048 + 2 * 8 * 128 + 32)), 1, 1e-3);
}

TEST(Documents, CostOnlyTheirOwnPairs) {
  const Prediction prediction =
      predict(job_with("model=llama-3.1-8b; software=ideal; gpus=4; layout.ring=4; workload={kind: attention, "
                       "backward: false, documents: [16K, 48K]}"));
  EXPECT_NEAR(prediction.time[TimePart::attention] * 4 * h100_flops_per_s / llama_pair_flops /
                  (causal_pairs(16384) + causal_pairs(49152)),
              1, 1e-9);
}

TEST(Prefill, ChunksAndACacheLeaveThePairsThatTheMaskKeeps) {
  const std::string job = "model=llama-3.1-8b; software=ideal; gpus=1; workload={kind: prefill, context: 128K};";
  const auto pairs = [&](const char* more) {
    return predict(job_with(job + more)).time[TimePart::attention] * h100_flops_per_s / llama_pair_flops / 32;
  };
  EXPECT_NEAR(pairs("workload.chunk=8K") / causal_pairs(131072), 1, 1e-9);
  EXPECT_NEAR(pairs("workload.cached=120K") / (causal_pairs(131072) - causal_pairs(122880)), 1, 1e-9);
}

TEST(Prefill, AShortLastChunkCostsOnlyItsOwnTokens) {
  const std::string job =
      "model={base: llama-3.1-8b, vocab: 0}; software=ideal; gpus=1; workload={kind: prefill, context: 9K};";
  EXPECT_NEAR(seconds_with(job + "workload.chunk=8K") / seconds_with(job), 1, 1e-6);
}

TEST(Prefill, ChunksFillAPipeline) {
  const std::string job =
      "model=llama-3.1-8b; software=ideal; gpus=4; layout.pipeline=4; workload={kind: prefill, context: 128K, batch: "
      "1};";
  EXPECT_GT(seconds_with(job) / seconds_with(job + "workload.chunk=2K"), 3.5);
}

TEST(Prefill, PassesWhicheverIsFaster) {
  const std::string job =
      "model=llama-3.1-405b; gpus=32; layout={tensor: 8, ring: 4}; workload={kind: prefill, context: 128K};";
  EXPECT_EQ(predict(job_with(job)).job.layout.exchange, Exchange::pass_kv);
  EXPECT_EQ(predict(job_with(job + "workload.cached=127K; cluster.nic_bandwidth=100Gb/s")).job.layout.exchange,
            Exchange::pass_q);
  EXPECT_EQ(predict(job_with(job + "workload.kind=decode")).job.layout.exchange, Exchange::pass_q);
}

TEST(Decode, EachRankOfARingReadsItsShareOfTheCacheOnce) {
  for (const char* batch : {"1", "3", "16"}) {
    const std::string job =
        std::string("model=llama-3.1-8b; software=ideal; workload={kind: decode, context: 256K, batch: ") + batch +
        "};";
    const auto attention_s = [&](const char* layout) {
      return predict(job_with(job + layout)).time[TimePart::attention];
    };
    EXPECT_NEAR(attention_s("gpus=1") / attention_s("gpus=8; layout.ring=8"), 8, 1e-6) << batch;
  }
}

TEST(Documents, OneSampledSequenceHasAboutTheMeanWorkUnderAnySeed) {
  // Every length fills the context or a quarter of it, so the draws are easy to list: the work is 1 (a long document
  // first), or 10/16, 6/16, 4/16 and 4/16 after one to four short ones, with a mean of 0.73.
  Job job = job_with("model=llama-3.1-8b; software=ideal; gpus=1; workload={kind: attention, context: 64K}");
  const double whole_s = predict(job).step_s;
  job.workload.document_samples = {16384, 65536};
  for (job.workload.seed = 1; job.workload.seed < 6; ++job.workload.seed)
    EXPECT_NEAR(predict(job).step_s / whole_s, 0.73, 0.06);  // three standard errors of 256 draws
}

TEST(Workloads, WhatWouldGiveAWrongNumberIsRefused) {
  for (const char* settings : {"workload.chunk=4K", "workload.cached=4K", "workload.backward=false",
                               "model=mistral-7b-v0.1; workload.mask=none"}) {
    EXPECT_THROW(predict(job_with(std::string("model=llama-3.1-8b; gpus=8; workload.context=32K;") + settings)),
                 KeyError)
        << settings;
  }
}

TEST(Experts, DroppedTokensAreNoUsefulWork) {
  EXPECT_NEAR(predict(job_with("model=mixtral-8x7b; software=ideal; gpus=1; workload={kind: prefill, context: 8K, "
                               "capacity_factor: 0.25}"))
                  .mfu(),
              1, 0.005);
}

TEST(Decode, TakesAboutAsLongAsReadingTheWeightsAndTheCache) {
  const double reading_s = (2 * (llama_parameters - llama_hidden * llama_vocab) + 131'072.0 * 131'072) / 3.35e12;
  const std::string job = "model=llama-3.1-8b; gpus=1; workload={kind: decode, context: 128K};";
  EXPECT_GT(seconds_with(job), reading_s);
  EXPECT_LT(seconds_with(job), 1.5 * reading_s);
  EXPECT_LT(seconds_with(job + "software={base: serving, weight_bits: 8, kv_cache: fp8}"), 0.7 * seconds_with(job));
}

}  // namespace
}  // namespace ringsim::test
