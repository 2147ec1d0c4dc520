#include <gtest/gtest.h>

#include <random>

#include "sim/engine/exact.hpp"
#include "sim/plan/search/candidates.hpp"
#include "sim/plan/search/search.hpp"
#include "sim/plan/search/variants.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

class SearchBounds : public ::testing::TestWithParam<const char*> {
 protected:
  template <typename Values>
  auto one_of(const Values& values) {
    return values[random() % values.size()];
  }

  Scenario scenario = scenario_with(GetParam());
  std::int64_t context = scenario.job.workload.context;
  Candidates candidates{scenario.job, scenario.pinned};
  std::mt19937 random{11};
};

std::string index_of(const ::testing::TestParamInfo<const char*>& drawn) { return std::to_string(drawn.index); }

class InferenceBounds : public SearchBounds {};

INSTANTIATE_TEST_SUITE_P(
    Jobs, InferenceBounds,
    ::testing::Values(
        "model=minimax-m2; gpus=48; cluster=dgx-h800; workload={kind: prefill, context: 70000}",
        "model=qwen3-next-80b-a3b; gpus=24; cluster=pcie-l40s; workload={kind: prefill, context: 16K}",
        "model=gpt-oss-20b; gpus=96; cluster=gb200-nvl72; workload={kind: prefill, context: 128K, cached: 100000}",
        "model=deepseek-v3; gpus=32; cluster=mi300x; workload={kind: prefill, context: 8K, batch: 2}",
        "model=gemma-3-27b; gpus=48; cluster=pcie-l40s; workload={kind: prefill, context: 40000}",
        "model=qwen3-30b-a3b; gpus=48; cluster=tpu-v5e; workload={kind: prefill, context: 16K}",
        "model=nemotron-h-56b; gpus=48; workload={kind: decode, context: 32K, batch: 20}",
        "model=deepseek-v3; gpus=64; workload={kind: decode, context: 32K, batch: 100}",
        "model=nemotron-3-nano-30b-a3b; gpus=96; cluster=aws-p5; workload={kind: decode, context: 256K, batch: 256}",
        "model=llama-4-scout; gpus=20; cluster=pcie-l40s; workload={kind: decode, context: 128K}"),
    index_of);

TEST_P(InferenceBounds, NoCandidateIsQuickerThanItsLayoutsFloor) {
  std::vector<std::int64_t> chunks = searched_chunks(scenario.job);
  if (!searches_chunks(scenario.job, scenario.pinned)) chunks.clear();
  chunks.push_back(0);
  double closest = 0;
  for (int draw = 0; draw < 120; ++draw) {
    const Candidate plain = one_of(candidates.plain());
    const double floor_s = candidates.layer_times().floor_seconds(plain, context);
    Candidate candidate = plain;
    candidate.chunk = one_of(chunks);
    candidate.choices.dispatcher = one_of(enum_values<Dispatcher>);
    candidate.choices.overlap_dispatch = random() % 2 == 0;
    const std::optional<Partition> partition = candidates.select(candidate, context);
    if (!partition) continue;
    closest = std::max(closest, floor_s * partition->batch / candidates.seconds(*partition, Depth::typical_ranks));
  }
  EXPECT_LE(closest, 1);
  EXPECT_GT(closest, 0.3);
}

class ExpertBounds : public SearchBounds {};

INSTANTIATE_TEST_SUITE_P(
    Jobs, ExpertBounds,
    ::testing::Values(
        "model=kimi-k3; gpus=96; cluster=gb300-nvl72; workload={kind: prefill, context: 20000}",
        "model=moe++-7b; gpus=24; cluster=pcie-l40s; workload={kind: prefill, context: 16K}",
        "model=mimo-v2-flash; gpus=24; cluster=tpu-v5e; workload={kind: prefill, context: 32K, cached: 9000}",
        "model=nemotron-3-nano-30b-a3b; gpus=32; workload={kind: prefill, context: 8K}"),
    index_of);

TEST_P(ExpertBounds, TheQuickestChunksAndDispatchComeCloseToTheFloorAndStayAbove) {
  const auto runs = [&](const Candidate& candidate) { return candidates.runs(candidate, context); };
  InferenceFloors& floors = *candidates.layer_times().inference_floors();
  double closest = 0;
  int raised = 0;
  for (int draw = 0; draw < 8; ++draw) {
    Candidate candidate = one_of(candidates.plain());
    const double floor_s = floors.seconds_with_experts(candidate, context, runs, HUGE_VAL);
    raised += floor_s > 1.1 * floors.seconds(candidate, context) ? 1 : 0;
    std::vector<std::int64_t> chunks = searched_chunks(scenario.job);
    chunks.push_back(0);
    for (const std::int64_t chunk : chunks) {
      candidate.chunk = chunk;
      for (const auto& [dispatcher, overlaps] :
           {std::pair(Dispatcher::all_to_all, false), {Dispatcher::deepep, false}, {Dispatcher::deepep, true}}) {
        candidate.choices.dispatcher = dispatcher;
        candidate.choices.overlap_dispatch = overlaps;
        const std::optional<Partition> partition = candidates.select(candidate, context);
        if (!partition || !runs(candidate)) continue;
        closest = std::max(closest, floor_s / candidates.seconds(*partition, Depth::typical_ranks));
      }
    }
  }
  EXPECT_LE(closest, 1);
  EXPECT_GT(closest, 0.85);
  EXPECT_GT(raised, 3);
}

TEST_P(InferenceBounds, SketchesFromOtherCountsGiveTheSameFloors) {
  const auto sketches = std::make_shared<InferenceFloors::Sketches>();
  for (const int gpus : {scenario.job.gpus, scenario.job.gpus / 2, scenario.job.gpus / 4}) {
    Job job = scenario.job;
    job.gpus = gpus;
    Candidates own(job, scenario.pinned);
    InferenceFloors shared(job, scenario.pinned, own.simulator().machine());
    shared.share(sketches);
    for (int draw = 0; draw < 30; ++draw) {
      const Candidate plain = one_of(own.plain());
      EXPECT_EQ(shared.seconds(plain, context), own.layer_times().floor_seconds(plain, context)) << gpus;
    }
  }
}

TEST(ChunkSearch, GoesOnWhereTheFirstCutAddsToARingsSketch) {
  const std::string settings =
      "model={base: qwen3-32b, layers: 4}; gpus=8; cluster=pcie-l40s; workload={kind: prefill, context: 256K};"
      "software={base: serving, features: [pipeline, ring, contiguous, pass_q, zero_0], exchange: pass_q}";
  const Scenario scenario = scenario_with(settings);
  const std::optional<Job> fastest = Search(scenario.job, scenario.pinned).fastest(scenario.job.workload.context);
  ASSERT_TRUE(fastest);
  EXPECT_LE(predict(*fastest).step_s,
            seconds_with(settings + "; layout={ring: 2, pipeline: 4, tokens: contiguous}; workload.chunk=8K"));
}

class StallBounds : public SearchBounds {};

INSTANTIATE_TEST_SUITE_P(Jobs, StallBounds,
                         ::testing::Values("model=deepseek-tiny-mla-o; gpus=64; workload={context: 2K, batch: 64}",
                                           "model=gpt2; gpus=32; workload.context=1K",
                                           "model=gpt2; gpus=16; software=deepspeed; workload.context=1K"),
                         index_of);

TEST_P(StallBounds, NoStepIsQuickerThanItsSketchAndTheStall) {
  double closest = 0;
  for (int draw = 0; draw < 100; ++draw) {
    Candidate candidate = one_of(candidates.plain());
    candidate.choices.cuda_graphs = random() % 2 == 0;
    candidate.choices.dispatcher = one_of(enum_values<Dispatcher>);
    if (!candidates.runs(candidate, context)) continue;
    const std::optional<Partition> partition = candidates.select(candidate, context);
    if (!partition) continue;
    const double least_s = candidates.seconds(*partition, Depth::sketch) + candidates.least_stall_seconds();
    closest = std::max(closest, least_s / candidates.seconds(*partition, Depth::typical_ranks));
  }
  EXPECT_LE(closest, 1);
  EXPECT_GT(closest, 0.4);
}

class FoldedBounds : public SearchBounds {};

INSTANTIATE_TEST_SUITE_P(
    Jobs, FoldedBounds,
    ::testing::Values(
        "model={base: gpt2, layers: 4}; gpus=12; cluster=pcie-l40s; workload={context: 8K, batch: 12}",
        "model={base: mixtral-8x7b, layers: 4}; gpus=16; cluster=pcie-l40s; workload={kind: prefill, context: 32K}",
        "model={base: llama-3.1-8b, layers: 2}; gpus=24; layout.exchange=all_gather; workload.context=256K",
        "model={base: qwen3-30b-a3b, layers: 4}; gpus=24; workload={kind: decode, context: 32K, batch: 24}",
        "model={base: llama-3.1-8b, layers: 4}; gpus=16; cluster={base: dgx-h100, faults: [{node: 1, nic: 0, "
        "bandwidth: 50Gb/s}, {gpu: 3, slowdown: 1.3}]}; workload.context=32K"),
    index_of);

TEST_P(FoldedBounds, NoSimulatedStepIsQuickerThanItsRanksOnFreeLinks) {
  double closest = 0;
  for (int draw = 0; draw < 25; ++draw) {
    const std::optional<Partition> partition = candidates.select(one_of(candidates.plain()), context);
    if (!partition) continue;
    const double least_s = std::max(candidates.seconds(*partition, Depth::typical_ranks),
                                    candidates.seconds(*partition, Depth::every_rank));
    closest = std::max(closest, least_s / candidates.seconds(*partition, Depth::full));
  }
  EXPECT_LE(closest, 1 + 1e-7);
  EXPECT_GT(closest, 0.95);
}

class LinkFloors : public SearchBounds {};

INSTANTIATE_TEST_SUITE_P(Jobs, LinkFloors,
                         ::testing::Values("model={base: mixtral-8x7b, layers: 4}; gpus=16; cluster={base: cpu, "
                                           "nvlink_bandwidth: 10MB/s}; workload.context=4K",
                                           "model={base: gpt2, layers: 4}; gpus=16; cluster={base: cpu, "
                                           "nvlink_bandwidth: 1MB/s}; workload={context: 4K, batch: 4096}",
                                           "model={base: gpt2, layers: 4}; gpus=32; cluster={base: tpu-v5e, "
                                           "nic_bandwidth: 1GB/s}; workload={context: 8K, batch: 4096}",
                                           "model={base: gpt2, layers: 4}; gpus=24; cluster={base: tpu-v5e, "
                                           "nic_bandwidth: 1GB/s}; workload={kind: prefill, context: 32K}"),
                         index_of);

TEST_P(LinkFloors, NoStepIsQuickerThanItsLinksCarryItsBytes) {
  double closest = 0;
  for (int draw = 0; draw < 15; ++draw) {
    const std::optional<Partition> partition = candidates.select(one_of(candidates.plain()), context);
    if (!partition) continue;
    const double least_s = candidates.simulator().least_link_seconds(candidates.job(), *partition);
    closest = std::max(closest, least_s / candidates.seconds(*partition, Depth::full));
  }
  EXPECT_LE(closest, 1 + 1e-7);
  EXPECT_GT(closest, 0.8);
}

class LinkBounds : public SearchBounds {};

INSTANTIATE_TEST_SUITE_P(
    Jobs, LinkBounds,
    ::testing::Values("model={base: mixtral-8x7b, layers: 4}; gpus=16; cluster=cpu; workload.context=4K",
                      "model={base: mixtral-8x7b, layers: 4}; gpus=16; cluster=pcie-l40s; workload.context=8K",
                      "model={base: gpt2, layers: 4}; gpus=24; cluster=tpu-v5e; workload.context=8K"),
    index_of);

TEST_P(LinkBounds, HoldForWhatSimgridFindsInBlocksThatItMayHaveRunBefore) {
  constexpr ContentionEffort effort{2e-3, 40'000};
  Simulator& simulator = candidates.simulator();
  BlockSimulations shared;
  for (int draw = 0; draw < 20; ++draw) {
    Candidate candidate = candidates.plain()[static_cast<std::size_t>(draw) / 2 * 7 % candidates.plain().size()];
    candidate.choices.zero = one_of(std::array{1, 3});
    candidate.choices.recompute = draw % 2 == 0 ? Recompute::none : Recompute::full;
    const std::optional<Partition> partition = candidates.select(candidate, context);
    if (!partition) continue;
    const Step step = build_step(candidates.job(), *partition, simulator.machine());
    const auto resolved_seconds = [&](BlockSimulations& simulations) {
      BlockTimes times(step, simulator.folded(step), simulator.machine());
      times.resolve_contention(effort, simulations);
      return times.step_seconds();
    };
    BlockSimulations own;
    const double step_s = resolved_seconds(own);
    EXPECT_EQ(resolved_seconds(shared), step_s) << draw;
    const double least_s = BlockTimes(step, simulator.folded(step), simulator.machine()).least_resolved_seconds(effort);
    EXPECT_LE(least_s, step_s * (1 + 1e-6)) << draw;
    EXPECT_GT(least_s, step_s / 2) << draw;
  }
}

TEST_P(FoldedBounds, OneRankOfEachKindTakesAsLongAsAllRanks) {
  Machine& machine = candidates.simulator().machine();
  int compared = 0;
  for (int draw = 0; draw < 12; ++draw) {
    Candidate candidate = one_of(candidates.plain());
    std::shuffle(candidate.layout.order.begin() + 1, candidate.layout.order.end(), random);
    const std::optional<Partition> partition = candidates.select(candidate, context);
    if (!partition) continue;
    const double rough_s = candidates.seconds(*partition, Depth::sketch);
    const Step step = build_step(candidates.job(), *partition, machine);
    if (operation_count(step) > 1e5) continue;
    const double all_s = exact_step_seconds(step, machine, rough_s);
    EXPECT_NEAR(exact_step_seconds(step, machine, rough_s, {}, SimulatedRanks::one_of_each_kind), all_s, 1e-6 * all_s)
        << draw;
    ++compared;
  }
  EXPECT_GT(compared, 4);
}

}  // namespace
}  // namespace ringsim::test
