#include "sim/cost/kernels/kernel_costs.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/overloaded.hpp"
#include "sim/cost/kernels/kernel_fits.hpp"
#include "sim/cost/kernels/linear_sparse_models.hpp"
#include "sim/cost/time_ratios.hpp"

namespace ringsim {
namespace {

Basis best_basis_of(KernelFamily asked, KernelFamily serving) {
  if (asked == serving) return Basis::measured;
  return does_same_work(asked, serving) ? Basis::extrapolated : Basis::derived;
}

KernelTime no_better_than(Basis basis, KernelTime time) { return {time.seconds, std::max(time.basis, basis)}; }

/// A fit does not tell apart the types that run on the same units.
Basis best_basis_of(const Gpu& gpu, DataType type) {
  if (bits_of(running_type(gpu, type)) != bits_of(type)) return Basis::derived;
  return type == DataType::fp32 || type == DataType::mxfp8 ? Basis::extrapolated : Basis::measured;
}

/// The fit that serves one family.
class ServingFit {
 public:
  ServingFit(const Gpu& gpu, const KernelFits& fits, KernelFamily family)
      : serving_(fits.stand_in(family)),
        best_basis_(best_basis_of(family, serving_)),
        fit_(&fits[serving_]),
        load_(job_load(gpu, fits, dense_family(family) == family ? serving_ : family)) {}

  const KernelCoefficients& coefficients() const { return fit_->coefficients; }
  KernelLoad load() const { return load_; }
  bool has_backward_experts() const {
    constexpr std::size_t backward = 3;
    return fit_->most[backward] > 0;
  }

  /// A fit without split_keys slowed every length and type of cache alike. That holds as far as its rows go, so that
  /// measured shapes keep their times; a longer cache is split into pieces of that length.
  KernelCoefficients decode_coefficients(const DecodeShape& shape) const {
    KernelCoefficients adapted = fit_->coefficients;
    if (adapted.split_keys > 0) return adapted;
    constexpr std::size_t kv_len = 1;
    const double longest = std::max<std::int64_t>(fit_->most[kv_len], 1);
    adapted.saturating_heads *=
        cached_value_bytes(adapted, shape.cache_type) / 2 / std::max(1.0, shape.kv_len / longest);
    return adapted;
  }

  KernelTime time(double model_seconds, const ShapeKey& key, double seconds_at_peak) const {
    const KernelTime time = fit_->corrected(model_seconds, key, key_columns(serving_));
    return {std::max(time.seconds, seconds_at_peak), std::max(time.basis, best_basis_)};
  }

 private:
  KernelFamily serving_;
  Basis best_basis_;
  const KernelFit* fit_;
  KernelLoad load_;
};

KernelTime at_peak(double seconds, bool ideal) { return {seconds, ideal ? Basis::ideal : Basis::measured}; }

Constant constant_of(const KernelShape& shape) {
  return std::visit(Overloaded{[](const GemmShape&) { return Constant::products; },
                               [](const GroupedGemmShape&) { return Constant::products; },
                               [](const ExpertsShape&) { return Constant::products; },
                               [](const MemoryShape&) { return Constant::memory_kernels; },
                               [](const auto&) { return Constant::attention; }},
                    shape);
}

/// The search's floors count on no kernel passing the peak rate.
template <typename AtPeak>
KernelTime calibrated(KernelTime usual, const TimeRatios& ratios, Constant constant, AtPeak time_at_peak) {
  const double ratio = ratios[Constant::kernels] * ratios[constant];
  const double least_s = ratio < 1 ? std::min(usual.seconds, time_at_peak().seconds) : 0;
  return {std::max(ratio * usual.seconds, least_s), usual.basis};
}

}  // namespace

KernelCosts::KernelCosts(const Gpu& gpu, AttentionKernel attention_kernel, bool ideal, const TimeRatios* ratios)
    : gpu_(&gpu), fits_(&kernel_fits(gpu)), attention_kernel_(attention_kernel), ideal_(ideal), ratios_(ratios) {}

template <typename Shape>
KernelTime KernelCosts::time_of(const Shape& shape, Pass pass) const {
  const double work = pass == Pass::forward ? 1 : backward_work(shape);
  const double peak_s = peak_seconds(*gpu_, shape);
  const ShapeKey key = key_of(shape);
  if (ideal_ || work == 0 || key[0] == 0 || key[1] == 0) return at_peak(work * peak_s, ideal_);
  const ServingFit fit(*gpu_, *fits_, family_of(shape));
  const KernelTime forward = fit.time(forward_seconds(*gpu_, fit.coefficients(), fit.load(), shape), key, peak_s);
  if (pass == Pass::forward) return forward;
  return {work * forward.seconds, std::max(forward.basis, Basis::derived)};
}

KernelTime KernelCosts::time(const KernelShape& shape, Pass pass) const {
  const KernelTime usual = std::visit([&](const auto& kernel) { return time_of(kernel, pass); }, shape);
  if (ratios_ == nullptr) return usual;
  return calibrated(usual, *ratios_, constant_of(shape), [&] { return at_peak_rates().time(shape, pass); });
}

KernelTime KernelCosts::packed_attention(std::span<const AttentionShape> shapes, Pass pass) const {
  const KernelTime usual = launch_time(shapes, pass);
  if (ratios_ == nullptr) return usual;
  return calibrated(usual, *ratios_, Constant::attention, [&] { return at_peak_rates().launch_time(shapes, pass); });
}

KernelTime KernelCosts::launch_time(std::span<const AttentionShape> shapes, Pass pass) const {
  double flops = 0;
  double largest_flops = 0;
  AttentionShape largest;
  for (const AttentionShape& shape : shapes) {
    const double own_flops = executed_flops(without_hidden_keys(shape), pass);
    flops += own_flops;
    if (own_flops > largest_flops) {
      largest_flops = own_flops;
      largest = shape;
    }
  }
  const DataType type = attention_type(*gpu_, largest.type);
  const double peak_s = flops / peak_flops_per_s(*gpu_, type);
  if (ideal_ || flops <= 0) return at_peak(peak_s, ideal_);

  // A mixed launch is compared with measurements as a batch of its largest shape with as much work.
  const bool is_mixed = flops > largest_flops;
  if (is_mixed) largest.batch = std::llround(largest.batch * flops / largest_flops);
  const ServingFit fit(*gpu_, *fits_, attention_family(attention_kernel_, pass, type));
  KernelTime time =
      fit.time(attention_seconds(*gpu_, fit.coefficients(), fit.load(), shapes, pass), key_of(largest), peak_s);
  if (is_mixed) time.basis = std::max(time.basis, Basis::interpolated);
  return bits_of(largest.type) <= 8 ? no_better_than(best_basis_of(*gpu_, largest.type), time) : time;
}

KernelTime KernelCosts::time_of(const GemmShape& shape, Pass /*pass*/) const {
  const double peak_s = executed_flops(shape) / peak_flops_per_s(*gpu_, shape.type);
  if (ideal_ || peak_s <= 0) return at_peak(peak_s, ideal_);
  const ServingFit fit(*gpu_, *fits_, gemm_family(*gpu_, shape.type, shape.weight_bits));
  return no_better_than(best_basis_of(*gpu_, shape.type),
                        fit.time(gemm_seconds(*gpu_, fit.coefficients(), fit.load(), shape), key_of(shape), peak_s));
}

KernelTime KernelCosts::time_of(const GroupedGemmShape& shape, Pass /*pass*/) const {
  const GemmShape& each = shape.each;
  const double peak_s = executed_flops(each) / peak_flops_per_s(*gpu_, each.type);
  if (ideal_ || peak_s <= 0) return at_peak(peak_s, ideal_);
  const KernelFamily family = experts_family(*gpu_, each.type, each.weight_bits);
  const ServingFit fit(*gpu_, *fits_, family);
  const double seconds = grouped_gemm_seconds(*gpu_, fit.coefficients(), fits_->dense_coefficients(family), fit.load(),
                                              each, ExpertProduct::forward);
  return no_better_than(best_basis_of(*gpu_, each.type),
                        fit.time(seconds, key_of(each, ExpertProduct::forward), peak_s));
}

KernelTime KernelCosts::time_of(const MemoryShape& shape, Pass /*pass*/) const {
  if (ideal_ || shape.bytes <= 0) return at_peak(0, ideal_);
  const ServingFit fit(*gpu_, *fits_, KernelFamily::memory);
  return fit.time(memory_seconds(*gpu_, fit.coefficients(), shape.bytes), key_of(shape), 0);
}

KernelTime KernelCosts::time_of(const DecodeShape& shape, Pass /*pass*/) const {
  const double flops = executed_flops(shape);
  if (ideal_ || flops <= 0) return at_peak(flops / gpu_->peak_flops_per_s, ideal_);
  const double peak_s = flops / peak_flops_per_s(*gpu_, attention_type(*gpu_, shape.cache_type));
  const ServingFit fit(*gpu_, *fits_, decode_family(shape));
  const KernelCoefficients coefficients = fit.decode_coefficients(shape);
  return fit.time(decode_seconds(*gpu_, coefficients, fit.load(), shape), key_of(shape), peak_s);
}

KernelTime KernelCosts::time_of(const ExpertsShape& shape, Pass pass) const {
  const double peak_s = executed_flops(shape, pass) / peak_flops_per_s(*gpu_, shape.type);
  if (ideal_ || peak_s <= 0) return at_peak(peak_s, ideal_);
  const KernelFamily family = experts_family(*gpu_, shape.type, shape.weight_bits, shape.is_fused);
  const ServingFit fit(*gpu_, *fits_, family);
  const double seconds =
      experts_seconds(*gpu_, fit.coefficients(), fits_->dense_coefficients(family), fit.load(), shape, pass);
  const bool is_untimed = pass == Pass::backward && !fit.has_backward_experts();
  return no_better_than(is_untimed ? Basis::derived : best_basis_of(*gpu_, shape.type),
                        fit.time(seconds, key_of(shape, pass), peak_s));
}

KernelTime KernelCosts::time_of(const ScanShape& shape, Pass pass) const {
  const double peak_s = executed_flops(shape, pass) / gpu_->peak_flops_per_s;
  if (ideal_ || peak_s <= 0) return at_peak(peak_s, ideal_);
  const ServingFit fit(*gpu_, *fits_, scan_family(shape.version, pass));
  return fit.time(scan_seconds(*gpu_, fit.coefficients(), fit.load(), shape, pass), key_of(shape), peak_s);
}

}  // namespace ringsim
