#include <fmt/core.h>
#include <gmock/gmock.h>

#include <future>

#include "sim/core/files.hpp"
#include "sim/records/measurement.hpp"
#include "tests/support/support.hpp"
#include "validation/runner/launch.hpp"

namespace ringsim::runner {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

RunnerJob both_layers(int ring, int ulysses = 1) {
  const AttentionScheme scheme{.sequence = {.ranks = ring, .documents = {96, 48}},
                               .heads = {.heads = 4, .kv_heads = 2, .dim_qk = 16, .dim_v = 8},
                               .ulysses = ulysses};
  return {AttentionJob{scheme, true, ring * ulysses, ulysses, 1}, MoeJob{ring * ulysses, 32, 16, 8, 2, 24, 1, 1, 1}};
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(RunnerFiles, ReadBackAsWritten) {
  const test::Scratch scratch;
  const RunnerJob job = both_layers(3, 2);
  const KernelRequests kernels{.gemms = {{1, 2, 3}}};
  const auto path = scratch.write("job.json", format_job_file(job, kernels));
  EXPECT_EQ(read_job_file(path), job);
  EXPECT_EQ(read_kernel_requests(path), kernels);

  const MeasuredRank rank{"a \"host\" [", "cpu", 0.1,
                          0.05,           64,    {{"attend", "forward", 1, RingStream::transfer, 0, 0.1}}};
  const Measurement measurement{{both_layers(2).attention},
                                BackendKind::cpu,
                                "v",
                                {{"NCCL_ALGO", "Ring"}},
                                {{"out", 1e-3}},
                                0.1,
                                {0.1, 0.2},
                                {rank, rank}};
  EXPECT_EQ(read_measurement(scratch.write("measured.json", format_measurement(measurement))), measurement);
  EXPECT_THAT(test::input_error_of([&] { read_measurement(path); }), HasSubstr("is not a measurement"));
}

TEST(RunnerFiles, AJobThatCannotRunIsRefusedByKey) {
  const test::Scratch scratch;
  const std::string good = format_job_file(both_layers(3, 2));
  const std::vector<std::array<std::string, 3>> cases{
      {R"("format_version": 1)", R"("format_version": 2)", "format_version"},
      {R"("ring": 3)", R"("ring": 0)", "attention.ring: must be a whole number from 1"},
      {R"("ring": 3)", R"("ring": 4)", "attention.ranks"},
      {R"("ring": 3)", R"("ring": 3, "rings": 3)", "attention.rings: is not a known key"},
      {R"("ring_stride": 2)", R"("ring_stride": 1)", "attention.ring_stride"},
      {R"("kv_heads": 2)", R"("kv_heads": 3)", "attention.kv_heads"},
      {"96", "97", "attention.documents"},
      {"pass_kv", "pass_q", "attention.backward"},
      {"zigzag", "zagzig", "contiguous, striped, zigzag"},
      {R"("ffn_experts": 24)", R"("ffn_experts": 25)", "moe.ranks"},
      {"96", std::string(1000, '['), "nested"},
      {"96", "9,,6", "line"}};
  for (const auto& [from, to, message] : cases) {
    const auto path = scratch.write("job.json", replaced(good, from, to));
    EXPECT_THAT(test::input_error_of([&] { read_job_file(path); }), AllOf(HasSubstr("job.json"), HasSubstr(message)));
  }
}

RunnerJob decode_layer() {
  const AttentionScheme scheme{.sequence = {.ranks = 2, .mask = Mask::none, .documents = {1}, .cached = 40},
                               .heads = {.batch = 3, .heads = 4, .kv_heads = 1, .dim_qk = 16, .dim_v = 8},
                               .exchange = Exchange::pass_q,
                               .decodes = true,
                               .cache_shards = 2};
  return {AttentionJob{.scheme = scheme, .backward = false, .ranks = 4, .ring_stride = 2}};
}

TEST(RunnerFiles, ADecodeJobThatCannotRunIsRefusedByKey) {
  const test::Scratch scratch;
  const std::string good = format_job_file(decode_layer());
  EXPECT_EQ(read_job_file(scratch.write("job.json", good)), decode_layer());
  const std::vector<std::array<std::string, 3>> cases{
      {R"("backward": false)", R"("backward": true)", "attention.backward"},
      {R"("cached": 40)", R"("cached": 42)", "attention.cached"},
      {R"("window": 0)", R"("window": 8)", "no window"},
      {R"("kv_heads": 1)", R"("kv_heads": 2)", "attention.cache_shards"},
      {R"("shard_stride": 1)", R"("shard_stride": 2)", "attention.shard_stride"},
      {R"("decode": true)", R"("decode": false)", "attention.cache_shards"}};
  for (const auto& [from, to, message] : cases) {
    const auto path = scratch.write("job.json", replaced(good, from, to));
    EXPECT_THAT(test::input_error_of([&] { read_job_file(path); }), HasSubstr(message));
  }
}

TEST(Rendezvous, EveryRankGetsThisLaunchsTextWhateverAnEarlierOneLeft) {
  const test::Scratch scratch;
  scratch.write(".ringsim-same.0123.ask", "");
  scratch.write(".ringsim-same.0123.ask.answer", "stale");
  std::vector<std::future<std::string>> answers;
  for (int rank = 3; rank >= 0; --rank) {
    answers.push_back(std::async(std::launch::async, share_from_rank_0, rank == 0 ? "fresh" : "",
                                 Launch{rank, 4, rank, "same"}, scratch.path()));
  }
  for (auto& answer : answers) EXPECT_EQ(answer.get(), "fresh");
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

TEST(Launch, RecordsOnlyChosenNcclVariables) {
  setenv("NCCL_PROTO", "Simple", 1);
  setenv("NCCL_PLUGIN_TOKEN", "secret", 1);
  const auto recorded = nccl_environment();
  unsetenv("NCCL_PROTO");
  unsetenv("NCCL_PLUGIN_TOKEN");
  EXPECT_EQ(recorded.at("NCCL_PROTO"), "Simple");
  EXPECT_FALSE(recorded.contains("NCCL_PLUGIN_TOKEN"));
}

class RingProgram : public testing::Test {
 protected:
  test::Outcome run(const RunnerJob& job, const std::string& command) {
    scratch.write("job.json", format_job_file(job));
    return test::shell(command, scratch.path());
  }

  void expect_refusal(const test::Outcome& outcome, int status, int rank, const std::string& message) {
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(fmt::format("rank {} on {}", rank, host_name())), HasSubstr(message)));
    EXPECT_FALSE(std::filesystem::exists(scratch.path() / "measured.json"));
  }

  test::Scratch scratch;
  const std::string ring = "ringsim-ring job.json -o measured.json --warm-up 0s --iterations 3";
};

TEST_F(RingProgram, WithoutAGpuSaysSo) {
  for (const char* backend : {"nccl", "local"}) {
    const std::string command = fmt::format("CUDA_VISIBLE_DEVICES= {} --backend {}", ring, backend);
    expect_refusal(run(both_layers(1), command), 3, 0, "no GPU can be used");
  }
}

TEST_F(RingProgram, TakesItsRankFromTheInnermostLauncherAndRefusesAWrongCount) {
  const std::string slurm = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0 ";
  const std::string mpi = "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 OMPI_COMM_WORLD_LOCAL_RANK=0 ";
  const std::string torch = "RANK=4 WORLD_SIZE=5 LOCAL_RANK=0 ";
  expect_refusal(run(both_layers(4), ring), 2, 0, "is for 4 ranks, and this launch has 1");
  expect_refusal(run(both_layers(4), slurm + ring), 2, 1, "this launch has 2");
  expect_refusal(run(both_layers(4), slurm + mpi + ring), 2, 2, "this launch has 3");
  expect_refusal(run(both_layers(4), slurm + mpi + torch + ring), 2, 4, "this launch has 5");
  expect_refusal(run(both_layers(2), slurm + ring + " --backend local"), 2, 1, "without a launcher");
}

TEST_F(RingProgram, RefusesBadOptionsBeforeItRuns) {
  expect_refusal(run(both_layers(1), "ringsim-ring job.json -o missing/measured.json"), 2, 0, "cannot write");
  expect_refusal(run(both_layers(1), ring + " --timeout 5"), 2, 0, "--timeout");
  expect_refusal(run({both_layers(1).attention}, ring + " --layer moe"), 2, 0, "has no moe layer");
}

class MpiProgram : public RingProgram {
 protected:
  void SetUp() override {
#ifndef RINGSIM_HAVE_MPI
    GTEST_SKIP() << "this build has no MPI";
#endif
  }

  const std::string mpirun = "timeout 120 mpirun --allow-run-as-root --oversubscribe --mca btl self,vader ";
  const std::string cpu_ring = ring + " --backend cpu";
};

TEST_F(MpiProgram, ChecksAndMeasuresEachKindOfTransfer) {
  std::vector<RunnerJob> jobs{both_layers(3), both_layers(2, 2), both_layers(4), both_layers(3), decode_layer()};
  jobs[1].attention->scheme.exchange = Exchange::all_gather;
  jobs[2].attention->scheme.inner_ring = 2;
  jobs[3].attention->scheme.exchange = Exchange::pass_q;
  jobs[3].attention->backward = false;
  for (const RunnerJob& job : jobs) {
    const AttentionJob& attention = *job.attention;
    const test::Outcome outcome = run(job, fmt::format("{} -n {} {} --check", mpirun, attention.ranks, cpu_ring));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Measurement measured = read_measurement(scratch.path() / "measured.json");
    EXPECT_EQ(measured.job, RunnerJob{attention});
    EXPECT_EQ(measured.backend, BackendKind::cpu);
    EXPECT_LT(measured.check_differences.at("out"), 1e-2);
    std::vector<double> seconds = measured.iteration_seconds;
    std::ranges::sort(seconds);
    EXPECT_EQ(measured.seconds, seconds.at(1));
    EXPECT_EQ(measured.ranks.back().sent_bytes,
              sent_bytes(attention.scheme, Pass::forward) +
                  (attention.backward ? sent_bytes(attention.scheme, Pass::backward) : 0));
  }
  const test::Outcome moe = run(both_layers(3), mpirun + "-n 3 " + cpu_ring + " --check --layer moe");
  EXPECT_THAT(moe.out, HasSubstr("check passed: y")) << moe.err;
}

TEST_F(MpiProgram, TooLittleMemoryIsAMessage) {
  RunnerJob job = both_layers(1);
  job.attention->scheme.sequence.documents = {std::int64_t{1} << 36};
  expect_refusal(run(job, mpirun + "-n 1 " + cpu_ring), 3, 0, "too little memory");
}

TEST_F(MpiProgram, RanksWithDifferentJobsAreRefused) {
  const test::Outcome outcome = run(both_layers(2), fmt::format("{0} -n 1 {1} : -n 1 {1} --check", mpirun, cpu_ring));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("was given another job or other options"));
}

TEST_F(MpiProgram, APeerThatNeverStartsOrThatFreezesEndsTheRunAtTheDeadline) {
  expect_refusal(run(both_layers(2), fmt::format("{} -n 1 {} --timeout 1s : -n 1 sleep 100", mpirun, cpu_ring)), 3, 0,
                 "while waiting for the other ranks to start");
  const std::string endless = "ringsim-ring job.json -o measured.json --backend cpu --warm-up 1000s --timeout ";
  expect_refusal(run(both_layers(2), fmt::format("{0} -n 1 {1}2s : -n 1 sh -c '(sleep 2; kill -STOP $$) & exec {1}99s'",
                                                 mpirun, endless)),
                 3, 0, "no progress for 2");
}

}  // namespace
}  // namespace ringsim::runner
