#include <gmock/gmock.h>

#include <cmath>

#include "sim/workload/layers/layer_program.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

/// One MoE layer, whose ranks each have 4,096 tokens of 8,192 bytes.
const std::string top_2_of_32 =
    "model={base: mixtral-8x7b, layers: 1, experts: 32, expert_ffn: 1024}; gpus=32; layout={expert: 32};"
    "workload={context: 4K, batch: 32, routing: balanced};";
constexpr double rank_bytes = 4096.0 * 8192;

std::vector<BlockingCollective> exchanges_of(const std::string& settings) {
  const Job job = job_with(settings);
  const Partition partition = partition_of(job);
  const LayerPrograms programs = layer_programs(job, partition);
  std::vector<BlockingCollective> exchanges;
  for (const LayerOp& op : programs.units.front().ops) {
    const auto* exchange = std::get_if<BlockingCollective>(&op.work);
    if (exchange != nullptr && exchange->pattern.dispatch.is_used()) exchanges.push_back(*exchange);
  }
  return exchanges;
}

TEST(Dispatchers, AResultSaysWhereDeepEpWasMeasuredFarSlower) {
  const auto says_so = [](const std::string& settings) {
    const std::string job = top_2_of_32 + "model.experts=64; gpus=64; workload.batch=64; layout.expert=64;";
    return std::ranges::any_of(predict(job_with(job + "software.dispatcher=deepep;" + settings)).notes,
                               [](const std::string& note) { return note.starts_with("DeepEP spans"); });
  };
  EXPECT_TRUE(says_so(""));
  for (const char* other :
       {"layout.expert=32", "workload.kind=decode", "software.dispatcher=all_to_all", "cluster=gb200-nvl72"})
    EXPECT_FALSE(says_so(other)) << other;
}

TEST(Dispatchers, ARankGetsOneCopyOfATokenHoweverManyOfItsExpertsThatPicks) {
  const std::string deepep = top_2_of_32 + "software.dispatcher=deepep;";
  EXPECT_NEAR(exchanges_of(deepep).at(0).bytes, 2 * rank_bytes, 1);
  EXPECT_NEAR(exchanges_of(deepep + "layout.expert=2").at(0).bytes, 2 * (1 - 16.0 / 32 * 15 / 31) * rank_bytes, 1);
  // Both halves of a split expert need it.
  EXPECT_NEAR(exchanges_of(deepep + "layout={expert: 2, expert_tensor: 2}").at(0).bytes,
              4 * (1 - 16.0 / 32 * 15 / 31) * rank_bytes, 1);
  EXPECT_NEAR(exchanges_of(deepep + "layout.expert=2; model.expert_groups=2; model.top_groups=1").at(0).bytes,
              rank_bytes, 1);
  EXPECT_TRUE(exchanges_of(deepep + "layout.expert=1").empty());
}

TEST(Dispatchers, AnEngineSendsFp8ToItsExpertsAndGets16BitsBack) {
  const std::string fp8 = top_2_of_32 + "software.dispatcher=deepep; workload.precision=fp8;";
  const auto prefill = exchanges_of(fp8 + "workload.kind=prefill");
  EXPECT_NEAR(prefill.at(0).bytes / prefill.at(1).bytes, (128 + 4) / 256.0, 1e-9);
  const auto training = exchanges_of(fp8);
  EXPECT_EQ(training.at(0).bytes, training.at(1).bytes);
}

TEST(Dispatchers, InDecodeDeepEpSendsACopyForEachPickAndHoldsNoSms) {
  const auto exchanges = exchanges_of(
      top_2_of_32 + "software.dispatcher=deepep; workload.kind=decode; workload.batch=2048; layout.expert=2");
  EXPECT_NEAR(exchanges.at(0).bytes, 64 * 2 * 8192, 1);
  EXPECT_EQ(exchanges.at(0).pattern.dispatch.sms, 0);
}

TEST(Dispatchers, AnIdealStepWaitsForFourCrossingsOfItsNics) {
  const Prediction prediction =
      predict(job_with(top_2_of_32 + "software={base: ideal, dispatcher: hybridep, overlap_data: false}"));
  const double nic_s = 3 * (1 - 24.0 / 32 * 23 / 31) * rank_bytes / 50e9;
  EXPECT_NEAR(prediction.time[TimePart::expert], 4 * nic_s, 0.04 * nic_s);
}

TEST(Dispatchers, MoreSmsHelpUntilTheLinksAreFull) {
  const auto exposed_s = [](int sms) {
    const std::string software = fmt::format("software={{base: megatron, dispatcher: deepep, dispatch_sms: {}}}", sms);
    return predict(job_with(top_2_of_32 + software)).time[TimePart::expert];
  };
  EXPECT_NEAR(exposed_s(2) / exposed_s(4), 2, 0.1);
  EXPECT_NEAR(exposed_s(64) / exposed_s(128), 1, 1e-6);
}

TEST(Dispatchers, RefusesSmsThatCannotBeHad) {
  const auto error_with = [](const std::string& settings) {
    return input_error_of([&] { seconds_with(top_2_of_32 + "software.dispatcher=deepep;" + settings); });
  };
  EXPECT_THAT(error_with("software.dispatch_sms=21"), testing::HasSubstr("even number"));
  EXPECT_THAT(error_with("software.dispatch_sms=128; cluster=dgx-a100"), testing::HasSubstr("only 108 SMs"));
}

TEST(Dispatchers, FasterLinksNeverSlowAStep) {
  RandomJobs random(3);
  for (int draw = 0; draw < 30; ++draw) {
    const std::string settings =
        top_2_of_32 + InOrder{"software.dispatcher={}; software.dispatch_sms={}; workload.kind={}; layout.expert={};",
                              random.pick({"deepep", "hybridep"}), random.pick({8, 64}),
                              random.pick({"prefill", "decode"}), random.pick({8, 16, 32})}
                          .text;
    const int nic = random.pick({50, 200, 400, 800});
    const int nvlink = random.pick({100, 200, 450});
    const auto seconds_at = [&](int nic_gbits, int nvlink_gbytes) {
      return seconds_with(settings +
                          fmt::format("cluster={{base: dgx-h100, nic_bandwidth: {}Gb/s, nvlink_bandwidth: {}GB/s}}",
                                      nic_gbits, nvlink_gbytes));
    };
    // The links' loads are rounded to 1%.
    EXPECT_LE(std::max(seconds_at(2 * nic, nvlink), seconds_at(nic, 2 * nvlink)), 1.01 * seconds_at(nic, nvlink))
        << settings;
  }
}

TEST(Dispatchers, BuffersAreAsLargeAsTheLibrariesMakeThem) {
  const auto bytes_of = [](const std::string& settings) {
    return memory_with(top_2_of_32 + settings).dispatch_buffer_bytes;
  };
  EXPECT_EQ(bytes_of(""), 0);
  // get_nvl_buffer_size_hint and get_rdma_buffer_size_hint, for 10 channels on 4 nodes.
  EXPECT_NEAR(bytes_of("software.dispatcher=deepep"), 10.0 * (8 * 288 * (8192 + 2056) + 4 * 128 * 2 * (8192 + 2072)),
              1e6);
  EXPECT_NEAR(bytes_of("software.dispatcher=deepep; workload.kind=decode"), 4.0 * 32 * 128 * (8192 + 128), 3e6);
  EXPECT_NEAR(bytes_of("software.dispatcher=hybridep; cluster=gb200-nvl72") / rank_bytes, 32, 1.1);
  const Memory memory = memory_with(top_2_of_32 + "software.dispatcher=hybridep");
  EXPECT_GE(memory.needed_bytes(), memory.tensor_bytes() + memory.reserve_bytes + 42 * rank_bytes);
}

TEST(Dispatchers, GroupsMustHoldATokensPicks) {
  for (const char* keys : {"expert_groups: 3, top_groups: 1", "expert_groups: 8, top_groups: 1", "expert_groups: 2",
                           "expert_groups: 2, top_groups: 3", "top_groups: 2"}) {
    EXPECT_THAT(input_error_of([&] { job_with(fmt::format("model={{base: mixtral-8x7b, {}}}", keys)); }),
                testing::HasSubstr("expert_groups must divide the 8 experts"));
  }
  const Job fewer = job_with("model={base: deepseek-v3, experts: 12}");
  EXPECT_EQ(find_part<Moe>(fewer.model.layers.back())->groups, 0);
}

TEST(Dispatchers, TheFastPathEqualsExactOnRandomClusters) {
  RandomJobs random(7);
  int checked = 0;
  for (int draw = 0; draw < 80; ++draw) {
    const int tensor = random.pick({1, 2});
    const int expert = random.pick({2, 3, 4, 6, 12});
    const std::string settings =
        InOrder{
            "model={{base: mixtral-8x7b, layers: 2, experts: 24, top_k: 4, expert_ffn: 1024, expert_groups: 4,"
            " top_groups: {}}}; gpus={}; workload={{kind: {}, context: 4K, routing: {}}};"
            "software.dispatcher={}; software.dispatch_sms={}; layout={{tensor: {}, expert: {}, expert_tensor: {}}};{}",
            random.pick({1, 2, 4}),
            tensor * expert * random.pick({1, 2}),
            random.pick({"train", "prefill", "decode"}),
            random.pick({"natural", "balanced"}),
            random.pick({"deepep", "hybridep"}),
            random.pick({4, 32}),
            tensor,
            expert,
            random.pick({1, tensor}),
            random.cluster()}
            .text;
    double fast_s = 0;
    if (!input_error_of([&] { fast_s = seconds_with(settings); }).empty()) continue;
    EXPECT_NEAR(fast_s / predict(job_with(settings), {.exact = true}).step_s, 1, 0.01) << settings;
    ++checked;
  }
  EXPECT_GT(checked, 40);
}

}  // namespace
}  // namespace ringsim::test
