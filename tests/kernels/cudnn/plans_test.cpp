// cuDNN can choose a kernel for a GPU that is only described, which checks our graphs against its rules without one.
#include <dlfcn.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kernels/attention/sdpa.hpp"
#include "kernels/device/errors.hpp"

namespace ringsim::cuda {
namespace {

std::string described_gpu(int compute_capability) {
  return fmt::format(
      R"({{"deviceVer": {}, "maxSharedMemoryPerBlockOptin": {}, "deviceName": "described", "driverVer": 13000,
           "multiProcessorCount": 108, "smClockRateKHz": 1410000, "memClockRateKHz": 1593000, "cudaDeviceId": 0,
           "totalGlobalMem": 80000000000, "l2CacheSize": 41943040, "pciDeviceId": 0, "isTccDriver": 0,
           "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64], "warpSize": 32,
           "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048, "maxCtasPerSM": 32, "supportCoopLaunch": 1,
           "regsPerBlock": 65536, "maxRegistersPerSM": 65536, "maxSharedMemoryPerBlock": 49152,
           "reservedSharedMemoryPerBlock": 1024, "oversizedSharedMemoryPerBlock": 0}})",
      10 * compute_capability, (compute_capability == 80 ? 163 : 227) * 1024);
}

/// cuDNN's reason, or "". Each token of a tensor is `spread` times as wide as the heads that the kernel covers.
std::string refusal(int compute_capability, SdpaProblem::Kind kind, const AttentionShape& shape, int spread = 1) {
  SdpaProblem problem{kind, shape};
  const auto lay_out = [&](std::initializer_list<SdpaProblem::Tensor> tensors, std::int64_t tokens, std::int64_t heads,
                           int dim) {
    for (const auto tensor : tensors) problem.strides[tensor] = {tokens * heads * dim * spread, heads * dim * spread};
  };
  lay_out({SdpaProblem::q, SdpaProblem::dq}, shape.q_len, shape.heads, shape.dim_qk);
  lay_out({SdpaProblem::out, SdpaProblem::d_out}, shape.q_len, shape.heads, shape.dim_v);
  lay_out({SdpaProblem::k, SdpaProblem::dk}, shape.kv_len, shape.kv_heads, shape.dim_qk);
  lay_out({SdpaProblem::v, SdpaProblem::dv}, shape.kv_len, shape.kv_heads, shape.dim_v);
  try {
    check_sdpa_support(problem, compute_capability, described_gpu(compute_capability));
  } catch (const Unsupported& error) {
    return error.what();
  }
  return "";
}

class CudnnSupport : public testing::TestWithParam<int> {
  void SetUp() override {
    if (dlopen("libcuda.so.1", RTLD_NOW) == nullptr && dlopen(RINGSIM_DRIVER_STUB, RTLD_NOW) == nullptr) {
      GTEST_SKIP() << "needs an NVIDIA driver or the toolkit's stub of one";
    }
  }
};

TEST_P(CudnnSupport, HasKernelsForTheBlocksOfARing) {
  const std::vector<AttentionShape> blocks{
      {1, 1 << 20, 1 << 20, 8, 1, 128, 128, Mask::causal}, {2, 4096, 8192, 32, 8, 128, 128},
      {1, 4095, 4095, 32, 8, 128, 128, Mask::causal},  // striped
      {1, 1000, 5001, 8, 8, 64, 64, Mask::causal},         {1, 4096, 4096, 8, 2, 128, 128, Mask::causal, 1024},
      {1, 4096, 8192, 8, 2, 128, 128, Mask::causal, 1024}, {1, 4096, 4096, 8, 2, 128, 128, Mask::none, 1024}};
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    for (const auto kind : {SdpaProblem::forward, SdpaProblem::backward}) {
      EXPECT_EQ(refusal(GetParam(), kind, blocks[i], 1 + i % 2), "") << "block " << i << ", kind " << kind;
    }
  }
}

TEST_P(CudnnSupport, HasKernelsForMlaButNoBackwardOnAmpere) {
  const AttentionShape mla{1, 4096, 4096, 16, 16, 192, 128, Mask::causal};
  EXPECT_EQ(refusal(GetParam(), SdpaProblem::forward, mla), "");
  EXPECT_EQ(refusal(GetParam(), SdpaProblem::backward, mla).empty(), GetParam() >= 90);
}

TEST_P(CudnnSupport, HasKernelsForDecode) {
  EXPECT_EQ(refusal(GetParam(), SdpaProblem::inference, {16, 1, 131072, 32, 8, 128, 128}), "");
  EXPECT_EQ(refusal(GetParam(), SdpaProblem::forward, {1, 1, 131072, 32, 8, 128, 128}), "");  // pass-Q
  EXPECT_EQ(refusal(GetParam(), SdpaProblem::inference, {16, 1, 131072, 16, 1, 576, 512}), "");
}

TEST_P(CudnnSupport, RefusesAnOddHeadSize) {
  EXPECT_THAT(refusal(GetParam(), SdpaProblem::forward, {1, 128, 128, 1, 1, 12, 12}),
              testing::HasSubstr("multiple of 8"));
}

INSTANTIATE_TEST_SUITE_P(Sm, CudnnSupport, testing::Values(80, 90, 100), testing::PrintToStringParamName());

}  // namespace
}  // namespace ringsim::cuda
