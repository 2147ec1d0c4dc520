#include "sim/cost/kernels/kernel_costs.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "sim/cost/kernels/kernel_fits.hpp"
#include "sim/scenario/presets/gpu_products.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "sim/scenario/sections/gpu_section.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

using ::testing::AllOf;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::Lt;

Gpu gpu_from(const std::string& yaml) { return read_gpu(test::shipped(), parse_document(yaml, "gpu")); }

KernelCosts cudnn_costs(const Gpu& gpu) { return {gpu, AttentionKernel::cudnn, false}; }

KernelTime one_attention(const KernelCosts& costs, const AttentionShape& shape, Pass pass = Pass::forward) {
  return costs.packed_attention({&shape, 1}, pass);
}

constexpr AttentionShape square_block(std::int64_t length, Mask mask = Mask::none) {
  return {1, length, length, 32, 32, 128, 128, mask};
}

const Gpu& any_gpu_preset() {
  static const std::vector<Gpu> gpus = [] {
    std::vector<Gpu> all;
    for (const Preset& preset : test::shipped().all(PresetKind::gpu)) all.push_back(gpu_from(preset.name));
    return all;
  }();
  return gpus[*rc::gen::inRange<std::size_t>(0, gpus.size())];
}

/// From 1 to 2^bits, as often small as large.
int any_size(int bits) {
  return static_cast<int>(std::exp2(*rc::gen::resize(100, rc::gen::inRange(0, 100 * bits)) / 100.0));
}

TEST(KernelCosts, IdealKernelsTakeTheirFlopsOverThePeak) {
  const Gpu gpu = gpu_from("h100");
  const KernelCosts costs(gpu, AttentionKernel::cudnn, true);
  const double forward_s = 4.0 * 32 * 128 * (4096.0 * 4097 / 2) / 989e12;
  EXPECT_DOUBLE_EQ(one_attention(costs, square_block(4096, Mask::causal)).seconds, forward_s);
  EXPECT_DOUBLE_EQ(one_attention(costs, square_block(4096, Mask::causal), Pass::backward).seconds, 2.5 * forward_s);
  EXPECT_DOUBLE_EQ(costs.time(GemmShape{1000, 2000, 3000}).seconds, 12e9 / 989e12);
  EXPECT_DOUBLE_EQ(costs.time(GemmShape{1000, 2000, 3000, 1, DataType::fp8}).seconds, 12e9 / 1979e12);
  EXPECT_DOUBLE_EQ(costs.time(ExpertsShape{1000, 8, 2000, 3000}).seconds, 3 * 12e9 / 989e12);
  EXPECT_EQ(costs.time(MemoryShape{1e9}).seconds, 0);
  EXPECT_EQ(costs.time(GemmShape{1, 1, 1}).basis, Basis::ideal);
}

TEST(KernelCosts, NoWorkTakesNoTime) {
  const Gpu gpu = gpu_from("h100");
  const KernelCosts costs = cudnn_costs(gpu);
  EXPECT_EQ(costs.packed_attention({}, Pass::forward).seconds, 0);
  EXPECT_EQ(one_attention(costs, square_block(0)).seconds, 0);
  EXPECT_EQ(costs.time(GemmShape{0, 128, 128}).seconds, 0);
  EXPECT_EQ(costs.time(ExpertsShape{0, 0, 128, 128}).seconds, 0);
  EXPECT_EQ(costs.time(DecodeShape{1, 0, 8, 8, 128, 128}).seconds, 0);
  EXPECT_EQ(costs.time(ScanShape{2, 1, 0, 128, 128}, Pass::forward).seconds, 0);
}

TEST(KernelCosts, ALoopOverExpertsPaysALaunchForEachFurtherProduct) {
  const Gpu gpu = gpu_from("b200");
  const KernelCosts costs = cudnn_costs(gpu);
  const auto added_s = [&](int experts) {
    ExpertsShape shape{std::int64_t{4096} * experts, experts, 7168, 2048};
    const double grouped_s = costs.time(shape, Pass::forward).seconds;
    shape.is_looped = true;
    return costs.time(shape, Pass::forward).seconds - grouped_s;
  };
  const double launch_s = costs.time(GemmShape{1, 8, 8}, Pass::forward).seconds;
  EXPECT_EQ(added_s(1), 0);
  EXPECT_THAT(added_s(33) / (2 * 32 * launch_s), AllOf(Gt(0.5), Lt(1.1)));
}

RC_GTEST_PROP(KernelCosts, AttentionIsNoFasterThanThePeakAndGrowsWithItsWork, ()) {
  const Gpu& gpu = any_gpu_preset();
  const KernelCosts costs(gpu, static_cast<AttentionKernel>(*rc::gen::inRange(0, 3)), false);
  const Pass pass = *rc::gen::element(Pass::forward, Pass::backward);
  const int heads = any_size(7);
  const int dim = *rc::gen::element(64, 80, 128, 256);
  AttentionShape shape{any_size(4), any_size(24), any_size(24), heads, heads, dim, dim};
  shape.mask = *rc::gen::element(Mask::none, Mask::causal);
  const double seconds = one_attention(costs, shape, pass).seconds;
  RC_ASSERT(std::isfinite(seconds));
  RC_ASSERT(seconds > executed_flops(shape, pass) / gpu.peak_flops_per_s);
  shape.q_len *= 2;
  shape.kv_len *= 2;
  RC_ASSERT(one_attention(costs, shape, pass).seconds > seconds);
}

RC_GTEST_PROP(KernelCosts, WeightsAndCachesAreNeverReadFasterThanTheBandwidth, ()) {
  const Gpu& gpu = any_gpu_preset();
  const KernelCosts costs = cudnn_costs(gpu);
  const int rows = any_size(20);
  const int hidden = any_size(15);
  const int width = any_size(15);
  const int count = any_size(8);
  const double matrix_s = 2.0 * hidden * width / gpu.memory_bytes_per_s;
  RC_ASSERT(costs.time(GemmShape{rows, width, hidden}).seconds > matrix_s);
  RC_ASSERT(costs.time(MemoryShape{2.0 * hidden * width}).seconds > matrix_s);
  RC_ASSERT(costs.time(ExpertsShape{rows, count, hidden, width}).seconds > 3 * std::min(rows, count) * matrix_s);
  RC_ASSERT(costs.time(DecodeShape{count, rows, 32, 8, 128, 128}).seconds >
            4096.0 * count * rows / gpu.memory_bytes_per_s);
  RC_ASSERT(costs.time(DecodeShape{count, rows, 16, 1, 576, 512, true}).seconds >
            1152.0 * count * rows / gpu.memory_bytes_per_s);
}

TEST(KernelCosts, MasksSaveTheWorkThatTheyHide) {
  const Gpu gpu = gpu_from("h100");
  const KernelCosts costs = cudnn_costs(gpu);
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    const double unmasked_s = one_attention(costs, square_block(1 << 20), pass).seconds;
    AttentionShape masked = square_block(1 << 20, Mask::causal);
    EXPECT_NEAR(one_attention(costs, masked, pass).seconds / unmasked_s, 0.5, 0.005);
    masked.window = 1 << 16;
    EXPECT_NEAR(one_attention(costs, masked, pass).seconds / unmasked_s, 1 / 16.0 - 1 / 512.0, 0.002);
  }
}

TEST(KernelCosts, DocumentsInOneLaunchCostAsMuchAsABatch) {
  const Gpu gpu = gpu_from("h100");
  AttentionShape batch = square_block(1000, Mask::causal);
  const std::vector<AttentionShape> documents(5, batch);
  batch.batch = 5;
  EXPECT_NEAR(cudnn_costs(gpu).packed_attention(documents, Pass::forward).seconds,
              one_attention(cudnn_costs(gpu), batch).seconds, 1e-12);
}

TEST(KernelCosts, ScansAreLinearInTheLength) {
  const Gpu gpu = gpu_from("h100");
  for (const int version : {1, 2}) {
    const auto seconds = [&](std::int64_t length) {
      return cudnn_costs(gpu)
          .time(ScanShape{version, 1, length, 8192, version == 1 ? 16 : 128}, Pass::backward)
          .seconds;
    };
    EXPECT_NEAR(seconds(1 << 24) / seconds(1 << 20), 16, 0.1);
  }
}

// FlashAttention-2's paper reports up to 230 TFLOP/s forward on an A100. The best GEMMs that stas00/ml-engineering
// finds by searching shapes are ceilings for a long job.
TEST(GpuPresets, ReachPublishedRates) {
  Gpu a100 = gpu_from("a100");
  a100.sustained_clock = 1;  // the paper times one kernel, not a job
  const AttentionShape block = square_block(16384);
  EXPECT_NEAR(executed_flops(block, Pass::forward) / one_attention(cudnn_costs(a100), block).seconds, 230e12, 12e12);
  for (const auto& [name, best] : {std::pair{"a100", 271e12}, {"h100", 794e12}, {"h200", 794e12}, {"b200", 1745e12}}) {
    const Gpu gpu = gpu_from(name);
    const GemmShape large{16384, 8192, 8192};
    EXPECT_THAT(executed_flops(large) / cudnn_costs(gpu).time(large).seconds, AllOf(Gt(0.68 * best), Lt(best))) << name;
  }
}

TEST(GpuPresets, SayWhereEachTimeComesFrom) {
  const auto basis = [](const std::string& yaml, std::int64_t length) {
    const Gpu gpu = gpu_from(yaml);
    return one_attention(cudnn_costs(gpu), {1, length, length, 64, 8, 128, 128}).basis;
  };
  EXPECT_EQ(basis("h200", 8192), Basis::interpolated);
  EXPECT_EQ(basis("h200", 1 << 20), Basis::extrapolated);
  EXPECT_EQ(basis("h100", 8192), Basis::extrapolated);  // borrowed from the H200
  EXPECT_EQ(basis("{base: h200, memory: 96GB}", 8192), Basis::interpolated);
  EXPECT_EQ(basis("{base: h200, peak_flops: 800TFLOP/s}", 8192), Basis::scaled);
  EXPECT_EQ(basis("tpu-v4", 8192), Basis::scaled);
}

TEST(GpuPresets, DatasheetFiguresScaleTheKernelsThatTheyBind) {
  const Gpu base = gpu_from("h100");
  const auto ratios = [&](const std::string& change) {
    const Gpu gpu = gpu_from("{base: h100, " + change + "}");
    const AttentionShape block = square_block(1 << 18);
    const DecodeShape step{64, 1 << 17, 8, 8, 128, 128};
    return std::array{one_attention(cudnn_costs(gpu), block).seconds / one_attention(cudnn_costs(base), block).seconds,
                      cudnn_costs(gpu).time(step).seconds / cudnn_costs(base).time(step).seconds};
  };
  const auto are_near = [](double attention, double decode) {
    return ::testing::ElementsAre(::testing::DoubleNear(attention, 0.01), ::testing::DoubleNear(decode, 0.01));
  };
  EXPECT_THAT(ratios("peak_flops: 494.5TFLOP/s, sms: 66"), are_near(2, 1));
  EXPECT_THAT(ratios("memory_bandwidth: 1675GB/s"), are_near(1, 2));
  EXPECT_THAT(ratios("sustained_clock: 0.5"), are_near(2 * base.sustained_clock, 1));
}

TEST(GpuPresets, AreWrittenSoThatTheyReadBack) {
  for (const char* yaml : {"a800", "l40s", "cpu", "{base: h100, peak_flops: 800TFLOP/s}",
                           "{base: b200, kernels: {gemm: {coefficients: {efficiency: 0.5}}}}"}) {
    const Gpu gpu = gpu_from(yaml);
    EXPECT_EQ(yaml_of(write_gpu_profile(gpu_from(yaml_of(write_gpu(test::shipped(), gpu))))),
              yaml_of(write_gpu_profile(gpu)));
  }
  EXPECT_EQ(write_gpu(test::shipped(), gpu_from("H100")).text, "h100");
}

TEST(GpuPresets, RefuseWhatTheyCannotUse) {
  const auto error = [](const char* yaml) { return test::input_error_of([&] { gpu_from(yaml); }); };
  EXPECT_THAT(error("{peak_flops: 1TFLOP/s}"), HasSubstr("has no memory"));
  EXPECT_THAT(error("{base: h100, kernels: {gem: {}}}"), HasSubstr("did you mean 'gemm'"));
  EXPECT_THAT(error("{base: h100, kernels: {gemm: {coefficients: {efficiency: 0}}}}"), HasSubstr("efficiency"));
  EXPECT_THAT(error("{base: h100, kernels: {gemm: {measured: [1 2 3]}}}"), HasSubstr("m n k batch"));
}

TEST(GpuPresets, AreFoundByTheDriversName) {
  EXPECT_EQ(gpu_preset_for_device(test::shipped(), "NVIDIA H100 80GB HBM3"), "h100");
  EXPECT_EQ(gpu_preset_for_device(test::shipped(), "NVIDIA A100-SXM4-40GB"), "a100-40gb");
  EXPECT_EQ(gpu_preset_for_device(test::shipped(), "NVIDIA GB200"), "gb200");
  for (const auto& [device, preset] : {std::pair{"NVIDIA H20", "h20"},
                                       {"NVIDIA H20-3e", "h20-141gb"},
                                       {"NVIDIA H200", "h200"},
                                       {"NVIDIA B300 SXM6 AC", "b300"},
                                       {"NVIDIA GB300", "gb300"},
                                       {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "rtx-pro-6000"},
                                       {"AMD Instinct MI300X", "mi300x"},
                                       {"AMD Instinct MI355X", "mi355x"}}) {
    EXPECT_EQ(gpu_preset_for_device(test::shipped(), device), preset);
  }
  for (const char* other : {"NVIDIA H100 PCIe", "NVIDIA H200 NVL", "NVIDIA GH200 480GB", "AMD Instinct MI300A",
                            "NVIDIA RTX PRO 6000 Blackwell Workstation Edition"}) {
    EXPECT_EQ(gpu_preset_for_device(test::shipped(), other), "");
  }
}

}  // namespace
}  // namespace ringsim
