#include "sim/predict/run_calibration.hpp"

#include <algorithm>
#include <list>

#include "sim/calibrate/kernel_regression.hpp"
#include "sim/predict/advice/run_distance.hpp"
#include "sim/predict/simulator.hpp"

namespace ringsim {
namespace {

/// Predicts one job under any ratios, on routes that are found once.
class RatioTimer {
 public:
  RatioTimer(const Job& job, const Runtime& runtime) : job_(&job), routes_(job, runtime) {}

  double seconds(const TimeRatios& ratios) const {
    const Job job = with_ratios(*job_, ratios);
    return Simulator(job, routes_).step_seconds(job, partition_of(job));
  }
  double typical_rank_seconds(const TimeRatios& ratios) const {
    const Job job = with_ratios(*job_, ratios);
    return Simulator(job, routes_).least_seconds(job, partition_of(job), Detail::full);
  }

 private:
  const Job* job_;
  Simulator routes_;
};

/// For a file that people read.
constexpr int stored_digits = 4;

}  // namespace

bool RunCalibration::explains_a_run() const {
  return std::ranges::any_of(runs, [](const Run& run) { return is_explained(run.fitted); });
}

RunCalibration calibrate_on_runs(std::vector<MeasuredJob> jobs, const Runtime& runtime) {
  RunCalibration result;
  std::vector<JobSetup> setups;
  for (MeasuredJob& job : jobs) {
    const JobSetup own = setup_of(job.uncalibrated.job);
    const int setup =
        std::ranges::find_if(setups, [&](const JobSetup& known) { return is_same_setup(known, own); }) - setups.begin();
    if (setup == std::ssize(setups)) setups.push_back(own);
    result.runs.push_back({std::move(job), setup});
  }
  std::list<RatioTimer> timers;
  std::vector<TimedRun> timed;
  for (const RunCalibration::Run& run : result.runs) {
    const RatioTimer& timer = timers.emplace_back(run.given.uncalibrated.job, runtime.for_part());
    timed.push_back({run.setup, *run.given.measured.step_s,
                     [&timer](const TimeRatios& ratios) { return timer.seconds(ratios); },
                     [&timer](const TimeRatios& ratios) { return timer.typical_rank_seconds(ratios); }});
  }
  result.fits = fit_constants(setups, timed, runtime);

  Calibration calibration;
  for (std::size_t setup = 0; setup < setups.size(); ++setup) {
    for (double& ratio : result.fits[setup].ratios.values) ratio = to_digits(ratio, stored_digits);
    calibration.setups.push_back({setups[setup], result.fits[setup].ratios});
  }
  for (RunCalibration::Run& run : result.runs) {
    const Prediction& before = run.given.uncalibrated;
    CalibratedSetup& own = calibration.setups[run.setup];
    const double after_s = predict(with_ratios(before.job, own.ratios), {}, runtime.for_part()).step_s;
    run.fitted = {outline_of(before.job), *run.given.measured.step_s, to_digits(before.step_s, stored_digits),
                  to_digits(after_s, stored_digits)};
    own.runs.push_back(run.fitted);
  }
  result.calibration = std::make_shared<const Calibration>(std::move(calibration));
  return result;
}

}  // namespace ringsim
