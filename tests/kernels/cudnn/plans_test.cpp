// cuDNN compiles our graphs to kernels for a GPU that is only described. That shows support, and not results.
#include <cudnn.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kernels/attention/launches.hpp"
#include "kernels/device/errors.hpp"
#include "tests/kernels/preset_heads.hpp"

namespace ringsim::cuda {
namespace {

using testing::HasSubstr;

std::string described_gpu(int compute_capability) {
  return fmt::format(
      R"({{"deviceVer": {}, "maxSharedMemoryPerBlockOptin": {}, "deviceName": "described", "driverVer": 13000,
           "multiProcessorCount": 108, "smClockRateKHz": 1410000, "memClockRateKHz": 1593000, "cudaDeviceId": 0,
           "totalGlobalMem": 80000000000, "l2CacheSize": 41943040, "pciDeviceId": 0, "isTccDriver": 0,
           "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64], "warpSize": 32,
           "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048, "maxCtasPerSM": 32, "supportCoopLaunch": 1,
           "regsPerBlock": 65536, "maxRegistersPerSM": 65536, "maxSharedMemoryPerBlock": 49152,
           "reservedSharedMemoryPerBlock": 1024, "oversizedSharedMemoryPerBlock": 0,
           "memoryBusWidth": 5120, "smCountOrigin": 0}})",
      10 * compute_capability, (compute_capability == 80 ? 163 : 227) * 1024);
}

std::int64_t workspace_bytes(int compute_capability, const SdpaProblem& problem) {
  // cuDNN then finds it under the driver's name.
  if (dlopen(RINGSIM_STAND_IN_DRIVER, RTLD_NOW) == nullptr) throw DeviceError(dlerror());
  return build_sdpa_plan(problem, compute_capability, described_gpu(compute_capability));
}

/// The reason, or "".
std::string refusal(int compute_capability, const SdpaProblem& problem) {
  try {
    workspace_bytes(compute_capability, problem);
  } catch (const Unsupported& error) {
    return error.what();
  }
  return "";
}

/// With K and V side by side in each token, as the runner has them.
SdpaProblem dense(SdpaProblem::Kind kind, const AttentionShape& shape) {
  SdpaProblem problem = packed_problem(kind, shape);
  const std::int64_t width = std::int64_t{shape.kv_heads} * (shape.dim_qk + shape.dim_v);
  for (const auto tensor : {SdpaProblem::k, SdpaProblem::v, SdpaProblem::dk, SdpaProblem::dv}) {
    problem.strides[tensor] = {shape.kv_len * width, width};
  }
  return problem;
}

/// Of `documents` blocks of this shape.
SdpaProblem ragged(int compute_capability, SdpaProblem::Kind kind, const AttentionShape& shape, int documents = 5) {
  const std::vector<AttentionBlock> blocks(documents, {0, shape.q_len, 0, shape.kv_len, shape.mask, shape.window});
  SdpaProblem problem = launches_of(shape, blocks, ragged_layout_for(compute_capability)).ragged.at(0).problem;
  problem.kind = kind;
  return problem;
}

/// From cuDNN's support matrix, and for Blackwell from Transformer Engine's choice of a back end.
bool has_backward(int compute_capability, int dim_qk, bool is_ragged) {
  if (compute_capability == 80) return dim_qk <= 128;
  return compute_capability == 90 || dim_qk <= 192 || cudnnGetVersion() >= (is_ragged ? 92500U : 92300U);
}

/// A ring leaves unmasked blocks beside the causal ones, and a window cuts both kinds.
std::vector<AttentionShape> ring_blocks(const test::PresetHeads& heads) {
  const int kv_heads = heads.dim_qk == heads.dim_v ? 2 : 8;  // MLA has no groups
  std::vector<AttentionShape> blocks;
  const auto add = [&](std::int64_t queries, std::int64_t keys, Mask mask, std::int64_t window) {
    blocks.push_back({1, queries, keys, 8, kv_heads, heads.dim_qk, heads.dim_v, mask, window});
  };
  add(4096, 2048, Mask::none, 0);
  if (heads.causal) add(4096, 4096, Mask::causal, 0);
  if (heads.windowed) add(2048, 3071, Mask::causal, 1024);
  // Plans for unequal heads are the slowest to build, so those have only the first kind of windowed block.
  if (heads.windowed && heads.dim_qk == heads.dim_v) add(1023, 1023, Mask::none, 1);
  return blocks;
}

class PresetPlans : public testing::TestWithParam<std::tuple<int, test::PresetHeads>> {};

TEST_P(PresetPlans, BuildOrAreRefusedByName) {
  const auto [sm, heads] = GetParam();
  for (const AttentionShape& block : ring_blocks(heads)) {
    for (const auto kind : {SdpaProblem::forward, SdpaProblem::backward}) {
      for (const bool is_ragged : {false, true}) {
        SCOPED_TRACE(fmt::format("mask {}, window {}, backward {}, ragged {}", name_of(block.mask), block.window,
                                 kind == SdpaProblem::backward, is_ragged));
        const std::string reason = refusal(sm, is_ragged ? ragged(sm, kind, block) : dense(kind, block));
        if (kind == SdpaProblem::forward || has_backward(sm, heads.dim_qk, is_ragged)) {
          EXPECT_EQ(reason, "");
        } else {
          EXPECT_THAT(reason,
                      HasSubstr(fmt::format("no backward attention on sm_{} for heads of size {}", sm, heads.dim_qk)));
        }
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Sm, PresetPlans,
                         testing::Combine(testing::Values(80, 90, 100), testing::ValuesIn(test::preset_heads)),
                         [](const auto& each) {
                           return fmt::format("{}_heads_{}", std::get<0>(each.param),
                                              testing::PrintToString(std::get<1>(each.param)));
                         });

class Plans : public testing::TestWithParam<int> {};

TEST_P(Plans, BuildForAMillionTokensAndForGatheredKeys) {
  for (const auto kind : {SdpaProblem::forward, SdpaProblem::backward}) {
    EXPECT_EQ(refusal(GetParam(), dense(kind, {1, 1 << 20, 1 << 20, 8, 1, 128, 128, Mask::causal})), "");
    EXPECT_EQ(refusal(GetParam(), dense(kind, {2, 1000, 5001, 8, 8, 128, 128, Mask::causal})), "");
  }
}

TEST_P(Plans, ManyDocumentsNeedAWorkspaceThatGrowsOnlyWithTheirTokens) {
  const AttentionShape block{1, 700, 1000, 32, 8, 128, 128, Mask::causal};
  const int documents = 200;
  // dQ, and dK and dV for each query head, in fp32; twice that for the rounding of the sizes.
  const std::int64_t most =
      std::int64_t{2} * documents * (block.q_len + 2 * block.kv_len) * block.heads * block.dim_qk * 4;
  EXPECT_LT(workspace_bytes(GetParam(), ragged(GetParam(), SdpaProblem::backward, block, documents)), most);
  EXPECT_EQ(refusal(GetParam(), ragged(GetParam(), SdpaProblem::forward, block, documents)), "");
}

TEST_P(Plans, BuildForDecode) {
  EXPECT_EQ(refusal(GetParam(), packed_problem(SdpaProblem::inference, {16, 1, 131072, 32, 8, 128, 128})), "");
  EXPECT_EQ(refusal(GetParam(), dense(SdpaProblem::forward, {1, 1, 131072, 32, 8, 128, 128})), "");  // pass-Q
  EXPECT_EQ(refusal(GetParam(), packed_problem(SdpaProblem::inference, {16, 1, 131072, 16, 1, 576, 512})), "");
}

TEST_P(Plans, AnOddHeadSizeIsRefused) {
  EXPECT_THAT(refusal(GetParam(), dense(SdpaProblem::forward, {1, 128, 128, 2, 2, 12, 12})),
              HasSubstr("multiple of 8"));
}

INSTANTIATE_TEST_SUITE_P(Sm, Plans, testing::Values(80, 90, 100), testing::PrintToStringParamName());

}  // namespace
}  // namespace ringsim::cuda
