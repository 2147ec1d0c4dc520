#include "sim/workload/memory/host_memory.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>

#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

constexpr double host_gib = 1 << 30;

Software offloading(const std::string& preset, const std::string& what, int zero = 3) {
  return job_with("model=llama-3.1-8b; software={base: " + preset + ", zero: " + std::to_string(zero) + ", offload: [" +
                  what + "]}")
      .software;
}

// 96 matrices of 3 x 2^20 parameters, each of which pins a third more than it holds. Together they hold 0.28 x 2^30.
constexpr double odd_parameters = 96.0 * 3 * (1 << 20);
constexpr Offloadable odd_shard{.weight_bytes = 2 * odd_parameters,
                                .trained_parameters = odd_parameters,
                                .checkpoint_bytes = 50 * host_gib,
                                .matrix_parameters = 3 << 20,
                                .one_checkpoint_bytes = 5 * host_gib};

TEST(HostMemory, IdealSoftwareHoldsOnlyTheTensors) {
  EXPECT_EQ(host_bytes(offloading("ideal", ""), odd_shard), 0);
  EXPECT_DOUBLE_EQ(host_bytes(offloading("ideal", "optimizer, parameters, checkpoints"), odd_shard),
                   (12 + 4 + 2) * odd_parameters + 50 * host_gib);
}

TEST(HostMemory, Fsdp2AndMegatronPinEachMatrixButNotTheMoments) {
  EXPECT_DOUBLE_EQ(host_bytes(offloading("torchtitan", "optimizer"), odd_shard), (8 + 8 * 4 / 3.0) * odd_parameters);
  EXPECT_DOUBLE_EQ(host_bytes(offloading("megatron", "optimizer", 1), odd_shard), (12 + 6 * 4 / 3.0) * odd_parameters);
}

TEST(HostMemory, DeepSpeedPinsFlatBuffersAndKeepsTheWeightsFirstPlaces) {
  // A flat fp32 buffer of 1.125 GiB pins 2, and a 16-bit one pins 1.
  EXPECT_DOUBLE_EQ(host_bytes(offloading("deepspeed", "optimizer"), odd_shard), 8 * odd_parameters + 5 * host_gib);
  EXPECT_DOUBLE_EQ(host_bytes(offloading("deepspeed", "optimizer", 2), odd_shard), 8 * odd_parameters + 6 * host_gib);
  EXPECT_DOUBLE_EQ(host_bytes(offloading("deepspeed", "parameters"), odd_shard), (0.75 + 1) * host_gib);
}

TEST(HostMemory, CheckpointsRoundUpOnlyWhereTheyArePinned) {
  EXPECT_DOUBLE_EQ(host_bytes(offloading("huggingface", "checkpoints"), odd_shard), 80 * host_gib);
  EXPECT_DOUBLE_EQ(host_bytes(offloading("deepspeed", "checkpoints"), odd_shard), 50 * host_gib);
}

TEST(HostMemory, SubGroupsAgreeWithPackingQwensMatricesOneByOne) {
  for (const std::uint64_t ranks : {1, 2, 8}) {
    constexpr std::uint64_t hidden = 5120;
    std::vector<std::uint64_t> rows{152'064};
    for (int layer = 0; layer < 64; ++layer) rows.insert(rows.end(), {5120, 1024, 1024, 5120, 27'648, 27'648, 27'648});
    rows.push_back(152'064);
    std::uint64_t parameters = 0;
    std::uint64_t group = 0;
    std::uint64_t bytes = 0;
    for (const std::uint64_t& count : rows) {
      const std::uint64_t shard = count * hidden / ranks;
      parameters += shard;
      group += shard;
      bytes += 8 * shard + std::bit_ceil(2 * shard);
      if (group >= 1'000'000'000 || &count == &rows.back()) bytes += 2 * std::bit_ceil(4 * std::exchange(group, 0));
    }
    bytes += 2 * std::bit_ceil(2 * parameters);
    const Offloadable shard{.weight_bytes = 2.0 * parameters,
                            .trained_parameters = 1.0 * parameters,
                            .matrix_parameters = 27'648.0 * hidden / ranks};
    EXPECT_NEAR(host_bytes(offloading("deepspeed", "optimizer, parameters"), shard) / bytes, 1, 0.1) << ranks;
  }
}

RC_GTEST_PROP(HostMemory, APinnedTensorTakesTheNextPowerOfTwo, ()) {
  const auto bytes = *rc::gen::inRange<std::uint64_t>(1, std::uint64_t{1} << 40);
  RC_ASSERT(pinned_bytes(bytes) == std::bit_ceil(bytes));
  RC_ASSERT(pinned_bytes(std::bit_ceil(bytes)) == std::bit_ceil(bytes));
}

TEST(HostMemory, OneGpuThatOffloads32BillionParametersOverfillsItsHost) {
  // As a user reported. The tensors alone, at 16 bytes a parameter, would take 488 GiB.
  const std::string job =
      "model={base: qwen2.5-7b, layers: 64, hidden: 5120, heads: 40, kv_heads: 8, head_dim: 128, ffn: 27648}; gpus=1; "
      "workload.context=1K; cluster.host_memory=744GiB; "
      "software={base: deepspeed, recompute: full, offload: [optimizer, parameters]}";
  EXPECT_FALSE(memory_with(job).fits_host());
  EXPECT_TRUE(memory_with(job + "; software.lora_rank=16").fits_host());
}

}  // namespace
}  // namespace ringsim::test
