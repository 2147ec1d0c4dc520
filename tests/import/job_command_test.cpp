#include "sim/core/files.hpp"
#include "sim/core/units.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/service.hpp"
#include "tests/import/job_fixture.hpp"

namespace ringsim::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class ImportCommand : public testing::Test {
 protected:
  ImportCommand() { scratch_.write("train.sh", read_text_file(source_dir() / "tests/import/fixtures/jobs/train.sh")); }
  Outcome run(const std::string& command) const { return shell(command, scratch_.path()); }

 private:
  Scratch scratch_;
};

TEST_F(ImportCommand, MarksStayInLaterResultsUntilTheUserSetsTheKey) {
  ASSERT_THAT(run("ringsim import train.sh -o job.yaml").out, HasSubstr("32 GPUs: TP2 CP4 DP4"));
  const auto marked = AllOf(HasSubstr("Assumed when the job was imported: model.vocab, workload.context."),
                            HasSubstr("not modelled: dropout."));
  for (const char* command :
       {"run job.yaml", "run job.yaml --json", "plan job.yaml", "compare job.yaml --vary gpus=32,64",
        "sweep job.yaml --vary gpus=32,64", "validate job.yaml --step-time 5s"}) {
    EXPECT_THAT(run(std::string("ringsim ") + command).out, marked) << command;
  }
  EXPECT_THAT(run("ringsim run job.yaml --context 16K").out, HasSubstr("imported: model.vocab.\n"));
  EXPECT_THAT(run("ringsim run job.yaml --context 16K --model qwen3-8b").out, Not(HasSubstr("Assumed when")));
}

TEST_F(ImportCommand, NeverOverwritesAnInputAndWritesNothingAfterAnError) {
  EXPECT_THAT(run("ln -s train.sh link && ringsim import train.sh -o link").err, HasSubstr("already an input"));
  const Outcome illegal = run("ringsim import train.sh --gpus 12 -o job.yaml");
  EXPECT_EQ(illegal.status, 2);
  EXPECT_NE(run("test -e job.yaml").status, 0);
}

TEST_F(ImportCommand, AClustersFileIsFoundFromTheScenariosFolder) {
  const Outcome outcome =
      run("echo 'base: dgx-h200' > mine.yaml && mkdir out && ringsim import train.sh --cluster mine.yaml "
          "--set cluster.nics_per_node=4 -o out/job.yaml && cd / && ringsim run $OLDPWD/out/job.yaml");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(run("cat out/job.yaml").out, HasSubstr("../mine.yaml"));
}

TEST_F(ImportCommand, ALogMayEndInNulBytes) {
  const Outcome outcome =
      run("printf -- '-- arguments --\\n  micro_batch_size .. 1\\n  world_size .. 8\\n-- end of arguments "
          "--\\n\\000\\377' > a.log && "
          "ringsim import a.log --model qwen3-8b -o job.yaml");
  EXPECT_THAT(outcome.out, HasSubstr("a.log:5: the log has NUL bytes")) << outcome.err;
}

TEST_F(ImportCommand, TheMemoryOfAFirstStepIsOnlyAFloor) {
  // Weights, gradients and Adam's state of 8 billion parameters need 18 bytes each, or 34 GiB on each of four ranks.
  const std::string write =
      "echo '{model: llama-3.1-8b, gpus: 4, workload: {context: 1K, batch: 1}, layout: {tensor: 4}, software: {zero: "
      "0, "
      "recompute: none}, assumed: [measured.peak_memory], measured: {peak_memory: 20GiB}}' > a.yaml && ringsim ";
  const Outcome low = run(write + "validate a.yaml");
  EXPECT_EQ(low.status, 0) << low.err;
  EXPECT_THAT(low.out, HasSubstr("memory of the first step"));
  EXPECT_EQ(run("ringsim validate a.yaml --peak-memory 21GiB").status, 1);
  EXPECT_EQ(run("sed s/20GiB/70GiB/ a.yaml > b.yaml && ringsim validate b.yaml").status, 1);
  EXPECT_THAT(run("ringsim explain a.yaml --step-time 0.2s").out,
              AllOf(HasSubstr("Assumed when"), Not(HasSubstr("20.0 GiB"))));
}

// The expected values are read from the files. The medians are of every step after the warm-up, by sort and awk.
JobImport import_shared(const std::vector<std::string>& names, const std::string& options = "") {
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const std::string& name : names) texts.push_back(read_text_file(shared_data() / "jobs" / name));
  JobImport imported = import_texts(texts, options);
  EXPECT_THAT(imported.yaml, Not(HasSubstr("/")));
  return imported;
}

TEST(RealJobs, MegatronOnTwoNodesOfFourGpus) {
  SKIP_WITHOUT_SHARED_DATA();
  const JobImport imported = import_shared({"megatron-llama8b-a100-tp4dp2.log"}, "cluster=a100-40gb");
  const Job& job = imported.scenario.job;
  EXPECT_EQ(std::tuple(job.gpus, job.cluster.fabric.gpus_per_node, job.layout.tensor, job.workload.context,
                       *job.workload.batch),
            std::tuple(8, 4, 4, 1024, 32));
  EXPECT_EQ(std::tuple(job.software.zero, job.software.recompute, job.software.sequence_parallel),
            std::tuple(1, Recompute::full, false));
  EXPECT_NEAR(*imported.scenario.measured.step_s, 8.0694, 1e-4);
  EXPECT_NEAR(*imported.scenario.measured.peak_bytes / mib, 23'006.86, 6);
  EXPECT_THAT(lacked_settings(imported), HasSubstr("sockets"));
}

TEST(RealJobs, MegatronUnderPrimus) {
  SKIP_WITHOUT_SHARED_DATA();
  const Scenario dense = import_shared({"megatron-primus-llama8b-amd.log"}).scenario;
  EXPECT_EQ(std::tuple(parameters(dense.job.model), dense.job.cluster.name, *dense.job.workload.batch,
                       dense.job.workload.micro_batch),
            std::tuple(8'030'261'248, "mi300x", 128, 2));
  EXPECT_NEAR(*dense.measured.step_s, 14.962, 1e-3);
  EXPECT_NEAR(*dense.measured.reserved_bytes / mib, 141'650, 6);

  const Scenario moe = import_shared({"megatron-primus-dsv2lite-mi355x.log"}).scenario;
  EXPECT_EQ(std::tuple(moe.job.cluster.name, moe.job.layout.expert, moe.job.workload.precision,
                       moe.job.workload.routing_skew),
            std::tuple("mi355x", 8, DataType::fp8, 0));
  // The log counts one rank's parameters, with 8 of the 64 experts of each of 26 layers.
  EXPECT_EQ(parameters(moe.job.model) - std::int64_t{26} * 56 * 3 * 2048 * 1408, 3'228'954'112);
  EXPECT_NEAR(*moe.measured.step_s, 32.059, 1e-3);
  EXPECT_NEAR(*moe.measured.peak_bytes / mib, 227'548.37, 6);
}

TEST(RealJobs, Torchtitan) {
  SKIP_WITHOUT_SHARED_DATA();
  const Scenario log = import_shared({"torchtitan-primus-llama8b-amd.log"}).scenario;
  EXPECT_EQ(std::tuple(parameters(log.job.model), log.job.cluster.name, log.job.software.compile),
            std::tuple(1'923'125'248, "mi300x", true));
  EXPECT_NEAR(*log.measured.step_s, 3 * 2048 / 37'515.0, 1e-5);
  const Job config = import_shared({"job-torchtitan-llama3-70b.toml"}, "gpus=64").scenario.job;
  EXPECT_EQ(std::tuple(config.model.name, config.layout.tensor, *config.workload.batch, config.software.recompute),
            std::tuple("llama-3.1-70b", 8, 64, Recompute::full));
}

TEST(RealJobs, AxolotlOverDeepSpeed) {
  SKIP_WITHOUT_SHARED_DATA();
  const Job job = import_shared({"job-axolotl-alst.yaml", "job-deepspeed-zero3-offload.json"}, "gpus=8").scenario.job;
  EXPECT_EQ(std::tuple(job.workload.context, job.layout.ring, job.software.zero, job.software.offload.size()),
            std::tuple(500'000, 8, 3, 3));
  EXPECT_TRUE(job.software.blockwise_ffn && job.software.chunked_loss);
}

TEST(RealJobs, Vllm) {
  SKIP_WITHOUT_SHARED_DATA();
  const Scenario scenario = import_shared({"vllm-gpt-oss-120b-h200-c64-8k1k.log"}).scenario;
  EXPECT_EQ(std::tuple(scenario.job.model.name, scenario.job.cluster.name, *scenario.job.workload.batch),
            std::tuple("gpt-oss-120b", "dgx-h200", 64));
  EXPECT_NEAR(scenario.job.workload.context, 7386.79 + 921.76 / 2, 0.5);
  EXPECT_NEAR(*scenario.measured.step_s, 23.34e-3, 1e-9);
  const Traffic& traffic = scenario.job.service->traffic;
  EXPECT_EQ(std::tuple(traffic.shortest, traffic.concurrency, *traffic.requests), std::tuple(0.8, 64, 640));
  EXPECT_EQ(std::tuple(traffic.prompt.tokens.at(0), traffic.output.tokens.at(0)), std::tuple(8192, 1024));
}

}  // namespace
}  // namespace ringsim::test
