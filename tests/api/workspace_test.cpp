#include <gmock/gmock.h>

#include <cmath>
#include <csignal>

#include "sim/core/files.hpp"
#include "tests/api/questions.hpp"

namespace ringsim::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// A copy of the installed presets, to change.
class OwnPresets : public testing::Test {
 protected:
  OwnPresets() {
    std::filesystem::copy(Workspace().data_dir(), scratch.path(), std::filesystem::copy_options::recursive);
  }

  static double available_bytes(const Workspace& asked, const std::string& cluster) {
    return asked.predict(asked.load_text(small_job, {ring_of_four, {"cluster", cluster}})).memory().available_bytes;
  }

  Scratch scratch;
  Workspace workspace{{.data_dir = scratch.path()}};
};

TEST_F(OwnPresets, DoNotAffectAnotherWorkspace) {
  scratch.write("gpus/h800.yaml", "{base: h100, memory: 50GB}");
  const Workspace installed;
  EXPECT_EQ(available_bytes(installed, "dgx-h800"), 81079.0 * (1 << 20));
  EXPECT_EQ(available_bytes(workspace, "dgx-h800"), 50e9);
  EXPECT_EQ(available_bytes(installed, "dgx-h800"), 81079.0 * (1 << 20));
}

TEST_F(OwnPresets, MayBeGoneBeforeAResultIsRendered) {
  const PredictionResult step = workspace.predict(workspace.load_text(small_job, {ring_of_four}), {.html = true});
  for (const auto& folder : std::filesystem::directory_iterator(scratch.path())) std::filesystem::remove_all(folder);
  const Workspace installed;
  const PredictionResult same = installed.predict(installed.load_text(small_job, {ring_of_four}), {.html = true});
  EXPECT_THAT(step.text(), HasSubstr("--context-parallel-size 4"));
  EXPECT_EQ(step.json(), same.json());
  EXPECT_EQ(step.html(), same.html());
}

TEST_F(OwnPresets, AreSeenAnewByEachLoadButNotByAnEarlierOne) {
  scratch.write("gpus/h800.yaml", "{base: h100, memory: 50GB}");
  const LoadedScenario earlier = workspace.load_text(small_job, {ring_of_four, {"cluster", "dgx-h800"}});
  const std::string json = workspace.predict(earlier).json();
  const auto time = std::filesystem::last_write_time(scratch.path() / "gpus/h800.yaml");
  std::filesystem::last_write_time(scratch.write("gpus/h800.yaml", "{base: h100, memory: 60GB}"), time);
  EXPECT_EQ(available_bytes(workspace, "dgx-h800"), 60e9);
  EXPECT_EQ(workspace.predict(earlier).json(), json);

  scratch.write("clusters/ours.yaml", "base: dgx-h800");
  EXPECT_EQ(available_bytes(workspace, "ours"), 60e9);
  std::filesystem::remove(scratch.path() / "clusters/ours.yaml");
  EXPECT_THAT(input_error_of([&] { available_bytes(workspace, "ours"); }), HasSubstr("is not a cluster preset"));
}

TEST_F(OwnPresets, GainAGpuByFilesAlone) {
  scratch.write("gpus/rtx9.yaml", R"(
base: h100
memory: 95GB
driver_name: {has: [rtx, '9']}
product: {cluster: box9, memory_gb: 96, nvlinks: 4, bandwidth_per_nvlink: 50GB/s, nvlink_domain_gpus: 8}
)");
  scratch.write("clusters/box9.yaml", "{base: dgx-h100, gpu: rtx9, nvlink_bandwidth: 200GB/s}");
  EXPECT_EQ(workspace.load_text(small_job, {{"cluster", "NVIDIA RTX9 96GB"}}).cluster(), "box9");

  const auto doubled =
      workspace.load_text(small_job, {ring_of_four, {"cluster", "{base: box9, nvlink_bandwidth: 400GB/s}"}});
  EXPECT_THAT(workspace.predict(doubled).notes(), testing::Contains(HasSubstr("both directions together")));

  std::string timings = read_text_file(write_gemm_timings(scratch));
  for (std::size_t at = 0; (at = timings.find("H100")) != std::string::npos;) timings.replace(at, 4, "RTX9");
  EXPECT_THAT(workspace.calibrate_kernels({{scratch.write("rtx.csv", timings)}}).text("x"), HasSubstr("based on rtx9"));

  scratch.write("gpus/rtx9.yaml", "base: h100\nproduct: {cluster: box9, id: {pci_device: 2330}}");
  EXPECT_THAT(input_error_of([&] { available_bytes(workspace, "box9"); }),
              HasSubstr("rtx9.yaml:2: product.id.pci_device: expected"));
}

TEST(Library, ReadsAUsersChangedFileAgain) {
  const Scratch scratch;
  const Workspace workspace;
  const auto job = scratch.write("job.yaml", "model: mine.yaml");
  for (const std::string name : {"first", "other"}) {
    scratch.write("mine.yaml", "base: gpt2\nname: " + name);
    EXPECT_EQ(workspace.load(job).model(), name);
  }
}

TEST(Library, ErrorsNameTheFileAndTheLine) {
  const Scratch scratch;
  const Workspace workspace;
  const auto job = scratch.write("job.yaml", small_job + "layout:\n  tensor: 7\n");
  const LoadedScenario illegal = workspace.load(job, {{"gpus", "7"}});
  const std::string place = job.string() + ":5: layout.tensor: ";
  EXPECT_THAT(input_error_of([&] { workspace.predict(illegal); }), StartsWith(place));
  EXPECT_THAT(input_error_of([&] { workspace.plan(illegal); }), StartsWith(place));
  EXPECT_THAT(input_error_of([&] { workspace.compare({{"a", illegal}, {"b", illegal}}); }), StartsWith("a: " + place));
  EXPECT_THAT(input_error_of([&] { workspace.sweep({job}, {{"gpus", {"7", "14"}}}); }),
              HasSubstr("no point is legal; the first: layout.tensor"));
  EXPECT_THAT(input_error_of([&] { workspace.load_text("model: gpt2\ngpsu: 4"); }),
              StartsWith("<text>:2: gpsu: unknown key"));
  EXPECT_THAT(input_error_of([&] { workspace.load(job, {{"gpus", "many", "the form"}}); }),
              StartsWith("the form: gpus: "));
  EXPECT_THAT(input_error_of([&] { workspace.load(scratch.path() / "absent.yaml"); }),
              HasSubstr("absent.yaml: cannot read"));
}

TEST(Library, RefusesBadRequests) {
  const Workspace workspace;
  const LoadedScenario scenario = workspace.load_text(small_job);
  const LoadedScenario decode = workspace.load_text(small_job, {{"workload.kind", "decode"}});
  const ScenarioSource source{.text = small_job};
  const std::vector<SweepAxis> axes{{"gpus", {"1"}}};
  const std::vector<std::pair<std::function<void()>, std::string>> cases{
      {[] { Workspace({.data_dir = "/absent"}); }, "no folder /absent"},
      {[] { Workspace({.simgrid_module = "/absent.so"}); }, "no file /absent.so"},
      {[&] { workspace.load(ScenarioSource{"job.yaml", small_job}); }, "not both"},
      {[&] { workspace.load_text(std::string(1'000'001, ' ')); }, "larger than the limit"},
      {[&] { workspace.predict(workspace.load_text("model: gpt2")); }, "gpus"},
      {[&] { workspace.predict(scenario, {.budget = {.tokens = NAN}}); }, "budget.tokens"},
      {[&] { workspace.predict(scenario, {.budget = {.failures = FailureTerms{}}}); }, "gpu_mtbf_s"},
      {[&] { workspace.plan(scenario, {.gpu_counts = {8, -1}}); }, "a count must be from 1"},
      {[&] { workspace.plan(scenario, {.context = 0}); }, "--context must be"},
      {[&] { workspace.plan(scenario, {.max_step_s = NAN}); }, "must be above 0"},
      {[&] { workspace.plan(std::vector<PlanCase>{}, {}); }, "from 1 to 8"},
      {[&] { workspace.plan({{"a", scenario}, {"b", decode}}, {}); }, "b: plans side by side need"},
      {[&] { workspace.compare({{"alone", scenario}}); }, "two or more"},
      {[&] { workspace.sweep(source, {}); }, "needs a key"},
      {[&] { workspace.sweep(source, {{"gpus", {}}}); }, "no values"},
      {[&] { workspace.sweep(source, {axes[0], axes[0]}); }, "already varied"},
      {[&] { workspace.sweep(source, axes, {.shard = {1, 0}}); }, "NUMBER/COUNT"},
      {[&] { workspace.sweep(source, axes, {.run_tasks = [](const SweepTasks&) {}}); }, "before every point"},
      {[] { merge_sweeps({}); }, "one or more"},
      {[&] { workspace.calibrate_kernels({}); }, "one or more"},
      {[&] { workspace.calibrate_nccl({}); }, "one or more"},
  };
  for (const auto& [call, message] : cases) EXPECT_THAT(input_error_of(call), HasSubstr(message));
}

void own_signal_handler(int /*number*/) {}

TEST(Library, PrintsNothingAndLeavesTheProgramsHandlers) {
  const auto earlier = std::signal(SIGINT, own_signal_handler);
  const std::terminate_handler terminate = std::get_terminate();
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const Scratch scratch;
  const Workspace workspace;
  const LoadedScenario scenario = workspace.load_text(small_job, {ring_of_four});
  EXPECT_EQ(workspace.predict(scenario, {.exact = true}).method(), Method::exact);
  workspace.plan(scenario);
  for (int run = 0; run < 2; ++run) {
    workspace.sweep({.text = small_job}, {{"gpus", {"1", "2"}}}, {.journal_beside = scratch.path() / "sweep"});
  }
  const auto too_fast = scratch.write("fast.log", straight_log("sendrecv", 2, 1, 1, 300e9));
  EXPECT_THAT(input_error_of([&] { workspace.calibrate_nccl({{too_fast}}); }), HasSubstr("times as fast as the links"));
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");

  EXPECT_EQ(std::signal(SIGINT, earlier), own_signal_handler);
  EXPECT_EQ(std::signal(SIGSEGV, SIG_DFL), SIG_DFL);
  EXPECT_EQ(std::signal(SIGBUS, SIG_DFL), SIG_DFL);
  EXPECT_EQ(std::get_terminate(), terminate);
}

}  // namespace
}  // namespace ringsim::test
