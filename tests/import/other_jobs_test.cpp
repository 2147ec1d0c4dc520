#include <fmt/core.h>

#include "sim/core/units.hpp"
#include "sim/workload/import_marks.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/service.hpp"
#include "tests/import/job_fixture.hpp"

namespace ringsim::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string titan_toml = R"([model]
name = "llama3"
flavor = "8B"
hf_assets_path = "/secret"
converters = ["float8"]
[training]
local_batch_size = 4
seq_len = 8_192
[parallelism]
data_parallel_shard_degree = -1
tensor_parallel_degree = 2
[activation_checkpoint]
mode = "full"
)";

std::string titan_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines)
    text += fmt::format("[rank0]:[titan] 2026-01-01 10:00:00,000 - root - INFO - {}\n", line);
  return text;
}

/// 32 sequences of 8,192 tokens on 16 GPUs at 4,096 tokens a second each take 4 s.
const std::string titan_steps = titan_lines(
    {"Trainer is initialized with local batch size 4, global batch size 32, sequence length 8192, total steps 90",
     "\x1b[31mstep:  1  \x1b[32mloss: 12.0  memory: 70.00GiB(90.0%)  \x1b[34mtps: 100  tflops: 1.0  mfu: 0.1%\x1b[39m",
     "step: 10  loss: 9.0  memory: 50.00GiB(60.0%)  tps: 4,096  tflops: 1.0  mfu: 9.0%",
     "validate step: 10  loss: 9.0  memory: 60.00GiB(60.0%)  tps: 20,000",
     "step: 20  loss: 9.0  memory: 51.00GiB(60.0%)  tps: 4,096  tflops: 1.0  mfu: 9.0%",
     "step: 30  loss: 9.0  memory: 50.00GiB(60.0%)  tps: 4,100  tflops: 1.0  mfu: 9.0%"});

const std::string old_titan_log =
    titan_lines({"Building 2-D device mesh with ['dp_shard', 'tp'], [8, 2]",
                 "Building llama3 8B with TransformerModelArgs(dim=4096, n_layers=32, n_heads=32, n_kv_heads=8, "
                 "vocab_size=128256, multiple_of=1024, ffn_dim_multiplier=1.3)",
                 "CUDA capacity: NVIDIA H100 80GB HBM3 with 79.10GiB memory",
                 "Model llama3 8B size: 8,030,261,248 total parameters"}) +
    titan_steps;

TEST(TorchtitanFiles, AConfigNeedsItsGpusAndFlagsOverrideIt) {
  EXPECT_THAT(import_error({titan_toml}), HasSubstr("give --gpus"));
  const JobImport imported =
      import_texts({titan_toml, "NGPU=8 CONFIG_FILE=x.toml ./run_train.sh --training.seq_len 4096 --compile.enable"});
  const Job& job = imported.scenario.job;
  EXPECT_EQ(std::tuple(job.model.name, job.gpus, job.workload.context, *job.workload.batch, job.workload.precision),
            std::tuple("llama-3.1-8b", 8, 4096, 16, DataType::fp8));
  EXPECT_EQ(std::tuple(job.software.compile, job.software.chunked_loss, job.software.modules),
            std::tuple(true, false, Modules::torchtitan_0_2));
  EXPECT_THAT(imported.notes,
              ElementsAre("training.seq_len is 4096 in b.txt:1, but 8192 in a.txt:8. The command line holds."));
  EXPECT_EQ(import_texts({titan_toml}, "gpus=8;layout.tensor=4").scenario.job.workload.batch, 8);
  EXPECT_THAT(import_error({titan_toml + "token = secret\n"}),
              AllOf(HasSubstr("a.txt:14: not valid TOML"), Not(HasSubstr("secret"))));
}

TEST(TorchtitanFiles, TokensASecondAreOfOneGpuAndMemoryIsReserved) {
  const JobImport imported = import_texts({old_titan_log});
  EXPECT_EQ(
      std::tuple(imported.scenario.job.model.name, imported.scenario.job.cluster.name, imported.scenario.job.gpus),
      std::tuple("llama-3.1-8b", "dgx-h100", 16));
  EXPECT_EQ(imported.scenario.measured.step_s, 4.0);
  EXPECT_EQ(imported.scenario.measured.reserved_bytes, 51 * gib);
  EXPECT_FALSE(imported.scenario.measured.peak_bytes);
  EXPECT_THAT(import_error({titan_steps}, "model=llama-3.1-8b;gpus=16"), HasSubstr("lacks its start"));
}

TEST(TorchtitanFiles, WhatTheLogDoesNotApplyDidNotRun) {
  const JobImport imported = import_texts({titan_toml, old_titan_log});
  EXPECT_EQ(imported.scenario.job.software.recompute, Recompute::none);
  EXPECT_EQ(imported.scenario.job.workload.precision, DataType::bf16);
  EXPECT_THAT(imported.notes, Contains(HasSubstr("activation_checkpoint.mode is not set in b.txt")));
}

TEST(TorchtitanFiles, ALaterReleasePrintsItsConfigAndOnlyCountsTheModel) {
  // Llama-3.1-8B with four of its layers of 218,112,000 parameters.
  const JobImport imported = import_texts(
      {titan_lines({"Running with configs: {"}) +
       "[rank0]:  \"parallelism\": {\n[rank1]:  \"x\": {\n[rank0]:    \"fsdp_reshard_after_forward\": "
       "\"never\"\n[rank0]:  },\n"
       "[rank0]:  \"training\": {\n[rank0]:    \"steps\": 9\n[rank0]:  },\n[rank0]:  \"loss\": {\n[rank0]:    "
       "\"num_chunks\": 8\n[rank0]:  }\n[rank0]:}\n" +
       titan_lines({"Building device mesh with parallelism: pp=1, dp_replicate=2, dp_shard=4, cp=2, tp=1, ep=1",
                    "Building llama3 8B", "Model llama3 8B size: 1,923,125,248 total parameters",
                    "Applied SelectiveAC activation checkpointing to the model"}) +
       titan_steps});
  const Job& job = imported.scenario.job;
  EXPECT_EQ(std::tuple(job.model.layers.size(), job.layout.ring, job.software.zero, job.software.shard_group),
            std::tuple(4, 2, 2, 8));
  EXPECT_EQ(std::tuple(job.software.recompute, job.software.chunked_loss, job.software.modules),
            std::tuple(Recompute::selective, true, Modules::torchtitan));
  EXPECT_EQ(imported.scenario.measured.step_s, 4.0);
}

TEST(TorchtitanFiles, ReleasesBefore03PrintTheModelAsJson) {
  const JobImport imported = import_texts(
      {titan_lines({"Building device mesh with parallelism: pp=1, dp_replicate=1, dp_shard=8, cp=1, tp=2, ep=1, etp=1",
                    "Building llama3 8Bwith {"}) +
       "[rank0]:  \"dim\": 4096,\n[rank0]:  \"n_layers\": 6,\n[rank0]:  \"rope_scaling_args\": {\n[rank0]:    \"x\": "
       "8.0\n"
       "[rank0]:  },\n[rank0]:  \"attn_mask_type\": \"block_causal\"\n[rank0]:}\n" +
       titan_lines({"Swapped to Float8Linear layers with enable_fsdp_float8_all_gather=True"}) + titan_steps});
  const Job& job = imported.scenario.job;
  EXPECT_EQ(std::tuple(job.model.layers.size(), job.software.modules, job.software.recompute, job.software.fp8_gathers),
            std::tuple(6, Modules::torchtitan_0_2, Recompute::none, true));
  EXPECT_THAT(assumed_keys(imported), Contains("workload.documents"));
}

TEST(TorchtitanFiles, OtherLinesOfItsReleases) {
  const auto with_line = [](const char* line) {
    return import_texts({std::string(old_titan_log).insert(old_titan_log.find(titan_steps), titan_lines({line}))});
  };
  EXPECT_TRUE(with_line("Compiled each TransformerBlock with torch.compile").scenario.job.software.compile);
  EXPECT_EQ(with_line("Swapped to dynamic float8 linear layers").scenario.job.workload.precision, DataType::fp8);
  EXPECT_EQ(with_line("LoRA training active with rank=32, alpha=16.0").scenario.job.software.lora_rank, 32);
  EXPECT_EQ(with_line("Applied DDP to the model").scenario.job.software.zero, 0);
  EXPECT_THAT(lacked_settings(with_line("Float8 training active with recipe rowwise")), HasSubstr("each row"));
  const std::string moe =
      "[model]\nname = 'deepseek_v3'\nflavor = '16B'\nconverters = ['quantize.grouped_mm.float8']\n";
  const JobImport experts = import_texts({moe}, "gpus=8");
  EXPECT_THAT(lacked_settings(experts), HasSubstr("only one of the experts and the linear layers"));
  EXPECT_THAT(assumed_keys(experts), Contains("workload.documents"));
}

TEST(TorchtitanFiles, AStartThatFailedLendsNothingToTheNext) {
  const std::string failed =
      titan_lines({"Building 1-D device mesh with ['dp_shard'], [16]", "Compiling each TransformerBlock",
                   "Trainer is initialized with local batch size 8, total steps 90"});
  EXPECT_FALSE(import_texts({failed + old_titan_log}).scenario.job.software.compile);
}

TEST(TorchtitanFiles, APipelineCountsTheEmbeddingAndTheHeadAsLayers) {
  const std::string flags =
      "./run_train.sh --parallelism.pipeline_parallel_degree 4 --parallelism.pipeline-parallel-schedule ";
  const Job job = import_texts({titan_toml, flags + "1F1B"}, "gpus=8").scenario.job;
  EXPECT_THAT(job.layout.stage_layers, ElementsAre(8, 9, 8, 7));
  EXPECT_EQ(std::tuple(job.workload.micro_batch, *job.workload.batch, job.software.zero), std::tuple(1, 4, 2));
  EXPECT_EQ(import_texts({titan_toml, flags + "Interleaved1F1B"}, "gpus=8").scenario.job.layout.virtual_stages, 2);
}

TEST(TorchtitanFiles, ARecipeInPythonAndAFlavorWithoutAPreset) {
  const Job job = import_texts({R"(def llama3_1b() -> Trainer.Config:
    """A recipe."""
    length = 8 * 1024
    return Trainer.Config(
        training=TrainingConfig(local_batch_size=2, seq_len=length),
        validator=Validator.Config(seq_len=64),
        activation_checkpoint=FullAC.Config(),
    )
)"},
                               "gpus=8")
                      .scenario.job;
  EXPECT_EQ(parameters(job.model), 1'235'814'400);  // Llama-3.2-1B's card
  EXPECT_EQ(std::tuple(job.workload.context, *job.workload.batch, job.software.recompute),
            std::tuple(8192, 16, Recompute::full));
}

const std::string deepspeed_json = R"({
	"zero_optimization": {"stage": 2, "offload_optimizer": {"device": "cpu"}, "reduce_bucket_size": 5e8},
	"fp16": {"enabled": "auto"}, "bf16": {"enabled": "auto"},
	"gradient_accumulation_steps": "auto", "train_batch_size": "auto", "train_micro_batch_size_per_gpu": "auto"
})";

const std::string axolotl_yaml = R"(base_model: Qwen/Qwen3-8B
hub_model_id: secret/name
sequence_len: 32_768
micro_batch_size: 2
gradient_accumulation_steps: 4
gradient_checkpointing: true
flash_attention: true
optimizer: adamw_bnb_8bit
)";

TEST(TrainerFiles, AutoValuesAreAssumedUntilGiven) {
  EXPECT_THAT(import_error({deepspeed_json}, "gpus=8"), HasSubstr("give --model"));
  const JobImport alone = import_texts({deepspeed_json}, "model=qwen3-8b;gpus=8;workload.context=4K");
  const Software& software = alone.scenario.job.software;
  EXPECT_EQ(std::tuple(software.preset, software.zero, software.overlap_data, software.bucket_parameters),
            std::tuple("deepspeed", 2, false, 500'000'000));
  EXPECT_THAT(software.offload, ElementsAre(Offload::optimizer));
  EXPECT_THAT(assumed_keys(alone),
              testing::IsSupersetOf({"workload.batch", "workload.micro_batch", "software.recompute"}));
  const JobImport given =
      import_texts({deepspeed_json}, "model=qwen3-8b;gpus=8;workload.micro_batch=4;layout.ulysses=2");
  EXPECT_EQ(given.scenario.job.workload.batch, 16);
  EXPECT_THAT(assumed_keys(given), Not(Contains("workload.micro_batch")));
}

TEST(TrainerFiles, DeepSpeedsThreeBatchSizesGiveTheGpus) {
  const std::string sizes =
      R"({"train_batch_size": 128, "train_micro_batch_size_per_gpu": 2, "gradient_accumulation_steps": 4, "fp16": {"enabled": true}})";
  const Job job = import_texts({sizes}, "model=qwen3-8b").scenario.job;
  EXPECT_EQ(std::tuple(job.gpus, job.software.zero, job.workload.precision), std::tuple(16, 0, DataType::fp16));
  const auto split = [&](const char* ranks) {
    const std::string config = fmt::format(R"({{"tensor_parallel": {{"autotp_size": {}}}, {})", ranks, sizes.substr(1));
    return import_texts({config}, "model=qwen3-8b").scenario.job.gpus;
  };
  EXPECT_EQ(std::pair(split("2"), split("0")), std::pair(32, 16));
  EXPECT_THAT(lacked_settings(
                  import_texts({R"({"train_batch_size": 8, "bf16": {"enabled": false}})"}, "model=qwen3-8b;gpus=8")),
              HasSubstr("fp32"));
}

TEST(TrainerFiles, TrlHasDefaultsOfItsOwn) {
  const std::string options = "model=qwen3-8b;gpus=8";
  const JobImport script =
      import_texts({"args = SFTConfig(per_device_train_batch_size=2)\npeft = LoraConfig()\n"}, options);
  const Job& job = script.scenario.job;
  EXPECT_EQ(std::tuple(job.workload.context, job.software.recompute, job.software.lora_rank),
            std::tuple(1024, Recompute::full, 8));
  EXPECT_THAT(lacked_settings(script), Not(HasSubstr("fp32")));
  EXPECT_THAT(assumed_keys(script), testing::IsSupersetOf({"software.zero", "software.recompute"}));
  const Software command =
      import_texts({"trl sft --per_device_train_batch_size 2 --use_peft --gradient_checkpointing false"}, options)
          .scenario.job.software;
  EXPECT_EQ(std::pair(command.lora_rank, command.recompute), std::pair(16, Recompute::none));
}

TEST(TrainerFiles, APasteMayKeepItsFencesAndComments) {
  EXPECT_EQ(import_texts({"```json\n// ours\n" + deepspeed_json + "\n```"}, "model=qwen3-8b;gpus=8")
                .scenario.job.software.zero,
            2);
}

TEST(TrainerFiles, AxolotlAloneAndOverDeepSpeed) {
  const std::string names_file = axolotl_yaml + "deepspeed: /secret/zero2.json\n";
  EXPECT_THAT(assumed_keys(import_texts({names_file}, "gpus=8")), Contains("software.zero"));
  const JobImport both = import_texts({names_file, deepspeed_json}, "gpus=8");
  const Job& job = both.scenario.job;
  EXPECT_EQ(std::tuple(job.model.name, job.workload.context, *job.workload.batch, job.software.zero,
                       job.software.optimizer_state_bits),
            std::tuple("qwen3-8b", 32768, 64, 2, 8));
  EXPECT_THAT(assumed_keys(both), ElementsAre("cluster", "workload.documents"));
  EXPECT_THAT(both.yaml, Not(HasSubstr("secret")));
  EXPECT_THAT(import_error({names_file, R"({"train_micro_batch_size_per_gpu": 8})"}, "gpus=8"),
              HasSubstr("micro_batch_size is 2 in a.txt:4, but 8 in b.txt:1"));

  const Job ring =
      import_texts({axolotl_yaml + "context_parallel_size: 4\nfsdp_version: 2\nfsdp_config: {offload_params: false}\n"},
                   "gpus=8")
          .scenario.job;
  EXPECT_EQ(std::tuple(ring.layout.ring, ring.layout.tokens, *ring.workload.batch, ring.software.zero,
                       ring.software.sharding),
            std::tuple(4, TokenLayout::contiguous, 16, 3, Sharding::fsdp2));
  const Software qlora =
      import_texts({axolotl_yaml + "adapter: qlora\nlora_r: 32\nload_in_4bit: true\n"}, "gpus=1").scenario.job.software;
  EXPECT_EQ(std::tuple(qlora.preset, qlora.lora_rank, qlora.weight_bits, qlora.zero),
            std::tuple("huggingface", 32, 4, 0));
}

TEST(TrainerFiles, AModelsPathIsNeitherOpenedNorShown) {
  const std::string config = (source_dir() / "tests/model/fixtures/awq-70b.json").string();
  EXPECT_THAT(import_error({"base_model: " + config}, "gpus=8"),
              AllOf(HasSubstr("a.txt:1: this model has no preset"), Not(HasSubstr("awq"))));
  const JobImport by_folder = import_texts({"base_model: /secret/Llama-3.1-70B-Instruct/"}, "gpus=8");
  EXPECT_EQ(by_folder.scenario.job.model.name, "llama-3.1-70b");
  EXPECT_THAT(assumed_keys(by_folder), Contains("model"));
  const JobImport given = import_texts({"base_model: mine"}, "gpus=8;model=" + config);
  EXPECT_EQ(given.scenario.job.model.layers.size(), 80);
  EXPECT_THAT(given.yaml, Not(HasSubstr("fixtures")));
}

const std::string vllm_start =
    "INFO [api_server.py:1] non-default args: {'api_key': ['secret'], 'max_num_seqs': 256, 'enable_expert_parallel': "
    "True}\n"
    "Loading:   0%|   | 0/9\rLoading: 100%|###| 9/9\n"
    "INFO [core.py:1] Initializing a V1 LLM engine (v0.11.0) with config: model='Qwen/Qwen3-30B-A3B', "
    "speculative_config=None, "
    "dtype=torch.bfloat16, max_seq_len=40960, tensor_parallel_size=4, pipeline_parallel_size=1, quantization=fp8, "
    "enforce_eager=True, kv_cache_dtype=fp8_e4m3, compilation_config={'mode': <CompilationMode.NONE: 0>}\n";

std::string vllm_result(double tokens_per_s) {
  return fmt::format(
      "============ Serving Benchmark Result ============\nSuccessful requests:   100\nMaximum request concurrency:   "
      "50\n"
      "Total input tokens:   400000\nTotal generated tokens:   100000\nOutput token throughput (tok/s):   {}\n"
      "Mean TPOT (ms):   20.00\nMedian ITL (ms):   12.50\n==================================================\n",
      tokens_per_s);
}

TEST(VllmLog, IsADecodeStepAtTheBenchmarksLoad) {
  const JobImport imported = import_texts({vllm_start, vllm_result(2400)});
  const Job& job = imported.scenario.job;
  EXPECT_EQ(std::tuple(job.workload.kind, job.workload.context, *job.workload.batch),
            std::tuple(WorkloadKind::decode, 4500, 50));
  EXPECT_EQ(std::tuple(job.model.name, job.gpus, job.layout.tensor, job.layout.expert),
            std::tuple("qwen3-30b-a3b", 4, 4, 4));
  EXPECT_EQ(std::tuple(job.software.weight_bits, job.software.kv_cache_type, job.software.cuda_graphs),
            std::tuple(8, DataType::fp8, false));
  EXPECT_EQ(imported.scenario.measured.step_s, 0.0125);
  EXPECT_THAT(imported.yaml, AllOf(testing::ContainsRegex("tensor: 4 +# a.txt:3\n"), Not(HasSubstr("secret"))));
  // 1,000 tokens a second at 20 ms each are 20 sequences, however many clients wait.
  EXPECT_EQ(import_texts({vllm_start + vllm_result(1000)}).scenario.job.workload.batch, 20);
  EXPECT_THAT(assumed_keys(import_texts({vllm_start})), testing::IsSupersetOf({"workload.context", "workload.batch"}));
}

TEST(VllmLog, GivesTheBenchmarksTraffic) {
  const auto traffic = [](const std::string& lines, const std::string& result = vllm_result(2400),
                          const std::string& given = "") {
    return import_texts({vllm_start + lines + result}, given).scenario.job.service->traffic;
  };
  const JobImport plain = import_texts({vllm_start, vllm_result(2400)});
  EXPECT_EQ(plain.scenario.job.software.preset, "vllm");
  EXPECT_EQ(plain.scenario.job.service->traffic,
            (Traffic{.prompt = {{4000}}, .output = {{1000}}, .concurrency = 50, .requests = 100}));
  EXPECT_THAT(assumed_keys(plain), Contains("traffic.shortest"));
  EXPECT_EQ(import_texts({vllm_start}).scenario.job.service, nullptr);

  // Both spread from 3,000 to 5,000 tokens.
  for (const char* range :
       {"random_input_len=5000, random_range_ratio=0.6", "random_input_len=4000, random_range_ratio=0.25"}) {
    const Traffic random = traffic(fmt::format("Namespace(num_prompts=100, dataset_name='random', {})\n", range));
    EXPECT_EQ(std::tuple(random.prompt.tokens.at(0), random.output.tokens.at(0), random.shortest),
              std::tuple(5000, 1250, 0.6))
        << range;
  }
  const Traffic own =
      traffic("Namespace(num_prompts=100, dataset_name='random', random_input_len=5000, random_range_ratio=0.6)\n",
              vllm_result(2400), "traffic.prompt=[7, 9]");
  EXPECT_EQ(std::tuple(own.prompt.tokens.at(1), own.output.tokens.at(0), own.shortest), std::tuple(9, 1000, 1));
  EXPECT_EQ(traffic("Namespace(num_prompts=100, random_prefix_len=1000)\n").cached_share, 0.25);
  EXPECT_EQ(traffic("Running: 3 reqs, Prefix cache hit rate: 40.2%\n").cached_share, 0.4);

  const std::string no_clients =
      "= Serving Benchmark Result =\nSuccessful requests: 100\nTotal input tokens: 400\nTotal generated tokens: 100\n"
      "Request throughput (req/s): 2.40\n==========\n";
  const auto load = [](const Traffic& one) { return std::pair(one.concurrency, one.rate_per_s); };
  EXPECT_EQ(load(traffic("Traffic request rate: inf\n", no_clients)), std::pair(100, 0.0));
  EXPECT_EQ(load(traffic("Maximum request concurrency: 256\n", no_clients)), std::pair(100, 0.0));
  EXPECT_EQ(load(traffic("Traffic request rate: 2.5\nMaximum request concurrency: 8\n", no_clients)),
            std::pair(0, 2.5));
  EXPECT_EQ(load(traffic("Traffic request rate: 9\nMaximum request concurrency: 8\n", no_clients)), std::pair(8, 0.0));
  EXPECT_EQ(load(traffic("", no_clients)), std::pair(0, 2.4));
  EXPECT_EQ(load(traffic("", vllm_result(2400), "traffic.rate=3")), std::pair(0, 3.0));
}

TEST(VllmLog, ABenchmarkBelongsToTheServerBeforeIt) {
  const std::string other =
      "non-default args: {'model': 'Qwen/Qwen3-30B-A3B'}\nInitializing a V1 LLM engine (v0.11.0) with config: "
      "tensor_parallel_size=2, enforce_eager=False, compilation_config={'cudagraph_mode': <CUDAGraphMode.NONE: 0>}\n";
  EXPECT_EQ(import_texts({vllm_start + vllm_result(2400) + other}).scenario.job.gpus, 4);
  const Job later = import_texts({vllm_start + vllm_result(2400) + other + vllm_result(2400)}).scenario.job;
  EXPECT_EQ(std::tuple(later.gpus, later.layout.expert, later.software.cuda_graphs), std::tuple(2, 1, false));
}

TEST(CommandLines, VllmsShortFlagsAndQuantizedCheckpoints) {
  const Job job = import_texts({"vllm serve Qwen/Qwen3-30B-A3B --enforce-eager -ep -tp 8 -dcp 2 -q fp8"}).scenario.job;
  EXPECT_EQ(std::tuple(job.layout.expert, job.software.weight_bits), std::tuple(8, 8));
  const auto bits = [](const std::string& command) {
    return import_texts({command}, "model=qwen3-32b").scenario.job.software.weight_bits;
  };
  EXPECT_EQ(bits("vllm serve ours/Qwen3-32B-AWQ"), 4);
  EXPECT_EQ(bits("vllm serve ours/Qwen3-32B-FP8-dynamic --quantization compressed-tensors"), 8);
  EXPECT_EQ(bits("srun -q debug vllm serve ours/Qwen3-32B"), bits("vllm serve ours/Qwen3-32B"));
}

TEST(CommandLines, VllmSpreadsTheExpertsOverAllTheGpusOfAStage) {
  const auto degrees = [](const std::string& flags) {
    const Job job = import_texts({"vllm serve deepseek-ai/DeepSeek-V3 " + flags}).scenario.job;
    return std::array{job.gpus, job.layout.ring, job.layout.expert, job.layout.expert_tensor};
  };
  EXPECT_EQ(degrees("-tp 2 -dp 4"), (std::array{8, 1, 1, 8}));
  EXPECT_EQ(degrees("-tp 2 -dp 4 -pp 2 -ep"), (std::array{16, 1, 8, 1}));
  EXPECT_EQ(degrees("-tp 2 --prefill-context-parallel-size 4 -ep"), (std::array{8, 4, 8, 1}));
}

TEST(CommandLines, VllmsTypesAndItsOtherServers) {
  EXPECT_EQ(import_texts({"vllm serve Qwen/Qwen3-32B -q mxfp8"}, "cluster=dgx-b200").scenario.job.workload.precision,
            DataType::mxfp8);
  EXPECT_EQ(import_texts({"vllm serve ours -tp 8"}, "model=deepseek-v4-flash").scenario.job.software.kv_cache_type,
            DataType::fp8);
  const JobImport receiver =
      import_texts({R"(vllm serve Qwen/Qwen3-32B --kv-transfer-config '{"kv_connector": "NixlConnector"}')"});
  EXPECT_THAT(receiver.scenario.job.import_marks->not_modelled, Contains(HasSubstr("other servers")));
}

TEST(CommandLines, OfVllmAndOfTorchtitansScript) {
  const Job served =
      import_texts({"vllm serve meta-llama/Llama-3.1-70B-Instruct -tp 4 --max-model-len 32k"}).scenario.job;
  EXPECT_EQ(std::tuple(served.model.name, served.gpus, served.workload.context),
            std::tuple("llama-3.1-70b", 4, 32'000));
  const JobImport recipe = import_texts({"NGPU=8 MODULE=qwen3 CONFIG=qwen3_32b ./run_train.sh"});
  EXPECT_EQ(recipe.scenario.job.model.name, "qwen3-32b");
  EXPECT_THAT(assumed_keys(recipe), testing::IsSupersetOf({"workload.context", "layout.tensor"}));
}

TEST(JobFiles, OthersAreRefused) {
  for (const char* text : {"", "hello\n", "{\"a\": 1}", "model: llama-3.1-8b\n"})
    EXPECT_THAT(import_error({text}), HasSubstr("a.txt: found no job")) << text;
  EXPECT_THAT(import_error({R"({"model_type": "llama"})"}), HasSubstr("give it with --model"));
  EXPECT_THAT(import_error({R"({"train_batch_size": 8, "bf16": {"enabled": tr)"}), HasSubstr("cut short"));
  EXPECT_THAT(import_error({R"({"zero_optimization": {"stage": 3, "offload_param": {"device": "cpu."}}})"},
                           "model=qwen3-8b;gpus=8"),
              HasSubstr("must be cpu, nvme or none"));
  EXPECT_THAT(import_error({titan_toml, deepspeed_json}), HasSubstr("an earlier file is of torchtitan"));
}

}  // namespace
}  // namespace ringsim::test
