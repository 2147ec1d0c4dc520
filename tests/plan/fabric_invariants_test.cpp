#include <gtest/gtest.h>

#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

/// Calls `check` with `count` drawn jobs of more than 8 GPUs, each moved to the cluster that `cluster_for` gives.
template <typename ClusterFor, typename Check>
void for_jobs_on(unsigned seed, int count, ClusterFor cluster_for, Check check) {
  RandomJobs jobs(seed);
  int turn = 0;
  while (count > 0) {
    jobs.for_legal(turn++ % 2 == 0 ? &RandomJobs::step : &RandomJobs::ring, 1,
                   [&](const Job& job, const std::string& drawn) {
                     if (job.gpus <= 8) return;
                     check(drawn + "cluster=" + cluster_for(jobs) + ";");
                     --count;
                   });
  }
}

TEST(MoreNics, ASharedNicIsFartherFromItsGpus) {
  const std::string job =
      "model=gpt2; software=ideal; gpus=64; workload={kind: decode, context: 32K, batch: 4};"
      "layout={pipeline: 2, ring: 32};";
  EXPECT_LT(seconds_with(job), seconds_with(job + "cluster.nics_per_node=1"));
}

TEST(MoreNics, AnyGpuThatSharesANicRelaysToItsRail) {
  // Two nodes on one leaf of each rail, so with relays nothing needs the thin links to the spines.
  const std::string job =
      "model=llama-3.1-8b; software=ideal; gpus=16; workload={kind: attention, context: 32K};"
      "layout={tensor: 4, ring: 4}; cluster={base: dgx-h100, nics_per_node: 2, nodes_per_leaf: 2};";
  EXPECT_DOUBLE_EQ(seconds_with(job + "cluster.oversubscription=64"), seconds_with(job));
}

TEST(MoreNics, NeverSlowAJob) {
  const auto cluster_for = [](RandomJobs& jobs) {
    return jobs.pick({"dgx-h100", "{base: dgx-a100, nodes_per_leaf: 2}", "{base: dgx-h100, nccl: {pxn: false}}",
                      "{base: dgx-b200, rail_optimized: false, nodes_per_leaf: 2, oversubscription: 4}"});
  };
  for_jobs_on(4, 40, cluster_for, [](const std::string& settings) {
    // The fast path is this near to --exact; and NCCL gives more NICs more channels, which take SMs from the kernels.
    constexpr double slack = 1.01;
    double least_s = seconds_with(settings + "cluster.nics_per_node=1");
    for (const int nics : {2, 4, 8}) {
      const double step_s = seconds_with(settings + fmt::format("cluster.nics_per_node={}", nics));
      EXPECT_LE(step_s, least_s * slack) << settings << nics;
      least_s = std::min(least_s, step_s);
    }
  });
}

TEST(UnevenDomains, AreWholeRacksWithNodesLeftOut) {
  const auto cluster_for = [](RandomJobs&) { return "{base: gb200-nvl72, nodes_per_leaf: 64}"; };
  for_jobs_on(5, 12, cluster_for, [](const std::string& settings) {
    const Job uneven =
        job_with(settings + "cluster.nodes_per_nvlink_domain=[2, 1, 3, 18, 18]; cluster.nodes_per_segment=1");
    const Job placed = job_with(settings + "cluster.nodes_per_leaf=128; cluster.placement='0-1,18,36-38,54-89'");
    const double step_s = predict(placed, {.exact = true}).step_s;
    EXPECT_NEAR(predict(uneven, {.exact = true}).step_s / step_s, 1, 1e-9) << settings;
    const Prediction fast = predict(uneven);
    if (fast.method != Method::estimate) {
      EXPECT_NEAR(fast.step_s / step_s, 1, 0.01) << settings;
    }
  });
}

}  // namespace
}  // namespace ringsim::test
