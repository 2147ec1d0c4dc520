#include <gtest/gtest.h>

#include "sim/workload/layers/counts.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

constexpr const char* llama = "model=llama-3.1-8b; software=ideal; gpus=8; workload.context=32K;";

Memory llama_memory(const std::string& settings) { return memory_with(llama + settings); }

double state_bytes_per_parameter(const std::string& settings) {
  const Memory memory = llama_memory(settings);
  return (memory[MemoryItem::weights] + memory[MemoryItem::gradients] + memory[MemoryItem::optimizer]) /
         llama_parameters;
}

TEST(Memory, ZeroShardsOverDataRingAndUlysses) {
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter("software.zero=0"), 18);
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter("software.zero=1"), 6 + 12.0 / 8);
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter("software.zero=2"), 2 + 16.0 / 8);
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter("software.zero=3; layout={ring: 2, ulysses: 2}"), 18.0 / 8);
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter("software.zero=3; software.shard_group=2"), 18.0 / 2);
  EXPECT_NEAR(state_bytes_per_parameter("software.zero=0; layout.tensor=8"), 18.0 / 8, 1e-3);
}

TEST(Memory, OnlyReplicasOfWholeGradientsHaveBuckets) {
  const std::string buckets = "software.gradient_buckets=true;";
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter(buckets + "software.zero=0"), 20);
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter(buckets + "software.zero=1"), 8 + 12.0 / 8);
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter(buckets + "software.zero=2"), 2 + 16.0 / 8);
  EXPECT_NEAR(state_bytes_per_parameter(buckets + "software.zero=0; layout.tensor=8"), 18.0 / 8, 1e-3);
}

TEST(Memory, OptimizersAndFrozenWeights) {
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter("software.zero=0; software.optimizer=adan"), 26);
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter("software.zero=0; software.optimizer_state_bits=16"), 14);
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter("software.zero=0; software.optimizer_state_bits=8"), 12);
  // One adapter for each of the fused QKV, output, gate-and-up and down matrices.
  const double adapters = 32 * 16 * (4096.0 + 6144 + 2 * 4096 + 4096 + 2 * 14336 + 14336 + 4096);
  EXPECT_DOUBLE_EQ(state_bytes_per_parameter("software.zero=0; software.lora_rank=16"),
                   2 + 18 * adapters / llama_parameters);
}

TEST(Memory, AStageHoldsTheWeightsAndTheCacheOfItsOwnLayers) {
  const std::string job = "gpus=2; layout.pipeline=2; workload.kind=decode;";
  const Memory usual = llama_memory(job);
  const Memory wider = llama_memory(job + "model.layer_sizes=[{layers: [30, 31], kv_heads: 32}]");
  ASSERT_EQ(wider.stage, 1);
  EXPECT_EQ(wider.sequence_bytes, (14 + 2 * 4) * llama_kv_token_bytes * 32'768);
  EXPECT_EQ(wider[MemoryItem::weights] - usual[MemoryItem::weights], 2 * 2 * llama_hidden * 24 * 256);
}

TEST(Memory, OneGpuHoldsEveryParameterOfEveryArchitecture) {
  for (const char* name : {"deepseek-v3", "deepseek-v2-lite", "deepseek-tiny-mla-o", "gemma-3-27b", "gpt-oss-20b",
                           "gpt2", "mamba-2.8b", "mamba2-370m", "moe++-7b", "moh-llama3-8b", "nemotron-3-nano-30b-a3b",
                           "qwen3-235b-a22b", "vit-l-16", "cogvideox-5b"}) {
    const Job job = job_with(std::string("software=ideal; gpus=1; workload.context=1K; model=") + name);
    EXPECT_DOUBLE_EQ(peak_memory(job, partition_of(job))[MemoryItem::weights], 2.0 * parameters(job.model)) << name;
  }
}

/// What one more layer keeps for each token.
double kept_bytes_per_token(const std::string& settings) {
  const auto with = [&](const char* layers) { return llama_memory(settings + layers)[MemoryItem::activations]; };
  return (with(";model.layers=3") - with(";model.layers=2")) / 32768;
}

TEST(Memory, ActivationsUnderEachRecompute) {
  const double attention_output = 2 * 32 * 128 + 4 * 32;
  EXPECT_DOUBLE_EQ(kept_bytes_per_token("software.recompute=none"), 139'392);
  // PyTorch's own count of the tensors that a Hugging Face Llama layer saves.
  EXPECT_NEAR(kept_bytes_per_token("software.fused_elementwise=false"), 200'840, 8);
  EXPECT_DOUBLE_EQ(kept_bytes_per_token("software.recompute=selective"), 139'392 - 6 * 14336 - 4 * 4096);
  EXPECT_DOUBLE_EQ(kept_bytes_per_token("software.recompute=keep_attention"), 2 * 4096 + attention_output);
  EXPECT_DOUBLE_EQ(kept_bytes_per_token("software.recompute=full"), 2 * 4096);
  EXPECT_DOUBLE_EQ(kept_bytes_per_token("software.blockwise_ffn=true"), 139'392 - 6 * 14336);
  EXPECT_DOUBLE_EQ(kept_bytes_per_token("layout={tensor: 2, ring: 4}"), 139'392.0 / 8);
  // The inputs of the two column products stay whole on both tensor ranks.
  EXPECT_DOUBLE_EQ(kept_bytes_per_token("layout.tensor=2; software.regathers_inputs=false"),
                   (139'392.0 + 2 * 2 * 4096) / 2);
}

TEST(Memory, SeparateOperatorsSaveTheirOwnCopies) {
  EXPECT_DOUBLE_EQ(kept_bytes_per_token("software.fused_activation=false"), 139'392 + 2 * 14336);
  const double with_keys_and_values = 139'392 + 2 * 2 * 8 * 128;
  EXPECT_DOUBLE_EQ(kept_bytes_per_token("software.transposes_attention=true"), with_keys_and_values);
  EXPECT_DOUBLE_EQ(
      kept_bytes_per_token("software.transposes_attention=true; workload.batch=16; workload.micro_batch=2"),
      2 * (with_keys_and_values + 2 * 4096));
}

TEST(Memory, UlyssesLeavesNoTransposedOutputToSave) {
  const std::string halves_of_two_sequences = "layout.ulysses=2; workload.batch=8; workload.micro_batch=2;";
  EXPECT_DOUBLE_EQ(
      kept_bytes_per_token(halves_of_two_sequences + "software.transposes_attention=true"),
      kept_bytes_per_token(halves_of_two_sequences + "software.transposes_attention=false") + 2 * 2 * 1024);
}

TEST(Memory, TheFirstStageHoldsAMicroBatchForEachStage) {
  const auto activations = [](const std::string& settings) {
    return llama_memory("model.vocab=0; software.recompute=full; gpus=4; layout.pipeline=4;" +
                        settings)[MemoryItem::activations];
  };
  const double stage_bytes = 8 * 32768 * 2 * llama_hidden;
  EXPECT_DOUBLE_EQ(activations("workload.batch=16"), 4 * stage_bytes);
  EXPECT_DOUBLE_EQ(activations("workload.batch=16; layout.virtual_stages=2"), 4 * stage_bytes * (1 + 3.0 / 8));
}

TEST(Memory, LogitsWithAndWithoutAChunkedLoss) {
  EXPECT_DOUBLE_EQ(llama_memory("layout.tensor=2")[MemoryItem::logits], 6 * 32768 * llama_vocab / 2);
  EXPECT_LE(llama_memory("software.chunked_loss=true")[MemoryItem::logits], 6 * 4096 * llama_vocab);
}

TEST(Memory, ARingThatKeepsItsBlocksGrowsWithTheWholeContext) {
  const auto buffers = [](const std::string& settings) {
    return llama_memory("workload={kind: attention, context: 1M}; gpus=64; layout.ring=64;" +
                        settings)[MemoryItem::ring_buffers];
  };
  const double block_bytes = 16384 * llama_kv_token_bytes;
  // Each step's K and V, its output and its log-sum-exp.
  EXPECT_DOUBLE_EQ(buffers("software.keeps_ring_blocks=true"), 64 * (block_bytes + 2 * block_bytes + 4 * 32 * 16384));
  EXPECT_DOUBLE_EQ(buffers("layout.exchange=all_gather"), 2 * 64 * block_bytes);
  EXPECT_LT(buffers(""), 16 * block_bytes);
}

TEST(Memory, OffloadIsBoundedByTheHost) {
  const std::string offload = "software={base: ideal, zero: 1, recompute: full, offload: [optimizer]};";
  const Memory memory = llama_memory(offload);
  EXPECT_EQ(memory[MemoryItem::optimizer], 0);
  EXPECT_DOUBLE_EQ(memory.host_bytes, 12 * llama_parameters);
  EXPECT_TRUE(llama_memory(offload + "software.chunked_loss=true").fits());
  EXPECT_FALSE(llama_memory(offload + "software.chunked_loss=true; cluster.host_memory=64GB").fits());
}

TEST(Memory, CachesOfInference) {
  const auto cache = [](const std::string& settings) {
    return memory_with("workload={kind: decode, context: 128K, batch: 1};" + settings)[MemoryItem::kv_cache];
  };
  EXPECT_DOUBLE_EQ(cache("model=llama-3.1-8b; gpus=1"), 131'072.0 * 131'072);
  EXPECT_DOUBLE_EQ(cache("model=llama-3.1-8b; gpus=1; software.kv_cache=fp8"), 131'072.0 * 65'536);
  EXPECT_DOUBLE_EQ(cache("model=llama-3.1-8b; gpus=16; layout.tensor=16"), 131'072.0 * 131'072 / 8);
  EXPECT_DOUBLE_EQ(cache("model=llama-3.1-8b; gpus=16; layout={tensor: 8, ring: 2}"), 131'072.0 * 131'072 / 16);
  EXPECT_DOUBLE_EQ(cache("model=gemma-3-27b; gpus=1"), 11'173'625'856);
  EXPECT_DOUBLE_EQ(cache("model=deepseek-v3; gpus=8; layout.tensor=8"), 131'072.0 * 70'272);
  EXPECT_DOUBLE_EQ(cache("model=deepseek-v3; gpus=8; layout.tensor=8; software.shard_kv_cache=true"),
                   131'072.0 * 70'272 / 8);
  EXPECT_DOUBLE_EQ(cache("model=nemotron-h-56b; gpus=1"),
                   131'072.0 * 40'960 + 2.0 * 54 * (16384 * 256 + (16384 + 2 * 8 * 256) * 4));
}

TEST(Memory, ARingSplitsMambasStatesInDecode) {
  const std::string job = "model=mamba2-370m; gpus=8; workload={kind: decode, context: 1K, batch: 2048};";
  EXPECT_DOUBLE_EQ(memory_with(job + "layout.ring=8")[MemoryItem::kv_cache],
                   memory_with(job + "layout.data=8")[MemoryItem::kv_cache]);
}

TEST(Memory, TheMostSequencesFitAndOneMoreDoesNot) {
  const std::string job = "model=llama-3.1-70b; gpus=8; layout.tensor=8; workload={kind: decode, context: 128K};";
  const std::int64_t most = memory_with(job).most_sequences;
  EXPECT_TRUE(memory_with(job + "workload.batch=" + std::to_string(most)).fits());
  EXPECT_FALSE(memory_with(job + "workload.batch=" + std::to_string(most + 1)).fits());
}

TEST(Memory, NarrowWeightsSpareTheEmbeddingAndTheHead) {
  const double matrices = 32 * llama_layer_matrices;
  EXPECT_DOUBLE_EQ(llama_memory("workload.kind=prefill; software={base: serving, weight_bits: 4}")[MemoryItem::weights],
                   matrices * 4.25 / 8 + 2 * (llama_parameters - matrices));
}

// The search relies on these. A real checkpoint or chunked loss has tensors of its own, which a short pass may not
// repay.
TEST(Memory, HardlyGrowsWithRecomputeOrChunkingAndNeverShrinksWithContext) {
  RandomJobs(4).for_legal(&RandomJobs::step, 300, [](const Job& job, const std::string& settings) {
    const auto needed = [&](auto change) {
      Job changed = job;
      change(changed);
      return peak_memory(changed, partition_of(changed)).needed_bytes();
    };
    const double bytes = needed([](Job&) {}) * (1 + 1e-9);
    const double most_bytes = job.software.ideal ? bytes : 1.03 * bytes;
    // Around an attention that is kept, the compiler recomputes half a layer at a time. No preset offers both.
    if (!job.software.compile || job.software.recompute != Recompute::keep_attention) {
      EXPECT_LE(needed([](Job& changed) { changed.software.recompute = Recompute::full; }), most_bytes) << settings;
    }
    EXPECT_LE(needed([](Job& changed) { changed.software.chunked_loss = true; }), most_bytes) << settings;
    EXPECT_LE(needed([](Job& changed) { changed.software.blockwise_ffn = true; }), most_bytes) << settings;
    EXPECT_LE(needed([](Job& changed) { changed.workload.context -= 999; }), bytes) << settings;
  });
}

}  // namespace
}  // namespace ringsim::test
