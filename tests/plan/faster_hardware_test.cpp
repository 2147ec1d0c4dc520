#include <gmock/gmock.h>

#include <array>
#include <cmath>

#include "sim/predict/simulator.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

struct Upgrade {
  const char* name;
  void (*apply)(Cluster& cluster, double factor);
};

constexpr std::array upgrades{
    Upgrade{"network", [](Cluster& cluster, double by) { cluster.fabric = with_network_scaled(cluster.fabric, by); }},
    Upgrade{"NVLink", [](Cluster& cluster, double by) { cluster.fabric = with_scale_up_scaled(cluster.fabric, by); }},
    Upgrade{"memory", [](Cluster& cluster, double by) { cluster.gpu.memory_bytes_per_s *= by; }},
    Upgrade{"latency", [](Cluster& cluster, double by) {
              for (const auto latency : {&Fabric::nvlink_latency_s, &Fabric::pcie_latency_s, &Fabric::nic_latency_s,
                                         &Fabric::switch_latency_s})
                cluster.fabric.*latency /= by;
            }}};

void expect_no_upgrade_slows(const Job& job, const std::string& settings, double tolerance) {
  const auto seconds_of = [](const Job& each) { return Simulator(each).step_seconds(each, partition_of(each)); };
  const double before_s = seconds_of(job);
  for (const Upgrade& upgrade : upgrades) {
    for (const double factor : {1.15, 2.0}) {
      Job upgraded = job;
      upgrade.apply(upgraded.cluster, factor);
      EXPECT_LE(seconds_of(upgraded), before_s * (1 + tolerance)) << upgrade.name << " x" << factor << ": " << settings;
    }
  }
}

TEST(FasterHardware, NeverSlowsALayoutOnAPreset) {
  RandomJobs(5).for_legal(&RandomJobs::step_on_preset, 150, [](const Job& job, const std::string& settings) {
    expect_no_upgrade_slows(job, settings, 2e-3);  // how closely the fast path resolves contention
  });
}

// Where flows contend, one that comes sooner may get in the way of a more urgent one.
TEST(FasterHardware, CostsUnderOnePercentOnAFaultyOrOversubscribedFabric) {
  RandomJobs(6).for_legal(&RandomJobs::step, 60, [](const Job& job, const std::string& settings) {
    expect_no_upgrade_slows(job, settings, 0.01);
  });
}

TEST(FasterHardware, AFasterNicNeverSlowsShardedWeightsThatAreHidden) {
  double before_s = HUGE_VAL;
  for (const int gigabits : {100, 200, 250, 400, 450, 800, 1600}) {
    const double seconds = seconds_with(
        fmt::format("model=qwen3-235b-a22b; gpus=256; workload={{context: 16K, batch: 256}}; layout.data=256;"
                    "software={{base: megatron, zero: 3, recompute: full}}; cluster.nic_bandwidth={}Gb/s",
                    gigabits));
    EXPECT_LE(seconds, before_s) << gigabits;
    before_s = seconds;
  }
}

TEST(FasterHardware, NeverMakesATransferHoldMoreSmsOrHoldThemLonger) {
  RandomJobs random(7);
  for (int draw = 0; draw < 200; ++draw) {
    Cluster cluster = job_with(fmt::format("model=llama-3.1-8b; gpus=8; workload.context=8K; cluster={}",
                                           random.pick({"dgx-h100", "dgx-a100", "dgx-b200", "pcie-l40s"})))
                          .cluster;
    const Collective collective =
        random.pick({Collective::sendrecv, Collective::all_to_all, Collective::all_gather, Collective::all_reduce});
    std::vector<int> gpus(random.pick({2, 4, 8, 32}));
    for (int next = 0, stride = random.pick({1, 2, 8}); int& gpu : gpus) gpu = stride * next++;
    const double bytes = random.pick({1e3, 1e5, 1e7, 1e9});
    const Upgrade& upgrade = upgrades[random.pick({0, 1})];
    upgrade.apply(cluster, 0.1);
    HeldSms before{1000, HUGE_VAL};
    for (int step = 0; step < 12; ++step, upgrade.apply(cluster, 1.4)) {
      const Topology topology(cluster.fabric, gpus.back() + 1);
      const TransferCosts costs(topology, cluster.nccl, false);
      const HeldSms held = costs.held_sms(costs.collective(collective, gpus), bytes);
      EXPECT_GT(held.sms * held.seconds, 0);
      EXPECT_LE(held.sms, before.sms) << draw;
      EXPECT_LE(held.seconds, before.seconds * (1 + 1e-12)) << draw;
      before = held;
    }
  }
}

}  // namespace
}  // namespace ringsim::test
