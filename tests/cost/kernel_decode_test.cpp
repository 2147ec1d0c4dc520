#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <array>
#include <cmath>

#include "sim/calibrate/kernel_calibration.hpp"
#include "sim/core/quantile.hpp"
#include "sim/scenario/sections/gpu_section.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

constexpr std::array decode_presets{"a100", "a100-40gb", "h100", "h200",  "b200", "gb200",
                                    "l40s", "tpu-v4",    "b300", "gb300", "h20",  "mi355x"};

Gpu decode_gpu(const std::string& name) { return read_gpu(test::shipped(), Node::string(name)); }

double decode_time_s(const Gpu& gpu, const DecodeShape& shape) {
  return KernelCosts(gpu, AttentionKernel::cudnn, false).time(shape).seconds;
}

/// Of Llama-3.1-70B at tensor 8, with 512 bytes a token in 16 bits.
DecodeShape one_kv_head(std::int64_t tokens, std::int64_t batch = 1, DataType type = DataType::bf16) {
  return {batch, tokens, 8, 1, 128, 128, false, type};
}

DecodeShape latent_cache(std::int64_t tokens, std::int64_t batch = 1) { return {batch, tokens, 16, 1, 576, 512, true}; }

TEST(DecodeCosts, OneLongCacheIsReadNearlyAsFastAsManyShortOnes) {
  std::vector<Gpu> gpus{{.peak_flops_per_s = 1300e12, .memory_bytes_per_s = 5.3e12, .sms = 304}};  // with no fit
  for (const char* name : decode_presets) gpus.push_back(decode_gpu(name));
  for (const Gpu& gpu : gpus) {
    SCOPED_TRACE(gpu.name);
    EXPECT_NEAR(decode_time_s(gpu, one_kv_head(1 << 22)) / decode_time_s(gpu, one_kv_head(1 << 16, 64)), 1, 0.1);
    EXPECT_NEAR(decode_time_s(gpu, latent_cache(1 << 22)) / decode_time_s(gpu, latent_cache(1 << 16, 64)), 1, 0.1);
    const double bytes_per_s = 512.0 * (1 << 20) / decode_time_s(gpu, one_kv_head(1 << 20));
    EXPECT_THAT(bytes_per_s / gpu.memory_bytes_per_s, ::testing::AllOf(::testing::Gt(0.65), ::testing::Lt(1)));
  }
}

TEST(DecodeCosts, AnH200ReadsALongCacheFasterThanAnH100) {
  const Gpu h100 = decode_gpu("h100");
  const Gpu h200 = decode_gpu("h200");
  for (const std::int64_t tokens : {1 << 16, 1 << 17, 1 << 18, 1 << 20, 1 << 23}) {
    for (const std::int64_t batch : {1, 2, 8, 64}) {
      for (const DecodeShape& shape :
           {one_kv_head(tokens, batch), one_kv_head(tokens, batch, DataType::fp8), latent_cache(tokens, batch)})
        EXPECT_LT(decode_time_s(h200, shape), decode_time_s(h100, shape)) << batch << " x " << tokens;
    }
  }
  EXPECT_NEAR(decode_time_s(h100, one_kv_head(1 << 23)) / decode_time_s(h200, one_kv_head(1 << 23)), 4.8 / 3.35, 0.07);
}

Gpu profile_without_split_keys() {
  return decode_gpu(test::source_dir() / "tests/cost/fixtures/decode_without_split_keys.yaml");
}

RC_GTEST_PROP(DecodeCosts, ALongerCacheOrALargerBatchIsNeverQuicker, ()) {
  const Gpu gpu = decode_gpu(*rc::gen::elementOf(decode_presets));
  const std::int64_t tokens = std::int64_t{*rc::gen::inRange(1, 64)} << *rc::gen::inRange(0, 18);
  const std::int64_t batch = *rc::gen::inRange(1, 20);
  const DataType type = *rc::gen::element(DataType::bf16, DataType::fp8);
  const double seconds = decode_time_s(gpu, one_kv_head(tokens, batch, type));
  RC_ASSERT(decode_time_s(gpu, one_kv_head(tokens + tokens / 8 + 1, batch, type)) > seconds);
  RC_ASSERT(decode_time_s(gpu, one_kv_head(tokens, batch + 1, type)) > seconds);
}

TEST(DecodeCosts, AProfileWithoutSplitKeysKeepsItsTimingsAndFadesBeyondThem) {
  const Gpu stored = profile_without_split_keys();
  for (const Gpu& gpu : {stored, read_gpu(test::shipped(), write_gpu_profile(stored))}) {
    // The rows that it was calibrated on.
    EXPECT_NEAR(decode_time_s(gpu, one_kv_head(8192)), 17e-6, 1e-10);
    EXPECT_NEAR(decode_time_s(gpu, one_kv_head(131072)), 62e-6, 1e-10);
    EXPECT_NEAR(decode_time_s(gpu, one_kv_head(131072, 1, DataType::fp8)), 55e-6, 1e-10);
    EXPECT_NEAR(decode_time_s(gpu, one_kv_head(32768, 64)), 250e-6, 1e-10);
    EXPECT_GT(512.0 * (1 << 20) / decode_time_s(gpu, one_kv_head(1 << 20)), 0.7 * 4.8e12);
  }
}

TEST(DecodeCosts, ThePresetsPredictAnotherEnginesLongCachesOfFewHeads) {
  SKIP_WITHOUT_SHARED_DATA();
  const KernelTimings timings = read_kernel_timings(test::shared_data() / "kernels-2026/decode_attention.csv");
  for (const auto& [preset, device] : {std::pair{"h100", "H100-SXM"}, {"h200", "H200"}, {"b200", "B200"}}) {
    const Gpu gpu = decode_gpu(preset);
    std::vector<double> errors;
    for (const KernelTiming& row : timings.rows) {
      const auto& shape = std::get<DecodeShape>(row.shape);
      // No preset is fitted to TensorRT-LLM's rows.
      if (row.device != device || row.implementation != "trtllm+rope") continue;
      if (shape.kv_len >= 65536 && shape.batch * shape.kv_heads <= 4)
        errors.push_back(std::abs(decode_time_s(gpu, shape) / row.seconds - 1));
    }
    ASSERT_GT(errors.size(), 50);
    RecordProperty(preset, std::to_string(quantile(errors, 0.5)));
    // vLLM's rows, which they are fitted to, are themselves about a quarter slower than these on the H200.
    EXPECT_LT(quantile(errors, 0.5), 0.25) << preset;
  }
}

}  // namespace
}  // namespace ringsim
