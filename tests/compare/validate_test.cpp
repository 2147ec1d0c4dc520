#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "sim/core/files.hpp"
#include "sim/plan/planner.hpp"
#include "tests/support/support.hpp"
#include "validation/compare/comparison.hpp"
#include "validation/compare/runner_job.hpp"
#include "validation/runner/cpu_device.hpp"
#include "validation/runner/in_process_backend.hpp"
#include "validation/runner/measure.hpp"

namespace ringsim {
namespace {

using ::testing::HasSubstr;

// Each rank has 1,024 tokens. A step's kernel is 4 x 1024^2 x 128 x 8 = 2^32 FLOPs, which is 1 ms, and a block of K and
// V is 1024 x 8 x 256 x 2 = 2^22 bytes, which is 2 ms. Three hops and the last kernel make 7 ms, 4 ms of it compute.
constexpr const char* closed_form = R"(
model: {base: llama-3.1-8b, heads: 8, kv_heads: 8, head_dim: 128}
cluster:
  base: dgx-h100
  gpu: {base: h100, peak_flops: 4.294967296TFLOP/s}
  nvlink_bandwidth: 2.097152GB/s
  nvlink_latency: 0us
gpus: 4
workload: {kind: attention, context: 4K, mask: none, backward: false}
layout: {ring: 4}
software: ideal
)";

class Validate : public testing::Test {
 protected:
  void SetUp() override {
    scratch.write("scenario.yaml", closed_form);
    ASSERT_EQ(ringsim("export scenario.yaml -o job.json").status, 0);
    const MeasuredRank rank{"node", "NVIDIA H100 80GB HBM3", 8e-3, 5e-3, 3 << 22};
    measurement = {.job = read_job_file(scratch.path() / "job.json"), .seconds = 8e-3, .ranks = {4, rank}};
  }

  test::Outcome ringsim(const std::string& arguments) {
    scratch.write("measured.json", format_measurement(measurement));
    return test::shell("ringsim " + arguments, scratch.path());
  }

  void expect_refusal(const std::string& arguments, const std::string& message) {
    const test::Outcome outcome = ringsim(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(outcome.out, "");
  }

  test::Scratch scratch;
  Measurement measurement;
};

TEST_F(Validate, SetsTheClosedFormAgainstTheMeasurement) {
  const test::Outcome outcome = ringsim("validate scenario.yaml measured.json --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto json = nlohmann::json::parse(outcome.out);
  EXPECT_NEAR(json["predicted_s"], 7e-3, 1e-9);
  EXPECT_EQ(json["measured_s"], 8e-3);
  EXPECT_NEAR(json["error"], -0.125, 1e-6);
  EXPECT_NEAR(json["compute"]["predicted_s"], 4e-3, 1e-9);
  EXPECT_NEAR(json["compute"]["measured_s"], 5e-3, 1e-9);
  EXPECT_NEAR(json["transfer"]["predicted_s"], 3e-3, 1e-9);
  EXPECT_NEAR(json["transfer"]["measured_s"], 3e-3, 1e-9);
  EXPECT_EQ(json["sent"]["predicted_bytes"], 3 << 22);
  EXPECT_EQ(ringsim("validate scenario.yaml measured.json --tolerance 0.13").status, 0);
  const test::Outcome beyond = ringsim("validate scenario.yaml measured.json --tolerance 12%");
  EXPECT_EQ(beyond.status, 1);
  EXPECT_THAT(beyond.out, HasSubstr("-12.5%"));
}

TEST_F(Validate, ATraceHoldsTheMeasurementBesideItsOwnPredictionOnly) {
  expect_refusal("trace measured.json -o trace.json", "no rank has spans");
  measurement.ranks[0].spans = {{.name = "attention", .phase = "forward", .end_s = 1.25e-3}};
  ASSERT_EQ(ringsim("trace measured.json scenario.yaml -o trace.json").status, 0);
  const auto trace = nlohmann::json::parse(read_text_file(scratch.path() / "trace.json"));
  std::map<int, double> attention_us;
  for (const auto& event : trace["traceEvents"]) {
    if (event["name"] == "attention" && event["dur"] < 2000) attention_us[event["pid"]] += event["dur"].get<double>();
  }
  EXPECT_EQ(attention_us[1], 1250);
  EXPECT_NEAR(attention_us[2], 4000, 0.01);
  expect_refusal("trace measured.json scenario.yaml --context 8K -o trace.json", "in the measurement");
}

TEST_F(Validate, RefusesAMeasurementOfAnotherJobDeviceOrBackEnd) {
  const std::string command = "validate scenario.yaml measured.json ";
  expect_refusal(command + "--context 8K", "attention.documents is [4096] in the measurement and [8192]");
  expect_refusal(command + "--set layout.tokens=striped", "attention.tokens");
  expect_refusal(command + "--cluster dgx-a100", "it is of the device 'NVIDIA H100");
  expect_refusal(command + "--cluster local", "it is of the back end nccl");
  expect_refusal("validate scenario.yaml job.json", "is not a measurement");
  measurement.ranks.back().device = "NVIDIA H100 PCIe";
  expect_refusal(command, "NVIDIA H100 PCIe");
  measurement.job = {.moe = MoeJob{4, 8, 8, 8, 1, 4}};
  expect_refusal(command, "the scenario has no MoE layer");
}

TEST_F(Validate, WhatAScenarioLeavesOpenIsTakenFromTheMeasurement) {
  const auto expect_same = [&](const std::string& given, const std::string& layout) {
    const std::string open = "--model llama-3.1-8b --gpus 8 --context 32K " + given;
    const std::string pinned = open + " --set 'layout=" + layout + "'";
    ASSERT_EQ(ringsim("export -o job.json " + pinned).status, 0);
    measurement.job = read_job_file(scratch.path() / "job.json");
    measurement.ranks.resize(measurement.job.attention->ranks, measurement.ranks[0]);
    const auto predicted_s = [&](const std::string& scenario) {
      const test::Outcome outcome = ringsim("validate measured.json --json " + scenario);
      EXPECT_NE(outcome.status, 2) << outcome.err;
      return nlohmann::json::parse(outcome.out)["predicted_s"];
    };
    EXPECT_EQ(predicted_s(open), predicted_s(pinned)) << layout;
  };
  expect_same("", "{tensor: 2, ring: 2, ulysses: 2, tokens: striped, order: [ring, tensor]}");
  expect_same("--set workload.batch=8", "{ring: 4, pipeline: 2}");
  expect_same("--set workload.kind=decode --set workload.batch=4 --set layout.ring=8", "{ring: 8, exchange: pass_kv}");
}

TEST_F(Validate, PredictsTheKernelAndTheRunnerThatRan) {
  const std::string real = "scenario.yaml --set software=ring-flash-attn --cluster dgx-h100 --context 64K ";
  ASSERT_EQ(ringsim("export " + real + "-o job.json").status, 0);
  measurement.job = read_job_file(scratch.path() / "job.json");
  EXPECT_EQ(measurement.job.attention->kernel, AttentionKernel::fa2);
  const auto validated = [&] {
    return nlohmann::json::parse(ringsim("validate " + real + "measured.json --json").out);
  };
  const auto step_s = [&](const std::string& settings) {
    return nlohmann::json::parse(ringsim("run " + real + settings + " --json").out)["step_time_s"].get<double>();
  };
  // That software is plain PyTorch with FlashAttention-2, like the PyTorch runner, which also reads and writes each
  // of its four outputs once more. Both runners send one message a hop, on streams with priority.
  const std::string runners_hops = " --set software.ring_sends=batched --set software.ring_priority=true";
  measurement.runner = RunnerKind::pytorch;
  const double copies_at_rating_s = 4 * 4.0 * 16384 * 8 * 128 / 3.35e12;
  EXPECT_NEAR((validated()["predicted_s"].get<double>() - step_s(runners_hops)) / copies_at_rating_s, 1.25, 0.25);
  EXPECT_EQ(validated()["runner"], "pytorch");

  measurement.runner = RunnerKind::native;
  measurement.job.attention->kernel = AttentionKernel::cudnn;
  const nlohmann::json native = validated();
  EXPECT_DOUBLE_EQ(native["predicted_s"],
                   step_s("--set 'software={base: ring-flash-attn, attention_kernel: cudnn, fused_merge: true, "
                          "launch_time: 10us, ring_step_host_time: 0s}'" +
                          runners_hops));
  EXPECT_EQ(native["kernel"], "cudnn");
  EXPECT_THAT(native["notes"].dump(), HasSubstr("is cudnn; the scenario's is fa2"));
}

TEST_F(Validate, PythonsLaunchesOutlastShortKernelsOnAGpuOnly) {
  const std::string real = "scenario.yaml --set software=megatron ";
  ASSERT_EQ(ringsim("export " + real + "--cluster dgx-h100 -o job.json").status, 0);
  measurement.job = read_job_file(scratch.path() / "job.json");
  measurement.runner = RunnerKind::pytorch;
  const auto validated = [&](const std::string& cluster) {
    return nlohmann::json::parse(ringsim("validate " + real + "measured.json --json --cluster " + cluster).out);
  };
  // Four steps of one kernel and a merge of seven operators, and three hops.
  const nlohmann::json on_gpus = validated("dgx-h100");
  EXPECT_NEAR(on_gpus["predicted_s"], 4 * 200e-6 + (4 * 8 + 3) * 15e-6, 1e-9);
  EXPECT_THAT(on_gpus["notes"].dump(), HasSubstr("on the host"));
  measurement.backend = BackendKind::cpu;
  for (MeasuredRank& rank : measurement.ranks) rank.device = "cpu";
  const nlohmann::json on_cpus = validated("cpu");
  EXPECT_EQ(on_cpus["scenario"]["software"]["launch_time"], "0s");
  EXPECT_THAT(on_cpus["notes"].dump(), HasSubstr("has no timings near"));  // that preset is only a guess
}

TEST_F(Validate, PlainOperatorsMergeReturnedOutputsOneAtATime) {
  // Decode's kernel is two launches.
  for (const auto& [kind, kernel_launches] : {std::pair("prefill", 1), {"decode", 2}}) {
    const std::string real = fmt::format(
        "scenario.yaml --cluster dgx-h100 --set software=serving --set layout.exchange=pass_q "
        "--set 'workload={{kind: {}, context: 1K, batch: 4}}' ",
        kind);
    ASSERT_EQ(ringsim("export " + real + "-o job.json").status, 0);
    measurement.job = read_job_file(scratch.path() / "job.json");
    measurement.runner = RunnerKind::pytorch;
    const auto json = nlohmann::json::parse(ringsim("validate " + real + "measured.json --json").out);
    // Four steps, three hops, the all-to-all, and four merges of seven operators.
    EXPECT_NEAR(json["predicted_s"], 4 * 200e-6 + (4 * kernel_launches + 3 + 1 + 4 * 7) * 15e-6, 1e-9) << kind;
  }
}

TEST_F(Validate, AFrameworksShortcutsAreNotTheRunners) {
  // torchtitan keeps the gathered K and V for backward. The runner gathers them again, and reduces their gradients.
  const std::string real = "scenario.yaml --set software=torchtitan --set workload.backward=true ";
  ASSERT_EQ(ringsim("export " + real + "-o job.json").status, 0);
  measurement.job = read_job_file(scratch.path() / "job.json");
  const auto json = nlohmann::json::parse(ringsim("validate " + real + "measured.json --json").out);
  EXPECT_EQ(json["sent"]["predicted_bytes"], 3 * (3 << 22));
}

// A rank's 1,024 tokens each pick all 4 experts. The router is 2 x 1024 x 4 x 1024 = 2^23 FLOPs, and a rank's expert
// 6 x 4096 x 1024 x 512 = 3 x 2^32, which is 3 ms. 3,072 rows of 2,048 bytes go out and come back: 3 ms each way.
constexpr const char* moe_closed_form =
    "scenario.yaml --set 'model={base: mixtral-8x7b, hidden: 1024, experts: 4, top_k: 4, expert_ffn: 512}' "
    "--set 'workload={kind: train, context: 1K, backward: true}' --set 'layout={ring: 1, expert: 4}' ";

TEST_F(Validate, SetsAnMoeLayersClosedFormAgainstItsMeasurement) {
  const std::string scenario = moe_closed_form;
  ASSERT_EQ(ringsim("export " + scenario + "-o job.json").status, 0);
  measurement.job = {.moe = read_job_file(scratch.path() / "job.json").moe};
  const test::Outcome outcome = ringsim("validate " + scenario + "measured.json --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto json = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(json["layer"], "moe");
  EXPECT_NEAR(json["compute"]["predicted_s"], 3e-3 + 1e-3 / 512, 1e-9);
  EXPECT_NEAR(json["transfer"]["predicted_s"], 6e-3, 1e-9);
  EXPECT_NEAR(json["predicted_s"], 9e-3 + 1e-3 / 512, 1e-9);
  EXPECT_EQ(json["sent"]["predicted_bytes"], 2 * 3072 * 2048);
  EXPECT_THAT(ringsim("validate " + scenario + "measured.json").out, HasSubstr("the MoE layer on 4 rank(s)"));

  measurement.ranks[0].spans = {{.name = "route", .phase = "routing", .end_s = 1e-3}};
  ASSERT_EQ(ringsim("trace measured.json " + scenario + "-o trace.json").status, 0);
  const auto trace = nlohmann::json::parse(read_text_file(scratch.path() / "trace.json"));
  double predicted_us = 0;
  for (const auto& event : trace["traceEvents"]) {
    if (event["name"] == "experts") predicted_us += event["dur"].get<double>();
  }
  EXPECT_NEAR(predicted_us, 9002, 0.1);
  expect_refusal("validate " + scenario + "measured.json --set workload.context=2K",
                 "moe.tokens is 1024 in the measurement");
}

TEST_F(Validate, SetsADecodeStepsClosedFormAgainstItsMeasurement) {
  // A rank has one of four sequences. Each step's kernel is 4 x 1024 x 128 x 8 = 2^22 FLOPs, and the four sequences'
  // keys are 2^24 bytes, which is 8 ms.
  const std::string scenario =
      "scenario.yaml --set 'workload={kind: decode, context: 4K, batch: 4}' --set layout.exchange=pass_kv ";
  ASSERT_EQ(ringsim("export " + scenario + "-o job.json").status, 0);
  measurement.job = read_job_file(scratch.path() / "job.json");
  const auto json = nlohmann::json::parse(ringsim("validate " + scenario + "measured.json --json").out);
  EXPECT_NEAR(json["predicted_s"], 3 * 8e-3 + 1e-3 / 1024, 1e-9);
  EXPECT_NEAR(json["compute"]["predicted_s"], 4e-3 / 1024, 1e-9);
  EXPECT_EQ(json["sent"]["predicted_bytes"], 3 << 24);
  expect_refusal("validate scenario.yaml measured.json", "it is of another job");
}

TEST_F(Validate, TakesTheFilesOfTheFirstRelease) {
  const std::filesystem::path folder = test::source_dir() / "tests/compare/fixtures";
  const RunnerJob job = read_job_file(folder / "job-0.1.0.json");
  for (const char* layer : {"attention", "moe"}) {
    const std::filesystem::path file = folder / fmt::format("{}-0.1.0.json", layer);
    const Measurement measured = read_measurement(file);
    EXPECT_EQ(measured.runner, RunnerKind::native);
    EXPECT_TRUE(measured.job.attention == job.attention || measured.job.moe == job.moe);
    const test::Outcome outcome =
        ringsim(fmt::format("validate '{}' '{}' --tolerance 1000", (folder / "scenario.yaml").string(), file.string()));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
}

TEST_F(Validate, ExportLeadsWithThePyTorchRunner) {
  EXPECT_THAT(ringsim("export scenario.yaml -o job.json").out,
              testing::ContainsRegex("torchrun --nproc-per-node 4 -m ringsim.ring job.json --check -o measured.json.*"
                                     "python -m ringsim.bench job.json.*mpirun -n 4 ringsim-ring job.json"));
  EXPECT_THAT(ringsim("export scenario.yaml --gpus 16 -o job.json").out, HasSubstr("--nnodes 2 --nproc-per-node 8"));
  EXPECT_THAT(ringsim("export scenario.yaml --cluster local -o job.json").out, testing::Not(HasSubstr("torchrun")));
}

TEST_F(Validate, OnOneGpuTheRanksComputeAddsUp) {
  measurement.backend = BackendKind::local;
  for (MeasuredRank& rank : measurement.ranks) rank.compute_s = 1e-3;
  const auto json = nlohmann::json::parse(ringsim("validate scenario.yaml measured.json --cluster local --json").out);
  EXPECT_NEAR(json["compute"]["measured_s"], 4e-3, 1e-9);
}

TEST_F(Validate, ChecksTheFiguresOfAUsersOwnJob) {
  const double peak_bytes = nlohmann::json::parse(ringsim("run scenario.yaml --json").out)["peak_memory_bytes"];
  const test::Outcome outcome =
      ringsim(fmt::format("validate scenario.yaml --step-time 7ms --peak-memory {}B --json", 2 * peak_bytes));
  EXPECT_EQ(outcome.status, 1);
  const auto json = nlohmann::json::parse(outcome.out);
  EXPECT_NEAR(json["error"], 0, 1e-6);
  EXPECT_NEAR(json["peak_memory"]["error"], -0.5, 1e-9);
  const double reserved_bytes = nlohmann::json::parse(ringsim("run scenario.yaml --json").out)["reserved_memory_bytes"];
  const test::Outcome reserved =
      ringsim(fmt::format("validate scenario.yaml --reserved-memory {}B --json", 4 * reserved_bytes));
  EXPECT_EQ(reserved.status, 1);
  EXPECT_NEAR(nlohmann::json::parse(reserved.out)["reserved_memory"]["error"], -0.75, 1e-9);
  EXPECT_EQ(ringsim("validate scenario.yaml --step-time 7.5ms").status, 0);
  EXPECT_EQ(ringsim("validate scenario.yaml --step-time 14ms").status, 1);
  expect_refusal("validate scenario.yaml --step-time 7", "--step-time");
  expect_refusal("validate scenario.yaml --step-time 0s", "above 0");
  expect_refusal("validate scenario.yaml measured.json --step-time 7ms", "not both");
  expect_refusal("validate scenario.yaml", "what to compare it with");
  expect_refusal("export scenario.yaml -o scenario.yaml", "is the scenario");
}

Job job_in(const std::filesystem::path& file) { return predict_scenario(read_scenario(test::shipped(), {file})).job; }

TEST(Export, TakesOneStagesAttentionAndOneExpertGroupOfATrainingJob) {
  const test::Scratch scratch;
  const ExportedJob exported = exported_job(job_in(scratch.write("scenario.yaml", R"(
model: mixtral-8x7b
gpus: 64
workload: {context: 32K}
layout: {tensor: 2, ulysses: 2, ring: 4, pipeline: 2, expert: 8}
)")));
  const AttentionJob& attention = *exported.layers.attention;
  EXPECT_EQ(attention.ranks, 32);
  EXPECT_EQ(attention.ulysses_stride, 2);
  EXPECT_EQ(attention.ring_stride, 4);
  EXPECT_EQ(attention.scheme.heads.heads, 16);
  EXPECT_EQ(exported.layers.moe, (MoeJob{8, 32768 / 16, 4096, 14336, 2, 8}));
  const AttentionShape diagonal{1, 8192, 8192, 8, 2, 128, 128, Mask::causal};
  EXPECT_TRUE(exported.kernels.attention.contains({diagonal, Pass::backward}));
  EXPECT_FALSE(exported.kernels.gemms.empty());
}

TEST(Export, TheRunnersLayersTakeNoScheduleOrOverlapFromTheJob) {
  const test::Scratch scratch;
  const auto job_with = [&](const char* schedule, bool overlaps) {
    return job_in(scratch.write(
        "scenario.yaml", fmt::format("model: {{base: mixtral-8x7b, layers: 4}}\ngpus: 8\nworkload: {{context: 4K}}\n"
                                     "layout: {{ring: 2, pipeline: 2, virtual_stages: 2, expert: 4, schedule: {}}}\n"
                                     "software: {{base: megatron, overlap_dispatch: {}}}",
                                     schedule, overlaps)));
  };
  const Job plain = job_with("1f1b", false);
  const Job paired = job_with("dualpipe_v", true);
  EXPECT_EQ(format_job_file(exported_job(paired).layers), format_job_file(exported_job(plain).layers));
  EXPECT_EQ(predict(runner_moe(paired)->for_simulator).step_s, predict(runner_moe(plain)->for_simulator).step_s);
}

TEST(Export, WhatItWritesRunsAndMatchesTheOneRankResult) {
  const test::Scratch scratch;
  for (const char* rest : {"workload: {context: 50}\nlayout: {ring: 3, tensor: 2, ulysses: 2, expert: 4}",
                           "workload: {kind: prefill, context: 90, cached: 50}\nlayout: {ring: 4, exchange: pass_q}",
                           "workload: {documents: [9, 30, 4]}\nlayout: {ring: 6, inner_ring: 2, pipeline: 2}",
                           "workload: {context: 64, documents: {sample: [7, 20]}}\nlayout: {ring: 2, ulysses: 3}"}) {
    SCOPED_TRACE(rest);
    const std::string model = "{base: mixtral-8x7b, hidden: 48, heads: 12, kv_heads: 4, head_dim: 8, ffn: 16}";
    const Job job = job_in(scratch.write("scenario.yaml", fmt::format("model: {}\ngpus: 24\n{}", model, rest)));
    const RunnerJob both = read_job_file(scratch.write("job.json", format_job_file(exported_job(job).layers)));
    for (const RunnerJob& layer : {RunnerJob{both.attention}, RunnerJob{.moe = both.moe}}) {
      runner::Watchdog watchdog;
      const int ranks = layer.moe ? layer.moe->ranks : layer.attention->ranks;
      const auto backend = runner::in_process_backend(runner::cpu_device(), ranks, watchdog, 1);
      const Measurement measured = runner::measure(layer, *backend, {true, 0, 1}, watchdog);
      EXPECT_FALSE(measured.check_differences.empty());
      const Figure sent = *compare_with_runner(job, measured).sent_bytes;
      // Only the mean of the routing can be predicted.
      EXPECT_NEAR(sent.measured, sent.predicted, layer.moe ? 0.4 * sent.predicted : 0);
    }
  }
}

TEST(Export, AWindowedRingStopsUnlessItsFileIsOfAnEarlierRelease) {
  const test::Scratch scratch;
  for (const char* chunked : {"false", "true"}) {
    const Job job = job_in(scratch.write(
        "scenario.yaml", fmt::format("model: {{base: mistral-7b-v0.1, heads: 4, kv_heads: 2, head_dim: 8, window: 12, "
                                     "chunked: {}}}\ngpus: 8\nworkload: {{context: 64}}\n"
                                     "layout: {{ring: 8, tokens: contiguous}}\nsoftware: {{window_stops_ring: true}}",
                                     chunked)));
    const std::string text = format_job_file(exported_job(job).layers);
    const RunnerJob layer = read_job_file(scratch.write("job.json", text));
    // A window of 12 reaches into two earlier slices of 8, and a chunk into one.
    EXPECT_EQ(ring_steps(layer.attention->scheme).behind, layer.attention->scheme.sequence.chunked ? 1 : 2);
    EXPECT_EQ(layer.attention->scheme.sequence.chunked, chunked == std::string("true"));
    runner::Watchdog watchdog;
    const auto backend = runner::in_process_backend(runner::cpu_device(), 8, watchdog, 1);
    const Figure sent = *compare_with_runner(job, runner::measure(layer, *backend, {true, 0, 1}, watchdog)).sent_bytes;
    EXPECT_EQ(sent.measured, sent.predicted);

    auto earlier = nlohmann::json::parse(text);
    for (const char* key : {"chunked", "window_stops_ring"}) ASSERT_EQ(earlier["attention"].erase(key), 1);
    EXPECT_EQ(ring_steps(read_job_file(scratch.write("job.json", earlier.dump())).attention->scheme).behind, 7);
  }
}

TEST(Export, ADecodeStepRunsAndSendsWhatIsPredicted) {
  struct Case {
    const char* model;
    const char* rest;
    std::int64_t cached;
    int heads;
  };
  const char* gqa = "{base: llama-3.1-8b, layers: 2, heads: 8, kv_heads: 2, head_dim: 8}";
  const char* windowed = "{base: llama-3.1-8b, layers: 2, heads: 8, kv_heads: 2, head_dim: 8, window: 10}";
  const std::vector<Case> cases{
      {gqa, "gpus: 4\nlayout: {ring: 4}", 52, 8},
      {gqa, "gpus: 8\nlayout: {ring: 4, pipeline: 2, exchange: pass_kv}\nsoftware: {base: serving, kv_cache: fp8}", 52,
       8},
      {windowed, "gpus: 8\nlayout: {ring: 4, ulysses: 2, exchange: all_gather}", 12, 8},
      {gqa,
       "gpus: 12\nlayout: {tensor: 4, ring: 3, order: [ring, tensor, ulysses, data, pipeline]}\nsoftware: {base: "
       "serving, shard_kv_cache: true}",
       54, 4},
      {"deepseek-v3",
       "gpus: 4\nlayout: {tensor: 2, ring: 2, exchange: pass_kv}\nsoftware: {base: serving, shard_kv_cache: true}", 52,
       128}};
  const test::Scratch scratch;
  for (const Case& one : cases) {
    SCOPED_TRACE(one.rest);
    const Job job = job_in(scratch.write(
        "scenario.yaml",
        fmt::format("model: {}\nworkload: {{kind: decode, context: 50, batch: 5}}\n{}", one.model, one.rest)));
    const RunnerJob layer{
        read_job_file(scratch.write("job.json", format_job_file(exported_job(job).layers))).attention};
    EXPECT_EQ(layer.attention->scheme.sequence.cached, one.cached);
    EXPECT_EQ(layer.attention->scheme.heads.heads, one.heads);
    runner::Watchdog watchdog;
    const auto backend = runner::in_process_backend(runner::cpu_device(), layer.attention->ranks, watchdog, 1);
    const Measurement measured = runner::measure(layer, *backend, {true, 0, 1}, watchdog);
    EXPECT_LT(measured.check_differences.at("out"), 1e-2);
    const Figure sent = *compare_with_runner(job, measured).sent_bytes;
    EXPECT_EQ(sent.measured, sent.predicted);
  }
}

TEST(Export, TheGpuChecksJobsAreThoseOfItsScenarios) {
  int jobs = 0;
  for (std::filesystem::path path : std::filesystem::directory_iterator(test::source_dir() / "validation/gpu_check")) {
    if (path.extension() != ".yaml") continue;
    const ExportedJob exported = exported_job(job_in(path));
    path.replace_extension(".json");
    EXPECT_EQ(read_job_file(path), exported.layers) << "export " << path << " again";
    EXPECT_EQ(read_kernel_requests(path).attention, exported.kernels.attention) << "export " << path << " again";
    ++jobs;
  }
  EXPECT_GT(jobs, 0);
}

}  // namespace
}  // namespace ringsim
