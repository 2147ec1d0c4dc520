#include <gmock/gmock.h>

#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

TEST(UnlikeLayers, HideTheRingOnlyOnceEachOfThemDoes) {
  const auto hidden_from = [](const std::string& keys) {
    const Job job = job_with("model={base: llama-3.1-8b, " + keys + "}; gpus=16; layout.ring=16; workload.context=64K");
    return predict(job).ring_hidden_from_tokens.value();
  };
  EXPECT_EQ(hidden_from("layer_sizes: [{layers: 0, kv_heads: 1}]"), hidden_from("kv_heads: 8"));
  EXPECT_EQ(hidden_from("layer_sizes: [{layers: 31, kv_heads: 32}]"), hidden_from("kv_heads: 32"));
}

TEST(UnlikeLayers, AreNotSaidToHaveTheirCommonDivisor) {
  const Job job = job_with(
      "model={base: llama-3.1-8b, layer_sizes: [{layers: 31, heads: 12, kv_heads: 4}]}; gpus=8;"
      "layout.tensor=8; workload.context=8K");
  EXPECT_THAT([&] { partition_of(job); },
              testing::ThrowsMessage<KeyError>(testing::HasSubstr("the heads of every layer; it can be 1, 2, 4")));
}

}  // namespace
}  // namespace ringsim::test
