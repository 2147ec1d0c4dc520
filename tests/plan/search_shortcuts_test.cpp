#include <gtest/gtest.h>

#include <random>

#include "sim/plan/search/candidates.hpp"
#include "sim/plan/search/variants.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

class SearchShortcuts : public ::testing::TestWithParam<const char*> {
 protected:
  /// Its choices are drawn whether or not the framework runs them.
  Candidate drawn_candidate() {
    Candidate candidate = candidates.plain()[random() % candidates.plain().size()];
    Choices& choices = candidate.choices;
    choices.zero = random() % 4;
    choices.recompute = enum_values<Recompute>[random() % enum_values<Recompute>.size()];
    choices.recompute_layers = random() % 2;
    choices.dispatcher = enum_values<Dispatcher>[random() % enum_values<Dispatcher>.size()];
    choices.cuda_graphs = random() % 2 == 0;
    candidate.micro_batch = 1 << random() % 2;
    return candidate;
  }

  Scenario scenario = scenario_with(GetParam());
  std::int64_t context = scenario.job.workload.context;
  Candidates candidates{scenario.job, scenario.pinned};
  std::mt19937 random{5};
};

INSTANTIATE_TEST_SUITE_P(
    Jobs, SearchShortcuts,
    ::testing::Values("model=llama-3.1-8b; gpus=8; workload={context: 32K, batch: 16}",
                      "model=qwen3-30b-a3b; gpus=16; workload={context: 8K, batch: 32}",
                      "model=deepseek-v2-lite; gpus=8; workload.context=16K; software=torchtitan",
                      "model=llama-3.1-8b; gpus=16; workload={context: 16K, batch_tokens: 4M}",
                      "model=qwen3-30b-a3b; gpus=32; workload={context: 256K, batch: 16}",
                      "model=gemma-2-9b; gpus=12; cluster=gb200-nvl72; workload.context=64K",
                      "model=nemotron-3.5-lightning-30b; gpus=8; cluster=mi300x; workload.context=32K"),
    [](const auto& drawn) { return std::to_string(drawn.index); });

TEST_P(SearchShortcuts, NoCandidateIsQuickerThanItsFloorsOrItsClosedForm) {
  double closest = 0;
  for (int draw = 0; draw < 150; ++draw) {
    const Candidate candidate = drawn_candidate();
    const std::optional<double> closed_form_s = candidates.closed_form_seconds(candidate, context);
    const std::optional<Partition> partition = candidates.select(candidate, context);
    if (!partition) continue;
    const double step_s = candidates.seconds(*partition, Depth::typical_ranks);
    EXPECT_LE(closed_form_s.value_or(0), step_s) << draw;
    LayerTimes& times = candidates.layer_times();
    const double floor_s =
        std::max(times.floor_seconds(candidate, context), times.unsplit_floor_seconds(candidate, context));
    closest = std::max(closest, floor_s * partition->batch / step_s);
  }
  EXPECT_LE(closest, 1);
  EXPECT_GT(closest, 0.4);
}

TEST_P(SearchShortcuts, NoCandidateThatFitsIsQuickerThanWhatItsLayoutForces) {
  const std::vector<std::vector<RecomputedModule>> modules = searched_modules(scenario.job, scenario.pinned);
  int raised = 0;
  for (int draw = 0, timed = 0; draw < 6000 && timed < 150; ++draw) {
    Candidate candidate = drawn_candidate();
    Choices& choices = candidate.choices;
    choices.recompute_layers *= random() % 12;
    choices.chunked_loss = random() % 2 == 0;
    choices.blockwise_ffn = random() % 4 == 0;
    choices.overlap_dispatch = random() % 4 == 0;
    if (choices.recompute == Recompute::none && !modules.empty())
      choices.recompute_modules = modules[random() % modules.size()];
    if (!candidates.fits(candidate, context)) continue;
    ++timed;
    const double floor_s = candidates.forced_costs().least(candidate, context).floor_s;
    raised += floor_s > 1.02 * candidates.layer_times().floor_seconds(candidate, context) ? 1 : 0;
    const Partition partition = *candidates.select(candidate, context);
    EXPECT_LE(floor_s * partition.batch, candidates.seconds(partition, Depth::typical_ranks)) << draw;
  }
  EXPECT_GT(raised, 0);
}

TEST_P(SearchShortcuts, ALayoutThatJustFitsIsNotForcedToRecompute) {
  Offer offer(scenario.job, scenario.pinned);
  int checked = 0;
  for (int draw = 0; draw < 2000 && checked < 40; ++draw) {
    Candidate candidate = drawn_candidate();
    candidate.choices.recompute = Recompute::none;
    candidate.choices.chunked_loss = random() % 2 == 0;
    if (!candidates.runs(candidate, context) || !candidates.select(candidate, context)) continue;
    ++checked;
    const Job& selected = candidates.job();
    Job job = scenario.job;
    job.cluster.gpu.memory_bytes =
        peak_memory(selected, partition_of(selected)).needed_bytes() / (1 - job.software.headroom);

    ForcedCosts forced(job, scenario.pinned, offer, candidates.layer_times());
    EXPECT_EQ(forced.least(candidate, context).recomputing_s, 0) << draw;
  }
  EXPECT_EQ(checked, 40);
}

TEST_P(SearchShortcuts, SharedLayersFitJustWhereFreshOnesDo) {
  FitChecker checker;
  for (int draw = 0; draw < 600; ++draw) {
    if (!candidates.select(drawn_candidate(), context)) continue;
    Job job = candidates.job();
    const Partition partition = partition_of(job);
    const double needed_bytes = peak_memory(job, partition).needed_bytes();
    if (needed_bytes > job.cluster.gpu.memory_bytes) continue;
    for (const double share : {0.99999, 1.00001}) {
      job.software.headroom = 1 - share * needed_bytes / job.cluster.gpu.memory_bytes;
      EXPECT_EQ(checker.fits(job, partition), share > 1) << draw;
    }
  }
}

TEST(ParallelPlans, DoNotDependOnTheCores) {
  const Scenario scenario = scenario_with("model={base: qwen2.5-7b, layers: 4}; workload={kind: decode, batch: 3}");
  const auto rows_on = [&](int cores) {
    const Runtime runtime{.free_cores = std::make_shared<std::atomic<int>>(cores - 1)};
    std::vector<std::tuple<int, Layout, double>> rows;
    for (const PlanRow& row : make_plan(scenario, {{8, 22, 64}, 8192}, runtime).rows)
      rows.emplace_back(row.idle_gpus(), row.prediction->job.layout, row.prediction->step_s);
    return rows;
  };
  const auto in_turn = rows_on(1);
  EXPECT_GT(std::get<int>(in_turn.back()), 0);
  EXPECT_EQ(rows_on(5), in_turn);
}

}  // namespace
}  // namespace ringsim::test
