// Tensors whose indices do not fit in 32 bits, which need a GPU of 40 GB.
#include <gmock/gmock.h>

#include "kernels/bench/gpu/library_trials.hpp"
#include "kernels/bench/gpu/memory_trials.hpp"
#include "kernels/device/device.hpp"

namespace ringsim::bench {
namespace {

/// With 32 heads of 128, the last 4,096 tokens lie beyond element 2^31. The trials check the last token.
constexpr std::int64_t many_tokens = (1 << 19) + 4096;

class Large : public testing::Test {
 protected:
  void SetUp() override {
    try {
      if (cuda::open_device().memory_bytes < 40e9) GTEST_SKIP() << "needs a GPU of 40 GB";
    } catch (const cuda::DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static void expect_right(const Trial& trial) {
    const Runnable kernel = trial.prepare();
    kernel.launch();
    EXPECT_LT(kernel.error(), error_tolerance);
  }
};

TEST_F(Large, QueriesForward) { expect_right(attention_trial({1, many_tokens, 256, 32, 32, 128, 128}, Pass::forward)); }

TEST_F(Large, QueriesBackward) {
  expect_right(attention_trial({1, many_tokens, 256, 32, 32, 128, 128}, Pass::backward));
}

TEST_F(Large, KeysForward) { expect_right(attention_trial({1, 256, many_tokens, 32, 32, 128, 128}, Pass::forward)); }
TEST_F(Large, KeysBackward) { expect_right(attention_trial({1, 256, many_tokens, 32, 32, 128, 128}, Pass::backward)); }
TEST_F(Large, Merge) { expect_right(merge_trial({1, many_tokens, 32, 128})); }
TEST_F(Large, Gemm) { expect_right(gemm_trial({many_tokens, 4096, 4096})); }

}  // namespace
}  // namespace ringsim::bench
