#include "sim/cost/kernels/kernel_fits.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "sim/core/arithmetic.hpp"
#include "sim/cost/kernels/linear_sparse_specs.hpp"
#include "sim/cost/kernels/model_arithmetic.hpp"

namespace ringsim {
namespace {

using Coefficient = KernelCoefficients;

// The typical values are near the middle of the shipped profiles' fits. They are where a fit starts, and what it keeps
// of a coefficient that its rows say nothing about.

constexpr double free_spread = 10;
constexpr CoefficientSpec launch_spec{"launch_s", &Coefficient::launch_s, 5e-6, 0.1, 2};
constexpr CoefficientSpec bandwidth_spec{"bandwidth_efficiency", &Coefficient::bandwidth_efficiency, 0.88, 1, 2};
constexpr CoefficientSpec serial_spec{"serial_share", &Coefficient::serial_share, 0.3, 1};
constexpr CoefficientSpec last_wave_spec{"last_wave", &Coefficient::last_wave, 0.7, 1};
constexpr CoefficientSpec burst_gain_spec{"burst_gain", &Coefficient::burst_gain, 0.04, 0.3};
constexpr CoefficientSpec burst_length_spec{"burst_s", &Coefficient::burst_s, 2e-3, 1e-2};

constexpr CoefficientSpec efficiency_spec(double typical) {
  return {"efficiency", &Coefficient::efficiency, typical, 1, free_spread};
}

constexpr auto attention_specs(double efficiency, double wide_heads, double key_splitting) {
  return std::array{efficiency_spec(efficiency),
                    CoefficientSpec{"launch_s", &Coefficient::launch_s, 1e-5, 0.1, 2},
                    CoefficientSpec{"softmax_dims", &Coefficient::softmax_dims, 30, 1000},
                    CoefficientSpec{"wide_heads", &Coefficient::wide_heads, wide_heads, 2},
                    CoefficientSpec{"widest_heads", &Coefficient::widest_heads, 0.65, 4},
                    CoefficientSpec{"tile_depth", &Coefficient::tile_depth, 100, 1e4},
                    CoefficientSpec{"edge_depth", &Coefficient::edge_depth, 100, 1e4},
                    last_wave_spec,
                    CoefficientSpec{"straggler", &Coefficient::straggler, 0.3, 1.5},
                    CoefficientSpec{"key_splitting", &Coefficient::key_splitting, key_splitting, 1},
                    CoefficientSpec{"extra_passes", &Coefficient::extra_passes, 0.5, 100},
                    burst_gain_spec,
                    burst_length_spec};
}

constexpr auto gemm_specs(double efficiency, double extra_passes) {
  return std::array{efficiency_spec(efficiency),
                    launch_spec,
                    bandwidth_spec,
                    serial_spec,
                    CoefficientSpec{"tile_depth", &Coefficient::tile_depth, 100, 1e4},
                    CoefficientSpec{"small_tiles", &Coefficient::small_tiles, 0.2, 10},
                    last_wave_spec,
                    CoefficientSpec{"extra_passes", &Coefficient::extra_passes, extra_passes, 100},
                    burst_gain_spec,
                    burst_length_spec};
}

constexpr auto scan_specs(double efficiency, double launch_s) {
  return std::array{efficiency_spec(efficiency), CoefficientSpec{"launch_s", &Coefficient::launch_s, launch_s, 0.1, 2},
                    CoefficientSpec{"piece_s", &Coefficient::piece_s, 1e-6, 0.1, 2}};
}

template <typename Element, std::size_t Size>
constexpr auto with_one_more(const std::array<Element, Size>& elements, const Element& last) {
  std::array<Element, Size + 1> all{};
  std::ranges::copy(elements, all.begin());
  all.back() = last;
  return all;
}

constexpr auto attention_forward_specs = attention_specs(0.68, 0.05, 0.3);
constexpr auto attention_backward_specs = attention_specs(0.58, 0.2, 0.01);
constexpr auto gemm_16bit_specs = gemm_specs(0.72, 0.01);
constexpr auto gemm_fp8_specs = gemm_specs(0.62, 3);
constexpr std::array memory_specs{bandwidth_spec, launch_spec};
constexpr std::array decode_specs{bandwidth_spec,
                                  CoefficientSpec{"efficiency", &Coefficient::efficiency, 0.5, 1},
                                  CoefficientSpec{"launch_s", &Coefficient::launch_s, 1.2e-5, 0.1, 2},
                                  serial_spec,
                                  CoefficientSpec{"saturating_heads", &Coefficient::saturating_heads, 5, 1000},
                                  CoefficientSpec{"split_keys", &Coefficient::split_keys, 32768, 1e6, 0.3},
                                  CoefficientSpec{"piece_s", &Coefficient::piece_s, 2e-6, 0.1},
                                  CoefficientSpec{"fp8_slowdown", &Coefficient::fp8_slowdown, 0.2, 10}};
// In SimuMax's timings, Transformer Engine's large grouped GEMMs take 5% longer than its dense ones.
constexpr std::array experts_specs{bandwidth_spec,
                                   CoefficientSpec{"grouping_slowdown", &Coefficient::grouping_slowdown, 0.05, 100},
                                   launch_spec,
                                   serial_spec,
                                   CoefficientSpec{"piece_s", &Coefficient::piece_s, 2e-6, 0.1},
                                   CoefficientSpec{"fusion", &Coefficient::fusion, 0, 1, 2},
                                   CoefficientSpec{"gradient_bytes", &Coefficient::gradient_bytes, 8, 32}};
constexpr auto mla_decode_specs = with_one_more(decode_specs, {"fp8_products", &Coefficient::fp8_products, 0, 1, 2});
constexpr CoefficientSpec widening_spec{"widening_s", &Coefficient::widening_s, typical_widening_s, 1e-6};
constexpr auto gemm_a16_specs = with_one_more(gemm_16bit_specs, widening_spec);
constexpr auto gemm_a8_specs = with_one_more(gemm_fp8_specs, widening_spec);
constexpr auto widening_experts_specs = with_one_more(experts_specs, widening_spec);
constexpr auto mamba1_specs = scan_specs(0.15, 3e-5);
constexpr auto mamba2_specs = scan_specs(0.1129, 2.329e-5);  // the B200's, which alone has timings

constexpr std::array<KeyColumn, 9> attention_columns{{{"all_heads", 0.7F},
                                                      {"q_len", 1},
                                                      {"kv_len", 1},
                                                      {"dim_qk", 3},
                                                      {"dim_v", 3},
                                                      {"causal", 3},
                                                      {"window", 1},
                                                      {"heads", 0},
                                                      {"kv_heads", 0}}};
constexpr std::array<KeyColumn, 4> gemm_columns{{{"m", 1}, {"n", 1}, {"k", 1}, {"batch", 1}}};
constexpr std::array<KeyColumn, 1> memory_columns{{{"bytes", 1}}};
constexpr std::array<KeyColumn, 7> decode_columns{{{"all_kv_heads", 1},
                                                   {"kv_len", 1},
                                                   {"heads_per_kv_head", 1},
                                                   {"dim_qk", 3},
                                                   {"fp8", 3},
                                                   {"dim_v", 0},
                                                   {"batch", 0}}};
constexpr std::array<KeyColumn, 7> experts_columns{{{"experts", 1},
                                                    {"rows_per_expert", 1},
                                                    {"weights_per_product", 1},
                                                    {"backward", 3},
                                                    {"rows", 0},
                                                    {"hidden", 0},
                                                    {"variant", 0}}};
constexpr auto widening_gemm_columns = with_one_more(gemm_columns, {"weight_bits", 0});
constexpr auto widening_experts_columns = with_one_more(experts_columns, {"weight_bits", 0});
constexpr std::array<KeyColumn, 6> scan_columns{
    {{"all_channels", 1}, {"length", 1}, {"state", 2}, {"chunk", 1}, {"groups", 0}, {"batch", 0}}};

struct FamilyTraits {
  KernelFamily family;
  KernelFamily forward;  // the family itself, unless it is a backward one
  std::span<const CoefficientSpec> coefficients;
  std::span<const KeyColumn> columns;
  std::optional<AttentionKernel> attention_kernel;
  DataType type = DataType::bf16;  // of its products
  std::optional<KernelFamily>
      wider;  // the same work in a wider format or unfused, from which an untimed one is derived

  Pass pass() const { return family == forward ? Pass::forward : Pass::backward; }
};

constexpr auto family_traits = [] {
  using enum KernelFamily;
  using enum AttentionKernel;
  using enum DataType;
  return std::to_array<FamilyTraits>({
      {cudnn_forward, cudnn_forward, attention_forward_specs, attention_columns, cudnn},
      {cudnn_backward, cudnn_forward, attention_backward_specs, attention_columns, cudnn},
      {fa2_forward, fa2_forward, attention_forward_specs, attention_columns, fa2},
      {fa2_backward, fa2_forward, attention_backward_specs, attention_columns, fa2},
      {fa3_forward, fa3_forward, attention_forward_specs, attention_columns, fa3},
      {fa3_backward, fa3_forward, attention_backward_specs, attention_columns, fa3},
      {fa4_forward, fa4_forward, attention_forward_specs, attention_columns, fa4},
      {fa4_backward, fa4_forward, attention_backward_specs, attention_columns, fa4},
      {torch_forward, torch_forward, attention_forward_specs, attention_columns, torch},
      {torch_backward, torch_forward, attention_backward_specs, attention_columns, torch},
      {cudnn_fp8_forward, cudnn_fp8_forward, attention_forward_specs, attention_columns, cudnn, fp8, cudnn_forward},
      {cudnn_fp8_backward, cudnn_fp8_forward, attention_backward_specs, attention_columns, cudnn, fp8, cudnn_backward},
      {flash_fp8_forward, flash_fp8_forward, attention_forward_specs, attention_columns, fa3, fp8, fa3_forward},
      {flash_fp8_backward, flash_fp8_forward, attention_backward_specs, attention_columns, fa3, fp8, fa3_backward},
      {gemm, gemm, gemm_16bit_specs, gemm_columns},
      {gemm_fp8, gemm_fp8, gemm_fp8_specs, gemm_columns, {}, fp8},
      {gemm_fp4, gemm_fp4, gemm_fp8_specs, gemm_columns, {}, fp4, gemm_fp8},
      {gemm_a16, gemm_a16, gemm_a16_specs, widening_gemm_columns, {}, bf16, gemm},
      {gemm_a8, gemm_a8, gemm_a8_specs, widening_gemm_columns, {}, fp8, gemm_fp8},
      {memory, memory, memory_specs, memory_columns},
      {decode, decode, decode_specs, decode_columns},
      {mla_decode, mla_decode, mla_decode_specs, decode_columns},
      {experts, experts, experts_specs, experts_columns},
      {experts_fp8, experts_fp8, experts_specs, experts_columns, {}, fp8},
      {experts_fp4, experts_fp4, experts_specs, experts_columns, {}, fp4, experts_fp8},
      {experts_a16, experts_a16, widening_experts_specs, widening_experts_columns, {}, bf16, experts},
      {experts_a8, experts_a8, widening_experts_specs, widening_experts_columns, {}, fp8, experts_fp8},
      {fused_experts, fused_experts, experts_specs, experts_columns, {}, bf16, experts},
      {fused_experts_fp8, fused_experts_fp8, experts_specs, experts_columns, {}, fp8, experts_fp8},
      {mamba1_forward, mamba1_forward, mamba1_specs, scan_columns},
      {mamba1_backward, mamba1_forward, mamba1_specs, scan_columns},
      {mamba2_forward, mamba2_forward, mamba2_specs, scan_columns},
      {mamba2_backward, mamba2_forward, mamba2_specs, scan_columns},
      {delta_chunked, delta_chunked, delta_chunked_specs, delta_columns},
      {gated_delta_fused, gated_delta_fused, gated_delta_fused_specs, delta_columns},
      {kda_fused, kda_fused, kda_fused_specs, delta_columns},
      {delta_decode, delta_decode, delta_decode_specs, delta_columns},
      {index_scores, index_scores, index_scores_specs, index_columns, {}, fp8},
      {index_decode, index_decode, index_decode_specs, index_columns},
      {index_top_k, index_top_k, top_k_specs, top_k_columns},
      {sparse_attention, sparse_attention, sparse_attention_specs, sparse_attention_columns},
  });
}();
static_assert(std::ranges::equal(family_traits, enum_values<KernelFamily>, {}, &FamilyTraits::family),
              "family_traits needs one row for each family, in the enum's order");

const FamilyTraits& traits_of(KernelFamily family) { return family_traits[static_cast<int>(family)]; }

/// The other attention kernels, nearest first. PyTorch's own is FlashAttention-2's code. FlashAttention-4 is
/// FlashAttention-3's design on Hopper, and on Blackwell, which that does not run on, shares its techniques with cuDNN.
constexpr std::array<AttentionKernel, 4> nearest_kernels(AttentionKernel kernel) {
  using enum AttentionKernel;
  switch (kernel) {
    case cudnn:
      return {fa3, fa4, fa2, torch};
    case fa2:
      return {torch, cudnn, fa3, fa4};
    case fa3:
      return {cudnn, fa4, fa2, torch};
    case fa4:
      return {fa3, cudnn, fa2, torch};
    case torch:
      break;
  }
  return {fa2, cudnn, fa3, fa4};
}

/// `family` is one with a compute time of its own, whose fit `fit` is.
KernelLoad load_against_fitted_gpu(const Gpu& gpu, const KernelFit& fit, KernelFamily family, bool burst) {
  KernelLoad load{.clock = burst ? 1 : gpu.sustained_clock, .burst = burst};
  const FittedGpu& fitted = fit.fitted_on;
  const double peak = peak_flops_per_s(gpu, rated_type(family));
  if (fitted.peak_flops_per_s == 0 || fitted.peak_flops_per_s == peak) return load;
  load.peak_ratio = peak / fitted.peak_flops_per_s;
  load.sm_ratio = 1.0 * gpu.sms / fitted.sms;
  load.tensor_clock = burst ? 1 : std::min(1.0, gpu.sustained_clock / fitted.sustained_clock);
  return load;
}

}  // namespace

KernelFamily attention_family(AttentionKernel kernel, Pass pass, DataType type) {
  if (type == DataType::fp8 && kernel != AttentionKernel::cudnn) kernel = AttentionKernel::fa3;
  const auto matches = [&](const FamilyTraits& traits) {
    return traits.attention_kernel == kernel && traits.pass() == pass && traits.type == type;
  };
  return std::ranges::find_if(family_traits, matches)->family;
}

KernelFamily gemm_family(const Gpu& gpu, DataType type, int weight_bits) {
  using enum KernelFamily;
  const DataType units = running_type(gpu, type);
  if (units == DataType::fp4) return gemm_fp4;
  if (widened_bits(type, weight_bits) > 0) return units == DataType::fp8 ? gemm_a8 : gemm_a16;
  return units == DataType::fp8 ? gemm_fp8 : gemm;
}

KernelFamily experts_family(const Gpu& gpu, DataType type, int weight_bits, bool is_fused) {
  using enum KernelFamily;
  const DataType units = running_type(gpu, type);
  if (units == DataType::fp4) return experts_fp4;
  if (widened_bits(type, weight_bits) > 0) return units == DataType::fp8 ? experts_a8 : experts_a16;
  if (is_fused) return units == DataType::fp8 ? fused_experts_fp8 : fused_experts;
  return units == DataType::fp8 ? experts_fp8 : experts;
}

KernelFamily decode_family(const DecodeShape& shape) {
  return shape.values_in_keys ? KernelFamily::mla_decode : KernelFamily::decode;
}

KernelFamily scan_family(int version, Pass pass) {
  using enum KernelFamily;
  if (pass == Pass::forward) return version == 1 ? mamba1_forward : mamba2_forward;
  return version == 1 ? mamba1_backward : mamba2_backward;
}

KernelFamily forward_family(KernelFamily family) { return traits_of(family).forward; }

KernelFamily dense_family(KernelFamily family) {
  using enum KernelFamily;
  if (family == experts || family == experts_a16 || family == fused_experts) return gemm;
  if (family == experts_fp8 || family == experts_a8 || family == fused_experts_fp8) return gemm_fp8;
  return family == experts_fp4 ? gemm_fp4 : family;
}

DataType rated_type(KernelFamily family) {
  const FamilyTraits& traits = traits_of(family);
  return traits.attention_kernel ? DataType::bf16 : traits.type;
}

bool does_same_work(KernelFamily first, KernelFamily second) {
  const FamilyTraits& traits = traits_of(first);
  return first == second || (traits.attention_kernel && traits.type == traits_of(second).type);
}

std::span<const CoefficientSpec> coefficient_specs(KernelFamily family) { return traits_of(family).coefficients; }

std::span<const KeyColumn> key_columns(KernelFamily family) { return traits_of(family).columns; }

ShapeKey key_of(const MemoryShape& shape) { return {static_cast<std::int64_t>(std::min(shape.bytes, 0x1p62))}; }

ShapeKey key_of(const AttentionShape& shape) {
  return {key_product(shape.batch, shape.heads),
          shape.q_len,
          shape.kv_len,
          shape.dim_qk,
          shape.dim_v,
          shape.mask == Mask::causal,
          shape.window < shape.kv_len ? shape.window : 0,
          shape.heads,
          shape.kv_heads};
}

ShapeKey key_of(const GemmShape& shape) {
  return {shape.m, shape.n, shape.k, shape.batch, widened_bits(shape.type, shape.weight_bits)};
}

ShapeKey key_of(const DecodeShape& shape) {
  return {key_product(shape.batch, shape.kv_heads),
          shape.kv_len,
          ceil_div(shape.heads, std::max(1, shape.kv_heads)),
          shape.dim_qk,
          bits_of(shape.cache_type) <= 8,
          shape.dim_v,
          shape.batch};
}

ShapeKey key_of(const ScanShape& shape) {
  return {key_product(shape.batch, shape.inner), shape.length, shape.state,
          shape.version == 1 ? 0 : shape.chunk,  shape.groups, shape.batch};
}

ShapeKey key_of(const ExpertsShape& shape, Pass pass) {
  const std::int64_t experts = busy_experts(shape);
  return {experts,
          ceil_div(shape.rows, experts),
          key_product(shape.hidden, shape.width * (shape.gated ? 1.5 : 1)),
          pass == Pass::backward,
          shape.rows,
          shape.hidden,
          shape.gated,
          widened_bits(shape.type, shape.weight_bits)};
}

ShapeKey key_of(const GemmShape& each_expert, ExpertProduct product) {
  const auto& [m, n, k, experts, type, weight_bits] = each_expert;
  return {experts,
          m,
          key_product(n, k),
          product != ExpertProduct::forward,
          key_product(m, experts),
          k,
          2 + static_cast<int>(product),
          widened_bits(type, weight_bits)};
}

KernelFit::Place KernelFit::place_of(const ShapeKey& key, std::span<const KeyColumn> columns) {
  Place place{};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    place[i] = columns[i].weight * std::log2(1 + static_cast<float>(key[i]));
  }
  return place;
}

void KernelFit::set_measured(std::vector<MeasuredShape> shapes, std::span<const KeyColumn> columns) {
  measured_ = std::move(shapes);
  std::ranges::sort(measured_, {}, &MeasuredShape::key);
  places_.clear();
  for (const MeasuredShape& shape : measured_) places_.push_back(place_of(shape.key, columns));
}

KernelTime KernelFit::corrected(double model_seconds, const ShapeKey& key, std::span<const KeyColumn> columns) const {
  bool inside = true;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    inside = inside && (columns[i].weight == 0 || (key[i] >= least[i] && key[i] <= most[i]));
  }
  const Basis claimed = std::max(basis, inside ? Basis::interpolated : Basis::extrapolated);
  if (measured_.empty()) return {model_seconds, claimed};

  const auto same = std::ranges::lower_bound(measured_, key, {}, &MeasuredShape::key);
  if (same != measured_.end() && same->key == key) {
    return {model_seconds * same->ratio, basis <= Basis::interpolated ? Basis::measured : basis};
  }

  // Shepard's interpolation with weights that reach zero, so that the time is continuous and turns physical.
  constexpr float reach = 2;
  constexpr float reach_squared = reach * reach;
  constexpr double model_weight = 0.25;  // as much as one shape 1.4 octaves away
  const Place place = place_of(key, columns);
  double weights = model_weight;
  double weighted_ratios = model_weight;
  const auto first =
      std::ranges::lower_bound(places_, place[0] - reach, {}, [](const Place& other) { return other[0]; });
  for (std::size_t i = first - places_.begin(); i < places_.size() && places_[i][0] < place[0] + reach; ++i) {
    float distance_squared = 1e-6F;
    for (std::size_t j = 0; j < place.size(); ++j) {
      distance_squared += (place[j] - places_[i][j]) * (place[j] - places_[i][j]);
    }
    if (distance_squared >= reach_squared) continue;
    const double weight = 1 / distance_squared - 1 / reach_squared;
    weights += weight;
    weighted_ratios += weight * measured_[i].ratio;
  }
  return {model_seconds * weighted_ratios / weights, claimed};
}

KernelFits::KernelFits() {
  for (const KernelFamily family : kernel_families()) {
    for (const CoefficientSpec& spec : coefficient_specs(family))
      (*this)[family].coefficients.*spec.member = spec.typical;
  }
}

KernelFamily KernelFits::stand_in(KernelFamily family) const {
  const auto is_known = [&](KernelFamily other) { return !(*this)[other].source.empty(); };
  if (is_known(family)) return family;
  const FamilyTraits& traits = traits_of(family);
  if (traits.wider) {
    const KernelFamily wider = stand_in(*traits.wider);
    const std::optional<AttentionKernel> kernel = traits_of(wider).attention_kernel;
    const KernelFamily narrow = kernel ? attention_family(*kernel, traits.pass(), traits.type) : family;
    return is_known(narrow) ? narrow : wider;
  }
  if (!traits.attention_kernel) return traits.forward;
  for (const AttentionKernel kernel : nearest_kernels(*traits.attention_kernel)) {
    const KernelFamily other = attention_family(kernel, traits.pass());
    if (is_known(other)) return other;
  }
  return family;
}

const KernelFits& kernel_fits(const Gpu& gpu) {
  static const KernelFits typical;
  return gpu.kernels ? *gpu.kernels : typical;
}

KernelLoad burst_load(const Gpu& gpu, const KernelFits& fits, KernelFamily family) {
  family = fits.stand_in(dense_family(family));
  return load_against_fitted_gpu(gpu, fits[family], family, true);
}

KernelLoad job_load(const Gpu& gpu, const KernelFits& fits, KernelFamily family) {
  family = fits.stand_in(dense_family(family));
  return load_against_fitted_gpu(gpu, fits[family], family, fits[family].as_timed);
}

}  // namespace ringsim
