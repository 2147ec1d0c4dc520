#include <gmock/gmock.h>

#include <algorithm>
#include <thread>

#include "tests/api/questions.hpp"

namespace ringsim::test {
namespace {

struct LongCall {
  std::string name;
  std::function<std::string(const Workspace&, const Scratch&, const Control&)> json;
};

void PrintTo(const LongCall& call, std::ostream* out) { *out << call.name; }

std::vector<LongCall> long_calls() {
  return {
      {"exact",
       [](const Workspace& workspace, const Scratch&, const Control& control) {
         return workspace.predict(workspace.load_text(small_job, {ring_of_four}), {.exact = true}, control).json();
       }},
      {"plan",
       [](const Workspace& workspace, const Scratch&, const Control& control) {
         return workspace.plan(workspace.load_text(small_job), {.gpu_counts = {1, 2, 4}}, control).json();
       }},
      {"plans",
       [](const Workspace& workspace, const Scratch&, const Control& control) {
         const LoadedScenario scenario = workspace.load_text(small_job);
         return workspace.plan({{"a", scenario}, {"b", scenario}}, {.gpu_counts = {1, 2}}, control).json();
       }},
      {"compare",
       [](const Workspace& workspace, const Scratch&, const Control& control) {
         return workspace.compare(workspace.load_cases({{.text = small_job}}, {{"gpus", {"1", "2"}}}), {}, control)
             .json();
       }},
      {"sweep",
       [](const Workspace& workspace, const Scratch&, const Control& control) {
         return workspace.sweep({.text = small_job}, {{"gpus", {"1", "2", "4"}}}, {}, control).json();
       }},
      {"kernels",
       [](const Workspace& workspace, const Scratch& scratch, const Control& control) {
         return workspace.calibrate_kernels({{write_gemm_timings(scratch)}}, {}, control).json("mine.yaml");
       }},
      {"nccl",
       [](const Workspace& workspace, const Scratch& scratch, const Control& control) {
         return workspace.calibrate_nccl({{write_sendrecv_log(scratch)}}, {}, control).json();
       }},
  };
}

class LongCalls : public testing::TestWithParam<LongCall> {
 protected:
  std::string call(const Control& control) const { return GetParam().json(workspace, scratch, control); }

  Workspace workspace;
  Scratch scratch;
};

TEST_P(LongCalls, ReportProgressFromNothingToAll) {
  std::vector<Progress> told;
  EXPECT_EQ(call({.on_progress = [&](const Progress& progress) { told.push_back(progress); }}), call({}));
  ASSERT_GE(told.size(), 2);
  EXPECT_EQ(told.front().done, 0);
  EXPECT_EQ(told.back().done, told.back().total);
  EXPECT_TRUE(std::ranges::is_sorted(told, {}, &Progress::done));
  EXPECT_EQ(std::ranges::count(told, told.back().total, &Progress::total), told.size());
}

TEST_P(LongCalls, StopAtOnceAndLeaveTheWorkspaceAsItWas) {
  const std::string before = call({});
  std::stop_source source;
  const auto stop_midway = [&](const Progress& progress) {
    EXPECT_FALSE(source.stop_requested());
    if (2 * progress.done >= progress.total) source.request_stop();
  };
  EXPECT_THROW(call({source.get_token(), stop_midway}), Cancelled);
  EXPECT_THROW(call({source.get_token()}), Cancelled);
  EXPECT_EQ(call({}), before);
}

TEST_P(LongCalls, PassOnWhatTheCallbackThrows) {
  const auto fail = [](const Progress& progress) {
    if (progress.done > 0) throw std::range_error("the caller's");
  };
  EXPECT_THROW(call({.on_progress = fail}), std::range_error);
}

INSTANTIATE_TEST_SUITE_P(Library, LongCalls, testing::ValuesIn(long_calls()), testing::PrintToStringParamName());

TEST(Library, ASearchStopsWithoutWaitingForItsRow) {
  const Workspace workspace;
  std::stop_source source;
  const auto stopped_work = [&](const SweepTasks& tasks) {
    source.request_stop();
    std::string line = "a row";
    std::jthread([&] { line = tasks.work(0); }).join();  // an exception there would end the process
    EXPECT_EQ(line, "");
    tasks.on_done(0, line);
  };
  EXPECT_THROW(
      workspace.sweep({.text = small_job}, {{"gpus", {"4"}}}, {.run_tasks = stopped_work}, {source.get_token()}),
      Cancelled);
}

TEST(Library, AStoppedSweepResumesFromItsJournal) {
  const Workspace workspace;
  const Scratch scratch;
  const ScenarioSource job{.text = small_job};
  const std::vector<SweepAxis> axes{{"gpus", {"1", "2", "4"}}};
  std::stop_source source;
  SweepRequest request{.on_row = [&](const SweepResult::Row&) { source.request_stop(); },
                       .journal_beside = scratch.path() / "sweep"};
  EXPECT_THROW(workspace.sweep(job, axes, request, {source.get_token()}), Cancelled);

  int rows = 0;
  int resumed = 0;
  request.on_row = [&](const SweepResult::Row&) { ++rows; };
  request.on_resume = [&](const Progress& progress, const std::filesystem::path&) { resumed = progress.done; };
  EXPECT_EQ(workspace.sweep(job, axes, request).json(), workspace.sweep(job, axes).json());
  EXPECT_EQ(std::pair(resumed, rows), std::pair(1, 3));
}

TEST(Library, ASimulationInsideAnotherIsRefusedRatherThanStuck) {
  const Workspace workspace;
  const LoadedScenario scenario = workspace.load_text(small_job, {ring_of_four});
  const Control nesting{.on_progress = [&](const Progress&) { workspace.predict(scenario, {.exact = true}); }};
  EXPECT_THAT(input_error_of([&] { workspace.predict(scenario, {.exact = true}, nesting); }),
              testing::HasSubstr("must not start a simulation"));
  EXPECT_EQ(workspace.predict(scenario, {.exact = true}).method(), Method::exact);
}

}  // namespace
}  // namespace ringsim::test
