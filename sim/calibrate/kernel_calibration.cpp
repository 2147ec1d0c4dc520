#include "sim/calibrate/kernel_calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <utility>

#include "sim/calibrate/kernel_regression.hpp"
#include "sim/calibrate/kernel_samples.hpp"
#include "sim/core/quantile.hpp"

namespace ringsim {
namespace {

using SampleList = std::vector<KernelSample>;

std::set<KernelFamily> families_in(const SampleList& samples) {
  std::set<KernelFamily> families;
  for (const KernelSample& sample : samples) {
    for (const SamplePart& part : sample.parts) families.insert(part.family);
  }
  return families;
}

bool times_family(const KernelSample& sample, KernelFamily family) {
  return sample.parts.front().family == family || sample.parts.back().family == family;
}

/// A coefficient that the samples hardly feel would only soak up their noise, and spoil the shapes that do feel it.
bool can_reveal(const SampleList& samples, const KernelFit& fit, const CoefficientSpec& spec) {
  if (spec.member == &KernelCoefficients::launch_s) {
    constexpr double least_share = 0.02;
    return std::ranges::any_of(samples, [&](const KernelSample& sample) {
      return std::max(fit.coefficients.launch_s, spec.typical) >= least_share * sample.seconds;
    });
  }
  if (spec.member == &KernelCoefficients::burst_gain) return fit.coefficients.burst_gain > 0;
  constexpr std::size_t fp8_cache = 4;
  if (spec.member == &KernelCoefficients::fp8_products) return fit.most[fp8_cache] > 0;
  // Experts with few rows only wait for their weights.
  constexpr std::size_t rows_per_expert = 1;
  constexpr int compute_bound_rows = 128;
  const bool has_many_rows = fit.most[rows_per_expert] >= compute_bound_rows;
  if (spec.member == &KernelCoefficients::fusion) {
    return has_many_rows && std::ranges::any_of(samples, [](const KernelSample& sample) {
             return std::holds_alternative<ExpertsShape>(sample.row->shape);
           });
  }
  return spec.member != &KernelCoefficients::grouping_slowdown || has_many_rows;
}

/// A GPU's fits, as they are fitted and compared with samples.
class FitsInProgress {
 public:
  FitsInProgress(const Gpu& gpu, TimingOrigin origin) : gpu_(&gpu), origin_(origin), fits_(kernel_fits(gpu)) {}

  const KernelFits& fits() const { return fits_; }

  void fit(const SampleList& samples, ProfileKind kind) {
    std::vector<Unknown> unknowns;
    for (const KernelFamily family : families_in(samples)) {
      if (origin_ == TimingOrigin::job) {
        start_from_base(family, samples, unknowns);
        continue;
      }
      KernelFit& fit = fits_[family] = blank_fit(family, samples, kind);
      for (const CoefficientSpec& spec : coefficient_specs(family)) {
        if (!can_reveal(samples, fit, spec)) continue;
        double& value = fit.coefficients.*spec.member;
        if (spec.typical == 0) value = spec.most / 2;  // a fit cannot leave a bound
        unknowns.push_back({&value, spec.most, spec.spread});
      }
    }
    // Published grids are mostly of short kernels, which say little about a step's time.
    std::vector<double> weights;
    for (const KernelSample& sample : samples) weights.push_back(sample.seconds > long_kernel_s ? 1 : 0.25);
    const auto log_errors = [&] {
      std::vector<double> errors;
      errors.reserve(samples.size());
      for (const KernelSample& sample : samples) errors.push_back(std::log(modelled(sample) / sample.seconds));
      return errors;
    };
    if (!unknowns.empty()) minimise_log_errors(unknowns, weights, log_errors);
    if (kind == ProfileKind::exact) keep_measured_shapes(samples);
    if (!unknowns.empty()) forget_experts_corrections(forward_family(samples.front().parts.front().family));
  }

  /// What the fits say of a sample, under the load that it was timed in.
  double predicted(const KernelSample& sample) const {
    double seconds = 0;
    for (const SamplePart& part : sample.parts) {
      const KernelFamily serving = fits_.stand_in(part.family);
      seconds += fits_[serving].corrected(modelled(sample, part), part.key, key_columns(serving)).seconds;
    }
    return seconds;
  }

  /// Memory-bound kernels reach the bandwidth that GEMMs of a few rows reach.
  void take_memory_fit_from_gemm() {
    const KernelFit& gemm = fits_[KernelFamily::gemm];
    KernelFit& memory = fits_[KernelFamily::memory];
    constexpr int bandwidth_bound_rows = 16;
    const std::string source = "the bandwidth-bound rows of gemm";
    const bool has_own_fit = !memory.source.empty() && memory.source != source;
    if (has_own_fit || gemm.basis > Basis::interpolated || gemm.least[0] > bandwidth_bound_rows) return;
    memory.coefficients.bandwidth_efficiency = gemm.coefficients.bandwidth_efficiency;
    memory.coefficients.launch_s = gemm.coefficients.launch_s;
    memory.source = source;
    memory.basis = Basis::extrapolated;
  }

 private:
  /// Experts are modelled against the dense GEMM, so their corrections do not outlive its fit.
  void forget_experts_corrections(KernelFamily refitted) {
    for (const KernelFamily family : kernel_families()) {
      if (family != refitted && dense_family(family) == refitted) fits_[family].set_measured({}, {});
    }
  }

  /// The share of a long sample's time that rests on the coefficient, at most.
  double largest_reliance(KernelFamily family, const SampleList& samples, double& coefficient) {
    constexpr double nudge = 0.01;
    double largest = 0;
    for (const KernelSample& sample : samples) {
      if (!times_family(sample, family) || sample.seconds <= long_kernel_s) continue;
      const double before_s = modelled(sample);
      const double kept = std::exchange(coefficient, coefficient * (1 - nudge));
      largest = std::max(largest, (modelled(sample) / before_s - 1) / nudge);
      coefficient = kept;
    }
    return largest;
  }

  /// A job's few shapes cannot tell most coefficients apart. So the base's fit stays, with its clock, and only a rate
  /// that bounds some long kernel may move. None does under measured shapes, which are ratios to the model.
  void start_from_base(KernelFamily family, const SampleList& samples, std::vector<Unknown>& unknowns) {
    const KernelFits& base = kernel_fits(*gpu_);
    const KernelFamily serving = base.stand_in(family);
    const KernelFit timed = blank_fit(family, samples, ProfileKind::exact);
    KernelFit& fit = fits_[family] = base[serving];
    if (serving != family) {
      fit.set_measured({}, {});
      fit.basis = std::max(fit.basis, Basis::extrapolated);
      fit.fitted_on.peak_flops_per_s *=
          peak_flops_per_s(*gpu_, rated_type(family)) / peak_flops_per_s(*gpu_, rated_type(serving));
    }
    if (fit.source.find(timed.source) == std::string::npos)
      fit.source = timed.source + (fit.source.empty() ? "" : ", after " + fit.source);
    if (!fit.measured().empty()) return;

    // The library picks a product's kernel by its shape, so one odd shape may move the rate by some 6%, and only
    // several that agree move it far. Attention runs one kernel at all lengths.
    const bool is_attention = std::holds_alternative<AttentionShape>(samples.front().row->shape);
    const double spread = is_attention ? 0.25 : 0.1;
    constexpr double bounding_share = 0.5;
    for (const CoefficientSpec& spec : coefficient_specs(family)) {
      const bool is_efficiency = spec.member == &KernelCoefficients::efficiency;
      if (!is_efficiency && spec.member != &KernelCoefficients::bandwidth_efficiency) continue;
      double& rate = fit.coefficients.*spec.member;
      if (largest_reliance(family, samples, rate) < bounding_share) continue;
      unknowns.push_back({&rate, spec.most, spread});
      if (is_efficiency && fit.basis > Basis::interpolated) {
        fit.basis = Basis::interpolated;
        fit.least = timed.least;
        fit.most = timed.most;
      }
    }
  }

  /// With the samples' sources and range, and the base GPU's coefficients to start from.
  KernelFit blank_fit(KernelFamily family, const SampleList& samples, ProfileKind kind) const {
    const KernelFits& base = kernel_fits(*gpu_);
    KernelFit fit;
    fit.coefficients = base[base.stand_in(family)].coefficients;
    const KernelCoefficients typical = KernelFits()[family].coefficients;
    if (fit.coefficients.split_keys == 0) fit.coefficients.split_keys = typical.split_keys;
    const bool is_of_another_gpu = base[base.stand_in(family)].basis == Basis::scaled;  // with other power and cooling
    if (std::ranges::all_of(samples, [](const KernelSample& sample) { return sample.row->sustained; })) {
      fit.coefficients.burst_gain = 0;
    } else if (is_of_another_gpu || fit.coefficients.burst_gain == 0) {
      fit.coefficients.burst_gain = typical.burst_gain;
      fit.coefficients.burst_s = typical.burst_s;
    }
    fit.basis = Basis::interpolated;
    fit.as_timed = kind == ProfileKind::exact;
    std::set<std::string> sources;
    for (const KernelSample& sample : samples) {
      for (const SamplePart& part : sample.parts) {
        if (part.family != family) continue;
        if (sources.empty()) fit.least = part.key;
        for (std::size_t i = 0; i < part.key.size(); ++i) {
          fit.least[i] = std::min(fit.least[i], part.key[i]);
          fit.most[i] = std::max(fit.most[i], part.key[i]);
        }
        const KernelTiming& row = *sample.row;
        sources.insert((row.implementation.empty() ? "timings" : row.implementation) +
                       (row.device.empty() ? "" : " on " + row.device) +
                       (row.source.empty() ? "" : " (" + row.source + ")"));
      }
    }
    for (const std::string& source : sources) fit.source += (fit.source.empty() ? "" : "; ") + source;
    return fit;
  }

  double modelled(const KernelSample& sample, const SamplePart& part) const {
    const bool is_as_in_a_job = sample.row->sustained || fits_[fits_.stand_in(part.family)].as_timed;
    const KernelLoad load = (is_as_in_a_job ? job_load : burst_load)(*gpu_, fits_, part.family);
    return model_seconds(*gpu_, fits_, load, sample.row->shape, part);
  }

  double modelled(const KernelSample& sample) const {
    double seconds = 0;
    for (const SamplePart& part : sample.parts) seconds += modelled(sample, part);
    return seconds;
  }

  /// A shape that was timed several times takes the median. Passes that were timed together share their ratio, unless
  /// one was also timed alone, which leaves the other the rest.
  void keep_measured_shapes(const SampleList& samples) {
    using Ratios = std::map<KernelFamily, std::map<ShapeKey, std::vector<double>>>;
    Ratios alone;
    for (const KernelSample& sample : samples) {
      const SamplePart& part = sample.parts.front();
      if (sample.parts.size() == 1) alone[part.family][part.key].push_back(sample.seconds / modelled(sample));
    }
    Ratios all = alone;
    for (const KernelSample& sample : samples) {
      double unexplained_s = sample.seconds;
      double model_s = 0;
      std::vector<SamplePart> open_parts;
      for (const SamplePart& part : sample.parts) {
        if (const auto known = alone[part.family].find(part.key); known != alone[part.family].end()) {
          unexplained_s -= quantile(known->second, 0.5) * modelled(sample, part);
        } else {
          model_s += modelled(sample, part);
          open_parts.push_back(part);
        }
      }
      if (unexplained_s <= 0) continue;
      for (const SamplePart& part : open_parts) all[part.family][part.key].push_back(unexplained_s / model_s);
    }
    for (const auto& [family, ratios] : all) {
      std::vector<MeasuredShape> shapes = fits_[family].measured();
      std::erase_if(shapes, [&timed = ratios](const MeasuredShape& shape) { return timed.contains(shape.key); });
      for (const auto& [key, values] : ratios) shapes.push_back({key, to_digits(quantile(values, 0.5), 7)});
      fits_[family].set_measured(std::move(shapes), key_columns(family));
    }
  }

  const Gpu* gpu_;
  TimingOrigin origin_;
  KernelFits fits_;
};

/// Four-fold cross-validation, with all the rows of a shape in one fold.
std::map<KernelFamily, std::vector<double>> held_out_errors(const FitsInProgress& before, const SampleList& samples,
                                                            ProfileKind kind, const Runtime& runtime) {
  constexpr std::size_t folds = 4;
  std::map<ShapeKey, std::size_t> fold_of;
  for (const KernelSample& sample : samples) fold_of[sample.parts.front().key] = 0;
  if (fold_of.size() < folds) return {};

  // Dealt in a seeded order, since every fourth shape of a grid may be all those of one head size.
  std::mt19937 random(fold_of.size());
  std::multimap<std::uint64_t, std::size_t*> order;
  for (auto& [key, fold] : fold_of) order.emplace(random(), &fold);
  for (std::size_t dealt = 0; const auto& [draw, fold] : order) *fold = dealt++ % folds;

  std::map<KernelFamily, std::vector<double>> errors;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    runtime.throw_if_cancelled();
    SampleList seen;
    SampleList unseen;
    for (const KernelSample& sample : samples) {
      (fold_of[sample.parts.front().key] == fold ? unseen : seen).push_back(sample);
    }
    FitsInProgress trial = before;
    trial.fit(seen, kind);
    for (const KernelSample& sample : unseen) {
      if (sample.seconds <= long_kernel_s) continue;
      const double error = std::abs(trial.predicted(sample) / sample.seconds - 1);
      errors[sample.parts.front().family].push_back(error);
      if (sample.parts.back().family != sample.parts.front().family)
        errors[sample.parts.back().family].push_back(error);
    }
  }
  return errors;
}

FamilyCalibration summarise_family(KernelFamily family, const FitsInProgress& base, const SampleList& samples,
                                   const std::vector<double>& errors) {
  std::vector<double> ratios;
  for (const KernelSample& sample : samples) {
    if (times_family(sample, family)) ratios.push_back(sample.seconds / base.predicted(sample));
  }
  FamilyCalibration summary{family, static_cast<int>(ratios.size()), quantile(ratios, 0.5)};
  if (!errors.empty()) {
    summary.held_out = {static_cast<int>(errors.size()), quantile(errors, 0.5), quantile(errors, 0.9)};
  }
  return summary;
}

std::string adjustment_note(KernelFamily family, double speedup) {
  if (std::abs(speedup - 1) < 0.005)
    return fmt::format("Away from the traced shapes, large {} kernels keep their time.", name_of(family));
  return fmt::format("Away from the traced shapes, large {} kernels now take {:.2f} times as long.", name_of(family),
                     1 / speedup);
}

}  // namespace

KernelCalibration calibrate_kernels(const Gpu& base, std::span<const KernelTiming> rows, ProfileKind kind,
                                    const Runtime& runtime, TimingOrigin origin) {
  const KernelSamples samples = sort_into_samples(base, rows);
  if (samples.groups.empty()) throw InputError("no row times a kernel that ringsim models; see docs/kernel-costs.md");

  KernelCalibration calibration{.gpu = base, .left_out = samples.left_out};
  const FitsInProgress unfitted(base, origin);
  FitsInProgress fits(base, origin);
  std::set<const KernelTiming*> bursts;
  int groups_done = 0;
  runtime.report(groups_done, samples.groups.size());
  for (const auto& [group, members] : samples.groups) {  // GEMMs come before the experts that build on them
    auto errors = held_out_errors(fits, members, kind, runtime);
    for (const KernelFamily family : families_in(members)) {
      calibration.families.push_back(summarise_family(family, unfitted, members, errors[family]));
    }
    fits.fit(members, kind);
    for (const KernelFamily family : families_in(members)) {
      const double before = unfitted.fits()[unfitted.fits().stand_in(family)].coefficients.efficiency;
      if (origin == TimingOrigin::job)
        calibration.notes.push_back(adjustment_note(family, fits.fits()[family].coefficients.efficiency / before));
    }
    for (const KernelSample& sample : members) {
      if (!sample.row->sustained) bursts.insert(sample.row);
    }
    runtime.report(++groups_done, samples.groups.size());
  }
  if (origin == TimingOrigin::benchmark) fits.take_memory_fit_from_gemm();
  calibration.burst_rows = static_cast<int>(bursts.size());
  calibration.gpu.device = rows.front().device;
  calibration.gpu.kernels = std::make_shared<const KernelFits>(fits.fits());
  return calibration;
}

}  // namespace ringsim
