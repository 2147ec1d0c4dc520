#include <gtest/gtest.h>

#include <algorithm>

#include "sim/predict/memory_course.hpp"
#include "sim/predict/step_timeline.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

// A Llama without a vocabulary, so that every stage has the same work, on links too fast to matter.
const std::string even_stages =
    "model={base: llama-3.1-8b, vocab: 0}; software=ideal; workload.context=8K; gpus=4; layout.pipeline=4;"
    "cluster={base: dgx-h100, nvlink_bandwidth: 900TB/s, nvlink_latency: 1ns};";
// One stage's forward pass, its whole backward pass, and the gradients of its weights.
constexpr double stage_w_s = 8 * 2 * llama_layer_matrices * 8192 / h100_flops_per_s;
constexpr double stage_attention_s = 8 * causal_pairs(8192) * llama_pair_flops / h100_flops_per_s;
constexpr double stage_f_s = stage_w_s + stage_attention_s;
constexpr double stage_b_s = 2 * stage_w_s + 2.5 * stage_attention_s;

void expect_bubble(const std::string& settings, int micro_batches, double bubble_s) {
  const Prediction prediction =
      predict(job_with(even_stages + settings + fmt::format("workload.batch={}", micro_batches)));
  EXPECT_NEAR(prediction.time[TimePart::bubble] / bubble_s, 1, 0.01) << settings;
  EXPECT_NEAR(prediction.step_s / (micro_batches * (stage_f_s + stage_b_s) + bubble_s), 1, 0.005) << settings;
}

// The table in the README of deepseek-ai/DualPipe, whose count of stages is that of the chunks here.
TEST(Pipelines, HaveThePublishedBubbles) {
  for (const int micro_batches : {12, 1001}) {
    expect_bubble("", micro_batches, 3 * (stage_f_s + stage_b_s));
    expect_bubble("layout.schedule=zero_bubble; layout.virtual_stages=1;", micro_batches,
                  3 * (stage_f_s + stage_b_s - 2 * stage_w_s));
  }
}

// DualPipe's figure takes a forward pass to last as long as the gradient of its input, as it does without attention.
TEST(Pipelines, TheVsHaveThePublishedBubblesWhereTheThreeTasksTakeEquallyLong) {
  const auto bubble_in_tasks = [](const char* settings) {
    const Prediction prediction = predict(job_with(even_stages + "workload.batch=12;" + settings));
    return prediction.time[TimePart::bubble] / (stage_w_s / 2);
  };
  EXPECT_NEAR(bubble_in_tasks("model.window=1; layout.schedule=dualpipe_v"), 3 * (3 + 2 - 3), 0.05);
  EXPECT_LT(bubble_in_tasks("layout.schedule=dualpipe_v"), 3 * (stage_f_s + 2 * stage_b_s - 3 * stage_w_s) / stage_w_s);
  // Qi et al., "Zero Bubble Pipeline Parallelism", section 6: only the first micro-batch's way to the tip is left.
  EXPECT_NEAR(bubble_in_tasks("model.window=1; layout.schedule=zero_bubble"), 3, 0.05);
}

// Counted in PyTorch 2.16: stage_backward_weight() runs a checkpointed layer once for each of its parameters.
// torchtitan's Llama has seven: two norms, wqkv, wo, w1, w2 and w3.
TEST(Pipelines, TorchtitanRunsACheckpointAgainForEachDeferredWeight) {
  const auto kernels_s = [](const std::string& settings) {
    return predict(job_with("model={base: llama-3.1-8b, layers: 8, vocab: 0}; gpus=2; layout.pipeline=2;"
                            "workload={context: 8K, batch: 8}; software={base: torchtitan, compile: false};"
                            "layout.virtual_stages=2;" +
                            settings))
        .time[TimePart::attention];
  };
  // Documents differ between micro-batches, and so do the runs of their checkpoints.
  for (const std::string documents : {"", "workload.documents={sample: [100, 8000]};"}) {
    const double kept_s = kernels_s(documents);
    const double forward_s = kernels_s(documents + "software.recompute=full") - kept_s;
    const std::string split = documents + "layout.schedule=zero_bubble;";
    EXPECT_NEAR(kernels_s(split) / kept_s, 1, 0.01);
    EXPECT_NEAR((kernels_s(split + "software.recompute=full") - kept_s) / forward_s, 1 + 7, 0.1);
    const std::string once = "software.modules=transformer_engine; software.recompute=full;";
    EXPECT_NEAR(kernels_s(split + once) / kernels_s(documents + once), 1, 0.01);
  }
}

// There, all but one of a layer's runs were alive at once.
TEST(Pipelines, TorchtitanHoldsWhatEachOfThoseRunsSaves) {
  const auto memory_of = [](int layers, const std::string& settings) {
    return memory_with(
        fmt::format("model={{base: llama-3.1-8b, layers: {}, vocab: 0}}; workload.context=32K;"
                    "software={{base: torchtitan, compile: false}}; {}",
                    layers, settings));
  };
  const double layer_bytes = memory_of(2, "gpus=1")[MemoryItem::activations] / 2;
  const Memory split = memory_of(4, "gpus=2; layout={pipeline: 2, schedule: zero_bubble}; software.recompute=full");
  EXPECT_NEAR(split[MemoryItem::working_layer] / layer_bytes, 7, 1);
}

TEST(Pipelines, DeferredGradientsKeepTheirActivations) {
  const auto kept = [](const std::string& settings) {
    return memory_with(even_stages + "workload.batch=16;" + settings)[MemoryItem::activations];
  };
  // Every stage holds as many as 1F1B's first. The last has four micro-batches' gradients of products' outputs too.
  const double gradient_bytes = 8 * 2.0 * 8192 * (4096 + 2 * 1024 + 4096 + 2 * 14336 + 4096);
  EXPECT_NEAR(kept("layout.schedule=zero_bubble; layout.virtual_stages=1") / (kept("") + 4 * gradient_bytes), 1, 0.01);
  EXPECT_NEAR(kept("layout.schedule=dualpipe_v") / kept(""), 9.0 / 8, 0.02);
}

const std::string eight_experts =
    "model={base: mixtral-8x7b, layers: 8, vocab: 0}; software=ideal; gpus=8; layout.expert=8;"
    "workload={context: 8K, routing: balanced}; cluster={base: dgx-h100, nvlink_latency: 1ns};";

/// What one more micro-batch adds to a step.
double micro_batch_seconds(double link_bytes_per_s, bool overlaps) {
  const auto seconds = [&](int batch) {
    return seconds_with(eight_experts + fmt::format("cluster.nvlink_bandwidth={}GB/s; software.overlap_dispatch={};"
                                                    "workload.batch={}",
                                                    link_bytes_per_s / 1e9, overlaps, batch));
  };
  return seconds(32) - seconds(24);
}

TEST(OverlappedDispatch, APairTakesTheLongerOfItsKernelsAndItsTransfers) {
  const double sent_bytes = 8 * 4 * (7.0 / 8) * 2 * 8192 * 4096 * 2;
  const double kernels_s = micro_batch_seconds(900e12, false);
  EXPECT_NEAR(micro_batch_seconds(200e9, false) / (kernels_s + sent_bytes / 200e9), 1, 1e-3);
  EXPECT_NEAR(micro_batch_seconds(200e9, true) / kernels_s, 1, 1e-3);
  EXPECT_NEAR(micro_batch_seconds(1e9, true) / (sent_bytes / 1e9), 1, 1e-3);
}

// Gradients go round the stages with no time to spare, so each pair waits for what its last gradients of weights do not
// cover of a send. That chain breaks at the model's first chunk. Outputs leave earlier, and have attention's backward
// pass to hide behind too.
TEST(OverlappedDispatch, SendsBetweenStagesHideBehindTheRestOfAPair) {
  const auto pair_seconds = [](double nic_bytes_per_s, bool exact) {
    const auto seconds = [&](int batch) {
      const Job job = job_with(eight_experts + fmt::format("gpus=4; layout={{pipeline: 2, virtual_stages: 2, expert: "
                                                           "2}}; software.overlap_dispatch=true; workload.batch={};"
                                                           "cluster={{base: dgx-h100, gpus_per_node: 2, nics_per_node: "
                                                           "2, nvlink_bandwidth: 900TB/s, nic_bandwidth: {}GB/s}}",
                                                           batch, nic_bytes_per_s / 1e9));
      return predict(job, {.exact = exact}).step_s;
    };
    return (seconds(48) - seconds(32)) / 16;
  };
  const double weights_s = 2 * 4096.0 * (2 * 4096 + 2 * 1024) * 8192 / h100_flops_per_s;
  constexpr double sent_bytes = 2.0 * 8192 * 4096;
  const double free_s = pair_seconds(1e14, false);
  for (const bool exact : {false, true}) {
    EXPECT_NEAR((pair_seconds(sent_bytes / (0.9 * weights_s), exact) - free_s) / weights_s, 0, 0.02);
    EXPECT_NEAR((pair_seconds(sent_bytes / (2 * weights_s), exact) - free_s) / weights_s, 0.5, 0.02);
  }
}

TEST(OverlappedDispatch, KeepsOneLayerMoreAndNotAMicroBatch) {
  const auto kept = [](const char* settings) {
    return memory_with(eight_experts + "workload.batch=32;" + settings)[MemoryItem::activations];
  };
  EXPECT_NEAR(kept("software.overlap_dispatch=true") / kept(""), 9.0 / 8, 0.01);
}

TEST(OverlappedDispatch, HalfBatchesTakeTheLongerOfTheirKernelsAndTheirTransfers) {
  for (const int sequences : {1, 2}) {
    const auto seconds = [&](double link_bytes_per_s, bool overlaps) {
      return seconds_with(eight_experts +
                          fmt::format("workload.kind=prefill; workload.micro_batch={}; software.overlap_dispatch={};"
                                      "cluster.nvlink_bandwidth={}GB/s",
                                      sequences, overlaps, link_bytes_per_s / 1e9));
    };
    const double sent_bytes = sequences * 8 * 2 * (7.0 / 8) * 2 * 8192 * 4096 * 2;
    EXPECT_NEAR(seconds(300e9, true) / seconds(900e12, false), 1, 1e-3);
    EXPECT_NEAR(seconds(1e9, true) / (sent_bytes / 1e9), 1, 1e-3);
  }
}

TEST(OverlappedDispatch, HalfBatchesOfDecodeReadTheWeightsTwice) {
  const auto seconds = [](int batch, bool overlaps) {
    return seconds_with(eight_experts +
                        fmt::format("workload.kind=decode; workload.batch={}; software.overlap_dispatch={};"
                                    "cluster.nvlink_bandwidth=900TB/s",
                                    batch, overlaps));
  };
  EXPECT_NEAR(seconds(64, true) / (2 * seconds(32, false)), 1, 1e-3);
  EXPECT_EQ(seconds(8, true), seconds(8, false));  // a replica's one sequence cannot be halved
}

TEST(Pipelines, AResultSaysWhatNoMeasuredRunHad) {
  const auto doubts = [](const std::string& settings, const char* what) {
    return std::ranges::count(predict(job_with(eight_experts + settings)).outside_validation, what);
  };
  EXPECT_EQ(doubts("workload.kind=prefill; software.overlap_dispatch=true", "overlapped half batches"), 1);
  EXPECT_EQ(doubts("software.overlap_dispatch=true", "overlapped half batches"), 0);
  EXPECT_EQ(doubts("layout={expert: 4, pipeline: 2, schedule: dualpipe_v}", "the dualpipe_v schedule"), 1);
}

TEST(OverlappedDispatch, ChangesNothingWhereNoTokenTravels) {
  const std::string job = "model=llama-3.1-8b; gpus=8; layout.pipeline=2; workload={context: 4K, batch: 32};";
  EXPECT_EQ(seconds_with(job + "software.overlap_dispatch=true"), seconds_with(job));
}

TEST(Pipelines, RefuseWhatTheyCannotRun) {
  const std::string job = "model=mixtral-8x7b; software=ideal; gpus=8; workload.context=4K; layout.expert=2;";
  for (const auto& [settings, advice] :
       {std::pair("layout.schedule=zero_bubble", "needs a pipeline"),
        {"layout.pipeline=4; layout.schedule=zero_bubble; workload.kind=prefill", "backward passes of training"},
        {"layout.pipeline=4; layout.schedule=dualpipe_v; layout.virtual_stages=1", "two chunks"},
        {"layout.pipeline=4; layout.schedule=dualpipe_v; workload.batch=14", "at least 16 sequences"},
        {"layout.pipeline=4; layout.schedule=zero_bubble; software.overlap_dispatch=true", "dualpipe_v or 1f1b"},
        {"layout.pipeline=4; software.overlap_dispatch=true", "needs virtual stages"}}) {
    const std::string error = input_error_of([text = job + settings] { partition_of(job_with(text)); });
    EXPECT_NE(error.find(advice), std::string::npos) << settings << ": " << error;
  }
  EXPECT_EQ(partition_of(job_with(job + "layout.pipeline=4; layout.schedule=dualpipe_v")).micro_batches, 8);
}

TEST(Pipelines, TheTimelineFillsTheStepAndReachesThePeakOfMemory) {
  RandomJobs(21).for_legal(&RandomJobs::scheduled_step, 25, [](const Job& job, const std::string& settings) {
    const Prediction prediction = predict(job, {.timeline_ranks = 1});
    for (const Timeline::Stage& stage : prediction.timeline->stages) {
      double now_s = 0;
      for (const Timeline::Stretch& stretch : stage.stretches) {
        EXPECT_GE(stretch.start_s, now_s * (1 - 1e-9)) << settings;
        now_s = stretch.start_s;
        for (const BlockRun& run : stretch.blocks) now_s += run.repeats * stage.blocks.at(run.block).seconds;
      }
    }
    if (job.workload.kind != WorkloadKind::train) return;
    const std::vector<MemorySample> course = memory_course(prediction, *prediction.timeline, 200);
    EXPECT_NEAR(std::ranges::max(course, {}, &MemorySample::bytes).bytes / prediction.memory.tensor_bytes(), 1, 1e-6)
        << settings;
  });
}

}  // namespace
}  // namespace ringsim::test
