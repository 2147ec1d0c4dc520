// How each framework hands a ring's hops to NCCL, and when they start.

#include <gtest/gtest.h>

#include "sim/predict/simulator.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

constexpr double mebibyte = 1 << 20;

/// The hops of the job's ring, as its software sends them.
class RingHops {
 public:
  explicit RingHops(const std::string& settings)
      : job_(job_with("model=llama-2-7b; workload.context=64K;" + settings)), machine_(job_) {
    const Step step = build_step(job_, partition_of(job_), machine_);
    const Pattern& hop = *std::ranges::find(step.patterns, RingOffset{0, 1}, &Pattern::offset);
    flows_ = machine_.typical_flows(step.placement, hop, 0);
  }

  double seconds(double bytes) const {
    double slowest_s = 0;
    for (const LinkLoads& flow : flows_)
      slowest_s = std::max(slowest_s, machine_.transfers().unshared_seconds(flow.shape, bytes));
    return slowest_s;
  }
  int sms(double bytes) const { return machine_.transfers().held_sms(flows_, bytes).sms; }

 private:
  Job job_;
  Machine machine_;
  std::vector<LinkLoads> flows_;
};

TEST(RingHops, ARingOf64NodesHasAPairsRateOnlyWhereEachPairHasACommunicator) {
  const std::string ring = "gpus=512; layout={tensor: 8, ring: 64, exchange: pass_kv}; software=";
  constexpr double bytes = 4096 * mebibyte;
  // sendrecv_perf on H100s: 39 to 46 GB/s between two nodes, and 15.2 on the one channel that 80 ranks get.
  const RingHops pairs(ring + "megatron");
  EXPECT_NEAR(bytes / pairs.seconds(bytes), 43e9, 4e9);
  EXPECT_EQ(pairs.sms(bytes), 2 * 4);  // a send's kernel and a receive's, each with the channels that fill the NIC
  for (const char* software : {"ring-flash-attn", "huggingface", "{base: megatron, ring_sends: batched}"}) {
    const RingHops batched(ring + software);
    EXPECT_NEAR(bytes / batched.seconds(bytes), 15.2e9, 3e9) << software;
    EXPECT_EQ(batched.sms(bytes), 1) << software;
  }
}

TEST(RingHops, InANodeEachMessageGetsItsChannelsByItsOwnSize) {
  const std::string ring = "gpus=8; layout.ring=8; software=";
  // sendrecv_perf on eight H100s: 820 us for 64 MiB, and 826 for twice that, which gets twice the channels.
  const RingHops joined(ring + "huggingface");
  EXPECT_NEAR(joined.seconds(64 * mebibyte), 820e-6, 40e-6);
  EXPECT_NEAR(joined.seconds(128 * mebibyte), 826e-6, 40e-6);
  EXPECT_NEAR(RingHops(ring + "ring-flash-attn").seconds(128 * mebibyte), 2 * 820e-6, 80e-6);
  // Vidur's send between two H100s: 193 us.
  EXPECT_NEAR(RingHops(ring + "megatron").seconds(64 * mebibyte), 193e-6, 30e-6);
}

TEST(RingHops, OneMoreTokenSpeedsUpOnlyABatchedRing) {
  // At 32,768 tokens a rank's K and V are 64 MiB, the most that four channels of a communicator of eight are given.
  const auto gain = [](const std::string& software) {
    const std::string job = "model=llama-2-7b; gpus=8; layout.ring=8; software=" + software + "; workload.context=";
    return seconds_with(job + "32768") / seconds_with(job + "32769");
  };
  EXPECT_LE(gain("megatron"), 1);
  EXPECT_GT(gain("{base: megatron, ring_sends: batched}"), 1.1);
  EXPECT_GT(gain("huggingface"), 1.05);
}

TEST(RingHops, ARingOfTwoIsAPairEitherWay) {
  const std::string job = "model=llama-3.1-8b; gpus=16; workload.context=16K; layout={tensor: 8, ring: 2};";
  EXPECT_EQ(seconds_with(job + "software.ring_sends=pairs"), seconds_with(job + "software.ring_sends=batched"));
}

TEST(RingHops, APairHasNoThirdGpuToReachTheReceiversRail) {
  const Job job = job_with("model=llama-2-7b; workload.context=8K; gpus=16");
  const Machine machine(job);
  const std::vector<int> gpus{0, 7, 8};
  const std::vector<int> receivers{-1, 2, -1};
  const auto crosses_spine = [&](bool is_batched) {
    std::vector<LinkLoads> sends(gpus.size());
    machine.transfers().route_sends(gpus, receivers, is_batched, sends);
    return std::ranges::any_of(sends[1].loads, [&](const LinkLoad& load) {
      return machine.topology().link_kind(load.link) == LinkKind::uplink;
    });
  };
  EXPECT_FALSE(crosses_spine(true));
  EXPECT_TRUE(crosses_spine(false));
}

TEST(RingHops, SendsOfALongPipelineKeepAPairsRateUnlessTheyBlock) {
  // 16 ranks halve the four channels of a batch. sendrecv_perf has 25 GB/s on two channels, and 39 to 46 on four.
  const auto bytes_per_s = [](const char* overlap) {
    const Job job = job_with(fmt::format(
        "model=llama-2-7b; gpus=128; workload={{context: 8K, batch: 16}}; layout={{tensor: 8, pipeline: 16}};"
        "software.overlap_pipeline={}",
        overlap));
    Simulator simulator(job);
    const Step step = build_step(job, partition_of(job), simulator.machine());
    const TransferShape shape = simulator.folded(step).boundaries.front().front().begin()->first;
    return 4096 * mebibyte / simulator.machine().transfers().unshared_seconds(shape, 4096 * mebibyte);
  };
  EXPECT_NEAR(bytes_per_s("false"), 25e9, 1e9);
  EXPECT_NEAR(bytes_per_s("true"), 43e9, 4e9);
}

TEST(RingHops, WithoutPriorityAHopWaitsForTheLastWave) {
  // Each hop outlasts a whole step, so a step is longer by all the waves but the last. A rank has 132 tiles a head.
  const auto delay_in_kernels = [](int heads) {
    const std::string job = fmt::format(
        "model={{heads: {}, head_dim: 128}}; workload={{kind: attention, backward: false, mask: none}};"
        "cluster={{base: dgx-h100, nvlink_bandwidth: 1GB/s, nccl: {{holds_sms: false}}}}; software=ring-flash-attn;"
        "layout.tokens=contiguous;",
        heads);
    const std::string ring = job + fmt::format("gpus=4; layout.ring=4; workload.context={};", 4 * 132 * 128);
    const double kernel_s = seconds_with(job + fmt::format("gpus=1; layout.ring=1; workload.context={}", 132 * 128));
    return (seconds_with(ring) - seconds_with(ring + "software.ring_priority=true")) / kernel_s;
  };
  for (const int waves : {1, 2, 8}) EXPECT_NEAR(delay_in_kernels(waves), 3 * (1 - 1.0 / waves), 1e-6) << waves;
}

TEST(RingHops, LateHopsLieBetweenHiddenAndExposedOnes) {
  RandomJobs random(16);
  random.for_legal(&RandomJobs::ring, 40, [&](Job job, const std::string& settings) {
    job.cluster.nccl.holds_sms = false;
    job.software.ring_sends =
        random.pick({RingSends::batched, RingSends::apart, RingSends::concatenated, RingSends::pairs});
    job.software.ring_priority = false;
    const double late_s = predict(job).step_s;
    EXPECT_NEAR(predict(job, {.exact = true}).step_s / late_s, 1, 1e-6) << settings;
    EXPECT_LE(Simulator(job).least_seconds(job, partition_of(job), Detail::sketch), late_s * (1 + 1e-9)) << settings;
    // A transfer that starts sooner can delay a more urgent one.
    job.software.ring_priority = true;
    EXPECT_LE(predict(job).step_s, 1.01 * late_s) << settings;
    job.software.overlap_ring = false;
    EXPECT_GE(predict(job).step_s, 0.99 * late_s) << settings;
  });
}

TEST(RingHops, PyTorchCopiesItsBlocksAtEveryStep) {
  const std::string job =
      "model=llama-2-7b; gpus=4; workload={kind: attention, context: 256K}; layout={ring: 4, tokens: zigzag};"
      "software=huggingface; cluster.nccl.holds_sms=false;";
  const auto added_s = [&](const std::string& pass) {
    const auto kernels_s = [](const std::string& settings) {
      return predict(job_with(settings)).time[TimePart::attention];
    };
    return kernels_s(job + pass) - kernels_s(job + pass + "; software.ring_sends=batched");
  };
  // K and V are 1 GiB, and their fp32 gradients twice that. A copy reaches 80 to 100% of the H100's 3.35 TB/s.
  const double block_s = 1024 * mebibyte / (0.9 * 3.35e12);
  EXPECT_NEAR(added_s("workload.backward=false") / block_s, 4 * 2, 1);
  EXPECT_NEAR(added_s("workload.backward=true") / block_s, 4 * 2 + 4 * 6 + 3 * 3, 5);
}

TEST(RingHops, FiveHeadsOnEightH800sAreWithin15PercentOfAUsersReport) {
  // zhuzilin/ring-flash-attention, "Perf on 8*H800".
  const std::string job =
      "model={heads: 5, head_dim: 128}; cluster=dgx-h800; gpus=8; software=ring-flash-attn; layout.ring=8;"
      "workload={kind: attention, backward: false, context: 64K}; layout.tokens=";
  EXPECT_NEAR(seconds_with(job + "contiguous") / 6.96e-3, 1, 0.15);
  EXPECT_NEAR(seconds_with(job + "striped") / 5.39e-3, 1, 0.15);
}

}  // namespace
}  // namespace ringsim::test
