// Recomputing only some layers or modules. tests/published/oracle_test.cpp compares the peaks with Megatron's.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "sim/workload/layers/layer_program.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

constexpr double recompute_tokens = 8192;
const std::string dense_job =
    "model={base: llama-3.1-8b, layers: 8}; software={base: ideal, zero: 0}; workload.context=8K; gpus=1;";
const std::string latent_experts_job =
    "model={base: deepseek-v3, layers: 1, dense_layers: 0, experts: 32}; software=megatron; gpus=8; layout.expert=8;"
    "workload={context: 8K, routing: balanced};";

std::string with_modules(const std::string& job, const std::string& modules) {
  return job + "software.recompute_modules=[" + modules + "];";
}

/// By all layers, of one micro-batch.
double layers_kept_bytes(const std::string& settings) {
  const Job job = job_with(settings);
  const LayerPrograms programs = layer_programs(job, partition_of(job));
  double bytes = 0;
  for (int chunk = 0; chunk < programs.chunks.size(); ++chunk) {
    for (const LayerRun& run : programs.chunks[chunk]) {
      const LayerProgram& unit = programs.units[run.kind];
      if (unit.kind == UnitKind::layer) bytes += run.count * unit.kept_bytes();
    }
  }
  return bytes;
}

double freed_token_bytes(const std::string& job, const std::string& modules) {
  return (layers_kept_bytes(job) - layers_kept_bytes(with_modules(job, modules))) / recompute_tokens;
}

TEST(RecomputeLayers, EachLayerCostsAndFreesTheSame) {
  for (const char* recompute : {"selective", "keep_attention", "full"}) {
    const std::string all = dense_job + fmt::format("software.recompute={};", recompute);
    for (const int layers : {1, 5, 8, 100}) {
      const std::string some = all + fmt::format("software.recompute_layers={}", layers);
      const double share = std::min(layers, 8) / 8.0;
      EXPECT_NEAR(seconds_with(some), std::lerp(seconds_with(dense_job), seconds_with(all), share), 1e-9) << some;
      EXPECT_EQ(layers_kept_bytes(some), std::lerp(layers_kept_bytes(dense_job), layers_kept_bytes(all), share));
    }
  }
}

TEST(RecomputeLayers, CountFromTheStartOfEachChunk) {
  const std::string chunks =
      dense_job +
      "gpus=2; layout={pipeline: 2, virtual_stages: 2, stage_layers: [1, 3, 2, 2]}; software.recompute=full;";
  // Only the second chunk has a third layer.
  EXPECT_EQ(layers_kept_bytes(chunks + "software.recompute_layers=2") / recompute_tokens,
            7 * 2 * llama_hidden + 139'392);
}

TEST(RecomputeLayers, SpareMultiTokenPrediction) {
  const std::string all = latent_experts_job + "software.recompute=full;";
  const std::string block = all + "software.recompute_layers=1;";
  const std::string depth = "model.mtp_layers=1;";
  EXPECT_EQ(layers_kept_bytes(block + depth) - layers_kept_bytes(block),
            layers_kept_bytes(latent_experts_job + depth) - layers_kept_bytes(latent_experts_job));
}

TEST(RecomputeModules, FreeTheirOwnTensors) {
  const std::string& job = latent_experts_job;
  EXPECT_EQ(freed_token_bytes(job, "layernorm"), 2 * 2 * 7168);
  EXPECT_EQ(freed_token_bytes(job, "moe_act"), 2 * 8 * 2048);
  EXPECT_EQ(freed_token_bytes(job, "shared_experts"), 2 * 3 * 2048);
  // The normed latents, and Q, K and V. A ring keeps the block of K and V that it received last.
  EXPECT_EQ(freed_token_bytes(job, "mla_up_proj"), 2 * (1536 + 512 + 128 * (192 + 192 + 128)));
  EXPECT_EQ(freed_token_bytes(job + "layout.ring=2; workload.context=16K;", "mla_up_proj"),
            2 * (1536 + 512 + 128 * 192));
  EXPECT_EQ(freed_token_bytes(job, "mlp"), 0);

  // Megatron's dense layers have their norms inside the products after them.
  const std::string dense = "model={base: llama-3.1-8b, layers: 1}; software=megatron; gpus=1; workload.context=8K;";
  EXPECT_EQ(freed_token_bytes(dense, "layernorm"), 0);
  EXPECT_EQ(freed_token_bytes(dense, "mlp"), 2 * (4096 + 3 * 14336));
}

TEST(RecomputeModules, OnlyTheWholeMoeDispatchesAgain) {
  const auto added_bytes = [](const std::string& modules) {
    return sent_bytes_of(job_with(with_modules(latent_experts_job, modules))) -
           sent_bytes_of(job_with(latent_experts_job));
  };
  // The experts' counts travel too.
  EXPECT_NEAR(added_bytes("moe") / (2 * 7.0 / 8 * recompute_tokens * 8 * 7168 * 2), 1, 1e-3);
  EXPECT_EQ(added_bytes("layernorm, mla_up_proj, moe_act, shared_experts"), 0);
}

TEST(RecomputeModules, TheExpertsActivationCostsItsMemoryTraffic) {
  const std::string job = latent_experts_job + "software={base: megatron, overlap_data: false, launch_time: 0s};";
  const double traffic_s = 3 * 2 * recompute_tokens * 8 * 2048 / 3.35e12;
  const double added_s = seconds_with(with_modules(job, "moe_act")) - seconds_with(job);
  EXPECT_GE(added_s, 0.999 * traffic_s);
  EXPECT_LT(added_s, 1.3 * traffic_s);
}

TEST(RecomputeModules, MegatronsSelectiveIsThreeOfThem) {
  const std::string job = latent_experts_job + "model.layers=2; model.dense_layers=1;";
  const std::string three = with_modules(job, "layernorm, mlp, moe");
  EXPECT_EQ(layers_kept_bytes(three), layers_kept_bytes(job + "software.recompute=selective"));
  EXPECT_DOUBLE_EQ(seconds_with(three), seconds_with(job + "software.recompute=selective"));
}

TEST(RecomputeModules, OneMoreIsNeverQuickerAndNeverKeepsMore) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 3; ++trial) {
    const std::string job = latent_experts_job + fmt::format(
                                                     "model.layers=3; model.dense_layers=1; layout.tensor={};"
                                                     "software={{recompute: full, recompute_layers: 2}};",
                                                     1 << trial);
    auto names = enum_names<RecomputedModule>;
    std::ranges::shuffle(names, random);
    std::string before = job;
    std::string modules;
    for (const char* name : names) {
      modules += (modules.empty() ? "" : ", ") + std::string(name);
      const std::string after = with_modules(job, modules);
      EXPECT_GE(seconds_with(after), seconds_with(before)) << after;
      EXPECT_LE(layers_kept_bytes(after), layers_kept_bytes(before)) << after;
      before = after;
    }
  }
}

}  // namespace
}  // namespace ringsim::test
