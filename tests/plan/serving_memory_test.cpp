#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "sim/core/units.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "tests/plan/jobs.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using testing::HasSubstr;

constexpr double awq_matrices = 80.0 * 8192 * (2 * 8192 + 2 * 1024 + 3 * 28672);
constexpr double awq_others = 70'553'706'496 - awq_matrices;

std::string awq_job(const std::string& settings = "") {
  return "model=" + (source_dir() / "tests/model/fixtures/awq-70b.json").string() +
         "; gpus=1; workload={kind: decode, context: 8K};" + settings;
}

std::string shipped_job(const std::string& file, const std::string& settings) {
  return "model=" + (shared_data() / "models-2026" / file).string() + "; workload={kind: decode, context: 8K};" +
         settings;
}

double weights_with(const std::string& settings) { return memory_with(settings)[MemoryItem::weights]; }

TEST(QuantizedServing, AnAwq70BFitsOneH100) {
  EXPECT_DOUBLE_EQ(weights_with(awq_job()), awq_matrices * (4 + 20.0 / 128) / 8 + 2 * awq_others);
  EXPECT_TRUE(memory_with(awq_job()).fits());
}

TEST(QuantizedServing, WeightBitsReplaceTheCheckpointsUnlessTheyAreItsOwn) {
  EXPECT_DOUBLE_EQ(weights_with(awq_job("software.weight_bits=16")), 2 * awq_matrices + 2 * awq_others);
  EXPECT_DOUBLE_EQ(weights_with(awq_job("software.weight_bits=8")), awq_matrices + 2 * awq_others);
  EXPECT_EQ(weights_with(awq_job("software.weight_bits=4")), weights_with(awq_job()));
}

TEST(QuantizedServing, OneGpuHoldsWhatTheCheckpointStores) {
  const std::string formats =
      "; model.quantization={method: gptq, weights: [{bits: 4.5}, {bits: 8, layers: [1, 2]}, {bits: 6, matrices: "
      "[embedding, head, "
      "key, kv_latent, shared_up, experts_down, mamba_output, mamba_step]}]}; gpus=1; workload={kind: decode, context: "
      "1K}";
  for (const char* name : {"llama-3.1-8b", "deepseek-v3", "deepseek-tiny-mla-o", "gemma-3-27b", "gpt-oss-20b", "gpt2",
                           "mamba-2.8b", "nemotron-3-nano-30b-a3b", "moe++-1b"}) {
    const std::string job = "model=" + (name + formats);
    EXPECT_NEAR(weights_with(job) / stored_weight_bytes(job_with(job).model), 1, 1e-6) << name;
  }
}

TEST(QuantizedServing, DecodeReadsTheStoredBytesAndPrefillStillMultiplies) {
  const double wide_s = seconds_with(awq_job("software.weight_bits=16"));
  EXPECT_GT(seconds_with(awq_job()), awq_matrices * 4.15 / 8 / 3.35e12);
  EXPECT_LT(seconds_with(awq_job()), 0.4 * wide_s);
  EXPECT_NEAR(seconds_with(awq_job("workload.kind=prefill")) /
                  seconds_with(awq_job("workload.kind=prefill; software.weight_bits=16")),
              1, 0.05);
}

TEST(QuantizedServing, Fp8InputsUseTheFp8UnitsWhereThereAreAny) {
  const std::string plain = "model=llama-3.1-8b; gpus=1; workload={kind: prefill, context: 8K};";
  const std::string fp8 = plain + "model.quantization.weights=[{bits: 8, input_bits: 8}];";
  EXPECT_DOUBLE_EQ(seconds_with(fp8), seconds_with(plain + "workload.precision=fp8"));
  EXPECT_DOUBLE_EQ(seconds_with(fp8 + "cluster=dgx-a100"),
                   seconds_with(plain + "cluster=dgx-a100; software.weight_bits=8"));
  EXPECT_THAT(weight_storage_note(job_with(fp8 + "cluster=dgx-a100")).value_or(""), HasSubstr("timed in 16 bits"));
}

TEST(QuantizedServing, TheCacheHasTheCheckpointsTypeUnlessTheSoftwareGivesOne) {
  const auto cache = [](const std::string& settings) { return memory_with(awq_job(settings)).sequence_bytes / 8192; };
  EXPECT_EQ(cache(""), 327'680);
  EXPECT_EQ(cache("model.quantization.kv_cache=fp8"), 163'840);
  EXPECT_EQ(cache("model.quantization.kv_cache=fp8; software.kv_cache=bf16"), 327'680);
}

TEST(QuantizedServing, TrainingWidensTheCheckpointAndLoraKeepsAnIntegerOne) {
  const std::string train = "gpus=8; workload.kind=train; software.zero=0;";
  EXPECT_EQ(seconds_with(awq_job(train)), seconds_with(awq_job(train + "model=llama-3.1-70b")));
  EXPECT_DOUBLE_EQ(weights_with(awq_job(train)), 2 * (awq_matrices + awq_others));
  EXPECT_THAT(weight_storage_note(job_with(awq_job(train))).value_or(""), HasSubstr("training holds 16-bit weights"));
  const std::string lora = train + "software.lora_rank=1;";
  EXPECT_NEAR(weights_with(awq_job(lora)) / weights_with(awq_job()), 1, 1e-3);
  EXPECT_NEAR(weights_with(awq_job(lora + "model=gpt-oss-20b")) / 20'914'757'184, 2, 1e-2);
}

TEST(QuantizedServing, AnUnreadQuantizationStopsOnlyWhatDependsOnIt) {
  const auto error = [](const std::string& settings) {
    return input_error_of([&] { memory_with(awq_job("model.quantization={weights: [], unread: hqq};" + settings)); });
  };
  EXPECT_THAT(error(""), HasSubstr("model: hqq; set software.weight_bits"));
  EXPECT_EQ(error("software.weight_bits=4"), "");
  EXPECT_EQ(error("workload.kind=train"), "");
}

TEST(QuantizedServing, AResolvedScenarioHoldsTheSame) {
  for (const char* settings :
       {"", "software.weight_bits=16", "software={kv_cache: fp8, max_sequences: 8, token_budget: 1K}",
        "gpus=32; layout.tensor=32; software.shard_kv_cache=2"}) {
    const Job job = job_with(awq_job(settings));
    const Job again =
        scenario_from_document(test::shipped(), parse_document(scenario_json(test::shipped(), job).dump()), {}).job;
    EXPECT_EQ(again.model, job.model);
    EXPECT_EQ(peak_memory(again, partition_of(again)).item_bytes, memory_with(awq_job(settings)).item_bytes)
        << settings;
  }
}

TEST(QuantizedServing, AScenarioOfTheFirstReleaseKeepsItsMeaning) {
  const Job job =
      read_scenario(test::shipped(), {source_dir() / "tests/model/fixtures/resolved-decode-0.1.0.json"}).job;
  EXPECT_EQ(stored_weight_bits(job), 8);
  // Two attention layers, whose two KV heads are sharded four ways each; six Mamba layers with 16-bit states.
  EXPECT_DOUBLE_EQ(peak_memory(job, partition_of(job)).sequence_bytes,
                   2 * 256 * 8192 / 4.0 + 6 * 2.0 * (4096 * 128 + (4096 + 2 * 8 * 128) * 4) / 8);
}

TEST(EngineMemory, TheSamplerOrAFullTokenBudgetIsSetAside) {
  const std::string job = "model=llama-3.1-8b; gpus=1; workload={kind: decode, context: 1K};";
  EXPECT_DOUBLE_EQ(memory_with(job)[MemoryItem::logits], 38 * 1024 * llama_vocab);
  EXPECT_DOUBLE_EQ(memory_with(job + "gpus=8; layout.tensor=8")[MemoryItem::logits], 38 * 1024 * llama_vocab);
  EXPECT_DOUBLE_EQ(memory_with(job + "cluster=dgx-a100")[MemoryItem::logits], 38 * 256 * llama_vocab);
  // The residual stream, and the FFN's gate, up and activated values.
  const double token_bytes = 2 * (llama_hidden + 3 * 14336);
  const std::string few = job + "software.max_sequences=1;";
  EXPECT_DOUBLE_EQ(memory_with(few)[MemoryItem::working_layer], 8192 * token_bytes);
  EXPECT_DOUBLE_EQ(memory_with(few + "software.token_budget=64K")[MemoryItem::working_layer], 65'536 * token_bytes);
  EXPECT_DOUBLE_EQ(memory_with(few + "workload={kind: prefill, context: 64K, chunk: 2K}")[MemoryItem::working_layer],
                   2048 * token_bytes);
}

TEST(EngineMemory, TheRuntimesReserveLiesOutsideTheFractionWhereItCan) {
  EXPECT_EQ(memory_with(awq_job()).reserve_bytes, 0);
  EXPECT_EQ(memory_with(awq_job("software.memory_fraction=1")).reserve_bytes, 3 * gib);
}

TEST(EngineMemory, TheCacheIsShardedToADegree) {
  const std::string job =
      "model=deepseek-v3; cluster=dgx-h200; gpus=8; layout={tensor: 8, expert_tensor: 8};"
      "workload={kind: decode, context: 32K}; software.weight_bits=8; software.shard_kv_cache=";
  for (const auto& [value, shards] : {std::pair{"false", 1}, {"1", 1}, {"4", 4}, {"true", 8}}) {
    EXPECT_DOUBLE_EQ(memory_with(job + value).sequence_bytes, 32'768.0 * 70'272 / shards) << value;
  }
  EXPECT_THAT(input_error_of([&] { memory_with(job + "3"); }), HasSubstr("it can be true, false, 1, 2, 4, 8"));
  EXPECT_THAT(input_error_of([&] { memory_with(job + "half"); }), HasSubstr("or a degree"));
}

// The expected figures below are from vLLM's logs, as users reported them.

TEST(EngineLogs, Qwen32BOnOneH100) {
  const std::string job = "model=qwen3-32b; gpus=1; workload={kind: decode, context: 16000};";
  EXPECT_NEAR(memory_with(job).cache_tokens / 18'200.0, 1, 0.1);
  EXPECT_TRUE(memory_with(job).fits());
  EXPECT_FALSE(memory_with(job + "workload.context=32000").fits());
}

TEST(EngineLogs, KimiOnEightH200s) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const char* bits : {"auto", "4"}) {
    const Memory memory = memory_with(shipped_job(
        "kimi-k2.5.json",
        std::string("cluster=dgx-h200; gpus=8; layout={tensor: 8, expert_tensor: 8}; software.weight_bits=") + bits));
    EXPECT_TRUE(memory.fits());
    EXPECT_NEAR(memory.cache_tokens / 715'072.0, 1, 0.1) << bits;
  }
  const Outcome searched = shell(
      "ringsim run --model kimi-k2.5.json --cluster dgx-h200 --gpus 8 --context 8K --set workload.kind=decode --json",
      shared_data() / "models-2026");
  EXPECT_EQ(nlohmann::json::parse(searched.out).at("fits"), true);
}

TEST(EngineLogs, GptOssOnOneH100) {
  SKIP_WITHOUT_SHARED_DATA();
  EXPECT_NEAR(weights_with(shipped_job("gpt-oss-120b.json", "gpus=1")) / gib / 64.38, 1, 0.03);
  const Memory memory =
      memory_with(shipped_job("gpt-oss-120b.json", "gpus=1; workload.context=128K; software.weight_bits=4"));
  EXPECT_FALSE(memory.fits());
  EXPECT_NEAR(memory[MemoryItem::weights] / gib / 65.97, 1, 0.03);
  EXPECT_NEAR((memory.limit_bytes - memory.needed_bytes() + memory[MemoryItem::kv_cache]) / gib, -2.14, 0.5);
}

}  // namespace
}  // namespace ringsim::test
