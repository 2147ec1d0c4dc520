#include <gmock/gmock.h>

#include <cmath>

#include "kernels/bench/gpu/gpu_backend.hpp"
#include "kernels/bench/grid.hpp"
#include "kernels/bench/run_trials.hpp"
#include "kernels/device/errors.hpp"
#include "sim/core/files.hpp"
#include "tests/support/support.hpp"

namespace ringsim::bench {
namespace {

using testing::HasSubstr;

TEST(TimingPolicy, ReportsTheSpeedAfterTheClockHasDropped) {
  double now_s = 0;
  const auto throttling = [&](const BatchPlan& plan) {
    const double device_s = plan.launches * (now_s < 0.9 ? 1e-3 : 1.2e-3);
    now_s += device_s;
    return Batch{device_s};
  };
  const Timing timing = time_under_load(throttling, sustained_seconds);
  EXPECT_NEAR(timing.details.lower_quartile_s, 1.2e-3, 1e-12);
  EXPECT_NEAR(now_s, sustained_seconds, 0.02);
}

TEST(TimingPolicy, LeavesOutTheHostWhereItIsSlowerThanTheKernel) {
  constexpr double kernel_s = 3e-6;
  constexpr double launch_s = 20e-6;
  const auto starved = [](const BatchPlan& plan) {
    const double host_s = plan.launches * launch_s;
    return Batch{std::max(plan.launches * kernel_s, host_s + kernel_s - plan.head_start_s), host_s};
  };
  const Timing timing = time_under_load(starved, sustained_seconds);
  EXPECT_NEAR(timing.median_s, kernel_s, 1e-12);
  EXPECT_NEAR(timing.details.host_s, launch_s, 1e-12);
}

TEST(TimingPolicy, SamplesALongKernelFiveTimesAfterOneWarmUp) {
  const std::vector<double> seconds{99, 14, 10, 50, 12, 11};
  std::size_t batches = 0;
  const Timing timing = time_under_load([&](const BatchPlan&) { return Batch{seconds.at(batches++)}; }, 1);
  EXPECT_EQ(timing.details.lower_quartile_s, 11);
  EXPECT_EQ(timing.median_s, 12);
  EXPECT_EQ(timing.details.upper_quartile_s, 14);
}

struct BenchRun {
  std::string csv = kernel_timings_header();
  std::string progress;
  Tally tally;

  BenchRun(const Backend& backend, double seconds)
      : tally(run_trials(
            backend, seconds, [&](const std::string& line) { csv += line; },
            [&](const std::string& text) { progress += text; })) {}
};

TEST(RunTrials, TimesOnlyWhatIsRightAndGoesOn) {
  const auto off_by = [](double error) { return [=] { return Runnable{[] {}, [=] { return error; }}; }; };
  const auto refused = []() -> Runnable { throw cuda::Unsupported("no such kernel"); };
  const Backend backend{"a, \"b\"",
                        "versions",
                        {{memory_row("x", "copy", 4000), off_by(0)},
                         {memory_row("x", "far", 4000), off_by(0.5)},
                         {memory_row("x", "nan", 4000), off_by(NAN)},
                         {memory_row("x", "refused", 4000), refused},
                         {memory_row("x", "huge", 1e30), off_by(0)},
                         {memory_row("x", "merge", 3000), off_by(0.001)}},
                        [](const auto&, const BatchPlan& plan) { return Batch{plan.launches * 1e-3}; },
                        1e9,
                        0,
                        [] { return cuda::SensorReadings{1755, 693.2, 700}; }};
  const BenchRun run(backend, sustained_seconds);
  EXPECT_EQ(std::tuple(run.tally.timed, run.tally.skipped, run.tally.wrong), std::tuple(2, 2, 2));
  EXPECT_THAT(run.progress, HasSubstr("skipped: no such kernel\n[5/6]"));
  EXPECT_THAT(run.progress, HasSubstr("75% of a copy"));
  const std::vector<KernelTiming> rows = parse_kernel_timings(run.csv, "run").rows;
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[1].op, "merge");
  EXPECT_EQ(rows[1].device, backend.device);
  EXPECT_DOUBLE_EQ(rows[1].seconds, 1e-3);
  EXPECT_TRUE(rows[1].sustained);
  EXPECT_THAT(run.csv, testing::ContainsRegex("clock_mhz,power_w,power_limit_w.*,1755,693,700,"));
}

TEST(RunTrials, RecordsTheShapesOfAJobOnTheEmulatedGpu) {
  const AttentionShape block{1, 16, 24, 2, 1, 16, 8, Mask::causal};
  const GemmShape product{3, 16, 32, 2, DataType::fp8};
  const DecodeShape step{2, 9, 4, 1, 16, 8, true};
  const ExpertsShape layer{6, 2, 8, 16};
  Backend backend = gpu_backend({{{block, Pass::backward}}, {}, {product}, {step}, {layer}}, false);
  std::erase_if(backend.trials, [](const Trial& trial) { return trial.row.op == "copy"; });
  const BenchRun run(backend, 0.001);
  std::vector<KernelShape> shapes;
  for (const KernelTiming& row : parse_kernel_timings(run.csv, "run").rows) shapes.push_back(row.shape);
  EXPECT_EQ(shapes, (std::vector<KernelShape>{block, product, step, layer})) << run.progress;
  EXPECT_THAT(run.csv, HasSubstr("+quant,gemm,")) << "or calibration would add the cast to fp8 again";
}

TEST(Grid, LeavesTwoOfItsFiveMinutesForPlansAndChecks) {
  EXPECT_LE(gpu_backend(gpu_grid(), true).trials.size() * sustained_seconds, 180);
}

TEST(BenchProgram, ListsItsGridAsAJob) {
  const test::Scratch scratch;
  ASSERT_EQ(test::shell("ringsim-bench --list > grid.json", scratch.path()).status, 0);
  EXPECT_EQ(read_kernel_requests(scratch.path() / "grid.json"), gpu_grid());
}

TEST(BenchProgram, TimesAJobOnTheCpu) {
  const test::Scratch scratch;
  const AttentionShape block{1, 32, 48, 2, 1, 16, 16, Mask::causal, 0, DataType::fp32};
  scratch.write("job.json", format_kernel_requests({{{block, Pass::backward}}, {{1, 32, 2, 16}}}));
  const auto outcome = test::shell("ringsim-bench job.json --backend CPU --seconds 0.001 -o t.csv", scratch.path());
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const KernelTiming last = read_kernel_timings(scratch.path() / "t.csv").rows.back();
  EXPECT_EQ(last.shape, KernelShape(block));
  EXPECT_EQ(last.pass, TimedPass::backward);
}

TEST(BenchProgram, KeepsItsRowsWhenKilled) {
  const test::Scratch scratch;
  test::shell(R"sh(touch t.csv; ringsim-bench --backend cpu -o t.csv &
                   for i in $(seq 600); do [ "$(wc -l < t.csv)" -ge 3 ] && break; sleep 0.05; done; kill -9 $!; wait)sh",
              scratch.path());
  const std::size_t rows = read_kernel_timings(scratch.path() / "t.csv").rows.size();
  EXPECT_GE(rows, 2);
  EXPECT_LT(rows, cpu_grid().attention.size());
}

TEST(BenchProgram, SaysThatThereIsNoGpuAndKeepsEarlierTimings) {
  const test::Scratch scratch;
  const auto earlier = scratch.write("t.csv", "earlier");
  const auto outcome = test::shell("CUDA_VISIBLE_DEVICES= ringsim-bench -o t.csv", scratch.path());
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("no GPU can be used"));
  EXPECT_EQ(read_text_file(earlier), "earlier");
}

TEST(BenchProgram, RefusesBadInput) {
  const test::Scratch scratch;
  scratch.write("job.json", format_kernel_requests({}));
  scratch.write("bad.json", R"({"format_version": 1, "kernels": {"merges": [{"batch": 0}]}})");
  for (const auto& [arguments, message] : {std::pair("bad.json -o t.csv", "bad.json: kernels.merges[0].batch"),
                                           {"job.json -o ./job.json", "is the job"},
                                           {"job.json", "-o timings.csv"},
                                           {"-o absent/t.csv", "cannot write"},
                                           {"-o t.csv --seconds nan", "--seconds"}}) {
    const auto outcome = test::shell(std::string("ringsim-bench --backend cpu ") + arguments, scratch.path());
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace ringsim::bench
