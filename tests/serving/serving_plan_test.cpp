#include "sim/serving/plan/serving_plan.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "sim/serving/plan/deployment.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

Scenario planned_scenario(const std::string& keys) {
  return read_scenario(test::shipped(), {.text = "{" + keys + "}"});
}

Scenario small_service(const std::string& load, const std::string& keys = "") {
  return planned_scenario("model: llama-3.1-8b, traffic: {prompt: 16K, output: 256, shortest: 0.5" + load + "}, " +
                          keys);
}

bool is_within_targets(const ServingOutcome& outcome, const LatencyTargets& targets) {
  if (!outcome.is_sustained() || !outcome.refusals.empty()) return false;
  const RequestLatencies& latencies = *outcome.queue->latencies;
  return latencies.ttft_s.p90 <= targets.max_ttft_s && latencies.tpot_s.p90 <= targets.max_tpot_s;
}

/// Of a dense model on one node: every pooled and separate one with degrees that are powers of two.
std::vector<Deployment> deployments_up_to(int gpus) {
  std::vector<WorkerChoice> choices;
  for (int tensor = 1; tensor <= gpus; tensor *= 2) {
    for (int pipeline = 1; tensor * pipeline <= gpus; pipeline *= 2) {
      for (const int budget : {512, 2048, 8192})
        choices.push_back({.layout = {.tensor = tensor, .pipeline = pipeline}, .token_budget = budget});
    }
  }
  std::vector<Deployment> all;
  for (const WorkerChoice& decode : choices) {
    for (Deployment pooled{decode}; pooled.gpus() <= gpus; ++pooled.workers) {
      all.push_back(pooled);
      for (const WorkerChoice& prefill : choices) {
        if (decode.token_budget != 8192 || prefill.token_budget != 8192) continue;
        for (Deployment separate{decode, pooled.workers, prefill, 1}; separate.gpus() <= gpus;
             ++separate.prefill_workers)
          all.push_back(separate);
      }
    }
  }
  return all;
}

TEST(ServingPlan, NoDeploymentOnFewerGpusMeetsTheTargets) {
  const Scenario scenario = small_service(", concurrency: 16");
  ServingSimulator simulator;
  for (const LatencyTargets& targets : {LatencyTargets{2, 0.03}, LatencyTargets{1, 0.015}}) {
    const ServingPlan plan = plan_serving(scenario, targets);
    EXPECT_EQ(plan.question, ServingQuestion::fewest_gpus);
    const ServingOutcome& best = plan.best()->outcome;
    EXPECT_TRUE(plan.best()->meets_targets && is_within_targets(best, targets));
    ASSERT_GT(best.job.gpus, 1);
    for (const Deployment& deployment : deployments_up_to(best.job.gpus - 1)) {
      EXPECT_FALSE(is_within_targets(simulator.serve(deployed(scenario.job, deployment), Advice::none), targets))
          << deployment.gpus() << " GPUs against " << best.job.gpus;
    }
  }
}

TEST(ServingPlan, NoDeploymentTakesATenthMoreThanTheMostLoad) {
  const Scenario scenario = small_service(", requests: 2000", "gpus: 2");
  const LatencyTargets targets{2, 0.03};
  const ServingPlan plan = plan_serving(scenario, targets);
  EXPECT_EQ(plan.question, ServingQuestion::most_load);
  const ServingChoice& best = *plan.best();
  ASSERT_TRUE(is_within_targets(best.outcome, targets));
  const double rate_per_s = best.outcome.job.service->traffic.rate_per_s;
  EXPECT_DOUBLE_EQ(best.users, rate_per_s * best.outcome.queue->latencies->latency_s.mean);  // Little's law
  ServingSimulator simulator;
  for (const Deployment& deployment : deployments_up_to(2)) {
    const Job job = under_load(deployed(scenario.job, deployment), {0, 1.1 * rate_per_s});
    EXPECT_FALSE(is_within_targets(simulator.serve(job, Advice::none), targets));
  }
}

TEST(ServingPlan, WithoutTargetsNoLayoutIsMuchQuicker) {
  const Scenario scenario = small_service(", concurrency: 24", "gpus: 4");
  const ServingPlan plan = plan_serving(scenario, {});
  EXPECT_EQ(plan.question, ServingQuestion::best_layout);
  const double latency_s = plan.best()->outcome.queue->latencies->latency_s.mean;
  ServingSimulator simulator;
  for (const Deployment& deployment : deployments_up_to(4)) {
    const ServingOutcome outcome = simulator.serve(deployed(scenario.job, deployment), Advice::none);
    EXPECT_GT(outcome.queue->latencies->latency_s.mean, 0.97 * latency_s);
  }
}

TEST(ServingPlan, MoreClientsOrTighterTargetsTakeNoFewerGpus) {
  const auto gpus_for = [](int clients, double max_tpot_s) {
    const Scenario scenario = small_service(", concurrency: " + std::to_string(clients), "prefill_pool: {gpus: 0}");
    const ServingPlan plan = plan_serving(scenario, {2, max_tpot_s});
    EXPECT_FALSE(plan.separate);
    return plan.best()->outcome.job.gpus;
  };
  const std::array gpus{gpus_for(4, 0.04), gpus_for(16, 0.04), gpus_for(16, 0.02)};
  EXPECT_TRUE(std::ranges::is_sorted(gpus));
  EXPECT_LT(gpus.front(), gpus.back());
}

TEST(ServingPlan, GpusAndALoadAlsoGetTheFewestGpusAndTheMostLoad) {
  const LatencyTargets targets{2, 0.03};
  const ServingPlan plan = plan_serving(small_service(", concurrency: 8", "gpus: 4"), targets);
  ASSERT_TRUE(plan.fewest_gpus && plan.most_load);
  EXPECT_TRUE(is_within_targets(plan.best()->outcome, targets));
  EXPECT_EQ(plan.best()->users, 8);
  EXPECT_GT(plan.best()->outcome.queue->requests_per_s, plan.fewest_gpus->outcome.queue->requests_per_s);
  EXPECT_TRUE(is_within_targets(plan.fewest_gpus->outcome, targets));
  EXPECT_LT(plan.fewest_gpus->outcome.job.gpus, 4);
  EXPECT_TRUE(is_within_targets(plan.most_load->outcome, targets));
  EXPECT_GT(plan.most_load->users, 8);
  EXPECT_LE(plan.most_load->outcome.job.gpus, 4);
}

TEST(ServingPlan, EachChoiceIsAScenarioThatTheEngineRunsWithTheSameFigures) {
  for (const std::string engine : {"vllm", "sglang"}) {
    const ServingPlan plan = plan_serving(
        planned_scenario("model: deepseek-v2-lite, traffic: {prompt: 32K, output: 128, concurrency: 12}, software: " +
                         engine),
        {3, 0.02});
    ASSERT_TRUE(plan.pooled && plan.separate);
    std::vector<ServingChoice> choices = plan.others;
    choices.insert(choices.end(), {*plan.pooled, *plan.separate});
    for (const ServingChoice& choice : choices) {
      const Scenario printed =
          read_scenario(test::shipped(), {.text = scenario_json(test::shipped(), choice.outcome.job).dump()});
      const ServingOutcome again = ServingSimulator().serve(printed.job, Advice::none);
      EXPECT_THAT(again.refusals, testing::IsEmpty());
      EXPECT_EQ(again.queue->latencies->ttft_s.p90, choice.outcome.queue->latencies->ttft_s.p90);
      EXPECT_EQ(again.queue->output_tokens_per_s, choice.outcome.queue->output_tokens_per_s);
    }
  }
}

TEST(ServingPlan, TheMostLoadMeetsItsTargetsUnderOtherSeeds) {
  const LatencyTargets targets{2, 1};
  const std::string pins = "gpus: 1, layout: {tensor: 1}, software: {token_budget: 8192}";
  const Job job = plan_serving(small_service(", requests: 2000", pins), targets).best()->outcome.job;
  ServingSimulator simulator;
  int met = 0;
  for (std::uint32_t seed = 2; seed < 12; ++seed) {
    Service service = *job.service;
    service.traffic.seed = seed;
    Job other = job;
    other.service = std::make_shared<const Service>(service);
    met += is_within_targets(simulator.serve(other, Advice::none), targets);
  }
  EXPECT_GE(met, 8);  // with no room for chance, it would be half
}

TEST(ServingPlan, DoesNotRelyOnClientsThatStayInStep) {
  const auto gpus_for = [](const std::string& shortest) {
    const Scenario scenario = planned_scenario(
        "model: deepseek-v2-lite, layout: {expert: 4}, prefill_pool: {gpus: 0}, software: {token_budget: 8192}, "
        "traffic: {prompt: 32K, output: 256, concurrency: 16, shortest: " +
        shortest + "}");
    return plan_serving(scenario, {20, 0.02}).best()->outcome.job.gpus;
  };
  EXPECT_GE(gpus_for("1"), gpus_for("0.7"));  // whose requests are shorter
}

TEST(ServingPlan, KeepsWhatTheScenarioSets) {
  const ServingPlan plan = plan_serving(
      small_service(
          ", concurrency: 16",
          "layout: {tensor: 2}, software: {token_budget: 3000}, prefill_pool: {gpus: 4, layout: {pipeline: 2}}"),
      {3, 0.02});
  EXPECT_FALSE(plan.pooled);
  const Job& job = plan.best()->outcome.job;
  EXPECT_EQ(job.layout, Layout{.tensor = 2});
  EXPECT_EQ(job.software.token_budget, 3000);
  EXPECT_EQ(job.service->prefill_pool, (PrefillPool{4, Layout{.pipeline = 2}, 3000}));
}

TEST(ServingPlan, SaysWhichTargetIsOutOfReach) {
  // Reading 15 GB of weights at 3.35 TB/s takes 0.28 ms even on 16 GPUs.
  const ServingPlan plan = plan_serving(small_service(", concurrency: 2", "prefill_pool: {gpus: 0}"), {10, 2e-4});
  EXPECT_FALSE(plan.best()->meets_targets);
  EXPECT_THAT(plan.notes,
              testing::Contains(testing::AllOf(testing::HasSubstr("TPOT"), testing::HasSubstr("a lone request"))));
  EXPECT_THAT(plan.notes, testing::Not(testing::Contains(testing::HasSubstr("TTFT"))));
}

TEST(ServingPlan, SaysThatNothingFits) {
  const ServingPlan plan =
      plan_serving(planned_scenario("model: llama-3.1-405b, gpus: 2, traffic: {prompt: 1K, output: 8}"), {});
  EXPECT_FALSE(plan.best()->outcome.fits() || plan.best()->meets_targets);
  EXPECT_THAT(plan.notes.at(0), testing::HasSubstr("fits on 2 GPUs"));
}

TEST(ServingPlan, StopsWhenAsked) {
  std::stop_source stop;
  const Runtime runtime{.control = {stop.get_token(), [&](const Progress&) { stop.request_stop(); }}};
  EXPECT_THROW(plan_serving(small_service(", concurrency: 2", "layout: {tensor: 1}"), {}, runtime), Cancelled);
}

TEST(LoadCurve, RisesToTheCapacityThroughTheJobsOwnLoad) {
  ServingSimulator simulator;
  const Job open = small_service(", rate: 0.7/s", "gpus: 1").job;
  const double most_per_s = simulator.serve(open).queue->most_requests_per_s;
  for (const Job& job : {open, small_service(", concurrency: 3", "gpus: 1").job}) {
    const std::vector<LoadPoint> curve = load_curve(simulator.serve(job, Advice::none), simulator);
    ASSERT_GE(curve.size(), 4U);
    EXPECT_TRUE(std::ranges::is_sorted(curve, {},
                                       [](const LoadPoint& point) { return point.queue.latencies->latency_s.mean; }));
    EXPECT_EQ(std::ranges::count(curve, load_of(job.service->traffic),
                                 [](const LoadPoint& point) { return Load{point.concurrency, point.rate_per_s}; }),
              1);
    EXPECT_GT(curve.back().queue.requests_per_s, 0.85 * most_per_s);
  }
}

}  // namespace
}  // namespace ringsim
