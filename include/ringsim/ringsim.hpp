#pragma once

// ringsim as a library; docs/library.md is its manual.
//
//   const ringsim::Workspace workspace;
//   const auto scenario = workspace.load("job.yaml", {{"workload.context", "128K"}});
//   std::cout << workspace.predict(scenario).text();

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ringsim/calibration.hpp"
#include "ringsim/control.hpp"
#include "ringsim/errors.hpp"
#include "ringsim/explain.hpp"
#include "ringsim/export.hpp"
#include "ringsim/inputs.hpp"
#include "ringsim/job_import.hpp"
#include "ringsim/outcomes.hpp"
#include "ringsim/results.hpp"
#include "ringsim/serving.hpp"

namespace ringsim {

/// An empty path stands for what was installed with the library.
struct WorkspacePaths {
  std::filesystem::path data_dir = {};  // holds models/, clusters/, gpus/ and software/
  /// Loaded on first use. A process holds SimGrid once, so the first module to load serves every workspace.
  std::filesystem::path simgrid_module = {};
  /// Further names for models, each with its config.json. They come before presets and files.
  std::map<std::string, std::filesystem::path> model_configs = {};
};

struct PredictRequest {
  bool exact = false;  // every rank, layer and flow in SimGrid; slow
  bool gains = true;   // also what twice the compute, bandwidth or memory would buy
  BudgetTerms budget = {};
  // Each takes a further simulation.
  bool html = false;
  bool trace = false;
};

/// One of several plans that stand side by side.
struct PlanCase {
  std::string name;
  LoadedScenario scenario;
  std::optional<double> gpu_hour_price = {};  // in place of the request's
};

/// As many as a page has colours for.
inline constexpr std::size_t max_plan_cases = 8;

struct CompareCase {
  std::string name;
  LoadedScenario scenario;
  std::optional<double> gpu_hour_price = {};  // in place of the request's
};

struct CompareRequest {
  bool html = false;  // takes a further simulation of each case
  BudgetTerms budget = {};
};

/// The points that a sweep has left to do, for whatever runs them.
struct SweepTasks {
  std::vector<int> points;
  /// Predicts a point, in any thread or in a forked process. Returns one line, without its newline.
  std::function<std::string(int point)> work;
  // Each point ends in one of these two, which must be called on the thread that called sweep(). After a stop, `work`
  // returns at once and `on_done` throws Cancelled.
  std::function<void(int point, const std::string& line)> on_done;
  std::function<void(int point, const std::string& how)> on_worker_death;
};

struct SweepRequest {
  /// Gets each row once, as it becomes known.
  std::function<void(const SweepResult::Row&)> on_row = {};
  Shard shard = {};
  /// Rows are kept in a file whose name starts with this, so that the same sweep resumes after a kill or a stop.
  std::optional<std::filesystem::path> journal_beside = {};
  std::function<void(const Progress& resumed, const std::filesystem::path& journal)> on_resume = {};
  /// Returns once every task has ended. Default: one after another, on the calling thread.
  std::function<void(const SweepTasks&)> run_tasks = {};
  BudgetTerms budget = {};
  /// In place of the budget's: one for each value of the axis `cluster` or, without that, of `cluster.gpu`.
  std::vector<double> gpu_hour_prices = {};
};

struct GpuFitRequest {
  /// The GPU that was timed: a preset, a profile or "{base: h100, sms: 114}". Default: by the device's name.
  std::optional<std::string> base = {};
  std::string name = "custom";  // shown in results
  bool model_only = false;      // keep no measured shapes, and slow bursts to the sustained clock
};

struct ClusterFitRequest {
  std::vector<Setting> cluster = {};  // the hardware, as in {{"cluster", "dgx-h100"}, {"cluster.nics_per_node", "4"}}
  bool fit = true;                    // false: only compare the logs with the cluster as it is
  /// Gets each of the result's notes before the fit starts.
  std::function<void(const std::string&)> on_note = {};
  bool fit_bandwidths = false;  // first put right the links' rated bandwidths, where the logs contradict them
};

namespace detail {
class WorkspaceState;
}  // namespace detail

/// Holds the presets, and answers questions. Any number of threads may use one at once, and no answer depends on
/// another call. Bad input throws InputError, with its file and line.
class RINGSIM_API Workspace : public detail::Shared<detail::WorkspaceState> {
 public:
  Workspace() : Workspace(WorkspacePaths{}) {}
  explicit Workspace(const WorkspacePaths& paths);

  const std::filesystem::path& data_dir() const;

  // Each sees the files and the presets as they now are on disk.
  LoadedScenario load(const std::filesystem::path& file, const std::vector<Setting>& overrides = {}) const;
  LoadedScenario load_text(const std::string& yaml_or_json, const std::vector<Setting>& overrides = {}) const;
  LoadedScenario load(const ScenarioSource& source) const;
  /// The scenario of a real job, from its logs and configs.
  ImportedJob import_job(const JobImportRequest& request) const;

  /// Under the scenario's layout; if it gives none, under the fastest that fits, or else the one that comes closest.
  /// Progress is in percent, and moves only during an exact simulation.
  PredictionResult predict(const LoadedScenario& scenario, const PredictRequest& request = {},
                           const Control& control = {}) const;

  /// The longest context on each GPU count, the fewest GPUs for a context, or the cheapest and fastest for a budget.
  PlanResult plan(const LoadedScenario& scenario, const PlanRequest& request = {}, const Control& control = {}) const;
  /// One question for several models or clusters, which run side by side.
  PlanResult plan(const std::vector<PlanCase>& cases, const PlanRequest& request, const Control& control = {}) const;

  /// The latencies and throughput of the scenario's deployment under its traffic. With a target, or where the scenario
  /// leaves out the layout, the GPUs or the load, the best deployment. Progress is in thousandths.
  ServingResult serve(const LoadedScenario& scenario, const ServingRequest& request = {},
                      const Control& control = {}) const;
  /// One service on several clusters, of which the cheapest leads.
  ServingResult serve(const std::vector<PlanCase>& cases, const ServingRequest& request,
                      const Control& control = {}) const;

  /// From 2 to 16 cases; the first is the baseline. Progress is in cases.
  ComparisonResult compare(const std::vector<CompareCase>& cases, const CompareRequest& request = {},
                           const Control& control = {}) const;
  /// The cases of each source at each combination of the axes' values, named by file and value. A price is for
  /// each case, or else for each cluster that is varied, or else for each source.
  std::vector<CompareCase> load_cases(const std::vector<ScenarioSource>& sources,
                                      const std::vector<SweepAxis>& axes = {},
                                      const std::vector<double>& gpu_hour_prices = {}) const;

  /// Every combination of the axes' values. They may supply what the source lacks, even its model. An illegal point is
  /// a row, not an error. Progress is in points.
  SweepResult sweep(const ScenarioSource& source, const std::vector<SweepAxis>& axes, const SweepRequest& request = {},
                    const Control& control = {}) const;

  /// Where a real job's time went: by its traces, by its scenario and measured step time, or by both. Progress is in
  /// thousandths.
  ExplanationResult explain(const std::optional<LoadedScenario>& scenario, const ExplainRequest& request = {},
                            const Control& control = {}) const;

  /// Progress is in groups of kernels.
  GpuProfile calibrate_kernels(const KernelTimingFiles& timings, const GpuFitRequest& request = {},
                               const Control& control = {}) const;
  /// Progress is in rounds of the fit.
  ClusterProfile calibrate_nccl(const std::vector<NcclLogFile>& logs, const ClusterFitRequest& request = {},
                                const Control& control = {}) const;
  /// Fits a scenario's `calibration` to the step times of from 1 to 100 jobs. Progress is in fits.
  RunFit calibrate_runs(const std::vector<MeasuredRun>& runs, const Control& control = {}) const;
};

}  // namespace ringsim
