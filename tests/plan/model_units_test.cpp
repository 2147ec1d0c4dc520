// What lies around a layer's two parts: latent experts, mixed residuals, per-layer inputs, multi-token prediction, the
// vision tower, and the tensors that one layer leaves for later ones.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layers/layer_program.hpp"
#include "sim/workload/layout/stage_layers.hpp"
#include "sim/workload/step/step.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test::model_units {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr double width = llama_hidden;
constexpr double pass_tokens = 8192;
constexpr double stream = 2 * pass_tokens * width;  // bytes
constexpr double llama_layer = llama_layer_matrices + 2 * width;
constexpr double llama_table = llama_vocab * width;

/// Eight of Llama's layers, on 8K tokens.
Job small_llama(const std::string& settings) {
  return job_with("model={base: llama-3.1-8b, layers: 8}; software=ideal; gpus=1; workload.context=8K;" + settings);
}

double added_parameters(const std::string& settings) {
  return parameters(small_llama(settings).model) - parameters(small_llama("").model);
}

double item_bytes(const std::string& settings, MemoryItem item) {
  const Job job = small_llama(settings);
  return peak_memory(job, partition_of(job))[item];
}

/// What one stage sends after each task of a pass.
double stage_sends(const std::string& settings, int stage, Pass pass = Pass::forward) {
  const Job job = small_llama(settings);
  const Partition partition = partition_of(job);
  Machine machine(job);
  return build_step(job, partition, machine).sent_bytes(stage, pass);
}

std::string refusal_of(const std::string& settings) {
  return input_error_of([&] { partition_of(small_llama(settings)); });
}

const std::string latent_experts = "model.experts=16; model.top_k=4; model.expert_ffn=2048; workload.routing=balanced;";
const std::string four_stages = "gpus=4; layout.pipeline=4;";
const std::string checkpointed = "software.recompute=full;";
const std::string vit = "model.vision={layers: 24, hidden: 1024, heads: 16, ffn: 4096};";
const std::string eight_images = vit + "workload.images={count: 8, tokens: 256};";
constexpr double vit_parameters = 24 * (12.0 * 1024 * 1024 + 2 * 1024);
// Of the forward pass over an image's 1,024 patches.
constexpr double vit_image_flops = 1024 * 24 * (2 * 12.0 * 1024 * 1024 + 4.0 * 1024 * 1024);

TEST(LatentExperts, WorkAndTravelAtTheLatentWidth) {
  const std::string latent = latent_experts + "model.expert_latent=1024; model.expert_latent_norm=true;";
  EXPECT_EQ(added_parameters(latent) - added_parameters(latent_experts),
            8 * (16 * 3 * 2048 * (1024 - width) + 2 * width * 1024 + 1024));
  const Job job = small_llama(latent + "gpus=8; layout.expert=8; workload.kind=prefill");
  EXPECT_EQ(sent_bytes_of(job), 8 * 2 * (7.0 / 8) * pass_tokens * 4 * 1024 * 2);
}

TEST(HyperConnections, HaveTransformersWeights) {
  EXPECT_EQ(added_parameters("model.residual_streams=4"), 8 * 2 * (24 * 4 * width + 24 + 3) + 4 * 4 * width + 4 + 1);
}

TEST(HyperConnections, WidenCheckpointsAndSends) {
  const Job job = small_llama(checkpointed + "model.residual_streams=4");
  EXPECT_EQ(layer_programs(job, partition_of(job)).units[0].kept_bytes(), 4 * stream);
  EXPECT_EQ(stage_sends(four_stages + "model.residual_streams=4", 1), 4 * stream);
}

TEST(AttentionResiduals, SendEveryFinishedBlockOn) {
  const std::string blocks = "model.residual_block=3;";
  EXPECT_EQ(added_parameters(blocks), (8 * 4 + 2) * width);
  // Layers 0, 3 and 6 each put their input aside.
  EXPECT_EQ(stage_sends(four_stages + blocks, 0), 2 * stream);
  EXPECT_EQ(stage_sends(four_stages + blocks, 2), 3 * stream);
  EXPECT_EQ(stage_sends(four_stages + blocks, 2, Pass::backward), 3 * stream);
  EXPECT_THAT(refusal_of(blocks + "model.residual_streams=2"), HasSubstr("set residual_streams to 1"));
}

TEST(PerLayerInputs, HaveATableAndAGateAndTravelToTheirLayer) {
  const std::string inputs = "model.per_layer_inputs={width: 256, vocab: 1000};";
  const double matrices = width * 8 * 256 + 8 * 2 * width * 256;
  EXPECT_EQ(added_parameters(inputs), 1000 * 8 * 256 + 256 + 8 * width + matrices);
  EXPECT_EQ(model_flops(small_llama(inputs).model, {.tokens = 1}).linear, 2 * (8 * llama_layer_matrices + matrices));
  EXPECT_EQ(stage_sends(four_stages + inputs, 0), stream + 6 * 256 * 2 * pass_tokens);
  EXPECT_EQ(stage_sends(four_stages + inputs, 2), stream + 2 * 256 * 2 * pass_tokens);
}

TEST(MultiTokenPrediction, AddsALayerAProjectionAndLogitsForEachDepth) {
  const std::string two = "model.mtp_layers=2;";
  EXPECT_EQ(added_parameters(two), 2 * (llama_layer + 2 * width * width + 3 * width));
  const double forward = pass_tokens * 2 * (10 * llama_layer_matrices + 2 * 2 * width * width + 3 * llama_table) +
                         10 * llama_pair_flops * causal_pairs(pass_tokens);
  EXPECT_DOUBLE_EQ(predict(small_llama(two)).useful_flops, 3 * forward);
  // Each further loss keeps its fp32 logits until backward.
  const std::string megatron = checkpointed + "software.base=megatron;";
  EXPECT_EQ(item_bytes(megatron + two, MemoryItem::logits) - item_bytes(megatron, MemoryItem::logits),
            2 * 4 * pass_tokens * llama_vocab);
}

TEST(MultiTokenPrediction, RunsOnTheLastStageWithACopyOfTheEmbedding) {
  const std::string job = "model.mtp_layers=1; gpus=2; layout={pipeline: 2, stage_layers: [1, 7]};";
  EXPECT_EQ(item_bytes(job, MemoryItem::weights),
            2 * (8 * llama_layer + 2 * llama_table + 2 * width * width + 4 * width));
  // As in Megatron's layout for DeepSeek-V3.
  std::vector<int> layers(16, 4);
  layers.front() = 3;
  layers.back() = 2;
  EXPECT_EQ(stage_layers_of(job_with("model={base: deepseek-v3, mtp_layers: 1}; layout.pipeline=16")), layers);
}

TEST(MultiTokenPrediction, ShiftsFourTokensOverEachBoundary) {
  const auto sent = [](const std::string& model) {
    return sent_bytes_of(small_llama("gpus=2; layout.ring=2;" + model));
  };
  // Nine layers send what eight and a depth do, but for the depth's tokens, and its weights and their gradients.
  const double weight_bytes = (2 * width * width + 3 * width) * (2 + small_llama("").software.gradient_bits / 8.0) / 2;
  EXPECT_EQ(sent("model.mtp_layers=1") - sent("model.layers=9"), 4 * 8 + weight_bytes);
}

TEST(MultiTokenPrediction, HasItsOwnCacheInInference) {
  const std::string job = "model.mtp_layers=1; workload.kind=decode;";
  EXPECT_EQ(item_bytes(job, MemoryItem::kv_cache), 9 * llama_kv_token_bytes * pass_tokens);
  EXPECT_EQ(kv_elements_per_token(small_llama(job).model).full, 9 * llama_kv_token_bytes / 2);
  EXPECT_THAT(predict(small_llama(job)).notes, Contains(HasSubstr("gain from speculation")));
}

TEST(MultiTokenPrediction, TakesItsSizesFromTheLastLayers) {
  for (const int layers : {2, 8, 61}) {
    const Model model = job_with(fmt::format("model={{base: deepseek-v3, mtp_layers: 1, layers: {}}}", layers)).model;
    EXPECT_EQ(model.mtp_stack, std::vector{model.layers.back()});
  }
  EXPECT_EQ(added_parameters("model.mtp_layers=1; model.mtp_pattern=A 2F"),
            llama_layer + 3 * width * 14336 + width + 2 * width * width + 3 * width);
  EXPECT_THAT(refusal_of("model.mtp_layers=1; model.mtp_pattern=AE"), HasSubstr("only their kinds"));
  EXPECT_THAT(refusal_of("model.mtp_pattern=Q"), HasSubstr("'Q' is not a layer"));
  EXPECT_THAT(refusal_of("model.mtp_layers=1; model.vocab=0"), HasSubstr("needs a vocab"));
}

TEST(VisionTower, CostsNothingWithoutImages) {
  const Prediction plain = predict(small_llama(""));
  const Prediction with_tower = predict(small_llama(vit));
  EXPECT_EQ(with_tower.step_s, plain.step_s);
  EXPECT_EQ(with_tower.memory.item_bytes, plain.memory.item_bytes);
  EXPECT_THAT(with_tower.notes, Contains(HasSubstr("vision tower is left out")));
}

TEST(VisionTower, DoesItsPatchesFlops) {
  const auto added_flops = [](const std::string& job, const std::string& images) {
    return predict(small_llama(job + images)).useful_flops - predict(small_llama(job)).useful_flops;
  };
  EXPECT_EQ(added_flops("", eight_images), 3 * 8 * vit_image_flops);
  EXPECT_EQ(added_flops("", eight_images + "workload.images.frozen_tower=true"), 8 * vit_image_flops);
  EXPECT_EQ(added_flops("workload.kind=prefill; workload.cached=2K;", eight_images), 6 * vit_image_flops);
  EXPECT_EQ(added_flops("workload.kind=decode;", eight_images), 0);
  EXPECT_EQ(added_flops("workload.kind=prefill;", vit + "workload.context={frames: 32, patches: 256}"),
            32 * vit_image_flops);
  EXPECT_EQ(added_flops("workload.kind=prefill;", eight_images + "model.vision.window=64; model.vision.full_layers=4"),
            8 * (vit_image_flops - 20 * 1024 * 4.0 * 1024 * (1024 - 64)));
}

TEST(VisionTower, RunsOnEveryContextRankUnlessFramesAreSharded) {
  const std::string ring = "workload.kind=prefill; gpus=4; layout.ring=4;";
  const auto tower_s = [&](const std::string& images) {
    return predict(small_llama(ring + images)).time[TimePart::compute] -
           predict(small_llama(ring)).time[TimePart::compute];
  };
  const double image_s = vit_image_flops / h100_flops_per_s;
  EXPECT_NEAR(tower_s(eight_images) / image_s, 8, 0.01);
  const std::string sharded = eight_images + "workload.images.shard_frames=true;";
  EXPECT_NEAR(tower_s(sharded) / image_s, 2, 0.01);
  EXPECT_NEAR(tower_s(sharded + "workload.images.count=9") / image_s, 3, 0.01);
  EXPECT_EQ(sent_bytes_of(small_llama(ring + sharded)) - sent_bytes_of(small_llama(ring + eight_images)),
            0.75 * 8 * 256 * 2 * width);
}

TEST(VisionTower, HoldsStateOnlyWhereItIsTrained) {
  const auto added = [](const std::string& job, MemoryItem item, const std::string& more = "") {
    return item_bytes(job + eight_images + more, item) - item_bytes(job, item);
  };
  const std::string frozen = "workload.images.frozen_tower=true";
  EXPECT_EQ(added(checkpointed, MemoryItem::optimizer), 12 * vit_parameters);
  EXPECT_EQ(added(checkpointed, MemoryItem::activations), (24 + 1) * 8 * 1024 * 1024 * 2);
  EXPECT_EQ(added(checkpointed, MemoryItem::weights, frozen), 2 * vit_parameters);
  EXPECT_EQ(added(checkpointed, MemoryItem::optimizer, frozen), 0);
  EXPECT_EQ(added(checkpointed, MemoryItem::activations, frozen), 0);
  const std::string decode = "workload.kind=decode;";
  EXPECT_EQ(added(decode, MemoryItem::weights, "model.vision.parameters=400000000"), 2 * 400e6);
  EXPECT_EQ(predict(small_llama(decode + eight_images)).step_s, predict(small_llama(decode)).step_s);
}

TEST(VisionTower, RefusesWhatDoesNotFit) {
  EXPECT_THAT(refusal_of(eight_images + "workload.context=2000"), HasSubstr("the images take 2,048 tokens"));
  EXPECT_THAT(refusal_of(vit + "workload.images.count=8"), HasSubstr("needs the key 'tokens'"));
  EXPECT_THAT(refusal_of(vit + "model.vision.heads=7"), HasSubstr("give head_dim"));
  EXPECT_THAT(refusal_of(vit + "model.vision.parameters=1000"), HasSubstr("the layers alone have"));
}

TEST(VisionTower, APlanStartsAtTheImagesTokens) {
  const Scenario scenario = scenario_with("model={base: llama-3.1-8b, layers: 2}; workload.kind=prefill;" + vit +
                                          "workload.images={count: 64, tokens: 256}");
  const Plan found = make_plan(scenario, {.gpu_counts = {1}});
  ASSERT_NE(found.answer(), nullptr);
  EXPECT_GT(found.answer()->prediction->job.workload.context, 64 * 256);
}

const std::string shared_kv = "model.layer_sizes=[{layers: [4, 5, 6, 7], shared_kv: true}];";
constexpr double kv_bytes = llama_kv_token_bytes * pass_tokens;

TEST(SharedKv, OutlivesTheRecomputationOfItsSource) {
  EXPECT_EQ(
      item_bytes(checkpointed + shared_kv, MemoryItem::activations) - item_bytes(checkpointed, MemoryItem::activations),
      kv_bytes);
}

TEST(SharedKv, CrossesEachBoundaryUpToItsLastReader) {
  EXPECT_EQ(stage_sends(four_stages + shared_kv, 0), stream);
  EXPECT_EQ(stage_sends(four_stages + shared_kv, 1), stream + kv_bytes);
  EXPECT_EQ(stage_sends(four_stages + shared_kv, 2), stream + kv_bytes);
  EXPECT_EQ(stage_sends(four_stages + shared_kv, 1, Pass::backward), stream);
  EXPECT_EQ(stage_sends(four_stages + shared_kv, 3, Pass::backward), stream + kv_bytes);
  EXPECT_THAT(predict(small_llama(four_stages + shared_kv)).notes, Contains(HasSubstr("an earlier stage made")));
}

// As in Mistral Large 4, whose layers without a rotary part share only with each other.
TEST(SharedKv, ComesFromALayerWithTheSameLatent) {
  const std::string job =
      "model={base: deepseek-v3, layers: 4}; gpus=2; layout={pipeline: 2, stage_layers: [2, 2]};"
      "model.layer_sizes=[{layers: [1, 3], latent: {rope_dim: 0}}, {layers: 3, shared_kv: true}];";
  EXPECT_EQ(stage_sends(job, 0), pass_tokens * 2 * (7168 + 512));
}

TEST(SharedKv, ALaterStageCachesACopy) {
  EXPECT_EQ(item_bytes(shared_kv + "workload.kind=decode; gpus=2; layout={pipeline: 2, stage_layers: [1, 7]};"
                                   "model.layer_sizes=[{layers: [1, 2, 3, 4, 5, 6, 7], shared_kv: true}]",
                       MemoryItem::kv_cache),
            kv_bytes);
}

TEST(SharedPicks, CrossABoundaryAndHaveNoGradient) {
  const std::string job =
      "model={base: deepseek-v3, layers: 2, indexer: {heads: 64, dim: 128, top_k: 2048}};"
      "model.layer_sizes=[{layers: 1, indexer: {heads: 64, dim: 128, top_k: 2048, shared: true}}];"
      "gpus=2; layout.pipeline=2;";
  EXPECT_EQ(stage_sends(job, 0), pass_tokens * (2 * 7168 + 4 * 2048));
  EXPECT_EQ(stage_sends(job, 1, Pass::backward), pass_tokens * 2 * 7168);
}

/// Some of the above on one model.
std::string random_frame(RandomJobs& random) {
  const std::string none;
  return InOrder{"{}{}{}{}{}{}",
                 random.pick({none, latent_experts + "model.expert_latent=512;"}),
                 random.pick({"", "model.residual_streams=4;", "model.residual_block=3;"}),
                 random.pick({"", "model.per_layer_inputs.width=256;"}),
                 random.pick({"", "model.mtp_layers=2;"}),
                 random.pick({none, shared_kv}),
                 random.pick({none, eight_images, eight_images + "workload.images.frozen_tower=true;",
                              eight_images + "model.vision.window=64; model.vision.parameters=400000000;"})}
      .text;
}

// The step is built from the units' programs and the count from formulas, so each checks the other.
TEST(ModelUnits, AnIdealPrefillDoesTheCountedFlops) {
  RandomJobs random(1);
  for (int draw = 0; draw < 20; ++draw) {
    const std::string job =
        InOrder{"{}workload.kind=prefill;{}", random_frame(random), random.pick({"", "workload.chunk=2K"})}.text;
    EXPECT_NEAR(predict(small_llama(job)).mfu(), 1, 0.005) << job;
  }
}

TEST(ModelUnits, BoundsAgreeWithTheWalkAndTheFastPathWithTheExactOne) {
  RandomJobs random(2);
  for (int draw = 0; draw < 16; ++draw) {
    const std::string settings =
        InOrder{"{}software={{base: {}, recompute: {}}}; gpus=4; layout={{{}}};", random_frame(random),
                random.pick({"megatron", "torchtitan", "huggingface"}), random.pick({"none", "selective", "full"}),
                random.pick({"pipeline: 4", "pipeline: 2, virtual_stages: 2, ring: 2", "tensor: 2, ulysses: 2"})}
            .text;
    Job job = small_llama(settings);
    const Prediction fast = predict(job);
    EXPECT_NEAR(predict(job, {.exact = true}).step_s / fast.step_s, 1, 0.02) << settings;
    for (const double share : {0.99, 1.01}) {
      job.cluster.gpu.memory_bytes = share * fast.memory.needed_bytes() / (1 - job.software.headroom);
      EXPECT_EQ(fits_with_headroom(job, partition_of(job)), share > 1) << settings;
    }
  }
}

}  // namespace
}  // namespace ringsim::test::model_units
