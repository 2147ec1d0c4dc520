#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/cli/json_output.hpp"
#include "tests/cli/synthetic_trace.hpp"
#include "tests/import/trace_text.hpp"

namespace ringsim::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

constexpr const char* two_nodes =
    "--model llama-3.1-8b --gpus 16 --context 32K --batch 4 --set 'layout={tensor: 4, ring: 2}' ";
constexpr const char* one_gpu =
    "--model llama-3.1-8b --set model.layers=4 --gpus 1 --context 8K --batch 4 --set layout.data=1 ";

json named(const json& list, const std::string& name, const char* key = "name") {
  for (const json& entry : list) {
    if (entry[key] == name) return entry;
  }
  return nullptr;
}

std::string as_options(const json& settings) {
  std::string options;
  for (const json& setting : settings) options += fmt::format(" --set '{}'", setting.get<std::string>());
  return options;
}

double step_s_of(const std::string& job) { return json_output("run " + job)["step_time_s"]; }

json explained(const std::string& job, double step_s, const std::string& more = "") {
  return json_output(fmt::format("explain {} --step-time {}s {}", job, step_s, more));
}

TEST(ExplainGap, AnInjectedCauseIsListedWithItsSize) {
  struct Injected {
    const char* name;
    const char* setting;
    double size;
  };
  for (const auto& [name, setting, size] : {Injected{"network", "cluster.nic_bandwidth=6.25GB/s", 8},
                                            Injected{"network", "cluster.nic_bandwidth=1.25GB/s", 40},
                                            Injected{"slow_gpu", "cluster.faults=[{gpu: 15, slowdown: 1.3}]", 1.3},
                                            Injected{"stall", "software.step_stall=330ms", 0.3}}) {
    const double measured_s = step_s_of(fmt::format("{} --set '{}'", two_nodes, setting));
    const json result = explained(two_nodes, measured_s);
    json cause = named(result["causes"], name);
    if (cause.is_null()) cause = named(result["less_likely_causes"], name);
    ASSERT_FALSE(cause.is_null()) << name;
    EXPECT_NEAR(cause["size"], size, 0.03 * size) << name;
    EXPECT_NEAR(step_s_of(two_nodes + as_options(cause["settings"])), measured_s, 0.01 * measured_s) << name;
  }
}

TEST(ExplainGap, SlowerKernelsTakeAllOfTheGapOnOneGpu) {
  const json step = json_output(fmt::format("run {}", one_gpu));
  const double kernels_s = step["time"]["attention_s"].get<double>() + step["time"]["compute_s"].get<double>();
  const json result = explained(one_gpu, step["step_time_s"].get<double>() + 0.2 * kernels_s);
  EXPECT_NEAR(named(result["causes"], "kernels")["size"], 1.2, 0.005);
  EXPECT_EQ(result["within_range"], true);
  EXPECT_THAT(result["answer"], HasSubstr("within ringsim's own range"));
  for (const char* absent : {"network", "slow_gpu", "node_links"}) EXPECT_EQ(named(result["causes"], absent), nullptr);
}

TEST(ExplainGap, MeasuredMemoryTellsWhetherTheJobRecomputes) {
  const json full = json_output(fmt::format("run {} --set software.recompute=full", two_nodes));
  const json none = json_output(fmt::format("run {}", two_nodes));
  const auto with_peak_of = [&](const json& step) {
    return explained(two_nodes, full["step_time_s"],
                     fmt::format("--peak-memory {}B", step["peak_memory_bytes"].get<double>()));
  };
  EXPECT_EQ(with_peak_of(full)["causes"][0]["settings"], json{"software.recompute=full"});
  const json denied = with_peak_of(none);
  EXPECT_EQ(named(denied["causes"], "recompute"), nullptr);
  EXPECT_THAT(named(denied["ruled_out"], "recompute")["reason"], HasSubstr("was measured"));
}

TEST(ExplainGap, WhatIsNotModelledComesBeforeTheCauses) {
  const std::string marked = fmt::format("{} --set 'not_modelled=[NCCL over sockets]'", one_gpu);
  const double predicted_s = step_s_of(one_gpu);
  EXPECT_THAT(explained(marked, 3 * predicted_s)["answer"], HasSubstr("does not model: NCCL over sockets."));
  EXPECT_THAT(explained(marked, predicted_s)["answer"], testing::Not(HasSubstr("sockets")));
}

TEST(ExplainGap, AFasterJobMayPackDocuments) {
  const double measured_s = step_s_of(fmt::format("{} --set 'workload.documents=[2K, 2K, 2K, 2K]'", one_gpu));
  EXPECT_NEAR(named(explained(one_gpu, measured_s)["causes"], "packed_documents")["size"], 0.25, 0.02);
}

TEST(ExplainGap, NoCauseIsMadeUpForNoGapOrAnAbsurdOne) {
  const double predicted_s = step_s_of(one_gpu);
  for (const double ratio : {1.0, 0.001}) EXPECT_EQ(explained(one_gpu, ratio * predicted_s)["causes"], json::array());
}

TEST(ExplainGap, EachChangeTakesWhatRunPredictsForItsSettings) {
  const std::string job =
      "--model llama-3.1-8b --gpus 16 --context 32K --batch 4 --set 'layout={tensor: 16}' "
      "--set software.recompute=full ";
  const json changes = explained(job, step_s_of(job))["changes"];
  EXPECT_EQ(changes[0]["name"], "best");
  EXPECT_FALSE(named(changes, "no recomputation").is_null());
  for (const json& change : changes) {
    const json step = json_output("run " + job + as_options(change["settings"]));
    EXPECT_EQ(step["verdict"], "fits");
    EXPECT_EQ(step["refusals"], json::array());
    EXPECT_NEAR(change["step_time_range_s"][0].get<double>() / step["step_time_s"].get<double>(), 1, 0.01);
  }
  const double searched_s = step_s_of("--model llama-3.1-8b --gpus 16 --context 32K --batch 4");
  EXPECT_LT(changes[0]["predicted_s"], 1.01 * searched_s);
}

TEST(ExplainGap, SettingsHoldWhatTheScenarioLeavesOpen) {
  for (const char* open : {"", "--set layout.tensor=4", "--set layout.tensor=4 --batch-tokens 64K"}) {
    const std::string job = fmt::format("--model llama-3.1-8b --gpus 8 --context 4K {} ", open);
    const json result = explained(job, 2 * step_s_of(job));
    const auto expect_time = [&](const json& entry, const char* key) {
      if (entry["settings"].empty()) return;
      const json step = json_output("run " + job + as_options(entry["settings"]));
      EXPECT_NEAR(step["step_time_s"].get<double>() / entry[key].get<double>(), 1, 0.01) << job << entry["settings"];
    };
    EXPECT_GT(result["causes"].size(), 1) << job;
    for (const json& cause : result["causes"]) expect_time(cause, "step_time_s");
    for (const json& change : result["changes"]) expect_time(change, "predicted_s");
  }
}

class ExplainTraces : public testing::Test {
 protected:
  std::string file_of(const SyntheticTrace& trace) {
    return scratch.write(fmt::format("trace{}.json", files++), trace.text()).string() + " ";
  }

  /// What the job is predicted to show on that rank.
  TracedParts predicted(const std::string& job, int world_size = 1, int rank = 0) {
    const std::string any = file_of({.parts = {1, 1, 1, 0, 0}, .rank = rank, .world_size = world_size});
    const json parts = json_output("explain --steps 1 " + any + job)["comparison"]["ranks"][0]["predicted"];
    return {parts["attention_s"], parts["products_s"], parts["other_kernels_s"], parts["exposed_communication_s"],
            parts["idle_s"]};
  }

  Scratch scratch;
  int files = 0;
};

TEST_F(ExplainTraces, AloneGiveThePartsThatTheyWereBuiltFrom) {
  const json result = json_output("explain " + file_of({.parts = {0.4, 0.3, 0.1, 0.05, 0.15}}));
  EXPECT_EQ(result["kernel_count"], 48);
  EXPECT_NEAR(result["busy_s"], 3 * 0.85, 1e-6);
  EXPECT_NEAR(result["idle_s"], 2 * 0.15, 1e-6);  // the first step's lies before the first kernel
  EXPECT_NEAR(result["exposed_communication_s"], 3 * 0.05, 1e-6);
  ASSERT_EQ(result["steps"].size(), 3);
  EXPECT_NEAR(result["steps"][1]["attention_s"], 0.4, 1e-6);
  EXPECT_NEAR(result["steps"][1]["products_s"], 0.3, 1e-6);
  EXPECT_NEAR(result["steps"][1]["idle_s"], 0.15, 1e-6);
  EXPECT_EQ(result["top_kernels"][0]["name"], "flash_fwd_kernel");
  EXPECT_EQ(result["answer"], "A step takes 1.00 s, of which 40% is attention and 30% is products.");
}

TEST_F(ExplainTraces, ThePredictedPartsAreThoseOfRunUnderAProfilersDefinitions) {
  const json time = json_output(fmt::format("run {}", one_gpu))["time"];
  const TracedParts alone = predicted(one_gpu);
  EXPECT_NEAR(alone.attention, time["attention_s"], 1e-6);
  EXPECT_NEAR(alone.products + alone.other_kernels, time["compute_s"], 1e-6);
  EXPECT_NEAR(alone.idle, time["host_s"], 1e-6);
  EXPECT_EQ(alone.exposed_communication, 0);

  // The last stage is the busiest, and waits for the bubble and the sends. The first waits for its head too.
  const std::string piped = "--model llama-3.1-8b --gpus 4 --context 4K --batch 8 --set layout.pipeline=4 ";
  const json step = json_output("run " + piped);
  const TracedParts last = predicted(piped, 4, 3);
  const double waits_s = step["time"]["bubble_s"].get<double>() + step["time"]["pipeline_s"].get<double>();
  EXPECT_NEAR(last.exposed_communication, waits_s, 0.02 * step["step_time_s"].get<double>());
  const double head_s = 8 * 6.0 * 4096 * 4096 * 128'256 / 989e12;  // at the peak rate
  EXPECT_GT(last.products - predicted(piped, 4, 0).products, head_s);
}

TEST_F(ExplainTraces, DifferencesAreRankedAndGainWhatWasAdded) {
  TracedParts parts = predicted(one_gpu);
  const double attention_s = parts.attention;
  parts.attention *= 1.5;
  parts.idle += 0.25;
  const json comparison = json_output("explain " + file_of({parts}) + one_gpu)["comparison"];
  const json& differences = comparison["differences"];
  EXPECT_EQ(differences[0]["part"], "idle");
  EXPECT_NEAR(differences[0]["gain_s"], 0.25, 0.003);
  EXPECT_EQ(differences[1]["part"], "attention");
  EXPECT_NEAR(differences[1]["gain_s"], 0.5 * attention_s, 0.003);
  EXPECT_EQ(differences[2]["gain_s"], nullptr);
}

TEST_F(ExplainTraces, GraphsGainNoMoreThanTheTraceIdles) {
  TracedParts parts = predicted(one_gpu);
  for (const double share : {0.5, 0.0}) {
    parts.idle *= share;
    const json result = json_output("explain " + file_of({parts}) + one_gpu);
    const json graphs = named(result["changes"], "CUDA graphs");
    ASSERT_EQ(graphs.is_null(), share == 0);
    if (graphs.is_null()) continue;
    EXPECT_LE(result["measured_s"].get<double>() - graphs["step_time_range_s"][0].get<double>(), parts.idle);
  }
}

TEST_F(ExplainTraces, SlowNicsShowAsExposedCommunicationAndCostWhatRunSays) {
  const std::string slow = fmt::format("{} --set cluster.nic_bandwidth=5GB/s ", two_nodes);
  const json result = json_output("explain " + file_of({.parts = predicted(slow, 16), .world_size = 16}) + two_nodes);
  const json& largest = result["comparison"]["differences"][0];
  const double lost_s = step_s_of(slow) - step_s_of(two_nodes);
  EXPECT_EQ(largest["part"], "exposed_communication");
  EXPECT_NEAR(largest["gain_s"], lost_s, 0.15 * lost_s);
  EXPECT_THAT(largest["advice"], HasSubstr("the NICs"));
}

TEST_F(ExplainTraces, ATraceOfAnotherSettingIsRecognised) {
  const TracedParts parts = predicted(fmt::format("{} --set software.recompute=full ", one_gpu));
  const json comparison = json_output("explain " + file_of({parts}) + one_gpu)["comparison"];
  EXPECT_EQ(comparison["looks_like"]["settings"], json{"software.recompute=full"});
}

TEST_F(ExplainTraces, ASlowRankIsNamedWithWhatItCosts) {
  const std::string job =
      "--model llama-3.1-8b --set model.layers=4 --gpus 2 --context 8K --batch 8 --set layout.data=2 ";
  TracedParts waiting = predicted(job, 2);
  TracedParts slow = waiting;
  const double lost_s = 0.25 * (slow.attention + slow.products + slow.other_kernels);
  for (double* seconds : {&slow.attention, &slow.products, &slow.other_kernels}) *seconds *= 1.25;
  waiting.exposed_communication += lost_s;
  const json result = json_output("explain " + file_of({.parts = waiting, .world_size = 2}) +
                                  file_of({.parts = slow, .rank = 1, .world_size = 2}) + job);
  EXPECT_EQ(result["straggler"]["rank"], 1);
  EXPECT_EQ(result["comparison"]["slow_rank"]["rank"], 1);
  EXPECT_NEAR(result["comparison"]["slow_rank"]["slowdown"], 1.25, 1e-3);
  EXPECT_NEAR(result["comparison"]["slow_rank"]["gain_s"], lost_s, 0.1 * lost_s);
  for (const json& difference : result["comparison"]["differences"]) EXPECT_EQ(difference["gain_s"], nullptr);
}

TEST_F(ExplainTraces, OneThatCannotBeOfTheStepIsNotCompared) {
  const TracedParts parts = predicted(one_gpu);
  const TracedParts quarter{parts.attention / 4, parts.products / 4, parts.other_kernels / 4, 0, 0};
  for (const auto& [trace, reason] :
       {std::pair(SyntheticTrace{.parts = parts, .gpu = "NVIDIA B200"}, "--cluster b200"),
        std::pair(SyntheticTrace{.parts = parts, .world_size = 8}, "--gpus 8"),
        std::pair(SyntheticTrace{.parts = parts, .steps = 2, .is_marked = false}, "several steps"),
        std::pair(SyntheticTrace{.parts = quarter}, "a part of a step")}) {
    const json result = json_output("explain " + file_of(trace) + one_gpu, 1);
    EXPECT_EQ(result["comparison"], nullptr);
    EXPECT_THAT(result["answer"], HasSubstr(reason));
    EXPECT_GT(result["kernel_count"], 0);
  }
  const json stated = json_output("explain --steps 0.25 " + file_of({quarter}) + one_gpu);
  EXPECT_NEAR(stated["comparison"]["ranks"][0]["measured"]["products_s"], parts.products, 1e-6);
  const json lone = json_output("explain " + file_of({.parts = parts, .steps = 1, .is_marked = false}) + one_gpu);
  EXPECT_THAT(lone["match"], HasSubstr("taken as one step"));
}

TEST_F(ExplainTraces, AnEnginesUnmarkedPassIsKnownByItsLayers) {
  const std::string job = fmt::format("{} --set workload.kind=decode ", one_gpu);
  TracedParts parts = predicted(job);
  const SyntheticTrace two_steps{.parts = parts, .steps = 2, .is_marked = false};
  EXPECT_EQ(json_output("explain " + file_of(two_steps) + job, 1)["comparison"], nullptr);
  parts.products *= 2;
  const json slow = json_output("explain " + file_of({.parts = parts, .steps = 1, .is_marked = false}) + job);
  EXPECT_NEAR(slow["comparison"]["differences"][0]["added_s"], parts.products / 2, 1e-7);
}

TEST_F(ExplainTraces, GraphsAreNotAdvisedWhereTheyRun) {
  for (const bool is_graph : {false, true}) {
    TraceText trace;
    for (int i = 0; i < 10; ++i) {
      const std::string correlation = fmt::format("\"correlation\": {}", i + 1);
      trace.event("cuda_runtime", is_graph ? "hipGraphLaunch" : "hipLaunchKernel", 1, 50 * i, 1, correlation);
      trace.event("kernel", "gemm", 7, 50 * i + 1, 5, correlation);
    }
    const json result = json_output("explain " + scratch.write("host.json", trace.text()).string());
    EXPECT_THAT(result["findings"][0], HasSubstr(is_graph ? "already run in graphs" : "so CUDA graphs"));
  }
}

TEST_F(ExplainTraces, AKernelsUsualErrorIsNotBlamedOnTheGpu) {
  TracedParts parts = predicted(one_gpu);
  parts.products *= 1.045;
  const json differences = json_output("explain " + file_of({parts}) + one_gpu)["comparison"]["differences"];
  EXPECT_THAT(differences[0]["advice"], HasSubstr("ringsim's own error"));
}

TEST_F(ExplainTraces, AStrayKernelBeforeAnUnmarkedStepDoesNotLengthenIt) {
  TracedParts parts = predicted(one_gpu);
  parts.idle = 5;
  json trace = json::parse(SyntheticTrace{.parts = parts, .steps = 1, .is_marked = false}.text());
  trace["traceEvents"].push_back({{"ph", "X"},
                                  {"cat", "kernel"},
                                  {"name", "fill"},
                                  {"pid", 0},
                                  {"tid", 7},
                                  {"ts", 1000},
                                  {"dur", 3},
                                  {"args", {{"device", 0}, {"stream", 7}}}});
  const json result =
      json_output(fmt::format("explain {} {}", scratch.write("stray.json", trace.dump()).string(), one_gpu));
  EXPECT_NEAR(result["idle_s"], 5, 1e-4);
  EXPECT_NEAR(result["measured_s"], parts.attention + parts.products + parts.other_kernels, 1e-4);
}

TEST_F(ExplainTraces, FilesAreToldApartByTheirContent) {
  const std::string trace = file_of({predicted(one_gpu)});
  const std::string scenario =
      scratch
          .write(
              "job.json",
              R"({"model": {"base": "llama-3.1-8b", "layers": 4}, "gpus": 1, "workload": {"context": 8192, "batch": 4},
                                    "layout": {"data": 1}, "measured": {"step_time": "9s"}})")
          .string() +
      " ";
  const json result = json_output("explain --step-time 0.5s " + scenario + trace);
  EXPECT_EQ(json_output("explain --step-time 0.5s " + trace + scenario), result);
  EXPECT_NEAR(result["measured_s"], result["predicted_s"], 1e-6);
  EXPECT_EQ(json_output("explain " + scenario)["measured_s"], 9);

  const json validated = json_output("validate --set workload.seed=2 " + scenario, 1);
  EXPECT_EQ(validated["measured_s"], 9);
  EXPECT_THAT(validated["notes"][0], HasSubstr("ringsim explain"));
}

TEST_F(ExplainTraces, AKernelsNameCannotSteerTheTerminal) {
  const Outcome outcome =
      shell("ringsim explain " + file_of({.parts = {1, 1, 1, 0, 0}, .other_name = "a\x1b[2J\nNote: b"}));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::Not(testing::AnyOf(HasSubstr("\x1b"), HasSubstr("\nNote: b"))));
}

TEST_F(ExplainTraces, WhatIsMissingIsAskedFor) {
  EXPECT_THAT(refusal("explain"), HasSubstr("give profiler traces"));
  EXPECT_THAT(refusal(fmt::format("explain {}", one_gpu)), HasSubstr("--step-time"));
  EXPECT_THAT(refusal(fmt::format("explain {} --step-time 0s", one_gpu)), HasSubstr("above 0"));
  const std::string trace = file_of({.parts = {1, 1, 1, 0, 0}});
  EXPECT_THAT(refusal("explain --step-time 1s " + trace), HasSubstr("needs a scenario"));
  EXPECT_THAT(refusal("explain " + trace + "--html " + trace), HasSubstr("already an input"));
}

}  // namespace
}  // namespace ringsim::test
