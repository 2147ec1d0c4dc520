#include <gmock/gmock.h>

#include <cstring>
#include <tuple>

#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

std::vector<std::string> launch_list(const std::string& job, const char* key = "settings") {
  return json_output("run " + job)["launch"][key];
}

TEST(Launch, MegatronGetsTheProductOfRingAndUlyssesAndUnevenStages) {
  const std::string job =
      "--model llama-3.1-8b --gpus 64 --context 32K --set software.recompute=selective "
      "--set 'layout={tensor: 2, ulysses: 4, ring: 2, pipeline: 4, stage_layers: [7, 9, 9, 7]}'";
  EXPECT_THAT(
      launch_list(job),
      IsSupersetOf({"--tensor-model-parallel-size 2", "--sequence-parallel", "--context-parallel-size 8",
                    "--cp-comm-type a2a+p2p", "--hierarchical-context-parallel-sizes 4 2", "--global-batch-size 4",
                    "--pipeline-model-parallel-layout 'Et*7|(t*9|)*2t*7L'", "--recompute-modules layernorm mlp"}));
  EXPECT_THAT(launch_list(job, "environment"), Contains("CUDA_DEVICE_MAX_CONNECTIONS=1"));
}

TEST(Launch, MegatronsFsdpAndExpertsAvoidItsDefaults) {
  const std::string job =
      "--model mixtral-8x7b --gpus 32 --context 4K --set software.zero=3 "
      "--set 'layout={tensor: 2, expert: 8}' --set software.optimizer=adan";
  EXPECT_THAT(launch_list(job), IsSupersetOf({"--expert-tensor-parallel-size 1", "--moe-token-dispatcher-type alltoall",
                                              "--use-megatron-fsdp", "--ckpt-format fsdp_dtensor",
                                              "--no-gradient-accumulation-fusion", "--init-model-with-meta-device"}));
  EXPECT_THAT(launch_list(job, "environment"), testing::IsEmpty());
  EXPECT_THAT(launch_list(job, "unmatched"), Contains("the optimizer adan"));
}

TEST(Launch, MegatronGetsTheDispatcherItsOverlapAndGraphsUpToIt) {
  const std::string job =
      "--model deepseek-v2-lite --gpus 16 --context 4K --set 'software={dispatcher: hybridep, dispatch_sms: 32, "
      "overlap_dispatch: true, cuda_graphs: true, recompute_modules: [mla_up_proj, moe_act]}' --set layout.expert=";
  EXPECT_THAT(launch_list(job + "16"),
              IsSupersetOf({"--moe-token-dispatcher-type flex", "--moe-flex-dispatcher-backend hybridep",
                            "--moe-hybridep-num-sms 32", "--overlap-moe-expert-parallel-comm",
                            "--cuda-graph-scope attn moe_router moe_preprocess", "--recompute-granularity selective",
                            "--recompute-modules mla_up_proj moe_act"}));
  EXPECT_THAT(launch_list(job + "16", "environment"), Contains("NUM_OF_HYBRID_EP_RANKS_PER_NVLINK_DOMAIN=8"));
  // Megatron refuses both without expert ranks, where they mean nothing.
  EXPECT_THAT(launch_list(job + "1 --set software.zero=3"), AllOf(Contains("--moe-token-dispatcher-type alltoall"),
                                                                  Not(Contains("--overlap-moe-expert-parallel-comm"))));
}

TEST(Launch, MegatronLacksAWholeGraphWithExperts) {
  const std::string job =
      "--model deepseek-v2-lite --cluster gb200-nvl72 --gpus 8 --context 4K --set layout.expert=8 "
      "--set 'software={dispatcher: hybridep, cuda_graphs: true}' --set workload.precision=";
  EXPECT_THAT(launch_list(job + "mxfp8", "unmatched"), Contains(HasSubstr("whole iteration")));
  EXPECT_THAT(launch_list(job + "bf16", "unmatched"), testing::IsEmpty());
}

TEST(Launch, MegatronRecomputesNoMoreThanAChunkOrTheModelHas) {
  const std::string job = "--model llama-3.1-8b --gpus 8 --context 4K --set layout.pipeline=4 --set software.";
  EXPECT_THAT(launch_list(job + "recompute=full --set software.recompute_layers=20"),
              IsSupersetOf({"--recompute-method block", "--recompute-num-layers 8"}));
  EXPECT_THAT(launch_list(job + "'recompute_modules=[mla_up_proj, mlp]'"), Contains("--recompute-modules mlp"));
}

TEST(Launch, TorchtitanGetsItsSchedulesName) {
  const std::string job =
      "--model llama-3.1-8b --gpus 4 --context 4K --set 'software={base: torchtitan, compile: false}' "
      "--set 'layout={pipeline: 4, schedule: zero_bubble}' --set layout.virtual_stages=";
  EXPECT_THAT(launch_list(job + "2"), Contains(HasSubstr("ZBVZeroBubble")));
  EXPECT_THAT(launch_list(job + "4"), Contains(HasSubstr("InterleavedZeroBubble")));
}

TEST(Launch, TorchtitansShardDegreeLeavesOutTheRing) {
  EXPECT_THAT(launch_list("--model llama-3.1-8b --gpus 64 --context 16K --set 'layout={tensor: 2, ring: 4}' "
                          "--set 'software={base: torchtitan, shard_group: 8}'"),
              IsSupersetOf({"config.parallelism.data_parallel_shard_degree = 2",
                            "config.parallelism.data_parallel_replicate_degree = 4",
                            "config.parallelism.context_parallel_degree = 4", "config.training.global_batch_size = 8",
                            "config.activation_checkpoint = None"}));
}

TEST(Launch, MegatronTurnsOnTheFusionsAndOffTheMasksThatThePredictionAssumes) {
  const std::string job =
      "--model mixtral-8x7b --gpus 64 --context 4K --set 'layout={expert: 8, pipeline: 8}' "
      "--set software.recompute=full --set workload.precision=fp8";
  EXPECT_THAT(launch_list(job), IsSupersetOf({"--no-create-attention-mask-in-dataloader", "--moe-permute-fusion",
                                              "--fp8-param-gather", "--hidden-dropout 0"}));
  EXPECT_THAT(launch_list(job + " --set software.zero=0"), Not(Contains("--fp8-param-gather")));
  EXPECT_THAT(launch_list(job), Not(Contains("--cross-entropy-loss-fusion")));
  EXPECT_THAT(launch_list(job + " --set software.logit_bytes=10"), Contains("--cross-entropy-fusion-impl native"));
}

TEST(Launch, MegatronOverlapsTensorTransfersOnlyWhereTheJobDoes) {
  const std::string job =
      "--model llama-3.1-8b --gpus 8 --context 8K --set layout.tensor=4 --set software.overlap_tensor=";
  EXPECT_THAT(launch_list(job + "true"), Contains("--tp-comm-overlap"));
  EXPECT_THAT(launch_list(job + "false"), Not(Contains("--tp-comm-overlap")));
  EXPECT_THAT(launch_list(job + "true", "environment"), Not(Contains("UB_SKIPMC=1")));
  EXPECT_THAT(launch_list(job + "true --cluster dgx-a100", "environment"), Contains("UB_SKIPMC=1"));
}

TEST(Launch, TimeoutsOutlastALongStep) {
  for (const auto& [software, name, unit_s] :
       {std::tuple("megatron", "--distributed-timeout-minutes ", 60),
        std::tuple("torchtitan", "train_timeout_seconds = ", 1), std::tuple("huggingface", "ddp_timeout=", 1),
        std::tuple("deepspeed", "ddp_timeout=", 1)}) {
    const nlohmann::json result = json_output(
        std::string("run --model llama-3.1-8b --gpus 16 --context 8K --set workload.batch=64K --set layout.data=16 ") +
        "--set software.recompute=full --set software.base=" + software);
    const double step_s = result["step_time_s"];
    ASSERT_GT(step_s, 1800) << "longer than any framework's default";
    const std::string text = result["launch"]["settings"].dump();
    ASSERT_THAT(text, HasSubstr(name));
    EXPECT_GT(std::stod(text.substr(text.find(name) + std::strlen(name))) * unit_s, 2 * step_s) << software;
  }
}

TEST(Launch, TorchtitanGetsARotaryTableAndWholeBlocksForEachRank) {
  // 200,000 tokens are 195.3 rounds of a 128-token block on each of 8 ranks.
  const std::string uneven =
      "--model llama-3.1-8b --gpus 8 --context 200000 --set layout.ring=8 "
      "--set 'software={base: torchtitan, recompute: full}'";
  EXPECT_EQ(json_output("run " + uneven)["padding_tokens"], 704);
  EXPECT_THAT(launch_list(uneven),
              IsSupersetOf({"config.training.seq_len = 200704", "config.training.disable_cuda_graphs = True",
                            "    layer.attention.rope.max_seq_len = config.training.seq_len"}));
}

TEST(Launch, HuggingFaceTakesTrlForAChunkedLossAndAvoidsSquareMasks) {
  const std::string job =
      "--model llama-3.1-8b --gpus 8 --context 8K --set layout.data=8 "
      "--set 'software={base: huggingface, recompute: full, lora_rank: 16}'";
  EXPECT_THAT(launch_list(job),
              IsSupersetOf({"args = TrainingArguments(", "attention = \"sdpa\"", "dtype = torch.bfloat16"}));
  const std::string packed = job + " --set software.chunked_loss=true --set 'workload.documents=[6K, 2K]'";
  EXPECT_THAT(launch_list(packed),
              IsSupersetOf({"args = SFTConfig(", "    packing=True,", "attention = \"flash_attention_2\""}));
  EXPECT_THAT(launch_list(packed, "unmatched"), testing::IsEmpty());
}

TEST(Launch, AsksForFlashAttention4AndPytorchsOwnKernelOrSaysThatItCannot) {
  const auto job = [](const std::string& software, const std::string& kernel, const std::string& layout) {
    return "--model llama-3.1-8b --gpus 8 --context 8K --set layout." + layout +
           "=8 --set 'software={recompute: full, base: " + software + ", attention_kernel: " + kernel + "}'";
  };
  for (const char* software : {"huggingface", "deepspeed"}) {
    EXPECT_THAT(launch_list(job(software, "fa4", "data")), Contains("attention = \"flash_attention_4\""));
    EXPECT_THAT(launch_list(job(software, "torch", "data")),
                IsSupersetOf({"attention = \"sdpa\"", "torch.backends.cuda.enable_cudnn_sdp(False)"}));
    EXPECT_THAT(launch_list(job(software, "torch", "data") + " --set 'workload.documents=[6K, 2K]'", "unmatched"),
                Contains(HasSubstr("PyTorch's own attention")));
  }
  EXPECT_THAT(launch_list(job("deepspeed", "fa4", "ulysses")), Contains(HasSubstr("kernels-community/flash-attn4")));
  EXPECT_THAT(launch_list(job("huggingface", "fa4", "ring"), "unmatched"), Contains("FlashAttention-4 in a ring"));
  for (const std::string kernel : {"fa4", "torch"}) {
    EXPECT_THAT(launch_list(job("megatron", kernel, "data"), "unmatched"), Contains(HasSubstr("the kernel " + kernel)));
  }
}

TEST(Launch, DeepSpeedTilesTheTokensOfOneUlyssesRank) {
  EXPECT_THAT(launch_list("--model llama-3.1-8b --gpus 16 --context 128K --set layout.ulysses=8 --set "
                          "'software={base: deepspeed, recompute: full, blockwise_ffn: true, offload: [optimizer]}'"),
              AllOf(Contains(HasSubstr("dp_shard_size=2, sp_size=8")), Contains(HasSubstr("m, x, 4,")),
                    Contains(HasSubstr("offload_optimizer"))));
}

TEST(Launch, AUsersSoftwareGetsThoseOfItsBaseAlsoOnceResolved) {
  const Scratch scratch;
  const std::string file = scratch.write("ours.yaml", "base: torchtitan\nheadroom: 0.12\n").string();
  const nlohmann::json result = json_output("run --model llama-3.1-8b --gpus 8 --context 8K --set software=" + file);
  EXPECT_THAT(result["launch"]["framework"].get<std::string>(), HasSubstr("torchtitan"));
  const std::string resolved = scratch.write("resolved.yaml", result["scenario"].dump()).string();
  EXPECT_EQ(json_output("run " + resolved)["launch"], result["launch"]);
}

TEST(Launch, OtherSoftwareHasNone) {
  EXPECT_TRUE(json_output("run --model llama-3.1-8b --gpus 8 --context 8K --set software=ideal")["launch"].is_null());
}

TEST(LaunchSettings, AFileThatDescribesAnotherFrameworkIsNotTakenForMegatron) {
  const Scratch scratch;
  const std::string file =
      scratch.write("ours.yaml", "features: [ulysses, zero_3, offload]\nzero: 3\nfused_elementwise: false\n").string();
  const Outcome outcome =
      shell("ringsim run --model gpt2 --gpus 8 --context 1K --set layout.data=8 --set software=" + file +
            " --set 'software.offload=[optimizer, parameters]'");
  EXPECT_THAT(outcome.out, testing::HasSubstr("Settings for DeepSpeed")) << outcome.err;
  EXPECT_THAT(outcome.out, testing::Not(testing::HasSubstr("would refuse")));
}

TEST(Launch, MegatronGetsEachFormatsRecipeAndMuon) {
  const std::string job = "--model llama-3.1-8b --cluster dgx-b200 --gpus 8 --context 4K --set layout.data=8 --set ";
  EXPECT_THAT(launch_list(job + "workload.precision=mxfp8"),
              IsSupersetOf({"--fp8-recipe mxfp8", "--fp8-param-gather", "--reuse-grad-buf-for-mxfp8-param-ag"}));
  EXPECT_THAT(launch_list(job + "workload.precision=fp4"),
              AllOf(Contains("--fp4-format e2m1"), Not(Contains(HasSubstr("fp8")))));
  EXPECT_THAT(launch_list(job + "software.optimizer=muon"),
              AllOf(Contains("--optimizer dist_muon"), Not(Contains("--use-distributed-optimizer")),
                    Not(Contains("--overlap-grad-reduce"))));
}

TEST(Launch, EveryKindOfLayerIsSetOrListed) {
  const auto job = [](const char* model, const std::string& more = "") {
    return "--gpus 8 --context 4K --set cluster.gpu.memory=100000GiB --set layout.ring=2 --model " + (model + more);
  };
  EXPECT_THAT(launch_list(job("qwen3-next-80b-a3b", " --set model.mtp_layers=1")),
              IsSupersetOf({"--experimental-attention-variant gated_delta_net", "--attention-output-gate",
                            "--mtp-num-layers 1"}));
  EXPECT_THAT(launch_list(job("deepseek-v3.2")),
              IsSupersetOf({"--experimental-attention-variant dsa", "--no-rope-fusion", "--cp-comm-type all_gather"}));
  EXPECT_THAT(launch_list(job("deepseek-v4-flash"), "unmatched"),
              IsSupersetOf({"compressed attention", "mixed residual streams"}));
  EXPECT_THAT(launch_list(job("kimi-k3"), "unmatched"), Contains("KDA"));
  EXPECT_THAT(launch_list(job("deepseek-v3.2", " --set software=deepspeed"), "unmatched"),
              Contains("kernels for sparse attention"));
}

TEST(Launch, AmdGetsNothingOfCudasWithoutAWord) {
  const std::string job = "--model llama-3.1-8b --cluster mi355x --gpus 8 --context 4K --set ";
  EXPECT_THAT(launch_list(job + "layout.tensor=8", "environment"), Not(Contains("UB_SKIPMC=1")));
  EXPECT_THAT(launch_list(job + "layout.data=8 --set workload.precision=fp4"), Not(Contains(HasSubstr("nvfp4"))));
  EXPECT_THAT(
      launch_list(job + "layout.data=8 --set 'software={base: huggingface, attention_kernel: fa3}'", "unmatched"),
      Contains(HasSubstr("CUDA's")));
}

TEST(LaunchSettings, TrainingWidensAQuantizedCheckpointAndQloraLeavesExpertsWide) {
  const std::string run = "ringsim run --gpus 8 --context 4K --set layout.data=8 --set cluster=dgx-b200 --model ";
  EXPECT_THAT(shell(run + "gpt-oss-20b --set software=huggingface").out,
              testing::HasSubstr("Mxfp4Config(dequantize=True)"));
  const Outcome qlora =
      shell(run + "mixtral-8x7b --json --set 'software={base: huggingface, zero: 0, lora_rank: 16, weight_bits: 4}'");
  const double experts_bytes = 2.0 * 32 * 8 * 3 * 4096 * 14336;
  EXPECT_GT(nlohmann::json::parse(qlora.out)["memory"]["weights_bytes"], experts_bytes);
}

}  // namespace
}  // namespace ringsim::test
