#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "sim/calibrate/kernel_samples.hpp"
#include "sim/core/quantile.hpp"
#include "sim/scenario/sections/gpu_section.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

Gpu described_gpu(const std::string& yaml) { return read_gpu(test::shipped(), parse_document(yaml, "gpu")); }

double scaled_seconds(const Gpu& gpu, const KernelShape& shape, Pass pass = Pass::forward) {
  return KernelCosts(gpu, AttentionKernel::cudnn, false).time(shape, pass).seconds;
}

constexpr AttentionShape long_block{1, 1 << 18, 1 << 18, 33, 33, 128, 128};

TEST(OverriddenGpu, ScalesItsTensorCoresApartFromTheRest) {
  const double flops = executed_flops(long_block, Pass::forward);
  const double base_s = scaled_seconds(described_gpu("h100"), long_block);
  const double beside_s = std::sqrt(base_s * base_s - flops / 989e12 * flops / 989e12);
  const auto expect_seconds = [&](const std::string& change, double expected_s) {
    EXPECT_NEAR(scaled_seconds(described_gpu("{base: h100, " + change + "}"), long_block) / expected_s, 1, 0.01)
        << change;
  };
  expect_seconds("peak_flops: 800TFLOP/s", base_s * 989 / 800);     // a lower clock
  expect_seconds("peak_flops: 494.5TFLOP/s, sms: 66", 2 * base_s);  // half of the GPU
  expect_seconds("peak_flops: 148TFLOP/s", std::hypot(flops / 148e12, beside_s / 0.8));
  expect_seconds("peak_flops: 148TFLOP/s, sms: 66", std::hypot(flops / 148e12, beside_s / 0.4));
  expect_seconds("peak_flops: 148TFLOP/s, sustained_clock: 0.445", 2 * std::hypot(flops / 148e12, beside_s / 0.8));
  expect_seconds("peak_flops: 31648TFLOP/s", std::hypot(flops / 31648e12, beside_s / 16));
}

TEST(OverriddenGpu, TakesAGivenEfficiencyAsItsOwn) {
  const Gpu gpu = described_gpu(
      "{base: h100, peak_flops: 100TFLOP/s, sustained_clock: 1, kernels: {gemm: {coefficients: {efficiency: 0.5}}}}");
  const GemmShape shape{1 << 16, 1 << 16, 1 << 16};
  EXPECT_NEAR(executed_flops(shape) / scaled_seconds(gpu, shape), 50e12, 0.5e12);
}

TEST(OverriddenGpu, KeepsItsTimesInAProfileAndInAResolvedScenario) {
  for (const char* yaml : {"h20", "mi350x", "{base: b200, peak_flops: 600TFLOP/s, sms: 100}",
                           "{base: b200, peak_fp8_flops: 3000TFLOP/s, peak_fp4_flops: 9000TFLOP/s}"}) {
    const Gpu gpu = described_gpu(yaml);
    for (const Node& written : {write_gpu_profile(gpu), write_gpu(test::shipped(), gpu)}) {
      const Gpu again = described_gpu(yaml_of(written));
      for (const KernelShape& shape : std::vector<KernelShape>{
               long_block, GemmShape{4096, 4096, 4096, 1, DataType::fp4}, ExpertsShape{8192, 8, 4096, 1024}}) {
        EXPECT_DOUBLE_EQ(scaled_seconds(again, shape), scaled_seconds(gpu, shape)) << yaml;
      }
    }
  }
}

TEST(OverriddenGpu, HasNarrowerPeaksThatFollowTheWiderOnes) {
  const auto peaks = [](const std::string& change) {
    const Gpu gpu = described_gpu("{base: b200, " + change + "}");
    return std::pair{gpu.peak_fp8_flops_per_s / 1e12, gpu.peak_fp4_flops_per_s / 1e12};
  };
  EXPECT_EQ(peaks("peak_flops: 1125TFLOP/s"), std::pair(2250.0, 4500.0));
  EXPECT_EQ(peaks("peak_fp8_flops: 9000TFLOP/s"), std::pair(9000.0, 18000.0));
  EXPECT_EQ(peaks("peak_fp8_flops: 0FLOP/s"), std::pair(0.0, 0.0));
  EXPECT_EQ(peaks("peak_flops: 1125TFLOP/s, peak_fp4_flops: 7000TFLOP/s"), std::pair(2250.0, 7000.0));
}

RC_GTEST_PROP(OverriddenGpu, IsNeverSlowedByAHigherPeak, ()) {
  Gpu gpu = described_gpu(*rc::gen::element("a100", "h100", "h20", "b200", "mi300x"));
  const auto size = [](int bits) { return 1 << *rc::gen::resize(100, rc::gen::inRange(0, bits)); };
  const DataType type = *rc::gen::element(DataType::bf16, DataType::fp8, DataType::fp4);
  const int weight_bits = *rc::gen::element(0, 4);
  const std::array<KernelShape, 5> shapes{AttentionShape{1, size(18), size(18), 8, 8, 128, 128, Mask::causal, 0, type},
                                          GemmShape{size(16), size(15), size(15), 1, type, weight_bits},
                                          ExpertsShape{size(18), 8, size(14), size(14), true, type, weight_bits},
                                          DecodeShape{size(8), size(18), size(8), 1, 576, 512, true, type},
                                          ScanShape{2, 1, size(18), 4096, 128}};
  const Pass pass = *rc::gen::element(Pass::forward, Pass::backward);
  const auto scale_peaks = [&](double by) {
    for (double* peak : {&gpu.peak_flops_per_s, &gpu.peak_fp8_flops_per_s, &gpu.peak_fp4_flops_per_s}) *peak *= by;
  };
  gpu.sms = *rc::gen::element(gpu.sms, 40, 300);
  scale_peaks(0.05);
  std::vector<double> before_s(shapes.size(), HUGE_VAL);
  for (int step = 0; step < 30; ++step, scale_peaks(1.2)) {
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const double seconds = scaled_seconds(gpu, shapes[i], pass);
      RC_ASSERT(seconds <= before_s[i] * (1 + 1e-12));
      before_s[i] = seconds;
    }
  }
}

struct CrossPrediction {
  const char* gpu;
  const char* base;
  const char* device;
  const char* implementation;
  KernelFamily family;
};

/// The median of predicted over measured time, for long kernels. `linearly`: as if efficiencies held at any peak.
double median_ratio(const CrossPrediction& pair, const std::vector<KernelTiming>& all_rows, bool linearly) {
  const Gpu real = described_gpu(pair.gpu);
  const Gpu gpu = described_gpu(
      fmt::format("{{base: {}, peak_flops: {}FLOP/s, peak_fp4_flops: {}FLOP/s, memory_bandwidth: {}B/s, sms: {}}}",
                  pair.base, real.peak_flops_per_s, real.peak_fp4_flops_per_s, real.memory_bytes_per_s, real.sms));
  std::vector<KernelTiming> rows;
  for (const KernelTiming& row : all_rows) {
    if (row.device != pair.device || row.implementation != pair.implementation || row.seconds <= 100e-6) continue;
    rows.push_back(row);
    if (row.source == "infersim") rows.back().op = "product";
  }
  std::vector<double> ratios;
  KernelSamples samples = sort_into_samples(gpu, rows);
  for (const KernelSample& sample : samples.groups[pair.family]) {
    double seconds = 0;
    for (const SamplePart& part : sample.parts) {
      KernelLoad load = burst_load(gpu, kernel_fits(gpu), part.family);
      if (linearly) load.peak_ratio = 1;
      seconds += model_seconds(gpu, kernel_fits(gpu), load, sample.row->shape, part);
    }
    ratios.push_back(seconds / sample.seconds);
  }
  EXPECT_GE(ratios.size(), 10) << pair.gpu;
  return quantile(ratios, 0.5);
}

// It prints the table in docs/kernel-costs.md.
TEST(OverriddenGpu, PredictsEachMeasuredGpuFromAnother) {
  SKIP_WITHOUT_SHARED_DATA();
  std::vector<KernelTiming> rows;
  for (const char* file : {"kernels/gemm.csv", "kernels/attention.csv", "kernels/mla.csv", "kernels-2026/gemm.csv",
                           "kernels-2026/attention.csv"}) {
    std::ranges::move(read_kernel_timings(test::shared_data() / file).rows, std::back_inserter(rows));
  }
  using enum KernelFamily;
  const std::vector<CrossPrediction> pairs{{"h20", "h100", "H20", "deepgemm", gemm_fp8},
                                           {"h20", "h100", "H20", "fa3", fa3_forward},
                                           {"h20", "h100", "H20", "flashinfer", mla_decode},
                                           {"a100", "h100", "A100-SXM-80", "torch", gemm},
                                           {"a100", "h100", "A800", "fa2", fa2_forward},
                                           {"l40s", "h100", "L40S", "torch", gemm},
                                           {"l40s", "h100", "L40S", "fa2", fa2_forward},
                                           {"rtx-pro-6000", "h100", "RTX-PRO-6000", "torch", gemm},
                                           {"rtx-pro-6000", "h100", "RTX-PRO-6000", "fa2", fa2_forward},
                                           {"h100", "a100", "H100-SXM", "torch", gemm},
                                           {"h100", "a100", "H800", "fa2", fa2_forward},
                                           {"h200", "b200", "H200", "torch", gemm},
                                           {"h200", "b200", "H200", "cudnn", cudnn_forward},
                                           {"b200", "h100", "B200", "torch", gemm},
                                           {"b200", "h100", "B200", "cudnn", cudnn_forward},
                                           {"gb200", "h100", "GB200", "torch", gemm},
                                           {"gb200", "h100", "GB200", "cudnn", cudnn_forward},
                                           {"b300", "b200", "B300", "trtllm", gemm},
                                           {"b300", "b200", "B300", "trtllm-gen", fa3_forward},
                                           {"gb300", "b200", "GB300", "torch", gemm},
                                           {"gb300", "b200", "GB300", "cudnn", cudnn_forward},
                                           {"mi300x", "h100", "MI300X-class", "aiter", gemm},
                                           {"mi300x", "h100", "MI300X", "aiter-asm", cudnn_forward},
                                           {"mi355x", "h100", "MI355X-class", "aiter", gemm},
                                           {"mi355x", "h100", "MI355X", "aiter-asm", cudnn_forward}};
  std::vector<double> errors;
  std::vector<double> linear_errors;
  for (const CrossPrediction& pair : pairs) {
    const double error = median_ratio(pair, rows, false) - 1;
    const double linear_error = median_ratio(pair, rows, true) - 1;
    fmt::print("{} from {}, {}: {:+.0f}%, or {:+.0f}% linearly\n", pair.gpu, pair.base, name_of(pair.family),
               100 * error, 100 * linear_error);
    // A known miss: the H20's MLA rows are FlashInfer's, which on an H800 is also slower than the fitted TensorRT-LLM.
    if (std::string_view(pair.gpu) == "h20" && pair.family != mla_decode) {
      EXPECT_LT(std::abs(error), 0.15) << name_of(pair.family);
    }
    errors.push_back(std::abs(error));
    linear_errors.push_back(std::abs(linear_error));
  }
  fmt::print("median size: {:.1f}%, or {:.1f}% linearly\n", 100 * quantile(errors, 0.5),
             100 * quantile(linear_errors, 0.5));
  EXPECT_LT(quantile(errors, 0.5), quantile(linear_errors, 0.5));
}

}  // namespace
}  // namespace ringsim
