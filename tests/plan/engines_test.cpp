#include <fmt/core.h>
#include <gmock/gmock.h>

#include <tuple>

#include "sim/core/units.hpp"
#include "sim/predict/simulator.hpp"
#include "sim/workload/layout/refusals.hpp"
#include "sim/workload/memory/engine_limits.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

const std::string engine_decode = "model=llama-3.1-8b; gpus=8; layout.tensor=8; workload={kind: decode, context: 8K};";
const std::string eight_data_ranks = "model=deepseek-v2-lite; layout={tensor: 1, expert: 8};";

/// Budget, sequences, and the largest graphs without and with a chunk.
std::array<int, 4> engine_limits_with(const std::string& settings) {
  const EngineLimits limits = engine_limits(job_with(engine_decode + settings));
  return {limits.token_budget, limits.sequences, limits.graph_tokens, limits.prefill_graph_tokens};
}

TEST(Engines, EachHasItsOwnLimitsForAGpu) {
  for (const auto& [settings, limits] : std::initializer_list<std::pair<std::string, std::array<int, 4>>>{
           {"software=vllm; cluster=dgx-a100", {2048, 256, 512, 512}},
           {"software=vllm", {8192, 1024, 512, 512}},
           {"software=vllm; cluster=dgx-b200", {16384, 1024, 512, 512}},
           {"software={base: vllm, largest_graph_tokens: auto}; cluster=dgx-b200", {16384, 1024, 8192, 8192}},
           {"software=vllm; cluster=mi300x", {16384, 1024, 512, 512}},
           {"software={base: sglang, graphs_with_prefill: true}; cluster=dgx-a100", {8192, 2048, 512, 8192}},
           {"software=sglang; layout.tensor=2", {8192, 2048, 256, 0}},
           {"software={base: sglang, graphs_with_prefill: true}; cluster=mi300x", {16384, 2048, 512, 0}},
           {"software={base: sglang, draft_tokens: 3}", {8192, 2048, 2048, 0}},
           {"software={base: vllm, cuda_graphs: false}", {8192, 1024, 0, 0}},
           {eight_data_ranks + "software={base: vllm, token_budget: 4K, max_sequences: 64}", {4096, 64, 512, 512}},
           {eight_data_ranks + "software={base: sglang, token_budget: 4K, max_sequences: 64}", {512, 8, 8, 0}},
           // A third of 8,192 is no whole number of pages.
           {"model=kimi-k2.5; gpus=3; layout={tensor: 1, expert: 3}; software=sglang", {42 * 64, 2048, 256, 0}},
       }) {
    EXPECT_EQ(engine_limits_with(settings), limits) << settings;
  }
}

TEST(Engines, SglangSchedulesOtherwiseInAPipelineAndOnDataRanks) {
  const auto batching = [](const std::string& settings) { return engine_batching(job_with(engine_decode + settings)); };
  EXPECT_TRUE(batching("software=sglang").schedules_ahead);
  EXPECT_FALSE(batching("software=sglang; layout={tensor: 4, pipeline: 2}").schedules_ahead);
  EXPECT_TRUE(batching("software=vllm; layout={tensor: 4, pipeline: 2}").schedules_ahead);
  EXPECT_DOUBLE_EQ(batching(eight_data_ranks + "software=sglang").reserved_output, 0.21);
}

TEST(Engines, SglangsFractionIsOfWeightsAndCache) {
  const double device_bytes = job_with(engine_decode).cluster.gpu.memory_bytes;
  const auto static_bytes = [](const std::string& settings) {
    const Memory memory = memory_with(engine_decode + "software=sglang;" + settings);
    return memory[MemoryItem::weights] + memory.cache_tokens * 32 * llama_kv_token_bytes / 8;
  };
  EXPECT_NEAR(static_bytes("software.memory_fraction=0.8"), 0.8 * (device_bytes - 1.5 * gib), 1e5);
  // By default: 0.5 GiB, 12 for the chunk, 1 for eight GPUs, and 1.5 for the graphs.
  EXPECT_NEAR(static_bytes(""), (1 - 15 * gib / device_bytes) * (device_bytes - 1.5 * gib), 1e5);
  // A step and the runtime still need their room.
  EXPECT_LT(static_bytes("software.memory_fraction=1"), device_bytes - 3 * gib - 10.0 * 2048 * llama_vocab);
}

TEST(Engines, VllmTakesItsGraphsFromTheCache) {
  const auto tokens = [](const char* software) { return memory_with(engine_decode + software).cache_tokens; };
  EXPECT_NEAR(tokens("software={base: serving, memory_fraction: 0.92}") - tokens("software=vllm"),
              gib / (32 * llama_kv_token_bytes / 8), 1);
}

/// Each transfer of that cause in a model of one layer.
std::vector<std::pair<Collective, double>> engine_transfers(const std::string& settings, Cause cause) {
  const Job job = job_with(settings + (settings.ends_with(';') ? "" : ";") + "model.layers=1");
  Simulator simulator(job);
  const Step step = build_step(job, partition_of(job), simulator.machine());
  std::vector<std::pair<Collective, double>> transfers;
  for (const Block& block : step.blocks) {
    for (const Operation& operation : block.operations) {
      if (operation.pattern >= 0 && operation.cause == cause)
        transfers.emplace_back(step.patterns[operation.pattern].collective, operation.bytes);
    }
  }
  return transfers;
}

auto transfer_of(Collective collective, double bytes) {
  return testing::Pair(collective, testing::DoubleNear(bytes, 1));
}

const std::string engine_ring = "model=llama-3.1-8b; gpus=4; layout.ring=4; workload.context=64K; software=vllm;";

TEST(Engines, EachRankOfARingKeepsTheWholeCache) {
  const double whole_bytes = 65536 * 32 * llama_kv_token_bytes;
  for (const std::string kind : {"workload.kind=prefill;", "workload.kind=decode;"}) {
    EXPECT_EQ(memory_with(engine_ring + kind)[MemoryItem::kv_cache], whole_bytes);
    EXPECT_EQ(memory_with(engine_ring + kind + "layout.exchange=pass_q")[MemoryItem::kv_cache], whole_bytes / 4);
    const std::string sparse = engine_ring + kind + "model=deepseek-v3.2; model.layers=2;";
    EXPECT_EQ(memory_with(sparse)[MemoryItem::kv_cache],
              memory_with(sparse + "gpus=1; layout.ring=1")[MemoryItem::kv_cache]);
  }
}

TEST(Engines, ARingGathersOnlyNewKeysAndOfMlaTheLatent) {
  const std::string last_chunk = engine_ring + "workload.kind=prefill; workload.cached=60K;";
  EXPECT_THAT(engine_transfers(last_chunk, Cause::ring),
              testing::ElementsAre(transfer_of(Collective::all_gather, 4096 * llama_kv_token_bytes)));
  EXPECT_THAT(engine_transfers(last_chunk + "model=deepseek-v2-lite", Cause::ring),
              testing::ElementsAre(transfer_of(Collective::all_gather, 4096 * 576 * 2)));
  EXPECT_EQ(engine_transfers(last_chunk + "model=deepseek-v3.2", Cause::ring),
            engine_transfers(engine_ring + "model=deepseek-v3.2; workload={kind: prefill, context: 4K}", Cause::ring));
}

TEST(Engines, ARingDecodesFromWholeCaches) {
  const auto decode_attention_s = [](const std::string& settings) {
    return predict(job_with(engine_ring + "workload.kind=decode;" + settings)).time[TimePart::attention];
  };
  const std::string alone = "gpus=1; layout.ring=1;";
  EXPECT_NEAR(decode_attention_s("workload.batch=8") / decode_attention_s(alone + "workload.batch=2"), 1, 1e-9);
  EXPECT_NEAR(decode_attention_s("workload.batch=8; software=sglang") / decode_attention_s(alone + "workload.batch=8"),
              1, 1e-9);
  EXPECT_THAT(engine_transfers(engine_ring + "workload.kind=decode; workload.batch=8", Cause::ring),
              testing::ElementsAre(transfer_of(Collective::all_gather, 8 * llama_kv_token_bytes)));
}

TEST(Engines, WithoutDeepEpEveryRankOfTheExpertsGetsEveryToken) {
  const std::string job = "model=mixtral-8x7b; gpus=8; workload={kind: decode, context: 1K, batch: 64}; software=vllm;";
  for (const char* layout : {"layout={expert: 8}", "layout={expert_tensor: 8}", "layout={tensor: 2, expert: 8}"}) {
    EXPECT_THAT(engine_transfers(job + layout, Cause::expert),
                testing::ElementsAre(transfer_of(Collective::all_gather, 64 * 8192),
                                     transfer_of(Collective::reduce_scatter, 64 * 8192)))
        << layout;
  }
  EXPECT_THAT(engine_transfers(job + "layout={tensor: 8, expert: 8}", Cause::expert), testing::IsEmpty());
}

TEST(Engines, AServicesDeepEpBuffersHoldAllItsRequests) {
  const std::string job =
      engine_decode + eight_data_ranks + "traffic={prompt: 1K, output: 1K}; software={base: vllm, dispatcher: deepep};";
  constexpr double token_bytes = 4.0 * 64 * 2048 * 2;  // four buffers, for each expert
  EXPECT_EQ(memory_with(job).dispatch_buffer_bytes, 256 * token_bytes);
  EXPECT_EQ(memory_with(job + "software.max_sequences=300; software.draft_tokens=1").dispatch_buffer_bytes,
            600 * token_bytes);
}

TEST(Engines, RefuseWhatTheyDoNotRun) {
  const std::string mla = "model=deepseek-v3;";
  const std::string pools = "gpus=64; traffic={prompt: 1K, output: 1K}; prefill_pool.gpus=16;";
  const std::string half_batches = "layout={expert: 8}; software.dispatcher=deepep; software.overlap_dispatch=true;";
  // What vLLM and SGLang say; nothing if they run it.
  for (const auto& [settings, vllm, sglang] : std::initializer_list<std::tuple<std::string, std::string, std::string>>{
           {"layout={tensor: 4, pipeline: 2}", "", ""},
           {"model=qwen2.5-7b; gpus=7; layout.tensor=7", "KV heads", "KV heads"},
           {"gpus=12; layout={tensor: 4, pipeline: 3}", "whole nodes", "whole nodes"},
           {mla + "gpus=16; layout.tensor=16", "", ""},
           {mla + "gpus=32; layout={tensor: 32, expert: 32}", "whole blocks", "whole blocks"},
           {mla + "gpus=32; layout={tensor: 32, expert: 32}; software.weight_bits=16", "", ""},
           {mla + "layout={expert: 2, expert_tensor: 4}", "whole experts or a slice", ""},
           {mla + "layout={tensor: 8, expert: 4, expert_tensor: 1}", "all the GPUs of a stage",
            "all the GPUs of a stage"},
           {mla + "layout={tensor: 2, expert_tensor: 8}", "", ""},
           {mla + "layout.expert=8; software.dispatcher=deepep", "only between data ranks", ""},
           {eight_data_ranks + "software.dispatcher=deepep; traffic={prompt: 1, output: 1}", "prefill pool", ""},
           {eight_data_ranks + pools + "software.dispatcher=deepep", "", ""},
           {"layout={tensor: 4, ring: 2}", "only for MLA", "only models with experts"},
           {"model=qwen3-235b-a22b; layout={tensor: 4, ring: 2, expert: 8}", "only for MLA", ""},
           {"model=mixtral-8x7b; layout={tensor: 4, ring: 2, expert: 8}", "only for MLA", "only for MLA"},
           {"model=glm-4.5; layout={tensor: 4, ring: 2, expert: 8}", "only for MLA", "only for MLA"},
           {"model=minimax-m2; layout={tensor: 4, ring: 2, expert: 8}", "only for MLA", "only for MLA"},
           {"model=qwen3-235b-a22b; layout={ring: 2, expert: 8}; software.dispatcher=deepep", "only for MLA", "both"},
           {"model=mixtral-8x7b; layout={expert: 8}", "", "Mixtral"},
           {"model=mixtral-8x7b; layout={tensor: 8, expert: 8}", "", ""},
           {"model=gpt-oss-20b; layout={expert: 8}", "", ""},
           {half_batches + "model=qwen3-30b-a3b", "", ""},
           {half_batches + "model=mimo-v2-flash", "", ""},
           {half_batches + mla, "", ""},
           {half_batches + "model=glm-4.5", "", "overlap_dispatch is only"},
           {half_batches + "model=gpt-oss-20b", "", "overlap_dispatch is only"},
           {half_batches + "model=kimi-k3", "recurrent", "overlap_dispatch is only"},
           {half_batches + mla + "cluster=gb200-nvl72; workload.kind=prefill", "in one node", ""},
           {mla + "layout={tensor: 1, ring: 8, expert: 8}", "", "needs DeepEP"},
           {mla + "layout={tensor: 1, ring: 8, expert: 8, exchange: pass_kv}", "lacks pass_kv", "lacks pass_kv"},
           {"model=deepseek-v3.2; layout={tensor: 1, ring: 8, expert: 8}", "", "needs striped"},
           {mla + "software.shard_kv_cache=true", "", ""},
           {"model=qwen3-235b-a22b; software.shard_kv_cache=true", "", "only for MLA"},
           {"software.shard_kv_cache=true", "", ""},  // each rank has a KV head of its own
           {mla + "software.shard_kv_cache=4; software.draft_tokens=1", "", "speculation"},
           {pools + "layout.pipeline=2; prefill_pool.layout={tensor: 8, pipeline: 2}", "neither a pipeline", ""},
           {pools + "layout.pipeline=2; prefill_pool.layout={tensor: 8}", "neither a pipeline", "as many as"},
           {pools + "layout.pipeline=2; software.draft_tokens=1", "neither a pipeline", "speculates"},
           {pools + "layout.pipeline=2; software.draft_tokens=1; workload.kind=prefill", "", ""},
           {pools + "prefill_pool.layout={tensor: 3}", "divide the other's", "divide the other's"},
           {mla + pools + "software.shard_kv_cache=true; prefill_pool.layout={tensor: 8, pipeline: 2}",
            "cannot be received", ""},
       }) {
    for (const auto& [engine, reason] : {std::pair{"software=vllm;", vllm}, {"software=sglang;", sglang}}) {
      const Job job = job_with(fmt::format("{}{}{}", engine_decode, engine, settings));
      const std::vector<std::string> reasons = Refusals(job).reasons(job);
      if (reason.empty()) {
        EXPECT_THAT(reasons, testing::IsEmpty()) << engine << settings;
      } else {
        EXPECT_THAT(reasons, testing::Contains(testing::HasSubstr(reason))) << engine << settings;
      }
    }
  }
}

}  // namespace
}  // namespace ringsim::test
