#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "sim/predict/simulator.hpp"
#include "sim/workload/layers/counts.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

// The attention of DeepSeek-V3.2, DeepSeek-V4-Flash and MiniMax-M3, without experts.
const std::string picked_layers =
    "model={layers: 2, pattern: A, vocab: 0, hidden: 7168, heads: 128, head_dim: 192, value_dim: 128,"
    " latent: {q_rank: 1536, kv_rank: 512, rope_dim: 64}, indexer: {heads: 64, dim: 128, top_k: 2048}};";
const std::string pooled_layers =
    "model={layers: 2, pattern: W, vocab: 0, hidden: 4096, heads: 64, kv_heads: 1, head_dim: 512, window: 128,"
    " compression: {ratio: 4, q_rank: 1024, output_groups: 8, output_rank: 1024},"
    " indexer: {heads: 64, dim: 128, top_k: 512},"
    " layer_sizes: [{layers: [1], indexer: null, compression: {ratio: 128}}]};";
const std::string block_layers =
    "model={layers: 2, pattern: A, vocab: 0, hidden: 6144, heads: 64, kv_heads: 4, head_dim: 128,"
    " indexer: {heads: 4, dim: 128, top_k: 2048, block: 128}};";

RC_GTEST_PROP(KeyReach, CountsThePairsOfAMask, ()) {
  const int length = *rc::gen::inRange(1, 60);
  const int queries = *rc::gen::inRange(1, length + 1);
  const bool causal = *rc::gen::arbitrary<bool>();
  const KeyReach reach = *rc::gen::arbitrary<bool>()
                             ? KeyReach{.window = *rc::gen::inRange(1, 20), .chunked = true}
                             : KeyReach{.pooled = *rc::gen::inRange(1, 6), .picks = *rc::gen::inRange(0, 12)};
  int pairs = 0;
  for (int query = length - queries; query < length; ++query) {
    int keys = 0;
    for (int last = reach.pooled - 1; last < length; last += reach.pooled) {
      const bool is_in_chunk = !reach.chunked || last / reach.window == query / reach.window;
      keys += is_in_chunk && (!causal || last <= query) ? 1 : 0;
    }
    pairs += reach.picks > 0 ? std::min<int>(keys, reach.picks) : keys;
  }
  RC_ASSERT(pairs_within(reach, causal ? Mask::causal : Mask::none, queries, length) == pairs);
}

TEST(SparseAttention, ScoresEveryPairAndAttendsToItsPicks) {
  constexpr double tokens = 1 << 20;
  const ModelFlops flops = model_flops(job_with(picked_layers).model, {1 << 20});
  EXPECT_DOUBLE_EQ(flops.indexer, 2 * 16'384 * causal_pairs(tokens));
  EXPECT_DOUBLE_EQ(flops.attention, 2 * 2.0 * 128 * (2 * 512 + 64) * (causal_pairs(2048) + (tokens - 2048) * 2048));
}

TEST(SparseAttention, AnIdealForwardPassDoesTheModelsFlops) {
  for (const std::string& model : {picked_layers, pooled_layers, block_layers}) {
    for (const char* workload : {"context: 64K", "context: 64K, cached: 32K, chunk: 8K", "documents: [1K, 40K, 23K]"}) {
      const Job job =
          job_with(fmt::format("{} software=ideal; gpus=1; workload={{kind: prefill, {}}}", model, workload));
      EXPECT_NEAR(predict(job).mfu(), 1, 0.005) << model << workload;
    }
  }
}

TEST(SparseAttention, ContiguousSlicesLeaveTheLastRankTheMostScores) {
  const std::string job = picked_layers +
                          "software=ideal; gpus=8; workload={kind: attention, context: 8M, backward: false};"
                          "layout={ring: 8, tokens: ";
  constexpr double tokens = 8 << 20;
  const double attend_s = tokens / 8 * 2048 * 278'528 / h100_flops_per_s;
  const double gather_s = 7.0 / 8 * tokens * 2 * (576 + 128) / 450e9;
  const double even_s = 16'384 * causal_pairs(tokens) / 8 / h100_flops_per_s;
  EXPECT_NEAR(seconds_with(job + "zigzag}") / (even_s + attend_s + gather_s), 1, 1e-4);
  EXPECT_NEAR(seconds_with(job + "contiguous}") / (even_s * 15 / 8 + attend_s + gather_s), 1, 1e-4);
}

TEST(SparseAttention, GathersItsKeysAndScattersTheirGradients) {
  // One layer of DeepSeek-V4 gathers every token's key, a quarter as many pooled ones, and the indexer's pooled keys.
  for (const auto& [model, elements] :
       {std::pair{picked_layers, 576 + 128}, {pooled_layers, 512 + 128 + 32}, {block_layers, 1024 + 128}}) {
    const Job job = job_with(
        model +
        "software=ideal; gpus=4; workload={kind: attention, context: 64K}; layout={ring: 4, tokens: contiguous}");
    const Partition partition = partition_of(job);
    Machine machine(job);
    const Step step = build_step(job, partition, machine);
    std::map<Collective, double> bytes;
    for (const Operation& operation : step.blocks.front().operations) {
      if (operation.pattern >= 0) bytes[step.patterns[operation.pattern].collective] += operation.bytes;
    }
    const double whole = 2.0 * 65'536 * elements;
    EXPECT_THAT(bytes, testing::UnorderedElementsAre(std::pair(Collective::all_gather, whole),
                                                     std::pair(Collective::reduce_scatter, whole)))
        << model;
  }
}

/// Of the first layer's forward pass.
double sent_bytes(const std::string& settings, Cause cause) {
  const Job job = job_with(settings);
  const Partition partition = partition_of(job);
  Machine machine(job);
  const Step step = build_step(job, partition, machine);
  double bytes = 0;
  for (const Operation& operation : std::ranges::find(step.blocks, "layer forward", &Block::name)->operations)
    bytes += operation.cause == cause ? operation.bytes : 0;
  return bytes;
}

TEST(SparseAttention, APrefillGathersOnlyTheKeysThatTheCacheHolds) {
  constexpr double fresh = 16 << 10;
  constexpr double all = 1 << 20;
  EXPECT_EQ(sent_bytes(pooled_layers + "gpus=8; layout={ring: 8, tokens: contiguous}; workload={kind: prefill, "
                                       "context: 1M, cached: 1008K, chunk: 0}",
                       Cause::ring),
            2 * (512 * (fresh + 128 + all / 4) + 128 * fresh / 4));
}

TEST(SparseAttention, TensorRanksGatherTheInputOfAnIndexerOrAGateBesideALatent) {
  const std::string job = picked_layers + "gpus=8; layout.tensor=8; workload.context=8K;";
  const double dense = sent_bytes(job + "model.indexer=null", Cause::tensor);
  EXPECT_EQ(sent_bytes(job, Cause::tensor) - dense, 2.0 * 8192 * 7168);
  EXPECT_EQ(sent_bytes(job + "model.indexer=null; model.output_gate=per_value", Cause::tensor) - dense,
            2.0 * 8192 * 7168);
}

TEST(SparseAttention, IsRefusedBesideAWindow) {
  EXPECT_THAT(input_error_of([] { job_with("model={base: gemma-3-27b, indexer: {heads: 4, dim: 128, top_k: 2048}}"); }),
              testing::HasSubstr("layer 0 has both a window and an indexer"));
}

double cached_bytes_per_token(const std::string& settings) {
  const auto bytes = [&](const char* context) {
    return memory_with(settings +
                       "; workload={kind: decode, batch: 1}; workload.context=" + context)[MemoryItem::kv_cache];
  };
  return (bytes("2M") - bytes("1M")) / (1 << 20);
}

TEST(SparseAttention, CachesWhatAnEngineDoes) {
  // SGLang's log of DeepSeek-V3.2 has 656 + 132 bytes a token in each layer.
  EXPECT_EQ(cached_bytes_per_token(picked_layers + "gpus=1; software.kv_cache=fp8"), 2 * (656 + 132));
  EXPECT_EQ(cached_bytes_per_token(picked_layers + "gpus=1"), 2 * (1152 + 132));
  EXPECT_EQ(cached_bytes_per_token(pooled_layers + "gpus=1; software.kv_cache=fp8"), (584 + 132) / 4.0 + 584 / 128.0);
  // The latent is sharded, and the indexer's keys are copied.
  EXPECT_EQ(
      cached_bytes_per_token(picked_layers + "gpus=8; layout.tensor=8; software={kv_cache: fp8, shard_kv_cache: true}"),
      2 * (656 / 8 + 132));
}

TEST(SparseAttention, DecodeGrowsWithTheContextOnlyByItsIndexer) {
  const auto seconds = [](const std::string& more) {
    return seconds_with(picked_layers + "gpus=1; workload={kind: decode, batch: 16, micro_batch: 16};" + more);
  };
  const double growth_s = seconds("workload.context=1M") - seconds("workload.context=512K");
  const double dense_s =
      seconds("model.indexer=null; workload.context=1M") - seconds("model.indexer=null; workload.context=512K");
  EXPECT_GT(growth_s, 2 * 16 * 524'288.0 * 128 / 3.35e12);  // it reads their fp8 keys
  EXPECT_LT(growth_s, dense_s / 3);
}

TEST(SparseAttention, TheQuickEngineAgreesWithTheExactOneAndItsBoundsHold) {
  RandomJobs random(15);
  for (int draw = 0; draw < 24; ++draw) {
    const int ring = random.pick({1, 2, 4});
    const int tensor = random.pick({1, 2, 8});
    const std::string settings =
        InOrder{
            "{} gpus={}; layout={{ring: {}, tensor: {}, tokens: contiguous}}; workload={{context: 32K, {}}}; "
            "software.recompute={}",
            random.pick({picked_layers, pooled_layers, block_layers}),
            2 * ring * tensor,
            ring,
            tensor,
            random.pick({"kind: train", "kind: prefill, chunk: 8K", "kind: decode, batch: 8",
                         "documents: {sample: [2K, 20K]}"}),
            random.pick({"none", "keep_attention", "full"})}
            .text;
    const Job job = job_with(settings);
    const Prediction quick = predict(job);
    EXPECT_NEAR(quick.step_s, predict(job, {.exact = true}).step_s,
                0.01 * quick.step_s + quick.contention_uncertainty_s)
        << settings;
    EXPECT_LE(Simulator(job).least_seconds(job, partition_of(job), Detail::sketch), quick.step_s * (1 + 1e-9))
        << settings;
  }
}

TEST(AttentionVariants, HaveTheirMatricesAndCaches) {
  const auto model = [](const std::string& keys) { return job_with("model={base: llama-3.1-8b, " + keys + "}").model; };
  constexpr double kv_matrix = llama_hidden * 1024;
  EXPECT_EQ(parameters(model("output_gate: per_value")), llama_parameters + 32 * llama_hidden * llama_hidden);
  EXPECT_EQ(parameters(model("output_gate: per_head")), llama_parameters + 32 * llama_hidden * 32);
  const Model one_matrix = model("values_from_keys: true");
  EXPECT_EQ(parameters(one_matrix), llama_parameters - 32 * kv_matrix);
  EXPECT_EQ(2 * kv_elements_per_token(one_matrix).full, 32 * llama_kv_token_bytes);
  const Model sharing = model("layer_sizes: [{layers: [30, 31], shared_kv: true}]");
  EXPECT_EQ(parameters(sharing), llama_parameters - 2 * 2 * kv_matrix);
  EXPECT_EQ(2 * kv_elements_per_token(sharing).full, 30 * llama_kv_token_bytes);
  EXPECT_EQ(model_flops(sharing, {4096}).attention, 32 * llama_pair_flops * causal_pairs(4096));
}

}  // namespace
}  // namespace ringsim::test
