#include <gmock/gmock.h>

#include <cmath>

#include "sim/calibrate/kernel_calibration.hpp"
#include "sim/core/quantile.hpp"
#include "sim/scenario/sections/gpu_section.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

Gpu format_gpu(const char* name) { return read_gpu(test::shipped(), Node::string(name)); }

KernelTime time_on(const char* name, const KernelShape& shape, Pass pass = Pass::forward,
                   AttentionKernel kernel = AttentionKernel::cudnn) {
  const Gpu gpu = format_gpu(name);
  return KernelCosts(gpu, kernel, false).time(shape, pass);
}

GemmShape wide_layer(std::int64_t rows, DataType type, int weight_bits = 0) {
  return {rows, 32768, 16384, 1, type, weight_bits};
}

AttentionShape causal_block(DataType type) { return {2, 32768, 32768, 64, 8, 128, 128, Mask::causal, 0, type}; }

TEST(KernelFormats, RunOnTheNarrowestUnitsThatTheGpuHas) {
  const auto ideal_tflops = [](const char* name, DataType type) {
    const Gpu gpu = format_gpu(name);
    return std::round(2 / KernelCosts(gpu, {}, true).time(GemmShape{10'000, 10'000, 10'000, 1, type}).seconds);
  };
  EXPECT_EQ(ideal_tflops("b200", DataType::fp4), 9000);
  EXPECT_EQ(ideal_tflops("b200", DataType::mxfp8), 4500);
  EXPECT_EQ(ideal_tflops("h100", DataType::fp4), 1979);
  EXPECT_EQ(ideal_tflops("a100", DataType::fp4), 312);
  const KernelTime widened = time_on("h100", wide_layer(16384, DataType::fp4));
  EXPECT_NEAR(widened.seconds / time_on("h100", wide_layer(16384, DataType::fp8)).seconds, 1, 0.02);
  EXPECT_EQ(widened.basis, Basis::derived);
}

// The best products that stas00/ml-engineering finds by searching shapes are ceilings for a long job.
TEST(KernelFormats, ReachPublishedRates) {
  for (const auto& [name, type, best] : {std::tuple{"b200", DataType::fp4, 6746e12},
                                         {"b300", DataType::fp4, 8909e12},
                                         {"b300", DataType::mxfp8, 3608e12},
                                         {"b300", DataType::bf16, 1892e12},
                                         {"mi300x", DataType::bf16, 668e12},
                                         {"mi355x", DataType::bf16, 1565e12}}) {
    const GemmShape shape = wide_layer(16384, type);
    EXPECT_THAT(executed_flops(shape) / time_on(name, shape).seconds / best,
                ::testing::AllOf(::testing::Gt(0.4), ::testing::Lt(1)))
        << name << " " << name_of(type);
  }
}

TEST(KernelFormats, NarrowWeightsSaveReadingButCostWidening) {
  for (const char* name : {"a100", "h100", "b200", "mi300x"}) {
    const auto against_wide = [&](std::int64_t rows, int bits) {
      return time_on(name, wide_layer(rows, DataType::bf16, bits)).seconds /
             time_on(name, wide_layer(rows, DataType::bf16)).seconds;
    };
    EXPECT_THAT(against_wide(1, 4), ::testing::AllOf(::testing::Gt(4.25 / 16), ::testing::Lt(0.4))) << name;
    EXPECT_LT(against_wide(16, 4), 0.5) << name;  // Marlin keeps most of its gain up to 16 rows
    EXPECT_NEAR(against_wide(1, 8), 0.53, 0.04) << name;
    EXPECT_GT(against_wide(8192, 4), 1) << name;
    EXPECT_EQ(against_wide(8192, 16), 1) << name;
  }
  EXPECT_EQ(time_on("h100", wide_layer(1, DataType::bf16, 4)).basis, Basis::derived);
  EXPECT_EQ(time_on("b200", ExpertsShape{1024, 128, 2880, 2880, true, DataType::bf16, 4}).basis, Basis::interpolated);
}

TEST(KernelFormats, Fp8AttentionSavesHalfOfTheTensorCoresTime) {
  const auto on_h100 = [](DataType type) {
    return time_on("h100", causal_block(type), Pass::forward, AttentionKernel::fa3);
  };
  const double tensor_s = executed_flops(causal_block(DataType::bf16), Pass::forward) / (989e12 * 0.89);
  EXPECT_NEAR((on_h100(DataType::bf16).seconds - on_h100(DataType::fp8).seconds) / tensor_s, 0.5, 0.03);
  EXPECT_EQ(on_h100(DataType::fp8).basis, Basis::derived);
  EXPECT_EQ(time_on("gb300", causal_block(DataType::fp8), Pass::backward).basis, Basis::interpolated);
  EXPECT_NEAR(
      time_on("a100", causal_block(DataType::fp8)).seconds / time_on("a100", causal_block(DataType::bf16)).seconds, 1,
      0.01);
}

TEST(KernelFormats, Fp8AttentionFollowsFromTheSameKernelIn16Bits) {
  SKIP_WITHOUT_SHARED_DATA();
  const KernelTimings timings = read_kernel_timings(test::shared_data() / "kernels/attention.csv");
  for (const auto& [name, device] : {std::pair{"h100", "H100-SXM"}, {"b200", "B200"}}) {
    std::array<std::vector<KernelTiming>, 2> wide_and_narrow;
    for (const KernelTiming& row : timings.rows) {
      if (row.device == device && row.implementation == "trtllm+rope" && row.seconds > long_kernel_s)
        wide_and_narrow[std::get<AttentionShape>(row.shape).type == DataType::fp8].push_back(row);
    }
    for (KernelTiming& row : wide_and_narrow[0]) row.implementation = "fa3";
    const Gpu gpu = calibrate_kernels(format_gpu(name), wide_and_narrow[0], ProfileKind::exact).gpu;
    std::vector<double> errors;
    for (const KernelTiming& row : wide_and_narrow[1])
      errors.push_back(
          std::abs(KernelCosts(gpu, AttentionKernel::fa3, false).time(row.shape).seconds / row.seconds - 1));
    ASSERT_GT(errors.size(), 100);
    RecordProperty(name, std::to_string(quantile(errors, 0.5)));
    EXPECT_LT(quantile(errors, 0.5), 0.15) << name;
  }
}

// aiconfigurator's timing of vLLM on a B300.
TEST(KernelFormats, HeadsOf512TakeMoreThanTheirFlops) {
  const AttentionShape shape{4, 16384, 16384, 16, 2, 512, 512, Mask::causal};
  EXPECT_NEAR(time_on("b300", shape, Pass::forward, AttentionKernel::fa3).seconds / 20.5e-3, 1, 0.2);
}

TEST(KernelFormats, AnUntimedBackwardPassIsDerived) {
  EXPECT_EQ(time_on("h100", ExpertsShape{1024, 8, 4096, 1024}, Pass::backward).basis, Basis::derived);
  EXPECT_EQ(time_on("b200", ScanShape{2, 1, 8192, 4096, 128}, Pass::backward).basis, Basis::derived);
  EXPECT_EQ(time_on("rtx-pro-6000", causal_block(DataType::bf16), Pass::backward).basis, Basis::derived);
}

TEST(KernelFormats, EachKeepsItsOwnTimingsInAProfile) {
  const KernelTimings timings = parse_kernel_timings(
      "dtype,m,n,k,time_us\nbf16,8,8192,8192,40\nnvfp4,8,8192,8192,15\nint4_a16,8,8192,8192,20\n"
      "fp8_a16,8,8192,8192,25\nmxfp4_a8,8,8192,8192,17\n",
      "t.csv");
  EXPECT_EQ(parse_kernel_timings(format_kernel_timings(timings.rows), "again.csv").rows, timings.rows);
  const Gpu calibrated = calibrate_kernels(format_gpu("b200"), timings.rows, ProfileKind::exact).gpu;
  const Gpu gpu = read_gpu(test::shipped(), write_gpu_profile(calibrated));
  for (const auto& [type, weight_bits, microseconds] : {std::tuple{DataType::bf16, 0, 40},
                                                        {DataType::fp4, 0, 15},
                                                        {DataType::bf16, 4, 20},
                                                        {DataType::bf16, 8, 25},
                                                        {DataType::fp8, 4, 17}}) {
    const KernelTime time = KernelCosts(gpu, {}, false).time(GemmShape{8, 8192, 8192, 1, type, weight_bits});
    EXPECT_NEAR(time.seconds * 1e6, microseconds, 1e-4);
    EXPECT_EQ(time.basis, Basis::measured);
  }
  EXPECT_THAT(test::input_error_of([] { parse_kernel_timings("dtype,m,n,k,time_us\nint3_a16,1,1,1,1\n", "t.csv"); }),
              ::testing::HasSubstr("t.csv:2: dtype"));
}

TEST(KernelFormats, RandomRoutingLeavesSomeExpertsIdle) {
  // Each of 2 tokens passes over half of the 64 experts, so a quarter get neither.
  const KernelTimings timings = parse_kernel_timings(
      "dtype,tokens,hidden,inter,topk,experts,routing,time_us\nbf16,2,512,512,32,64,random,30\n", "t.csv");
  EXPECT_EQ(std::get<ExpertsShape>(timings.rows.at(0).shape), (ExpertsShape{64, 48, 512, 512}));
}

}  // namespace
}  // namespace ringsim
