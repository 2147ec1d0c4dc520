#include "sim/calibrate/constant_fit.hpp"

#include <Eigen/Cholesky>

#include <algorithm>
#include <cmath>

#include "sim/workload/calibration/calibration.hpp"

namespace ringsim {
namespace {

// What is particular to one run, and no constant's doing. Real jobs have faults, so its tails are heavy.
constexpr double run_scatter = 0.04;
constexpr double scatter_degrees_of_freedom = 2;

/// The unknowns are each setup's shifts, constant by constant.
class ConstantFit {
 public:
  ConstantFit(const std::vector<JobSetup>& setups, const std::vector<TimedRun>& runs, std::vector<CommonCause> causes,
              const Runtime& runtime)
      : setups_(&setups),
        runs_(&runs),
        causes_(std::move(causes)),
        shifts_(setups.size()),
        slopes_(runs.size()),
        residuals_(runs.size()) {
    constexpr int most_rounds = 12;
    constexpr double settled = 1e-3;
    measure_residuals();
    for (int round = 0; round < most_rounds; ++round) {
      runtime.throw_if_cancelled();
      measure_slopes();
      // The host's time counts only once it passes the GPU's, and whole steps would jump to and fro across that bend.
      step(round < most_rounds / 2 ? 0.7 : 0.3);
      const std::vector<double> before = residuals_;
      measure_residuals();
      if (std::ranges::equal(before, residuals_, [](double old, double now) { return std::abs(old - now) < settled; }))
        break;
    }
  }

  /// The logarithm of measured over predicted time.
  const std::vector<double>& residuals() const { return residuals_; }

  FittedSetup result(int setup) const {
    FittedSetup fitted{ratios_at(setup, shifts_[setup]), causes_[setup], shifts_[setup]};
    for (const Constant constant : enum_values<Constant>) {
      Eigen::VectorXd with_runs(run_count());
      for (int run = 0; run < run_count(); ++run) {
        with_runs[run] = covariance(constant, setup, setup_of_run(run)) * slopes_[run][constant];
        if (setup_of_run(run) != setup) continue;
        const double effect = std::abs(slopes_[run][constant]) * prior_width(constant);
        fitted.effects[constant] = std::max(fitted.effects[constant], effect);
      }
      const double learnt = with_runs.dot(precision_ * with_runs);
      fitted.widths[constant] = std::sqrt(std::max(covariance(constant, setup, setup) - learnt, 0.0));
    }
    return fitted;
  }

 private:
  int run_count() const { return runs_->size(); }
  int setup_of_run(int run) const { return (*runs_)[run].setup; }

  TimeRatios ratios_at(int setup, const ByConstant<double>& shifts) const {
    TimeRatios ratios = causes_[setup].ratios();
    for (const Constant constant : enum_values<Constant>)
      ratios[constant] = std::clamp(ratios[constant] * ratio_at(shifts[constant]), least_time_ratio, most_time_ratio);
    return ratios;
  }

  double covariance(Constant constant, int first, int second) const {
    const double width = prior_width(constant);
    return width * width * shared_error(constant, (*setups_)[first], (*setups_)[second]);
  }

  void measure_residuals() {
    for (int run = 0; run < run_count(); ++run) {
      const TimedRun& timed = (*runs_)[run];
      residuals_[run] = std::log(timed.measured_s / timed.seconds(ratios_at(timed.setup, shifts_[timed.setup])));
    }
  }

  /// Across a prior width each way, so that a cost which is only just hidden is seen.
  void measure_slopes() {
    for (int run = 0; run < run_count(); ++run) {
      const TimedRun& timed = (*runs_)[run];
      for (const Constant constant : enum_values<Constant>) {
        const auto seconds_at = [&](double change) {
          ByConstant<double> shifts = shifts_[timed.setup];
          shifts[constant] += change;
          return timed.rough_seconds(ratios_at(timed.setup, shifts));
        };
        const double width = prior_width(constant);
        slopes_[run][constant] = std::log(seconds_at(width) / seconds_at(-width)) / (2 * width);
      }
    }
  }

  /// Each run's pull on the constants. A run that stays far off is given more scatter of its own, and so pulls less.
  Eigen::VectorXd pulls_of_runs() {
    Eigen::MatrixXd by_constants = Eigen::MatrixXd::Zero(run_count(), run_count());
    Eigen::VectorXd gaps(run_count());  // from the defaults, along the slopes
    for (int run = 0; run < run_count(); ++run) {
      gaps[run] = residuals_[run];
      for (const Constant constant : enum_values<Constant>) {
        gaps[run] += slopes_[run][constant] * shifts_[setup_of_run(run)][constant];
        for (int other = 0; other < run_count(); ++other) {
          by_constants(run, other) += slopes_[run][constant] * slopes_[other][constant] *
                                      covariance(constant, setup_of_run(run), setup_of_run(other));
        }
      }
    }
    constexpr double usual = run_scatter * run_scatter;
    constexpr int reweightings = 10;
    std::vector<double> variances(run_count(), usual);
    Eigen::VectorXd pulls;
    for (int round = 0; round < reweightings; ++round) {
      Eigen::MatrixXd total = by_constants;
      for (int run = 0; run < run_count(); ++run) total(run, run) += variances[run];
      precision_ = total.ldlt().solve(Eigen::MatrixXd::Identity(run_count(), run_count()));
      pulls = precision_ * gaps;
      for (int run = 0; run < run_count(); ++run) {
        double& variance = variances[run];
        const double expected_square =
            variance + variance * variance * (pulls[run] * pulls[run] - precision_(run, run));
        variance = (scatter_degrees_of_freedom * usual + expected_square) / (scatter_degrees_of_freedom + 1);
      }
    }
    return pulls;
  }

  void step(double share) {
    const Eigen::VectorXd pulls = pulls_of_runs();
    for (int setup = 0; setup < std::ssize(shifts_); ++setup) {
      for (const Constant constant : enum_values<Constant>) {
        double best = 0;
        for (int run = 0; run < run_count(); ++run)
          best += covariance(constant, setup, setup_of_run(run)) * slopes_[run][constant] * pulls[run];
        shifts_[setup][constant] = std::lerp(shifts_[setup][constant], best, share);
      }
    }
  }

  const std::vector<JobSetup>* setups_;
  const std::vector<TimedRun>* runs_;
  std::vector<CommonCause> causes_;         // by setup
  std::vector<ByConstant<double>> shifts_;  // by setup
  std::vector<ByConstant<double>> slopes_;  // by run
  std::vector<double> residuals_;
  Eigen::MatrixXd precision_;  // of the runs' logarithms, before they were measured
};

/// Whether to look for a common cause of a platform's runs, given by their indices. `gaps` are the logarithms of
/// measured over uncalibrated times, and `residuals` what the constants alone leave of them.
bool needs_a_cause(const std::vector<int>& own, const std::vector<double>& gaps, const std::vector<double>& residuals) {
  const auto is_far = [](double gap) { return std::abs(gap) > std::log(most_believed_ratio); };
  const bool is_the_one_outlier =
      own.size() == 1 && gaps.size() > 2 && is_far(gaps[own.front()]) && std::ranges::count_if(gaps, is_far) == 1;
  if (is_the_one_outlier) return false;
  constexpr double tolerated_bias = 0.03;
  constexpr double tolerated_residual = 0.1;
  const auto [least, most] = std::ranges::minmax(gaps);
  const bool are_off_alike = (least > tolerated_bias || most < -tolerated_bias) && most - least < tolerated_residual;
  return are_off_alike ||
         std::ranges::any_of(own, [&](int run) { return std::abs(residuals[run]) > tolerated_residual; });
}

}  // namespace

double ratio_at(double shift) { return shift > 0 ? 1 + shift : std::exp(shift); }

std::vector<FittedSetup> fit_constants(const std::vector<JobSetup>& setups, const std::vector<TimedRun>& runs,
                                       const Runtime& runtime) {
  const int setup_count = setups.size();
  const int stages = setup_count + 2;
  std::vector<double> gaps;
  gaps.reserve(runs.size());
  for (const TimedRun& run : runs) gaps.push_back(std::log(run.measured_s / run.seconds({})));

  runtime.report(0, stages);
  std::vector<CommonCause> causes(setup_count);
  ConstantFit fit(setups, runs, causes, runtime);
  for (int setup = 0; setup < setup_count; ++setup) {
    runtime.report(setup + 1, stages);
    const auto is_own_platform = [&](const JobSetup& other) { return has_same_platform(other, setups[setup]); };
    if (const int first = std::ranges::find_if(setups, is_own_platform) - setups.begin(); first < setup) {
      causes[setup] = causes[first];
      continue;
    }
    std::vector<int> own;
    std::vector<const TimedRun*> own_runs;
    for (int run = 0; run < std::ssize(runs); ++run) {
      if (!is_own_platform(setups[runs[run].setup])) continue;
      own.push_back(run);
      own_runs.push_back(&runs[run]);
    }
    if (needs_a_cause(own, gaps, fit.residuals())) causes[setup] = find_common_cause(own_runs, runs.size(), runtime);
  }
  runtime.report(stages - 1, stages);
  if (std::ranges::any_of(causes, [](const CommonCause& cause) { return cause.ratio != 1; }))
    fit = ConstantFit(setups, runs, causes, runtime);
  std::vector<FittedSetup> results;
  results.reserve(setup_count);
  for (int setup = 0; setup < setup_count; ++setup) results.push_back(fit.result(setup));
  return results;
}

}  // namespace ringsim
