#include <fmt/core.h>

#include "sim/core/files.hpp"
#include "sim/core/units.hpp"
#include "sim/workload/layers/counts.hpp"
#include "tests/import/job_fixture.hpp"

namespace ringsim::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string llama_flags =
    "pretrain_gpt.py --num-layers 32 --hidden-size 4096 --ffn-hidden-size 14336 --num-attention-heads 32 "
    "--group-query-attention --num-query-groups 8 --swiglu --disable-bias-linear --normalization RMSNorm "
    "--untie-embeddings-and-output-weights --position-embedding-type rope --seq-length 8192 --micro-batch-size 1 "
    "--global-batch-size 64 --bf16 --attention-dropout 0 --hidden-dropout 0 ";

Job job_of_flags(const std::string& flags) { return import_texts({llama_flags + flags}, "gpus=16").scenario.job; }

/// Each of `arguments` is "name=value", and replaces one of Llama-3.1-8B's on 16 GPUs.
std::string megatron_dump(const std::string& arguments = "", const std::string& prefix = "") {
  std::string text = prefix + "------------------------ arguments ------------------------\n";
  for (const Setting& one : job_options(
           "add_bias_linear=False;bf16=True;ffn_hidden_size=14336;fp8=None;global_batch_size=64;"
           "group_query_attention=True;hidden_size=4096;micro_batch_size=2;normalization=RMSNorm;"
           "num_attention_heads=32;num_layers=32;num_query_groups=8;position_embedding_type=rope;seq_length=8192;"
           "swiglu=True;tensor_model_parallel_size=4;untie_embeddings_and_output_weights=True;world_size=16;"
           "wandb_project=secret;data_path=['/secret/data'];" +
           arguments)) {
    text += fmt::format("{}  {:.<49} {}\n", prefix, one.key + " ", one.value);
  }
  return text + prefix + "-------------------- end of arguments ---------------------\n" + prefix +
         " > padded vocab (size: 128256) with 256 dummy tokens (new size: 128512)\n";
}

std::string megatron_steps(const std::vector<double>& ms, int first = 1, int batch = 64) {
  std::string text;
  for (const double each : ms) {
    text += fmt::format(
        " [2026-01-01 10:00:00] iteration {:8}/     100 | consumed samples: 64 | elapsed time per iteration "
        "(ms): {:.1f} | global batch size: {:5} | lm loss: 1.0E+01 |\n",
        first++, each, batch);
  }
  return text;
}

double logged_step_s(const std::string& log) { return import_texts({log}).scenario.measured.step_s.value_or(0); }

TEST(MegatronLog, GivesTheJobAndTheLineOfEachValue) {
  const JobImport imported = import_texts({megatron_dump() + megatron_steps({9000, 2100, 2000, 1900}) +
                                           "[Rank 0] (after 2 iterations) memory (MB) | allocated: 100.0 | max "
                                           "allocated: 20480.0 | reserved: 9.0 | max reserved: 21504.0\n"
                                           "[Rank 1] (after 2 iterations) memory (MB) | allocated: 100.0 | max "
                                           "allocated: 30720.0 | reserved: 9.0 | max reserved: 31744.0\n"
                                           "[Rank 1] (after save_checkpoint for iteration 4) memory (MB) | max "
                                           "allocated: 60000.0 | max reserved: 60000.0\n"});
  const Job& job = imported.scenario.job;
  EXPECT_EQ(job.model.name, "llama-3.1-8b");
  EXPECT_EQ(
      std::tuple(job.gpus, job.layout.tensor, job.workload.context, *job.workload.batch, job.workload.micro_batch),
      std::tuple(16, 4, 8192, 64, 2));
  EXPECT_EQ(std::tuple(job.software.zero, job.software.overlap_tensor, job.software.overlap_data),
            std::tuple(0, false, false));
  EXPECT_EQ(imported.scenario.measured.step_s, 2.0);
  EXPECT_EQ(imported.scenario.measured.peak_bytes, 30 * gib);
  EXPECT_EQ(imported.scenario.measured.reserved_bytes, 31 * gib);
  EXPECT_THAT(imported.yaml, AllOf(testing::ContainsRegex("context: 8192 +# a.txt:15\n"), Not(HasSubstr("secret"))));
  EXPECT_THAT(assumed_keys(imported), ElementsAre("cluster", "software.attention_kernel"));
}

TEST(MegatronLog, PrefixesColoursAndRepeatingRanksChangeNothing) {
  const std::string steps = megatron_steps({9000, 2100, 2000, 1900});
  for (const char* prefix : {"[default0]:", " 12: ",
                             "\x1b[32m[20260101 10:00:00]\x1b[0m[rank-0/8][--arguments.py:10] : \x1b[1m", "^[[1;32m"}) {
    std::string repeated;
    std::istringstream lines(steps);
    for (std::string line; std::getline(lines, line);)
      repeated += fmt::format("{0}{1}\r\nNCCL INFO busy\n{0}{1}\x1b[0m\n", prefix, line);
    const JobImport imported = import_texts({megatron_dump("", prefix) + repeated});
    EXPECT_EQ(imported.scenario.job.model.name, "llama-3.1-8b") << prefix;
    EXPECT_EQ(imported.scenario.measured.step_s, 2.0) << prefix;
  }
}

TEST(MegatronLog, AnotherRanksOutputMayShareAnArgumentsLine) {
  std::string log = megatron_dump(
      "fp8=Nonenode02:9:9 [1] NCCL INFO x;tp_comm_overlap=False[rank3]: x;seq_length=4096> setting seeds");
  log.insert(log.find("end of arg") - 21, "> initializing ...  recompute_granularity ..... full[W1 x] y\n");
  const Job job = import_texts({log}).scenario.job;
  EXPECT_EQ(
      std::tuple(job.workload.precision, job.software.overlap_tensor, job.workload.context, job.software.recompute),
      std::tuple(DataType::bf16, false, 4096, Recompute::full));
  EXPECT_THAT(import_error({megatron_dump("recompute_granularity=fullnode02:9:9")}), HasSubstr("full or selective"));
}

TEST(MegatronLog, NulBytesLoseOnlyTheirOwnText) {
  const std::string steps = megatron_steps({9000, 2000, 2000, 2000});
  const JobImport crashed = import_texts({megatron_dump() + steps + "\xff" + std::string(1'100'000, '\0')});
  EXPECT_EQ(crashed.scenario.measured.step_s, 2.0);
  EXPECT_THAT(assumed_keys(crashed), ElementsAre("cluster", "software.attention_kernel"));
  EXPECT_THAT(crashed.notes, ElementsAre(HasSubstr("a.txt:28: the log has NUL bytes")));
  // The 1 may have been a 16, so the degree is not known.
  const JobImport holed = import_texts({megatron_dump(std::string("context_parallel_size=1") + '\0' + "x") + steps});
  EXPECT_THAT(assumed_keys(holed), Contains("layout.ring"));
  EXPECT_THAT(import_error({std::string("-\0-\0s\0e\0q\0", 10)}), HasSubstr("UTF-16"));
}

TEST(MegatronLog, TheStepIsTheSteadyOne) {
  const std::string dump = megatron_dump();
  EXPECT_EQ(logged_step_s(dump + megatron_steps({9000, 5000, 4000, 3000, 1000, 1000, 30000, 1000, 1000})), 1.0);
  EXPECT_EQ(logged_step_s(dump + megatron_steps({900, 500, 500, 500, 500}, 1, 32) + megatron_steps({1000, 1000}, 6)),
            1.0)
      << "a batch that ramps up";
  EXPECT_EQ(logged_step_s(dump + megatron_steps({9000, 2000}) + "iteration 3/ 9 | elapsed time per iteration (ms): 20"),
            2.0)
      << "a last line that is cut short";
  const JobImport short_log = import_texts({dump + megatron_steps({9000})});
  EXPECT_FALSE(short_log.scenario.measured.step_s);
  EXPECT_THAT(short_log.notes, Contains(HasSubstr("no step after the warm-up")));
  EXPECT_THAT(assumed_keys(import_texts({dump + megatron_steps({9000, 2000})})), Contains("measured.step_time"));
}

TEST(MegatronLog, ARestartKeepsSettingsAndStepsTogether) {
  const std::string first = megatron_dump() + megatron_steps({9000, 2000, 2000, 2000});
  const std::string restart = megatron_dump("tensor_model_parallel_size=2");
  const JobImport later = import_texts({first + restart + megatron_steps({9000, 3000, 3000}, 5)});
  EXPECT_EQ(std::pair(later.scenario.job.layout.tensor, *later.scenario.measured.step_s), std::pair(2, 3.0));
  const JobImport crashed = import_texts({first + restart});
  EXPECT_EQ(std::pair(crashed.scenario.job.layout.tensor, *crashed.scenario.measured.step_s), std::pair(4, 2.0));
}

TEST(MegatronLog, NodesLogsJoinAndPartsAloneAreRefused) {
  const std::string steps = megatron_steps({9000, 2000, 2000, 2000});
  EXPECT_EQ(import_texts({megatron_dump(), steps}).scenario.measured.step_s, 2.0);
  EXPECT_THAT(import_error({steps}, "model=llama-3.1-8b;gpus=8"), HasSubstr("lack Megatron's arguments"));
  EXPECT_THAT(import_error({megatron_dump().substr(0, 700)}), HasSubstr("a.txt:1: the log ends inside"));
  EXPECT_THAT(import_error({megatron_dump(), megatron_dump("seq_length=4096")}),
              HasSubstr("seq_length is 8192 in a.txt:15, but 4096 in b.txt:22"));
}

TEST(MegatronLog, HoldsAgainstAScriptAndSaysSo) {
  const JobImport imported = import_texts({llama_flags + "--fp8-format hybrid", megatron_dump()});
  EXPECT_EQ(imported.scenario.job.workload.micro_batch, 2);
  EXPECT_EQ(imported.scenario.job.workload.precision, DataType::bf16);
  EXPECT_THAT(imported.notes, AllOf(Contains("micro_batch_size is 2 in b.txt:9, but 1 in a.txt:1. The log holds."),
                                    Contains(HasSubstr("fp8 is not set in b.txt"))));
}

TEST(MegatronLog, OptionsFillInButDoNotTakeOverAMeasurement) {
  const std::string log = megatron_dump("num_layers=4;recompute_granularity=None;use_distributed_optimizer=False") +
                          megatron_steps({9000, 2000, 2000, 2000});
  const JobImport same =
      import_texts({log}, "model=llama-3.1-8b;gpus=16;workload.context=8K;cluster=dgx-b200;software.zero=0");
  EXPECT_EQ(same.scenario.job.model.layers.size(), 4);
  EXPECT_EQ(same.scenario.measured.step_s, 2.0);
  EXPECT_THAT(assumed_keys(same), Not(Contains("cluster")));
  EXPECT_EQ(import_texts({log}, "workload.batch_tokens=512K").scenario.measured.step_s, 2.0);
  for (const char* option : {"gpus=32", "workload.context=32K", "layout={tensor: 2}", "workload.precision=fp8",
                             "software.recompute=full", "software={zero: 1}", "model.layers=32"}) {
    const JobImport other = import_texts({log}, option);
    EXPECT_FALSE(other.scenario.measured.step_s) << option;
    EXPECT_THAT(other.notes, Contains(HasSubstr("another job"))) << option;
  }
}

TEST(MegatronLog, TheClusterFollowsWhatTheLogShows) {
  const auto cluster_of = [](const std::string& line) {
    return import_texts({line + "\n" + megatron_dump()}).scenario.job.cluster;
  };
  EXPECT_EQ(cluster_of("|   0  NVIDIA H200        On  | 0000:1 |").name, "dgx-h200");
  EXPECT_EQ(cluster_of("GPU 0: NVIDIA A100-SXM4-40GB (UUID: 1)").gpu.preset, "a100-40gb");
  EXPECT_EQ(cluster_of("Copyright NVIDIA CORPORATION\nRCCL version 2.22").name, "mi300x");
  EXPECT_EQ(cluster_of("[Rank 0] (after 2 iterations) memory (MB) | max allocated: 1.0 | max reserved: 120000.0").name,
            "dgx-h200");
  EXPECT_EQ(cluster_of("n:1:1 [0] NCCL INFO comm 0x1 rank 0 nRanks 16 nNodes 4 localRanks 4 localRank 0 MNNVL 0")
                .fabric.gpus_per_node,
            4);
  const std::string no_multicast = "NCCL INFO NVLS multicast support is not available\n";
  EXPECT_EQ(cluster_of(no_multicast).name, "dgx-a100");
  EXPECT_EQ(import_texts({no_multicast + megatron_dump("fp8=hybrid")}).scenario.job.cluster.name, "dgx-h100");
  EXPECT_EQ(job_of_flags("--fp8-format e4m3 --fp8-recipe mxfp8").cluster.name, "dgx-b200");
  EXPECT_THAT(import_error({"GPU 0: NVIDIA H100 PCIe\n" + megatron_dump()}),
              HasSubstr("a.txt:1: no preset has this GPU"));
  const std::string timed = "GPU 0: NVIDIA H200\n" + megatron_dump() + megatron_steps({9, 2, 2, 2});
  EXPECT_FALSE(import_texts({timed}, "cluster=dgx-a100").scenario.measured.step_s);
}

TEST(MegatronFlags, AScriptIsFollowedWithoutBeingRun) {
  const JobImport imported = import_texts({read_text_file(source_dir() / "tests/import/fixtures/jobs/train.sh")});
  const Job& job = imported.scenario.job;
  EXPECT_EQ(std::tuple(job.model.name, job.cluster.name, job.gpus), std::tuple("llama-3.1-8b", "dgx-h200", 32));
  EXPECT_EQ(std::tuple(job.layout.tensor, job.layout.ring, job.workload.context, job.workload.precision),
            std::tuple(2, 4, 32768, DataType::bf16));
  EXPECT_THAT(assumed_keys(imported), ElementsAre("model.vocab", "workload.context"));
  EXPECT_EQ(lacked_settings(imported), "dropout;");
  EXPECT_THAT(imported.notes, IsEmpty());
  EXPECT_THAT(imported.yaml, Not(HasSubstr("secret")));
}

TEST(MegatronFlags, WhatOnlyARunWouldTellIsNamed) {
  const std::string flags = llama_flags + "--tensor-model-parallel-size $TP";
  EXPECT_THAT(import_error({flags}, "gpus=8"), HasSubstr("a.txt:1: tensor_model_parallel_size comes from $TP"));
  EXPECT_THAT(import_error({"TP=$(cat /secret)\n" + flags}, "gpus=8"),
              AllOf(HasSubstr("a command's output"), Not(HasSubstr("secret"))));
  for (const char* start : {"TP=2\nif [ -f x ]; then TP=4; fi\n", "TP=2\n[ -n \"$X\" ] && TP=4\n",
                            "case $1 in\n a) TP=2;;\n b) TP=4;;\nesac\n", "for TP in 1 2; do\n"})
    EXPECT_THAT(import_error({start + flags}, "gpus=8"), HasSubstr("comes from $TP")) << start;
  EXPECT_THAT(import_texts({llama_flags + "--log-throughput $EXTRA_ARGS"}, "gpus=8").notes,
              Contains(HasSubstr("$EXTRA_ARGS")));
  EXPECT_THAT(import_error({"torchrun --nproc_per_node 8 --nnodes $N " + llama_flags}),
              AllOf(HasSubstr("$N"), HasSubstr("--gpus")));
  EXPECT_THAT(import_error({llama_flags + "\n" + llama_flags + "--seq-length 4096"}, "gpus=8"), HasSubstr("one job"));
}

TEST(MegatronFlags, TextThatAScriptWritesOutIsNoCommand) {
  const std::string notes = "cat <<'EOF' > notes\nit's not --seq-length 4\nEOF\n";
  EXPECT_EQ(import_texts({notes + llama_flags}, "gpus=8").scenario.job.workload.context, 8192);
  EXPECT_THAT(import_error({llama_flags + "--name it's\n# --fp16"}, "gpus=8"),
              HasSubstr("a.txt:1: a quote is never closed"));
}

TEST(MegatronLog, ANamedClusterKeepsTheLogsNodesUnlessItHasItsOwn) {
  const std::string log = "NCCL INFO comm 0x1 rank 0 nRanks 16 nNodes 4 localRanks 4\n" + megatron_dump();
  const JobImport named = import_texts({log}, "cluster=a100-40gb;software={zero: 1}");
  EXPECT_EQ(std::pair(named.scenario.job.cluster.fabric.gpus_per_node, named.scenario.job.software.zero),
            std::pair(4, 1));
  EXPECT_THAT(assumed_keys(named), ElementsAre("cluster.nics_per_node", "software.attention_kernel"));
  EXPECT_EQ(import_texts({log}, "cluster={base: dgx-a100, gpus_per_node: 8}").scenario.job.cluster.fabric.nics_per_node,
            8);
}

TEST(MegatronFlags, VariablesThatDoubleAreStopped) {
  std::string script = "A=xx\n";
  for (int i = 0; i < 64; ++i) script += "A=$A$A\n";
  EXPECT_THAT(import_error({script + llama_flags}), HasSubstr("expand to over"));
}

TEST(MegatronFlags, EachWayToCutAPipeline) {
  const auto layout = [](const std::string& flags) {
    return job_of_flags("--pipeline-model-parallel-size 4 " + flags).layout;
  };
  EXPECT_EQ(layout("--num-layers-per-virtual-pipeline-stage 2").virtual_stages, 4);
  EXPECT_THAT(layout("--decoder-first-pipeline-num-layers 5").stage_layers, ElementsAre(5, 9, 9, 9));
  EXPECT_THAT(layout("--num-layers 30 --account-for-embedding-in-pipeline-split --account-for-loss-in-pipeline-split")
                  .stage_layers,
              ElementsAre(7, 8, 8, 7));
  EXPECT_THAT(layout(R"(--pipeline-model-parallel-layout "Ett|(t*5|)*6L")").stage_layers,
              ElementsAre(2, 5, 5, 5, 5, 5, 5, 0));
}

TEST(MegatronFlags, OldSpellingsAndWhatIsNotModelled) {
  EXPECT_EQ(job_of_flags("--use-flash-attn").software.attention_kernel, AttentionKernel::fa2);
  EXPECT_EQ(job_of_flags("--use-custom-fsdp --data-parallel-sharding-strategy optim_grads").software.zero, 2);
  const JobImport imported = import_texts({llama_flags + "--recompute-activations --transformer-impl local"}, "gpus=8");
  EXPECT_EQ(imported.scenario.job.software.recompute, Recompute::none);
  EXPECT_THAT(lacked_settings(imported), AllOf(HasSubstr("core_attn"), HasSubstr("without Transformer Engine"),
                                               HasSubstr("attention that is not fused")));
  EXPECT_EQ(job_of_flags("--fp8-hybrid").workload.precision, DataType::fp8);
  const auto lacked = [](const std::string& flags) {
    return lacked_settings(import_texts({llama_flags + flags}, "gpus=8"));
  };
  EXPECT_EQ(lacked("--seq-length 32768"), "a square attention mask from the data loader;");
  EXPECT_THAT(lacked("--fp8-format hybrid --no-fp8-wgrad"), HasSubstr("gradients in bf16"));
  EXPECT_THAT(lacked("--num-experts 8 --moe-grouped-gemm --moe-use-legacy-grouped-gemm"), HasSubstr("legacy grouped"));
  EXPECT_THAT(import_error({llama_flags + "--heterogeneous-layers-config-path /secret"}, "gpus=8"),
              AllOf(HasSubstr("cannot be imported"), Not(HasSubstr("secret"))));
}

TEST(MegatronFlags, ModelsBecomePresetsOrMappings) {
  const auto model_of = [](const std::string& flags) { return job_of_flags(flags).model; };
  EXPECT_EQ(model_of("--num-experts 8 --vocab-size 32000 --expert-model-parallel-size 8").name, "mixtral-8x7b");
  EXPECT_EQ(model_of("--num-layers 36 --ffn-hidden-size 12288 --qk-layernorm").name, "qwen3-8b");
  EXPECT_EQ(
      model_of("--num-layers 61 --hidden-size 7168 --ffn-hidden-size 18432 --num-attention-heads 128 "
               "--multi-latent-attention "
               "--q-lora-rank 1536 --kv-lora-rank 512 --qk-layernorm --num-experts 256 --moe-router-topk 8 "
               "--moe-ffn-hidden-size 2048 "
               "--moe-layer-freq '([0]*3+[1]*58)' --moe-shared-expert-intermediate-size 2048 --moe-router-num-groups 8 "
               "--moe-router-group-topk 4")
          .name,
      "deepseek-v3");
  EXPECT_EQ(model_of("--num-layers 24 --hidden-size 2880 --ffn-hidden-size 2880 --num-attention-heads 64 --kv-channels "
                     "64 --num-experts 32 "
                     "--moe-router-topk 4 --add-bias-linear --softmax-type learnable --window-size 127,0 "
                     "--window-attn-skip-freq 2")
                .name,
            "gpt-oss-20b");
  // GPT-3 XL: 12 h^2 + 13 h in each layer, tied tables, learned positions and a last LayerNorm.
  const JobImport gpt =
      import_texts({"--num-layers 24 --hidden-size 2048 --num-attention-heads 16 --seq-length 2048 "
                    "--max-position-embeddings 2048 --micro-batch-size 4 --fp16 --tokenizer-type GPT2BPETokenizer"},
                   "gpus=8");
  EXPECT_EQ(parameters(gpt.scenario.job.model), 24 * (12 * 2048 * 2048 + 13 * 2048) + (50'304 + 2048 + 2) * 2048);
  EXPECT_EQ(gpt.scenario.job.workload.batch, 32);
  EXPECT_THAT(import_error({llama_flags + "--hidden-size 1024"}, "gpus=8"), HasSubstr("--set model.vocab"));
  EXPECT_EQ(import_texts({llama_flags + "--hidden-size 1024"}, "gpus=8;model.vocab=50000").scenario.job.model.vocab,
            50'000);
}

}  // namespace
}  // namespace ringsim::test
