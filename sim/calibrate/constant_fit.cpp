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

/// The priors are too narrow for a platform whose runs all stay further off than this, on one side.
constexpr double tolerated_bias = 0.03;

/// The unknowns are each setup's shifts, constant by constant.
class ConstantFit {
 public:
  ConstantFit(const std::vector<JobSetup>& setups, const std::vector<TimedRun>& runs, std::vector<double> widenings,
              const Runtime& runtime)
      : setups_(&setups),
        runs_(&runs),
        widenings_(std::move(widenings)),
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
    FittedSetup fitted{ratios_at(shifts_[setup]), widenings_[setup], shifts_[setup]};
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

  static TimeRatios ratios_at(const ByConstant<double>& shifts) {
    TimeRatios ratios;
    for (const Constant constant : enum_values<Constant>)
      ratios[constant] = std::clamp(ratio_at(shifts[constant]), least_time_ratio, most_time_ratio);
    return ratios;
  }

  double covariance(Constant constant, int first, int second) const {
    const double width = prior_width(constant);
    // What a widening adds stays on its platform, so that a slow job does not drag a sound one elsewhere.
    const bool is_one_platform = has_same_platform((*setups_)[first], (*setups_)[second]);
    const double widening = is_one_platform ? widenings_[first] : 1;
    return widening * widening * width * width * shared_error(constant, (*setups_)[first], (*setups_)[second]);
  }

  void measure_residuals() {
    for (int run = 0; run < run_count(); ++run) {
      const TimedRun& timed = (*runs_)[run];
      residuals_[run] = std::log(timed.measured_s / timed.seconds(ratios_at(shifts_[timed.setup])));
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
          return timed.rough_seconds(ratios_at(shifts));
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
  std::vector<double> widenings_;
  std::vector<ByConstant<double>> shifts_;  // by setup
  std::vector<ByConstant<double>> slopes_;  // by run
  std::vector<double> residuals_;
  Eigen::MatrixXd precision_;  // of the runs' logarithms, before they were measured
};

/// Whether all the runs on the setup's platform are further off than `limit`, on one side.
bool is_biased(const std::vector<JobSetup>& setups, const std::vector<TimedRun>& runs, int setup,
               const std::vector<double>& residuals, double limit) {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    if (!has_same_platform(setups[runs[run].setup], setups[setup])) continue;
    least = std::min(least, residuals[run]);
    most = std::max(most, residuals[run]);
  }
  return least > limit || most < -limit;
}

}  // namespace

double ratio_at(double shift) { return shift > 0 ? 1 + shift : std::exp(shift); }

double prior_width(Constant constant) {
  constexpr ByConstant<double> widths{{
      0.06,  // kernels: sustained clocks lie between 0.86 and 1 of a benchmark's
      0.05,  // products: about the error of a profile's fit to timed products
      0.07,  // attention: a little more, since releases of its kernels differ
      0.4,   // memory_kernels: a framework may fuse more, or run kernels that no program lists
      0.25,  // scale_up: NCCL's protocols and channels, and ranks that arrive late
      0.5,   // network: congestion, and NCCL's version, can halve what a NIC gives
      1,     // latency: it is fitted to idle machines
      0.2,   // host: server CPUs of a generation differ by about that on one thread
      1.5,   // stalls: loaders and logging; fits to the published runs give 10 to 60 ms a step
      0.4,   // offload: hosts' memory and PCIe; the same fits give 25 to 40 GB/s
  }};
  return widths[constant];
}

std::vector<FittedSetup> fit_constants(const std::vector<JobSetup>& setups, const std::vector<TimedRun>& runs,
                                       const Runtime& runtime) {
  constexpr std::array wider{2.0, 4.0};
  constexpr int most_fits = 1 + 2 * wider.size();
  const int setup_count = setups.size();
  std::vector<double> first_residuals;
  first_residuals.reserve(runs.size());
  for (const TimedRun& run : runs) first_residuals.push_back(std::log(run.measured_s / run.seconds({})));

  int fits = 0;
  const auto fit_with = [&](const std::vector<double>& widenings) {
    runtime.report(fits++, most_fits);
    return ConstantFit(setups, runs, widenings, runtime);
  };
  std::vector<double> widenings(setup_count, 1);
  ConstantFit fit = fit_with(widenings);
  // The robust loss is there to judge between runs. Where they agree with each other, it is the priors that give way.
  for (const double widening : wider) {
    std::vector<double> tried = widenings;
    for (int setup = 0; setup < setup_count; ++setup) {
      if (is_biased(setups, runs, setup, fit.residuals(), tolerated_bias) &&
          !is_biased(setups, runs, setup, first_residuals, std::log(most_believed_ratio)))
        tried[setup] = widening;
    }
    if (tried == widenings) break;
    const ConstantFit trial = fit_with(tried);
    const std::vector<double> before = widenings;
    for (int setup = 0; setup < setup_count; ++setup) {
      if (!is_biased(setups, runs, setup, trial.residuals(), tolerated_bias)) widenings[setup] = tried[setup];
    }
    if (widenings != before) fit = widenings == tried ? trial : fit_with(widenings);
  }
  std::vector<FittedSetup> results;
  results.reserve(setup_count);
  for (int setup = 0; setup < setup_count; ++setup) results.push_back(fit.result(setup));
  return results;
}

}  // namespace ringsim
