#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>

#include "sim/report/launch/serving_launch.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

LaunchSettings engine_command(const std::string& settings) {
  return launch_settings(shipped(), predict(job_with(settings))).value();
}

/// A flag's whole number, or 1 without the flag.
int flag_number(const LaunchSettings& launch, const std::string& flag) {
  for (const std::string& setting : launch.settings) {
    if (setting.starts_with(flag + " ")) return std::stoi(setting.substr(flag.size()));
  }
  return 1;
}

TEST(EngineCommands, SglangsTensorGroupAndLimitsAreThoseOfAllItsDataRanks) {
  const std::string job =
      "model=deepseek-v2-lite; gpus=32; layout={tensor: 2, expert: 16}; workload={kind: decode, context: 8K};";
  const LaunchSettings vllm = engine_command(job + "software={base: vllm, token_budget: 4K, max_sequences: 64}");
  EXPECT_THAT(vllm.settings, IsSupersetOf({"--tensor-parallel-size 2", "--data-parallel-size 8", "--nnodes 2",
                                           "--enable-expert-parallel", "--max-num-batched-tokens 4096",
                                           "--max-num-seqs 64", "--gpu-memory-utilization 0.92"}));
  EXPECT_THAT(vllm.usage, testing::StartsWith("2 servers of 16 GPUs"));
  EXPECT_THAT(engine_command(job + "software={base: sglang, token_budget: 4K, max_sequences: 64, memory_fraction: 0.8}")
                  .settings,
              IsSupersetOf({"--tp-size 16", "--attn-dp-size 8", "--ep-size 16", "--chunked-prefill-size 4096",
                            "--max-running-requests 64", "--cuda-graph-max-bs-decode 8", "--mem-fraction-static 0.8"}));
}

TEST(EngineCommands, SglangsTableOfPositionsStaysWithinAGibibyte) {
  const std::string job =
      "model=llama-3.1-8b; gpus=8; layout.tensor=8; software=sglang; workload={kind: decode, context: 1048575};";
  EXPECT_EQ(flag_number(engine_command(job), "--max-running-requests"), 256);
  EXPECT_EQ(flag_number(engine_command(job + "workload.batch=300"), "--max-running-requests"), 300);
}

TEST(EngineCommands, ThePresetsCautionAboutGraphsDoesNotSlowTheServer) {
  const std::string job =
      "model=llama-3.1-8b; gpus=1; layout.tensor=1; workload={kind: decode, context: 1K}; software=";
  EXPECT_THAT(engine_command(job + "vllm").settings, Not(testing::Contains(HasSubstr("graph"))));
  EXPECT_THAT(engine_command(job + "sglang").settings, Not(testing::Contains(HasSubstr("prefill disabled"))));
  EXPECT_EQ(flag_number(engine_command(job + "{base: vllm, largest_graph_tokens: 64}"), "--max-cudagraph-capture-size"),
            64);
  EXPECT_THAT(engine_command(job + "{base: sglang, cuda_graphs: false}").settings,
              IsSupersetOf({"--cuda-graph-backend-decode disabled", "--cuda-graph-backend-prefill disabled"}));
}

TEST(EngineCommands, APrefillsChunkIsTheBudget) {
  const LaunchSettings launch = engine_command(
      "model=llama-3.1-8b; gpus=2; layout={pipeline: 2, stage_layers: [17, 15]}; software=vllm;"
      "workload={kind: prefill, context: 64K, chunk: 512}");
  EXPECT_THAT(launch.settings,
              IsSupersetOf({"--max-num-batched-tokens 512", "--max-num-seqs 512", "--max-model-len 65537",
                            "--pipeline-parallel-size 2", "--pp-microbatch-min-tokens 0"}));
  EXPECT_THAT(launch.environment, testing::ElementsAre("VLLM_PP_LAYER_PARTITION=17,15"));
}

TEST(EngineCommands, WeightsAreQuantizedOnlyWhereTheCheckpointIsNot) {
  const std::string job = "gpus=8; layout.tensor=8; workload={kind: decode, context: 1K}; software=vllm;";
  const std::string llama = job + "model=llama-3.1-8b;";
  EXPECT_THAT(engine_command(llama + "workload.precision=fp8; software.kv_cache=fp8").settings,
              IsSupersetOf({"--quantization fp8_per_tensor", "--kv-cache-dtype fp8"}));
  const LaunchSettings stored = engine_command(job + "model=deepseek-v3; workload.precision=fp8");
  EXPECT_THAT(stored.settings, Not(testing::Contains(HasSubstr("--quantization"))));
  EXPECT_THAT(stored.unmatched, testing::IsEmpty());
  EXPECT_THAT(engine_command(llama + "software.weight_bits=4").unmatched, testing::ElementsAre(HasSubstr("4-bit")));
  EXPECT_THAT(engine_command(job + "model=deepseek-v3; software.weight_bits=16").unmatched,
              testing::ElementsAre(HasSubstr("16-bit")));
  EXPECT_THAT(engine_command(llama + "software.lora_rank=16").unmatched, testing::ElementsAre(HasSubstr("LoRA")));
  // Hopper multiplies this checkpoint's weights in 16 bits.
  EXPECT_THAT(engine_command(job + "model=gpt-oss-20b").unmatched, testing::IsEmpty());
  EXPECT_THAT(engine_command(job + "model=gpt-oss-20b; workload.precision=fp8").unmatched,
              testing::ElementsAre("a checkpoint with 4-bit weights and fp8 products"));
}

TEST(EngineCommands, TheyChooseTheKernelsThatWereTimedOnAmd) {
  const std::string job = "model=llama-3.1-8b; cluster=mi300x; gpus=1; layout.tensor=1; workload.context=1K; software=";
  EXPECT_THAT(engine_command(job + "vllm").environment, testing::Contains("VLLM_ROCM_USE_AITER=1"));
  EXPECT_THAT(engine_command(job + "sglang").environment, testing::Contains("SGLANG_USE_AITER=1"));
}

TEST(EngineCommands, VllmIsNotAskedForAWideCacheOfPooledKeys) {
  const std::string job = "model=deepseek-v4-flash; gpus=8; layout.tensor=8; workload.context=1K; software=vllm;";
  const LaunchSettings wide = engine_command(job);
  EXPECT_THAT(wide.settings, Not(testing::Contains(HasSubstr("--kv-cache-dtype"))));
  EXPECT_THAT(wide.unmatched, testing::ElementsAre(HasSubstr("kv_cache=fp8")));
  EXPECT_THAT(engine_command(job + "software.kv_cache=fp8").unmatched, testing::IsEmpty());
}

TEST(EngineCommands, TheCheckpointMustAllowTheLengthOfTheFlag) {
  const std::string job = "model=mixtral-8x7b; gpus=2; layout.tensor=2; workload.context=32767; software=";
  EXPECT_THAT(engine_command(job + "vllm").unmatched, testing::IsEmpty());
  const LaunchSettings sglang = engine_command(job + "sglang");
  EXPECT_THAT(sglang.unmatched,
              testing::ElementsAre(HasSubstr(std::to_string(flag_number(sglang, "--context-length")))));
}

TEST(EngineCommands, OnlyAnEngineHasThemAndOnlyForInference) {
  const std::string job = "model=llama-3.1-8b; gpus=8; layout.tensor=8; workload.context=1K;";
  for (const char* other :
       {"software=vllm; workload.kind=train", "workload.kind=decode", "workload.kind=decode; software=megatron"})
    EXPECT_FALSE(launch_settings(shipped(), predict(job_with(job + other)))) << other;
}

TEST(EngineCommands, EachPoolHasItsOwnAndARouterJoinsThem) {
  const std::string job =
      "model={base: llama-3.1-8b, name: $(reboot)}; gpus=8; layout.tensor=2; software.draft_tokens=2;"
      "traffic={prompt: 4K, output: 100, concurrency: 2, acceptance: 0.8};";
  const ServingOutcome outcome =
      ServingSimulator().serve(job_with(job + "prefill_pool={gpus: 4, layout: {tensor: 4}, token_budget: 32K}"));
  const LaunchSettings prefill = serving_launch_settings(shipped(), outcome, WorkerRole::prefill).value();
  const LaunchSettings decode = serving_launch_settings(shipped(), outcome, WorkerRole::decode).value();
  EXPECT_EQ(prefill.usage, "1 server of 4 GPUs");
  EXPECT_EQ(decode.usage, "2 servers of 2 GPUs");
  EXPECT_EQ(flag_number(prefill, "--max-num-batched-tokens"), 32768);
  EXPECT_EQ(flag_number(decode, "--max-model-len"), 4196);
  EXPECT_THAT(prefill.settings, testing::Contains(HasSubstr("kv_producer")));
  EXPECT_THAT(decode.settings, testing::Contains(HasSubstr("kv_consumer")));
  EXPECT_THAT(decode.settings, testing::Contains(HasSubstr("\"num_speculative_tokens\": 2")));
  EXPECT_FALSE(serving_launch_settings(shipped(), outcome, WorkerRole::both));
  EXPECT_THAT(serving_launch_text(shipped(), outcome),
              testing::AllOf(HasSubstr("--vllm-pd-disaggregation"), Not(HasSubstr("reboot"))));
  EXPECT_FALSE(serving_router_settings(shipped(), ServingSimulator().serve(job_with(job + "gpus=2"))));
}

TEST(EngineCommands, AShellReadsThemAsOneCommand) {
  const Prediction prediction =
      predict(job_with("model=llama-3.1-8b; gpus=16; layout={tensor: 8, pipeline: 2}; workload={kind: decode, context: "
                       "1K}; software=vllm"));
  const std::string text = launch_text(shipped(), prediction);
  const Scratch scratch;
  scratch.write("serve.sh", "vllm() { printf '<%s>' \"$@\"; }\n" + text.substr(text.find('\n', 1)));
  const auto words = [&](int node) {
    return shell(fmt::format("MODEL='my model' FIRST_NODE_ADDRESS=a NODE_RANK={} sh serve.sh", node), scratch.path())
        .out;
  };
  EXPECT_THAT(words(0),
              testing::AllOf(testing::StartsWith("<serve><my model><"), testing::EndsWith("<--master-addr><a>")));
  EXPECT_THAT(words(1), testing::EndsWith("<--headless>"));
}

TEST(EngineCommands, APlansServersTakeAllItsGpusAndSpreadTheExpertsAsPredicted) {
  std::mt19937 random(5);
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return choices.begin()[random() % choices.size()];
  };
  for (int draw = 0; draw < 16; ++draw) {
    const bool is_vllm = draw % 2 == 0;
    std::string settings = is_vllm ? "software=vllm; model=" : "software=sglang; model=";
    settings += pick({"deepseek-v2-lite", "mixtral-8x7b", "gpt-oss-20b", "deepseek-v3.2"});
    settings += pick({"; workload={kind: prefill, batch: 1}", "; workload={kind: decode, batch: 64}"});
    settings += pick({"; gpus=8", "; gpus=16"});
    SCOPED_TRACE(settings);
    const Scenario scenario = scenario_with(settings + "; model.layers=4");
    const Prediction prediction = make_plan(scenario, {{scenario.job.gpus}, 32768}).rows.front().prediction.value();
    EXPECT_THAT(prediction.refusals, testing::IsEmpty());
    const LaunchSettings launch = launch_settings(shipped(), prediction).value();
    const auto number = [&](const char* flag) { return flag_number(launch, flag); };
    const int stage_gpus = is_vllm ? number("--tensor-parallel-size") * number("--data-parallel-size") *
                                         number("--prefill-context-parallel-size")
                                   : number("--tp-size");
    const int stages = number(is_vllm ? "--pipeline-parallel-size" : "--pp-size");
    EXPECT_EQ(std::stoi(launch.usage) * stage_gpus * stages, prediction.job.gpus);
    const bool spreads = std::ranges::count(launch.settings, "--enable-expert-parallel") > 0;
    const int expert = spreads ? stage_gpus : number("--ep-size");
    EXPECT_EQ(expert, prediction.job.layout.expert);
    EXPECT_EQ(stage_gpus / expert, prediction.job.layout.expert_tensor);
  }
}

}  // namespace
}  // namespace ringsim::test
