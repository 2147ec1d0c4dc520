#include <fmt/core.h>

#include "sim/api/states.hpp"
#include "sim/plan/planner.hpp"
#include "sim/report/run_calibration_report.hpp"

namespace ringsim {

struct detail::RunFitState {
  RunCalibration fit;
};

namespace {

void check_measured_run(const std::string& name, const Scenario& scenario) {
  const auto refuse = [&](const char* problem) { return InputError(fmt::format("{}: {}", name, problem)); };
  if (!scenario.measured.step_s)
    throw refuse("no measured.step_time; add the job's, as in `measured: {step_time: 12.4s}`");
  if (!scenario.pinned.layout)
    throw refuse(
        "no layout; add the one that the job ran, as in `layout: {tensor: 2}`, or `layout: {tensor: 1}` for data "
        "parallelism alone");
  if (scenario.job.software.ideal) throw refuse("ideal software is a bound; name the software that the job ran");
}

}  // namespace

RunFit Workspace::calibrate_runs(const std::vector<MeasuredRun>& runs, const Control& control) const {
  if (runs.empty() || runs.size() > max_calibration_runs)
    throw InputError(fmt::format("give from 1 to {} measured runs, not {}", max_calibration_runs, runs.size()));
  for (const MeasuredRun& run : runs) check_measured_run(run.name, run.scenario.state()->scenario);
  const Runtime runtime = state()->runtime(control);
  std::vector<MeasuredJob> jobs;
  for (const MeasuredRun& run : runs) {
    Scenario scenario = run.scenario.state()->scenario;
    scenario.job.calibration = nullptr;
    try {
      jobs.push_back({run.name,
                      scenario.locating_errors([&] { return predict_scenario(scenario, {}, runtime.for_part()); }),
                      scenario.measured});
    } catch (const InputError& error) {
      if (std::string_view(error.what()).starts_with(run.name)) throw;
      throw InputError(fmt::format("{}: {}", run.name, error.what()));
    }
  }
  return RunFit(detail::shared(detail::RunFitState{calibrate_on_runs(std::move(jobs), runtime)}));
}

std::vector<RunFit::Run> RunFit::runs() const {
  std::vector<Run> runs;
  for (const auto& [given, setup, fitted] : state()->fit.runs)
    runs.push_back({given.name, fitted.measured_s, fitted.uncalibrated_s, fitted.calibrated_s, is_explained(fitted)});
  return runs;
}

bool RunFit::explains_a_run() const { return state()->fit.explains_a_run(); }
std::vector<std::string> RunFit::notes() const { return run_calibration_notes(state()->fit); }

std::string RunFit::yaml() const { return calibration_yaml(state()->fit.calibration); }

std::string RunFit::text() const { return run_calibration_text(state()->fit); }
std::string RunFit::json() const { return run_calibration_json(state()->fit); }

}  // namespace ringsim
