#include "sim/calibrate/common_cause.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ringsim {
namespace {

// The prior odds against no cause. One run cannot tell the causes apart, and then all the work alike errs least.
constexpr double odds_of_all_work = 0.3;
constexpr double odds_of_one_constant = 0.01;

/// A run's time is simulated at these ratios, and is nearly linear between them.
constexpr std::array simulated_ratios{0.5, 0.8, 1.0, 1.4, 2.5, 5.0, 15.0, 100.0};
constexpr double log_ratio_step = 0.01;

/// Of the logarithm of measured over predicted time. A run's own fault nearly always slows it.
double gap_density(double gap) {
  constexpr double scatter = 0.05;  // with what the constants will take up
  constexpr double slow_share = 0.15;
  constexpr double fast_share = 0.002;
  constexpr double usual_fault = 0.6;
  const double sound = std::exp(-gap * gap / (2 * scatter * scatter)) / (scatter * std::sqrt(2 * std::numbers::pi));
  return sound + (gap > 0 ? slow_share : fast_share) * std::exp(-std::abs(gap) / usual_fault) / usual_fault;
}

/// Cauchy's, of the logarithm of a cause's ratio, times the cause's odds.
double cause_density(const CommonCause& cause) {
  constexpr double least_width = 0.3;
  const double width = std::max(least_width, cause.constant ? std::log1p(prior_width(*cause.constant)) : 0);
  const double log_ratio = std::log(cause.ratio);
  return (cause.constant ? odds_of_one_constant : odds_of_all_work) * width /
         (std::numbers::pi * (width * width + log_ratio * log_ratio));
}

/// How a run's gap follows the ratio of one cause.
class GapCurve {
 public:
  GapCurve(const TimedRun& run, double default_gap, std::optional<Constant> constant) : default_gap_(default_gap) {
    const double default_s = run.rough_seconds({});
    std::ranges::transform(simulated_ratios, slowdowns_.begin(), [&](double ratio) {
      return ratio == 1 ? 1 : run.rough_seconds(CommonCause{constant, ratio}.ratios()) / default_s;
    });
  }

  double at(double ratio) const {
    std::size_t above = 1;
    while (above + 1 < simulated_ratios.size() && simulated_ratios[above] < ratio) ++above;
    const double share =
        (ratio - simulated_ratios[above - 1]) / (simulated_ratios[above] - simulated_ratios[above - 1]);
    return default_gap_ - std::log(std::lerp(slowdowns_[above - 1], slowdowns_[above], share));
  }

 private:
  double default_gap_;
  std::array<double, simulated_ratios.size()> slowdowns_{};
};

struct WeighedCause {
  CommonCause cause;         // at its likeliest ratio
  long double odds = 0;      // against no cause, over all its ratios
  std::vector<double> gaps;  // that it leaves
};

WeighedCause weigh_cause(std::optional<Constant> constant, const std::vector<const TimedRun*>& runs,
                         const std::vector<double>& default_gaps) {
  std::vector<GapCurve> curves;
  curves.reserve(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) curves.emplace_back(*runs[run], default_gaps[run], constant);
  WeighedCause weighed;
  long double likeliest = 0;
  for (int step = std::log(simulated_ratios.front()) / log_ratio_step;
       step * log_ratio_step <= std::log(simulated_ratios.back()); ++step) {
    const CommonCause cause{constant, std::exp(step * log_ratio_step)};
    long double odds = cause_density(cause) * log_ratio_step;
    for (std::size_t run = 0; run < runs.size(); ++run)
      odds *= gap_density(curves[run].at(cause.ratio)) / gap_density(default_gaps[run]);
    weighed.odds += odds;
    if (odds <= likeliest) continue;
    likeliest = odds;
    weighed.cause = cause;
  }
  for (const GapCurve& curve : curves) weighed.gaps.push_back(curve.at(weighed.cause.ratio));
  return weighed;
}

/// Faulty runs agree by chance often enough, and a large cause that is wrong costs much. So a bare majority counts
/// only where it agrees closely and is not far off.
bool do_runs_agree(const std::vector<double>& gaps, double least_default_gap, int runs_given) {
  const auto share_within = [&](double reach) {
    return 1.0 * std::ranges::count_if(gaps, [&](double gap) { return std::abs(gap) < reach; }) / gaps.size();
  };
  constexpr double loosely = 0.15;
  constexpr double closely = 0.05;
  if (runs_given <= 2) return share_within(loosely) > 0;  // nothing else is known
  return share_within(loosely) >= 0.75 || (share_within(closely) > 0.5 && least_default_gap < std::log(1.75));
}

}  // namespace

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

TimeRatios CommonCause::ratios() const {
  TimeRatios all;
  if (constant) {
    all[*constant] = ratio;
  } else {
    all.values.fill(ratio);
    all[Constant::products] = all[Constant::attention] = all[Constant::memory_kernels] = 1;  // `kernels` holds them
  }
  return all;
}

CommonCause find_common_cause(const std::vector<const TimedRun*>& runs, int runs_given, const Runtime& runtime) {
  std::vector<double> default_gaps;
  default_gaps.reserve(runs.size());
  for (const TimedRun* run : runs) default_gaps.push_back(std::log(run->measured_s / run->seconds({})));
  WeighedCause best = weigh_cause(std::nullopt, runs, default_gaps);
  for (const Constant constant : enum_values<Constant>) {
    runtime.throw_if_cancelled();
    if (const WeighedCause other = weigh_cause(constant, runs, default_gaps); other.odds > best.odds) best = other;
  }
  // A lone run's own fault is all that is known of its platform.
  const bool is_likely = best.odds > 1 || runs.size() == 1;
  return is_likely && do_runs_agree(best.gaps, std::ranges::min(default_gaps), runs_given) ? best.cause : CommonCause{};
}

}  // namespace ringsim
