#include <gtest/gtest.h>

#include <map>
#include <random>

#include "sim/plan/search/departures.hpp"
#include "sim/plan/search/layout_hopes.hpp"
#include "sim/plan/search/search.hpp"
#include "sim/plan/search/variants.hpp"
#include "sim/predict/context_grid.hpp"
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

class Hopes : public SearchShortcuts {};

INSTANTIATE_TEST_SUITE_P(
    Jobs, Hopes,
    ::testing::Values("model=llama-3.1-70b; gpus=512; cluster=dgx-a100; workload={context: 1K, batch: 48}",
                      "model=deepseek-v2-lite; gpus=32; cluster=gb200-nvl72; workload={context: 2K, batch: 64}",
                      "model=qwen3-30b-a3b; gpus=32; workload={context: 64K, batch: 32}",
                      "model=gpt-oss-20b; gpus=16; software=torchtitan; workload.context=16K"),
    [](const auto& drawn) { return std::to_string(drawn.index); });

// A layout far behind may hide more of its dispatch than the one that its hope is drawn from, behind its own delays.
TEST_P(Hopes, NoCandidateNearTheBestBeatsItsLayoutsHope) {
  Refinements refinements(candidates, context);
  LayoutHopes hopes(candidates, refinements, context);
  const std::vector<std::vector<RecomputedModule>> modules = searched_modules(scenario.job, scenario.pinned);
  std::map<double, double> hopes_s;  // by the candidate's time
  for (int draw = 0; draw < 6000 && hopes_s.size() < 200; ++draw) {
    const Candidate plain = candidates.plain()[random() % candidates.plain().size()];
    std::vector<int> sizes = searched_micro_batches(scenario.job, scenario.pinned, plain.layout);
    sizes.insert(sizes.begin(), 1);
    Candidate sized = plain;
    sized.micro_batch = sizes[random() % std::min<std::size_t>(sizes.size(), 4)];
    Candidate candidate = sized;
    Choices& choices = candidate.choices = drawn_candidate().choices;
    choices.overlap_tensor = plain.choices.overlap_tensor;
    choices.overlap_dispatch = random() % 2 == 0;
    if (choices.recompute == Recompute::none && !modules.empty() && random() % 2 == 0)
      choices.recompute_modules = modules.back();
    if (!candidates.fits(candidate, context)) continue;
    EXPECT_TRUE(refinements.has_room_under(choices.recompute, sized)) << draw;

    const Partition partition = *candidates.select(candidate, context);
    const double step_s = candidates.seconds(partition, Depth::typical_ranks) - candidates.least_stall_seconds();
    const double goal_s = handicap_of(candidates.job(), candidate, plain) * step_s / partition.batch;
    hopes_s[goal_s] = hopes.of(sized, choices.recompute).handicapped_s;
    if (sized == plain) continue;
    hopes_s[goal_s] = std::max(hopes_s[goal_s], hopes.beyond(plain, std::span(sizes).subspan(1)).handicapped_s);
  }
  ASSERT_GT(hopes_s.size(), 50U);
  double closest = 0;
  for (const auto& [goal_s, hope_s] : hopes_s) {
    if (goal_s < 1.2 * hopes_s.begin()->first) closest = std::max(closest, hope_s / goal_s);
  }
  EXPECT_LE(closest, 1);
  EXPECT_GT(closest, 0.4);
}

TEST(PrunedSearch, FindsWhatOneThatSketchesEveryLayoutDoes) {
  for (const char* settings : {
           // Graphs save more for some layouts than for others.
           "model=llama-3.1-70b; gpus=512; cluster=dgx-a100; workload={context: 1K, batch: 48}",
           // Only one kind of ring gains by uneven stages.
           "model=llama-3.1-8b; gpus=32; cluster=dgx-b200; workload={context: 1K, batch: 4}",
           // Documents take rings of their own.
           "model={base: llama-3.1-8b, layers: 8}; gpus=8; workload={context: 256K, batch: 2, documents: [32K, 32K, "
           "32K, 32K, 32K, 32K, 32K, 32K]}",
       }) {
    const Scenario scenario = scenario_with(settings);
    const auto best_seconds = [&](const Goal& goal) {
      Candidates candidates(scenario.job, scenario.pinned);
      return branch_and_bound(candidates, scenario.job.workload.context, goal).best.value().goal_s;
    };
    EXPECT_NEAR(best_seconds({}) / best_seconds({.sketches_all = true}), 1, 0.01) << settings;
  }
}

TEST(PrunedSearch, KeepsTheCandidateThatReachedTheLongestContext) {
  const Scenario scenario = scenario_with("model=mixtral-8x7b; gpus=256; cluster=aws-p5; workload.context=1K");
  constexpr double max_step_s = 2.4;
  Search search(scenario.job, scenario.pinned, max_step_s);
  const std::optional<Job> fastest = search.fastest(grid_context(search.longest(search.first_index()).value()));
  ASSERT_TRUE(fastest.has_value());
  EXPECT_LE(search.simulator().step_seconds(*fastest, partition_of(*fastest)), max_step_s);
}

// Each layer's dispatch drains the host's queue, so a ring's calls could hold up its kernels.
TEST(Sketch, OfALongRingAfterADispatchIsALowerBound) {
  const Scenario scenario = scenario_with(
      "model=mixtral-8x7b; gpus=256; cluster=aws-p5; workload.context=354304; software.zero=2;"
      "layout={tensor: 2, ulysses: 4, ring: 32, expert: 2, expert_tensor: 2}");
  Candidates candidates(scenario.job, scenario.pinned);
  const Partition partition = *candidates.select(candidates.plain().front(), 354304);
  EXPECT_LE(candidates.seconds(partition, Depth::sketch) + candidates.least_stall_seconds(),
            candidates.seconds(partition, Depth::typical_ranks));
}

TEST(SharedSketches, AreThoseThatEachCountWouldMake) {
  std::mt19937 random(3);
  for (const char* cluster : {"dgx-h100", "{base: aws-p5, nodes_per_leaf: 2, oversubscription: 2, routing: ecmp}",
                              "gb200-nvl72", "pcie-l40s", "tpu-v4", "local"}) {
    const Scenario scenario = scenario_with(
        fmt::format("model={{base: qwen3-30b-a3b, layers: 2}}; gpus=8; workload.context=16K; cluster={}", cluster));
    const auto sketches = std::make_shared<LayerTimes::Sketches>();
    std::vector<Candidate> drawn;  // on the fewest GPUs that hold each, and so legal on all the more
    for (const int gpus : {1, 4, 16, 64, 192}) {
      Job job = scenario.job;
      job.gpus = gpus;
      Candidates own(job, scenario.pinned);
      LayerTimes shared(job, scenario.pinned, own.simulator().machine());
      shared.share(sketches);
      for (int draw = 0; draw < 12; ++draw) {
        drawn.push_back(own.plain()[random() % own.plain().size()]);
        drawn.back().choices.dispatcher = enum_values<Dispatcher>[random() % enum_values<Dispatcher>.size()];
      }
      for (const Candidate& candidate : drawn) {
        const ModelSeconds* fresh = own.layer_times().of(candidate, job.workload.context);
        const ModelSeconds* reused = shared.of(candidate, job.workload.context);
        ASSERT_EQ(reused == nullptr, fresh == nullptr);
        if (fresh == nullptr) continue;
        EXPECT_EQ(reused->total(), fresh->total()) << cluster << " on " << gpus;
      }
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
