#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "sim/engine/event_simulation.hpp"
#include "sim/engine/exact.hpp"
#include "sim/predict/simulator.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

TEST(FastPath, EqualsExactForRingsOnRandomClusters) {
  RandomJobs(1).for_legal(&RandomJobs::ring, 300, [](const Job& job, const std::string& settings) {
    EXPECT_NEAR(predict(job).step_s / predict(job, {.exact = true}).step_s, 1, 1e-6) << settings;
  });
}

/// predict() would hand a doubtful step this small to --exact, so this asks for what a large one would get.
/// Returns the exact time.
double expect_within_doubt(const Job& job, const std::string& settings) {
  Simulator simulator(job);
  const Partition partition = partition_of(job);
  const Step step = build_step(job, partition, simulator.machine());
  BlockTimes times(step, simulator.folded(step), simulator.machine());
  const ResolvedStep fast = simulator.fast_path(times, job.workload.kind);
  const double exact_s = exact_step_seconds(step, simulator.machine(), fast.step_s);
  constexpr double layer_reuse_error = 1e-3;
  EXPECT_NEAR(fast.step_s, exact_s, fast.uncertainty_s + layer_reuse_error * exact_s) << settings;
  EXPECT_TRUE(fast.method == Method::estimate || std::abs(fast.step_s / exact_s - 1) < 0.01) << settings;
  return exact_s;
}

TEST(FastPath, IsWithinItsStatedDoubtOfExactForWholeSteps) {
  int doubtful = 0;
  RandomJobs(2).for_legal(&RandomJobs::step, 300, [&](const Job& job, const std::string& settings) {
    expect_within_doubt(job, settings);
    const Prediction fast = predict(job);
    doubtful += fast.method == Method::exact || fast.method == Method::estimate ? 1 : 0;
    EXPECT_NEAR(std::accumulate(fast.time.seconds.begin(), fast.time.seconds.end(), 0.0) / fast.step_s, 1, 1e-6)
        << settings;
  });
  EXPECT_LT(doubtful, 200);  // or a wide doubt would pass for a right answer
}

TEST(FastPath, FollowsPairsAndDeferredGradients) {
  RandomJobs(5).for_legal(&RandomJobs::scheduled_step, 60, expect_within_doubt);
}

TEST(FastPath, SeesASlowGpuAnywhereOrDoubtsItself) {
  RandomJobs(4).for_legal(&RandomJobs::step_with_slow_gpu, 300, expect_within_doubt);
}

TEST(FastPath, DoubtsReplicasThatShareLinksAndDriftApart) {
  // In step, the two replicas' all-reduces halve each other's bandwidth. The slow GPU makes them take turns.
  const std::string settings =
      "model={base: mamba2-370m, layers: 6}; gpus=8; workload={kind: decode, batch: 32, context: 4K}; software=serving;"
      "layout={tensor: 4, order: [data]}; cluster={base: pcie-l40s, faults: [{gpu: 0, slowdown: 1.5}]}";
  expect_within_doubt(job_with(settings), settings);
}

TEST(FastPath, DoubtsRanksOfOneRingThatShareLinksAndDriftApart) {
  // A layer's ranks end 0.6% apart. That adds up, until their hops take turns on the NIC that two of them share.
  for (const int layers : {2, 6, 12}) {
    const std::string settings = fmt::format(
        "model={{base: deepseek-v2-lite, layers: {}}}; gpus=16; workload={{kind: prefill, context: 4K}};"
        "software=ideal; layout={{tensor: 4, ring: 4, tokens: contiguous}}; cluster={{base: dgx-h100, "
        "nodes_per_leaf: 2, oversubscription: 4, faults: [{{node: 0, nic: 0, bandwidth: 0Gb/s}}]}}",
        layers);
    expect_within_doubt(job_with(settings), settings);
  }
}

TEST(FastPath, DoubtsByLessThanTheStepWhereTheWorstCaseIsManySteps) {
  const Job job = job_with(
      "model={base: qwen3-30b-a3b, layers: 4}; gpus=256; cluster=pcie-l40s; workload.context=128K;"
      "layout={tensor: 2, ring: 64, expert: 64}");
  constexpr double exact_s = 0.6759;  // by --exact, which takes seconds
  const Prediction fast = predict(job);
  EXPECT_NEAR(fast.step_s, exact_s, fast.contention_uncertainty_s);
  EXPECT_LT(fast.contention_uncertainty_s, fast.step_s);
}

TEST(FastPath, DropsOnlyLinksThatAnotherFillsBefore) {
  // Link 1 is slower than 0 for both flows, and 3 repeats it. Link 2 has one flow, but is slower still for that.
  StageGraph graph{
      .traffic = {{.flows = {{.loads = {{0, 1}, {1, 1}, {2, 3}, {3, 2}}}, {.loads = {{0, 2}, {1, 1}, {3, 2}}}}}},
      .links = {{0, 30}, {1, 10}, {2, 20}, {3, 20}}};
  drop_dominated_links(graph);
  const auto on_link = [](int link) { return ::testing::Field(&LinkLoad::link, link); };
  EXPECT_THAT(graph.traffic[0].flows[0].loads, ::testing::ElementsAre(on_link(2), on_link(3)));
  EXPECT_THAT(graph.traffic[0].flows[1].loads, ::testing::ElementsAre(on_link(3)));
}

TEST(Decode, ASlowGpuCostsNothingUntilItsStageIsTheSlowest) {
  // The second stage also has the head, and so takes nearly twice as long as the first. With two groups in flight, its
  // ranks find their next input waiting however far apart the first stage's are.
  const auto exact_seconds = [](double slowdown) {
    const std::string settings = fmt::format(
        "model={{base: gemma-3-27b, layers: 8}}; gpus=4; workload={{kind: decode, context: 32K, batch: 2}};"
        "software=serving; layout={{ring: 2, pipeline: 2, exchange: pass_q}};"
        "cluster={{base: dgx-a100, faults: [{{gpu: 1, slowdown: {}}}]}}",
        slowdown);
    return expect_within_doubt(job_with(settings), settings);
  };
  EXPECT_NEAR(exact_seconds(1.5) / exact_seconds(1), 1, 1e-3);
  // Its kernels set the pace from then on, so equal steps of the slowdown cost the same.
  EXPECT_GT(exact_seconds(3), 1.5 * exact_seconds(1));
  EXPECT_NEAR((exact_seconds(5) - exact_seconds(4)) / (exact_seconds(4) - exact_seconds(3)), 1, 1e-3);
}

TEST(FastPath, TheSearchsBoundsNeverExceedTheStep) {
  for (const auto draw :
       {&RandomJobs::ring, &RandomJobs::step, &RandomJobs::step_with_slow_gpu, &RandomJobs::scheduled_step}) {
    RandomJobs(3).for_legal(draw, 200, [](const Job& job, const std::string& settings) {
      Simulator simulator(job);
      const Partition partition = partition_of(job);
      const double step_s = simulator.step_seconds(job, partition) * (1 + 1e-7);
      EXPECT_LE(simulator.least_seconds(job, partition, Detail::sketch), step_s) << settings;
      EXPECT_LE(simulator.least_seconds(job, partition, Detail::full), step_s) << settings;
    });
  }
}

TEST(FastPath, SampledDocumentsStayWithTheirReplicas) {
  Job job = job_with(
      "model={base: llama-3.1-8b, layers: 4}; gpus=16; layout={ring: 2, pipeline: 2}; workload={context: 128K, batch: "
      "16}");
  job.workload.document_samples = {1000, 3000, 20'000, 100'000};
  const Prediction fast = predict(job);
  EXPECT_NEAR(fast.step_s / predict(job, {.exact = true}).step_s, 1, 0.01);
  EXPECT_GT(fast.time[TimePart::imbalance], 0.03 * fast.step_s);
}

TEST(Folding, OneSlowNicSplitsFewClasses) {
  const Job job = job_with(
      "model=llama-3.1-8b; gpus=1024; layout={tensor: 8, ring: 4}; workload.context=32K; cluster.faults=[{node: 2, "
      "nic: 0, bandwidth: 50Gb/s}]");
  const Partition partition = partition_of(job);
  Machine machine(job);
  // Ring position, the faulty rail or another, and the faulty replica, its leaf or neither.
  EXPECT_LE(fold_job(build_step(job, partition, machine), machine).graphs.front().rank_count(), 4 * 2 * 3);
}

TEST(Events, ABrokenScheduleNamesTheStuckOperation) {
  const Job job = job_with("model=llama-3.1-8b; gpus=2; layout.ring=2; workload={kind: attention, context: 8K}");
  const Partition partition = partition_of(job);
  Machine machine(job);
  Step step = build_step(job, partition, machine);
  // The first hop now waits for the last kernel, which needs that hop.
  std::vector<Operation>& operations = step.blocks.front().operations;
  operations.front().after[static_cast<int>(Stream::compute)] = operations.size();
  const std::vector<StageGraph> graphs = stage_graphs(step, machine);
  EXPECT_THAT([&] { simulate_events(step, machine, {{graphs.data(), {Order{}}}}, 1); },
              ::testing::ThrowsMessage<InternalError>(::testing::HasSubstr("stuck at operation")));
}

}  // namespace
}  // namespace ringsim::test
