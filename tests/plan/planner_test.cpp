#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "sim/core/arithmetic.hpp"
#include "sim/plan/search/search_space.hpp"
#include "sim/predict/simulator.hpp"
#include "sim/workload/documents/documents.hpp"
#include "sim/workload/layout/placement.hpp"
#include "sim/workload/layout/refusals.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

/// Those of the axes above 1, with the tensor ranks innermost.
std::vector<Job> in_every_order(const std::vector<Job>& jobs) {
  std::vector<Job> ordered;
  for (Job job : jobs) {
    const Placement placement(job.layout, partition_of(job).data);
    auto& order = job.layout.order;
    const auto end =
        std::stable_partition(order.begin() + 1, order.end(), [&](Axis axis) { return placement.size(axis) > 1; });
    do {
      ordered.push_back(job);
    } while (std::next_permutation(order.begin() + 1, end));
  }
  return ordered;
}

bool is_offered(const Job& job) {
  const Layout& layout = job.layout;
  if (layout.ring == 1 && (layout.tokens != TokenLayout::zigzag || layout.exchange != Exchange::pass_kv)) return false;
  try {
    const Partition partition = partition_of(job);
    const bool copies_experts = layout.expert * layout.expert_tensor < layout.tensor &&
                                std::holds_alternative<Moe>(job.model.layers.back().feed_forward);
    if (is_inference(job.workload.kind) && (partition.data > job.workload.batch.value_or(1) || copies_experts))
      return false;
    return Refusals(job).lacked_features(job).empty();
  } catch (const KeyError&) {
    return false;
  }
}

/// Every combination of degrees and open choices, kept if it is legal and the software offers it.
std::vector<Job> every_job(const Scenario& scenario) {
  const Job& job = scenario.job;
  std::vector<Job> jobs{job};
  const auto vary = [&](const std::vector<int>& values, const std::function<void(Job&, int)>& set) {
    std::vector<Job> varied;
    for (Job changed : jobs) {
      for (const int value : values) {
        set(changed, value);
        const Layout& layout = changed.layout;
        if (job.gpus % (layout.tensor * layout.ulysses * layout.ring * layout.pipeline) == 0) varied.push_back(changed);
      }
    }
    jobs = std::move(varied);
  };
  const auto drop_illegal = [&] { std::erase_if(jobs, std::not_fn(is_offered)); };
  const bool trains = job.workload.kind == WorkloadKind::train;
  if (trains && !scenario.pinned.zero) jobs.front().software.zero = 0;
  const bool may_overlap = job.software.overlap_tensor;
  jobs.front().software.overlap_tensor = false;
  const std::vector<int> degrees = divisors(job.gpus);
  for (int Layout::* degree :
       {&Layout::tensor, &Layout::ulysses, &Layout::ring, &Layout::pipeline, &Layout::expert, &Layout::expert_tensor}) {
    vary(degrees, [&](Job& changed, int value) { changed.layout.*degree = value; });
  }
  vary({1, 2}, [](Job& changed, int value) { changed.layout.virtual_stages = value; });
  vary({0, 1, 2}, [](Job& changed, int value) { changed.layout.exchange = static_cast<Exchange>(value); });
  vary({0, 2}, [](Job& changed, int value) { changed.layout.tokens = static_cast<TokenLayout>(value); });
  drop_illegal();
  if (!scenario.pinned.micro_batch && job.workload.batch && job.workload.kind != WorkloadKind::decode)
    vary(divisors(*job.workload.batch), [](Job& changed, int value) { changed.workload.micro_batch = value; });
  if (!scenario.pinned.chunk && job.workload.kind == WorkloadKind::prefill)
    vary({0, 512, 1024, 2048}, [](Job& changed, int value) { changed.workload.chunk = value; });
  if (trains && !scenario.pinned.zero)
    vary({0, 1, 2, 3}, [](Job& changed, int value) { changed.software.zero = value; });
  if (trains && !scenario.pinned.shard_group)
    vary(degrees, [](Job& changed, int value) { changed.software.shard_group = value == 1 ? 0 : value; });
  drop_illegal();
  if (trains && !scenario.pinned.recompute) {
    vary({0, 1, 2, 3}, [](Job& changed, int value) { changed.software.recompute = static_cast<Recompute>(value); });
    vary({0, 1}, [](Job& changed, int value) { changed.software.chunked_loss = value == 1; });
    vary({0, 1}, [](Job& changed, int value) { changed.software.blockwise_ffn = value == 1; });
    drop_illegal();
  }
  if (may_overlap) {
    vary({0, 1}, [](Job& changed, int value) { changed.software.overlap_tensor = value == 1; });
    std::erase_if(jobs, [](const Job& one) { return one.software.overlap_tensor && one.layout.tensor == 1; });
  }
  return job.gpus > job.cluster.fabric.gpus_per_node ? in_every_order(jobs) : jobs;
}

/// Every split of four layers that a pipeline of the layout's chunks can run.
std::vector<std::vector<int>> every_split(const Layout& layout) {
  if (layout.pipeline == 2 && layout.virtual_stages == 1) return {{}, {3, 1}, {1, 3}};
  if (layout.pipeline == 2 && layout.virtual_stages == 2) return {{}, {2, 1, 1, 0}, {1, 2, 1, 0}, {1, 1, 2, 0}};
  return {{}};
}

/// The jobs under every combination of the speed-ups, the splits and the partial recomputations that would run.
std::vector<Job> refined_in_every_way(std::vector<Job> jobs) {
  const Refusals refusals(jobs.front());
  const auto vary = [&](int count, const std::function<void(Job&, int)>& set) {
    for (std::size_t index = 0, plain = jobs.size(); index < plain; ++index) {
      for (int value = 1; value < count; ++value) {
        Job changed = jobs[index];
        set(changed, value);
        const bool is_new =
            changed.layout != jobs[index].layout || choices_of(changed.software) != choices_of(jobs[index].software);
        if (is_new && is_offered(changed) && refusals.allows(changed)) jobs.push_back(std::move(changed));
      }
    }
  };
  std::erase_if(jobs, [&](const Job& job) { return !refusals.allows(job); });
  vary(4, [](Job& job, int layers) {
    if (job.software.recompute == Recompute::full && layers * job.layout.pipeline < 4)
      job.software.recompute_layers = layers;
  });
  vary(4, [](Job& job, int set) {
    using enum RecomputedModule;
    if (job.software.recompute != Recompute::none || job.layout.expert == 1) return;
    job.software.recompute_modules =
        set == 3 ? std::vector{layernorm, moe_act} : std::vector{set == 1 ? layernorm : moe_act};
  });
  vary(3, [](Job& job, int value) {
    if (job.layout.expert > 1) job.software.dispatcher = static_cast<Dispatcher>(value);
  });
  vary(3, [](Job& job, int value) {
    if (job.layout.pipeline > 1) job.layout.schedule = static_cast<ScheduleKind>(value);
  });
  vary(2, [](Job& job, int) { job.software.overlap_dispatch = job.layout.expert > 1; });
  vary(2, [](Job& job, int) { job.software.cuda_graphs = true; });
  vary(2, [](Job& job, int) { job.software.context_by_sample = job.layout.ring > 1 && packs_documents(job.workload); });
  vary(4, [](Job& job, int index) {
    const std::vector<std::vector<int>> splits = every_split(job.layout);
    if (index < std::ssize(splits)) job.layout.stage_layers = splits[index];
  });
  return jobs;
}

/// The most sequences a second; 0 if nothing will do.
double best_rate(std::vector<Job>& jobs, std::int64_t context, double max_step_s) {
  Simulator simulator(jobs.front());
  const Refusals refusals(jobs.front());
  double best = 0;
  for (Job& job : jobs) {
    job.workload.context = context;
    const Partition partition = partition_of(job);
    if (!refusals.allows(job) || !peak_memory(job, partition).fits(job.software.headroom)) continue;
    const double step_s = simulator.step_seconds(job, partition);
    if (step_s <= max_step_s) best = std::max(best, partition.batch / step_s);
  }
  return best;
}

struct SmallCase {
  const char* settings;
  int gpus;
  double max_step_s;
};

class BruteForce : public ::testing::TestWithParam<SmallCase> {};

// Four layers, so that two chunks a stage are the only interleaving.
INSTANTIATE_TEST_SUITE_P(
    Cases, BruteForce,
    ::testing::Values(SmallCase{"model={base: llama-3.1-70b, layers: 4}", 8, HUGE_VAL},
                      SmallCase{"model={base: llama-3.1-70b, layers: 4}", 6, 2},
                      SmallCase{"model={base: llama-3.1-8b, layers: 4}; software=torchtitan; cluster=pcie-l40s", 4, 1},
                      SmallCase{"model={base: mixtral-8x7b, layers: 4}; software=deepspeed", 4, HUGE_VAL},
                      SmallCase{"model=llama-3.1-70b; workload={kind: prefill, chunk: 0}", 8, 10},
                      SmallCase{"model=qwen3-32b; workload={kind: decode, batch: 4}", 4, 0.03}),
    [](const auto& drawn) { return std::to_string(drawn.index); });

/// Refinements are tried only where they promise a gain, so the searches that must be exact have none.
Scenario unrefined(Scenario scenario) {
  Pinned& pinned = scenario.pinned;
  pinned.recomputed_parts = pinned.dispatcher = pinned.overlap_dispatch = pinned.cuda_graphs = true;
  return scenario;
}

TEST_P(BruteForce, AgreesWithThePlan) {
  const auto [settings, gpus, max_step_s] = GetParam();
  const Scenario scenario = unrefined(scenario_with(
      std::string(settings) +
      "; workload.micro_batch=1; software.shard_group=0; workload.context=4K; gpus=" + std::to_string(gpus)));
  std::vector<Job> jobs = every_job(scenario);
  const Prediction longest = *make_plan(scenario, {{gpus}, std::nullopt, max_step_s}).rows.front().prediction;
  const std::int64_t context = longest.job.workload.context;
  EXPECT_NEAR(*longest.job.workload.batch / longest.step_s / best_rate(jobs, context, max_step_s), 1, 1e-6);
  EXPECT_EQ(best_rate(jobs, context * 1.01, max_step_s), 0);

  const Prediction fastest = predict_scenario(scenario);
  EXPECT_NEAR(*fastest.job.workload.batch / fastest.step_s / best_rate(jobs, 4096, HUGE_VAL), 1, 1e-6);
}

class OpenChoices : public ::testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(
    Cases, OpenChoices,
    ::testing::Values(
        "model={base: gpt2, layers: 4}; gpus=4; workload={context: 1K, batch: 96}",
        "model={base: llama-3.1-8b, layers: 4}; gpus=8; workload={context: 16K, batch: 4};"
        "software={base: ring-flash-attn, zero: 3, recompute: none};"
        "cluster={base: dgx-h100, gpus_per_node: 2, nics_per_node: 1, nic_bandwidth: 50Gb/s}",
        "model={base: llama-3.1-70b, layers: 4}; gpus=8; workload={context: 8K, batch: 8};"
        "software={zero: 1, recompute: none}; cluster={base: dgx-h100, gpus_per_node: 4, nics_per_node: 1}",
        "model={base: mixtral-8x7b, layers: 4}; gpus=4; workload={context: 8K, batch: 4, routing: 1};"
        "software={zero: 1, recompute: none}",
        "model=llama-3.1-70b; gpus=8; cluster=pcie-l40s; workload={kind: prefill, context: 4K}",
        "model=llama-3.1-8b; gpus=2; workload={kind: prefill, context: 128, batch: 64}",
        "model=mixtral-8x7b; gpus=8; workload={kind: decode, context: 4K, batch: 2}"),
    [](const auto& drawn) { return std::to_string(drawn.index); });

// A choice leaves its default only for a gain of 0.3%, and up to three do so at once.
TEST_P(OpenChoices, AreAsGoodAsTheBestOfAll) {
  const Scenario scenario = unrefined(scenario_with(GetParam()));
  std::vector<Job> jobs = every_job(scenario);
  const Prediction fastest = predict_scenario(scenario);
  const double best = best_rate(jobs, scenario.job.workload.context, HUGE_VAL);
  const double share = *fastest.job.workload.batch / fastest.step_s / best;
  EXPECT_GT(share, 0.99);
  EXPECT_TRUE(share < 1 + 1e-9 || !fastest.job.layout.stage_layers.empty());
}

struct RefinedCase {
  const char* settings;
  Feature needed;  // by the best job
};

class RefinedChoices : public ::testing::TestWithParam<RefinedCase> {};

INSTANTIATE_TEST_SUITE_P(
    Cases, RefinedChoices,
    ::testing::Values(
        RefinedCase{"model={base: llama-3.1-8b, layers: 4}; gpus=2; workload={context: 16K, batch: 8};"
                    "cluster={base: dgx-h100, gpus_per_node: 1, nics_per_node: 1, gpu: {memory: 36GiB}}",
                    Feature::recompute_layers},
        RefinedCase{"model={base: gpt2, layers: 4}; gpus=2; workload={context: 1K, batch: 4}", Feature::cuda_graphs},
        RefinedCase{"model={base: qwen3-235b-a22b, layers: 4}; gpus=4; workload={context: 8K, batch: 16};"
                    "software.recompute=none; cluster={base: dgx-h100, gpus_per_node: 2, nics_per_node: 2}",
                    Feature::hybridep},
        RefinedCase{"model={base: llama-3.1-70b, layers: 4}; gpus=2; workload={context: 4K, batch: 4};"
                    "software={base: torchtitan, compile: false, zero: 3};"
                    "cluster={base: dgx-h100, gpus_per_node: 1, nics_per_node: 1, nic_bandwidth: 50Gb/s}",
                    Feature::zero_bubble}),
    [](const auto& drawn) { return std::to_string(drawn.index); });

TEST_P(RefinedChoices, AreAsGoodAsTheBestOfAll) {
  Scenario scenario = scenario_with(GetParam().settings);
  scenario.pinned.micro_batch = scenario.pinned.shard_group = scenario.pinned.zero = true;
  std::vector<Job> jobs = refined_in_every_way(every_job(scenario));
  const Prediction fastest = predict_scenario(scenario);
  const double best = best_rate(jobs, scenario.job.workload.context, HUGE_VAL);
  EXPECT_NEAR(*fastest.job.workload.batch / fastest.step_s / best, 1, 0.01);
  EXPECT_TRUE(traits_of(fastest.job)[bit_of(GetParam().needed)]);
}

// Small micro-batches gain from graphs by their launches, and large ones only by the end of the step.
TEST(Planner, FindsTheBestMicroBatchUnderGraphs) {
  const std::string settings = "model=gpt2; gpus=4; workload={context: 1K, batch: 256};";
  const double by_hand_s = seconds_with(settings + "layout.data=4; workload.micro_batch=64; software.cuda_graphs=true");
  EXPECT_LE(predict_scenario(scenario_with(settings)).step_s, 1.01 * by_hand_s);
}

// Megatron refuses graphs and overlapped dispatch under the selective recomputation that this layout needs at first.
TEST(Planner, TakesTheSpeedupsThatOnlyRecomputedModulesAllow) {
  const std::string settings = "model=deepseek-v2-lite; gpus=8; workload={context: 8K, batch: 32};";
  const Prediction by_hand = predict_scenario(
      scenario_with(settings + "layout.expert=8; software={dispatcher: hybridep, overlap_dispatch: true,"
                               "recompute_modules: [layernorm, mla_up_proj, moe_act]}"));
  ASSERT_EQ(by_hand.verdict(), Verdict::fits);
  EXPECT_LE(predict_scenario(scenario_with(settings)).step_s, 1.01 * by_hand.step_s);
}

class UnaskedOptions : public ::testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(Cases, UnaskedOptions,
                         ::testing::Values("model=llama-3.1-8b; gpus=8; workload={context: 8K, batch: 64}",
                                           "model=llama-3.1-8b; gpus=16; workload.context=128K; software=torchtitan",
                                           "model=llama-3.1-70b; gpus=64; workload={context: 8K, batch: 128}",
                                           "model=deepseek-v2-lite; gpus=8; workload={context: 8K, batch: 32}"),
                         [](const auto& drawn) { return std::to_string(drawn.index); });

TEST_P(UnaskedOptions, EachGainOnePercent) {
  const Prediction fastest = predict_scenario(scenario_with(GetParam()));
  std::vector<Job> plainer(5, fastest.job);
  plainer[0].software.cuda_graphs = false;
  plainer[1].software.dispatcher = Dispatcher::all_to_all;
  plainer[2].software.overlap_dispatch = false;
  plainer[3].software.recompute_layers = 0;
  plainer[4].layout.stage_layers.clear();
  Simulator simulator(fastest.job);
  for (const Job& job : plainer) {
    if (job.layout == fastest.job.layout && choices_of(job.software) == choices_of(fastest.job.software)) continue;
    const Partition partition = partition_of(job);
    if (!fits_with_headroom(job, partition)) continue;
    EXPECT_GT(simulator.step_seconds(job, partition) / fastest.step_s, 1.0099);
  }
}

TEST(Planner, KeepsTheFinerChoicesThatTheUserSet) {
  const std::string settings =
      "model={base: qwen3-30b-a3b, layers: 4}; gpus=4; workload={context: 2K, batch: 4}; software.zero=1;";
  const Software open = predict_scenario(scenario_with(settings)).job.software;
  ASSERT_TRUE(open.cuda_graphs);
  const Software pinned =
      predict_scenario(scenario_with(settings + "software={dispatcher: all_to_all, cuda_graphs: false,"
                                                "overlap_dispatch: false, recompute_modules: [moe_act]}"))
          .job.software;
  EXPECT_EQ(pinned.dispatcher, Dispatcher::all_to_all);
  EXPECT_FALSE(pinned.cuda_graphs || pinned.overlap_dispatch);
  EXPECT_EQ(pinned.recompute_modules, std::vector{RecomputedModule::moe_act});

  // Under a given layout, the preset's defaults hold.
  const Job given =
      make_plan(scenario_with(settings + "layout={expert: 2, pipeline: 2}"), {{4}, 2048}).rows.front().prediction->job;
  EXPECT_EQ(given.software.dispatcher, Dispatcher::all_to_all);
  EXPECT_FALSE(given.software.cuda_graphs);
}

TEST(Planner, KeepsWhatTheUserSet) {
  const Scenario scenario =
      scenario_with("model=llama-3.1-8b; software.recompute=selective; software.zero=1; layout={tensor: 2, ring: 4}");
  const Plan plan = make_plan(scenario, {{4, 8, 16}});
  EXPECT_EQ(plan.rows[0].limit, Limit::layout);
  for (const int row : {1, 2}) {
    const Job& job = plan.rows[row].prediction->job;
    EXPECT_EQ(job.software.recompute, Recompute::selective);
    EXPECT_EQ(job.software.zero, 1);
    EXPECT_EQ(job.layout.ring, 4);
    EXPECT_EQ(job.layout.data, row);
  }
}

TEST(Planner, NamesTheLimitThatBinds) {
  const Scenario scenario = scenario_with("model=llama-3.1-70b");
  const Plan unlimited = make_plan(scenario, {{8, 64}});
  EXPECT_FALSE(unlimited.rows[0].prediction);  // 18 bytes a parameter are 1.3 TB
  EXPECT_EQ(unlimited.rows[0].limit, Limit::memory);
  EXPECT_EQ(unlimited.rows[1].limit, Limit::memory);
  EXPECT_EQ(make_plan(scenario, {{64}, std::nullopt, 10}).rows[0].limit, Limit::step_time);
  EXPECT_EQ(make_plan(scenario, {{8, 64, 128}, 131072}).fewest_gpus(), 64);
  const Scenario offloading =
      scenario_with("model=llama-3.1-8b; software={base: deepspeed, offload: [checkpoints]}; cluster.host_memory=64GB");
  EXPECT_EQ(make_plan(offloading, {{8}}).rows[0].limit, Limit::host_memory);
}

}  // namespace
}  // namespace ringsim::test
