#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <future>

#include "sim/core/files.hpp"
#include "tests/api/questions.hpp"

namespace ringsim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Results : public testing::Test {
 protected:
  std::string printed(const std::string& arguments) const { return shell("ringsim " + arguments, scratch.path()).out; }
  std::string written(const std::string& name) const { return read_text_file(scratch.path() / name); }

  Scratch scratch;
  std::filesystem::path job = scratch.write("job.yaml", small_job);
  Workspace workspace;
};

TEST_F(Results, OfAPredictionAreTheCommands) {
  const PredictionResult step =
      workspace.predict(workspace.load(job), {.budget = {.tokens = 1e9}, .html = true, .trace = true});
  const std::string command = "run job.yaml --tokens 1B --html page.html --trace trace.json";
  EXPECT_EQ(step.text(), printed(command));
  EXPECT_EQ(step.html("ringsim " + command), written("page.html"));
  EXPECT_EQ(step.trace(), written("trace.json"));
  EXPECT_EQ(step.json(), printed("run job.yaml --tokens 1B --json"));
}

TEST_F(Results, OfAPredictionHaveTheFiguresOfItsJson) {
  const PredictionResult step = workspace.predict(workspace.load(job, {ring_of_four}), {.budget = {.tokens = 1 << 20}});
  const auto json = nlohmann::json::parse(step.json());
  EXPECT_EQ(step.verdict(), Verdict::fits);
  EXPECT_EQ(*step.step_time_s(), json["step_time_s"]);
  EXPECT_EQ(*step.mfu(), json["mfu"]);
  EXPECT_EQ(step.step_time_range_s()->second, json["step_time_range_s"][1]);
  EXPECT_EQ(step.bottleneck(), json["bottleneck"].get<std::string>());
  EXPECT_DOUBLE_EQ(*step.tokens_per_s(), 4 * 4096 / *step.step_time_s());
  EXPECT_DOUBLE_EQ(*step.tokens_per_s_per_gpu(), 4096 / *step.step_time_s());
  EXPECT_EQ(step.totals()->steps, (1 << 20) / (4 * 4096));
  EXPECT_EQ(std::tuple(step.gpus(), step.context(), step.batch()), std::tuple(4, 4096, 4));
  EXPECT_EQ(std::tuple(step.layout().ring, step.layout().tensor, step.layout().data), std::tuple(4, 1, 1));
  EXPECT_EQ(step.layout().schedule, "1f1b");
  EXPECT_EQ(step.layout().dispatcher, "all_to_all");
  EXPECT_EQ(step.layout().stage_layers.size(), 1);
  const PredictionResult::Memory memory = step.memory();
  EXPECT_EQ(memory.peak_bytes, json["peak_memory_bytes"]);
  EXPECT_EQ(memory.reserved_bytes, json["reserved_memory_bytes"]);
  EXPECT_EQ(memory.needed_bytes, json["needed_memory_bytes"]);
  EXPECT_EQ(memory.available_bytes, json["available_memory_bytes"]);
  EXPECT_EQ(memory.item_bytes.size(), json["memory"].size());
  for (const auto& [item, bytes] : memory.item_bytes) EXPECT_EQ(bytes, json["memory"][item + "_bytes"]);
  EXPECT_EQ(step.time_parts_s().size(), json["time"].size());
  for (const auto& [part, seconds] : step.time_parts_s()) EXPECT_EQ(seconds, json["time"][part + "_s"]);
  EXPECT_EQ(workspace.predict(workspace.load_text(step.scenario_json())).step_time_s(), step.step_time_s());
}

TEST_F(Results, GiveNoTimeForAJobThatDoesNotFit) {
  const PredictionResult step = workspace.predict(workspace.load(job, {ring_of_four, {"model", "llama-3.1-405b"}}));
  EXPECT_EQ(step.verdict(), Verdict::does_not_fit);
  EXPECT_FALSE(step.step_time_s() || step.tokens_per_s() || step.mfu() || step.step_time_range_s());
  EXPECT_GT(step.step_time_if_it_fit_s(), 0);
  EXPECT_FALSE(step.remedies().empty());
}

TEST_F(Results, OfAPlanAreTheCommands) {
  const PlanResult plan = workspace.plan(workspace.load(job), {.gpu_counts = {2, 1}, .context = 4096, .html = true});
  const std::string command = "plan job.yaml --gpus 2,1 --context 4K --json --html page.html";
  EXPECT_EQ(plan.json(), printed(command));
  EXPECT_EQ(plan.html("ringsim " + command), written("page.html"));
  ASSERT_EQ(plan.rows().size(), 2);
  EXPECT_EQ(plan.rows().front().gpus, 2);
  EXPECT_EQ(plan.best()->gpus, 1);
}

TEST_F(Results, APlanKeepsTheContextOfAnOverrideButNotOfAFile) {
  const auto best = [&](const std::vector<Setting>& overrides) {
    return *workspace.plan(workspace.load(job, overrides)).best();
  };
  EXPECT_EQ(best({}).gpus, 4);
  EXPECT_GT(best({}).prediction->context(), 4096);
  EXPECT_EQ(best({{"workload.context", "2K"}}).prediction->context(), 2048);
  EXPECT_EQ(best({{"workload.context", "2K"}}).gpus, 8);  // the fewest, in whole nodes
  EXPECT_EQ(best({{"workload.context", "2K"}, {"gpus", "2"}}).gpus, 2);
}

TEST_F(Results, OfPlansSideBySideAreTheCommands) {
  std::vector<PlanCase> cases;
  for (const auto& [cluster, price] : {std::pair{"dgx-a100", 1.0}, {"dgx-h100", 3.0}}) {
    cases.push_back({cluster, workspace.load(job, {{"cluster", cluster}}), price});
  }
  const PlanResult plans = workspace.plan(cases, {.gpu_counts = {2}, .context = 4096, .budget = {.tokens = 1e9}});
  EXPECT_EQ(plans.json(), printed("plan job.yaml --gpus 2 --context 4K --cluster dgx-a100 --cluster dgx-h100 "
                                  "--tokens 1B --gpu-hour-price 1 --gpu-hour-price 3 --json"));
  EXPECT_EQ(plans.best()->plan, "dgx-h100");
  const Totals totals = *plans.best()->prediction->totals();
  EXPECT_DOUBLE_EQ(*totals.cost, 3 * totals.gpu_hours);
  // An H100 is faster than an A100, but not three times as fast.
  EXPECT_EQ(plans.recommended()->cluster, "dgx-a100");
  EXPECT_EQ(plans.fastest()->totals.seconds, totals.seconds);
  EXPECT_EQ(plans.ranking().size(), 2);
}

TEST_F(Results, OfAComparisonAreTheCommands) {
  const ComparisonResult comparison =
      workspace.compare(workspace.load_cases({{job}}, {{"cluster", {"dgx-a100", "dgx-h100"}}}), {.html = true});
  const std::string command = "compare job.yaml --vary cluster=dgx-a100,dgx-h100 --json --html page.html";
  EXPECT_EQ(comparison.json(), printed(command));
  EXPECT_EQ(comparison.html("ringsim " + command), written("page.html"));
  const std::vector<ComparisonResult::Case> cases = comparison.cases();
  EXPECT_EQ(cases[1].name, "cluster=dgx-h100");
  EXPECT_DOUBLE_EQ(*cases[1].speedup, *cases[0].prediction.step_time_s() / *cases[1].prediction.step_time_s());
  double caused_s = 0;
  for (const ComparisonResult::Cause& cause : cases[1].causes) caused_s += cause.seconds;
  EXPECT_NEAR(caused_s, *cases[1].prediction.step_time_s() - *cases[0].prediction.step_time_s(), 1e-12);
}

TEST_F(Results, OfASweepAreTheCommandsWhateverRunsItsPoints) {
  const std::vector<SweepAxis> axes{{"context", {"1K", "2K"}}, {"layout.ring", {"2", "3"}}};
  std::vector<int> told;
  const SweepResult sweep =
      workspace.sweep({job}, axes, {.on_row = [&](const SweepResult::Row& row) { told.push_back(row.point); }});
  EXPECT_THAT(told, ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(sweep.rows()[2].values, ElementsAre("2K", "2"));
  EXPECT_EQ(sweep.rows()[2].figures->step_time_s,
            workspace.predict(workspace.load(job, {{"workload.context", "2K"}, {"layout.ring", "2"}})).step_time_s());
  EXPECT_EQ(sweep.rows()[3].status, PointStatus::illegal);
  EXPECT_FALSE(sweep.rows()[3].figures);
  EXPECT_EQ(sweep.json(), printed("sweep job.yaml --vary context=1K,2K --vary layout.ring=2,3 --json --csv table.csv"));
  EXPECT_EQ(sweep.csv(), written("table.csv"));

  const auto in_threads = [](const SweepTasks& tasks) {
    std::map<int, std::future<std::string>> lines;
    for (const int point : tasks.points) lines[point] = std::async(std::launch::async, tasks.work, point);
    for (auto& [point, line] : lines) tasks.on_done(point, line.get());
  };
  EXPECT_EQ(workspace.sweep({job}, axes, {.run_tasks = in_threads}).json(), sweep.json());

  printed("sweep job.yaml --vary context=1K,2K --vary layout.ring=2,3 --shard 1/2 -o first.json");
  const auto second = scratch.write("second.json", workspace.sweep({job}, axes, {.shard = {2, 2}}).json());
  EXPECT_EQ(merge_sweeps({scratch.path() / "first.json", second}).json(), sweep.json());
}

TEST_F(Results, OfCalibrationAreTheCommands) {
  const GpuProfile gpu = workspace.calibrate_kernels({{write_gemm_timings(scratch)}}, {.name = "mine"});
  EXPECT_EQ(gpu.json("mine.yaml"), printed("calibrate kernels timings.csv -o mine.yaml --json"));
  EXPECT_EQ(gpu.yaml(), written("mine.yaml"));
  EXPECT_EQ(std::pair(gpu.families().at(0).name, gpu.families().at(0).rows), std::pair(std::string("gemm"), 6));

  const std::filesystem::path log = write_sendrecv_log(scratch);
  const ClusterProfile cluster = workspace.calibrate_nccl({{log}});
  EXPECT_EQ(cluster.json(), printed("calibrate nccl " + log.string() + " --cluster dgx-h100 -o fit.yaml --json"));
  EXPECT_EQ(cluster.yaml(), written("fit.yaml"));
  EXPECT_LT(cluster.median_error(), workspace.calibrate_nccl({{log}}, {.fit = false}).median_error());
}

TEST_F(Results, OutliveTheirWorkspaceAndTheirPlan) {
  const auto first_row = [&] {
    const Workspace own;
    return *own.plan(own.load(job), {.gpu_counts = {1}, .context = 4096}).rows().front().prediction;
  };
  EXPECT_THAT(first_row().json(), HasSubstr(R"("model": "gpt2")"));
}

TEST_F(Results, RefuseWhatWouldTakeAnotherSimulation) {
  const LoadedScenario scenario = workspace.load(job, {ring_of_four});
  EXPECT_THAT(input_error_of([&] { workspace.predict(scenario).html(); }), HasSubstr("PredictRequest::html"));
  EXPECT_THAT(input_error_of([&] { workspace.predict(scenario).trace(); }), HasSubstr("PredictRequest::trace"));
  EXPECT_THAT(input_error_of([&] { workspace.plan(scenario).html(); }), HasSubstr("PlanRequest::html"));
  EXPECT_THAT(input_error_of([&] { workspace.compare({{"a", scenario}, {"b", scenario}}).html(); }),
              HasSubstr("CompareRequest::html"));
}

}  // namespace
}  // namespace ringsim::test
