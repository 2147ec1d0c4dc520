#include "sim/calibrate/kernel_samples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "sim/core/units.hpp"
#include "sim/cost/kernels/linear_sparse_models.hpp"

namespace ringsim {
namespace {

Pass pass_of(TimedPass pass) { return pass == TimedPass::forward ? Pass::forward : Pass::backward; }

ExpertProduct product_of(TimedPass pass) {
  if (pass == TimedPass::forward) return ExpertProduct::forward;
  return pass == TimedPass::wgrad ? ExpertProduct::wgrad : ExpertProduct::dgrad;
}

/// "FA2-varlen" is a form of fa2, and says nothing of the other kernels. A CPU runs one kernel whichever is named.
std::optional<AttentionKernel> named_attention_kernel(const KernelTiming& row) {
  if (lower_case(row.device).starts_with("cpu")) return std::nullopt;
  const auto& names = enum_names<AttentionKernel>;
  const std::string library = lower_case(row.implementation.substr(0, row.implementation.find_first_of("-_+ ")));
  const auto* found = std::ranges::find(names, library);
  if (found == names.end() || !std::holds_alternative<AttentionShape>(row.shape)) return std::nullopt;
  return static_cast<AttentionKernel>(found - names.begin());
}

/// `named` are the kernels that any row names. Rows other than attention's get one kernel, which they ignore.
std::vector<AttentionKernel> kernels_fitted_to(const KernelTiming& row, const std::set<AttentionKernel>& named) {
  using enum AttentionKernel;
  if (!std::holds_alternative<AttentionShape>(row.shape)) return {cudnn};
  const std::optional<AttentionKernel> own = named_attention_kernel(row);
  if (own == torch && !named.contains(fa2)) return {torch, fa2};  // one code, and nearer than another machine's fit
  if (own) return {*own};
  if (!named.empty()) return {};
  return {enum_values<AttentionKernel>.begin(), enum_values<AttentionKernel>.end()};
}

/// The family and key of one pass, or nothing if the kernel has no such pass.
struct PartFinder {
  const Gpu& gpu;
  TimedPass pass;
  AttentionKernel attention_kernel;

  std::optional<SamplePart> part_if(bool exists, KernelFamily family, const ShapeKey& key) const {
    return exists ? std::optional(SamplePart{family, pass, key}) : std::nullopt;
  }
  bool is_whole_pass() const { return pass == TimedPass::forward || pass == TimedPass::backward; }

  auto operator()(const AttentionShape& shape) const {
    return part_if(is_whole_pass(), attention_family(attention_kernel, pass_of(pass), attention_type(gpu, shape.type)),
                   key_of(shape));
  }
  auto operator()(const GemmShape& shape) const {
    return part_if(pass != TimedPass::backward, gemm_family(gpu, shape.type, shape.weight_bits), key_of(shape));
  }
  auto operator()(const GroupedGemmShape& shape) const {
    return part_if(pass != TimedPass::backward, experts_family(gpu, shape.each.type, shape.each.weight_bits),
                   key_of(shape.each, product_of(pass)));
  }
  auto operator()(const MemoryShape& shape) const { return part_if(true, KernelFamily::memory, key_of(shape)); }
  auto operator()(const DecodeShape& shape) const {
    return part_if(pass == TimedPass::forward, decode_family(shape), key_of(shape));
  }
  auto operator()(const ExpertsShape& shape) const {
    return part_if(is_whole_pass(), experts_family(gpu, shape.type, shape.weight_bits, shape.is_fused),
                   key_of(shape, pass_of(pass)));
  }
  auto operator()(const ScanShape& shape) const {
    return part_if(is_whole_pass(), scan_family(shape.version, pass_of(pass)), key_of(shape));
  }
  auto operator()(const LinearOrSparseShape auto& shape) const {
    return part_if(pass == TimedPass::forward, family_of(shape), key_of(shape));
  }
};

struct PeakTimer {
  const Gpu& gpu;
  Pass pass;

  double operator()(const GemmShape& shape) const { return executed_flops(shape) / peak_flops_per_s(gpu, shape.type); }
  double operator()(const GroupedGemmShape& shape) const { return (*this)(shape.each); }
  double operator()(const MemoryShape& /*shape*/) const { return 0; }  // it may be served from a cache
  double operator()(const AttentionShape& shape) const {
    return executed_flops(shape, pass) / peak_flops_per_s(gpu, attention_type(gpu, shape.type));
  }
  double operator()(const DecodeShape& shape) const {
    return executed_flops(shape) / peak_flops_per_s(gpu, attention_type(gpu, shape.cache_type));
  }
  double operator()(const ExpertsShape& shape) const {
    return executed_flops(shape, pass) / peak_flops_per_s(gpu, shape.type);
  }
  double operator()(const LinearOrSparseShape auto& shape) const { return peak_seconds(gpu, shape); }
  double operator()(const auto& shape) const { return executed_flops(shape, pass) / gpu.peak_flops_per_s; }
};

struct ModelTimer {
  const Gpu& gpu;
  const KernelCoefficients& fit;
  const KernelCoefficients& dense;
  KernelLoad load;
  TimedPass pass;

  double operator()(const AttentionShape& shape) const {
    return attention_seconds(gpu, fit, load, {&shape, 1}, pass_of(pass));
  }
  double operator()(const GemmShape& shape) const { return gemm_seconds(gpu, fit, load, shape); }
  double operator()(const GroupedGemmShape& shape) const {
    return grouped_gemm_seconds(gpu, fit, dense, load, shape.each, product_of(pass));
  }
  double operator()(const MemoryShape& shape) const { return memory_seconds(gpu, fit, shape.bytes); }
  double operator()(const DecodeShape& shape) const { return decode_seconds(gpu, fit, load, shape); }
  double operator()(const ExpertsShape& shape) const {
    return experts_seconds(gpu, fit, dense, load, shape, pass_of(pass));
  }
  double operator()(const ScanShape& shape) const { return scan_seconds(gpu, fit, load, shape, pass_of(pass)); }
  double operator()(const LinearOrSparseShape auto& shape) const { return forward_seconds(gpu, fit, load, shape); }
};

/// The helper kernels that KernelCosts charges with a kernel, where the row leaves them out.
double untimed_helper_seconds(const Gpu& gpu, const KernelTiming& row, const SamplePart& part) {
  if (const auto* scan = std::get_if<ScanShape>(&row.shape); scan != nullptr && row.op.ends_with("_scan")) {
    return convolution_seconds(gpu, *scan, pass_of(part.pass));
  }
  const auto* grouped = std::get_if<GroupedGemmShape>(&row.shape);
  const GemmShape* gemm = grouped != nullptr ? &grouped->each : std::get_if<GemmShape>(&row.shape);
  const bool lacks_quantising = gemm != nullptr && bits_of(running_type(gpu, gemm->type)) <= 8 && row.op == "product";
  return lacks_quantising ? quantising_seconds(gpu, *gemm) : 0;
}

std::optional<KernelSample> sample_of(const Gpu& gpu, const KernelTiming& row, AttentionKernel attention_kernel) {
  KernelSample sample{&row, {}, row.seconds};
  const bool both = row.pass == TimedPass::forward_and_backward;
  double peak_s = 0;
  for (const TimedPass pass : both ? std::vector{TimedPass::forward, TimedPass::backward} : std::vector{row.pass}) {
    const auto part = std::visit(PartFinder{gpu, pass, attention_kernel}, row.shape);
    if (!part) return std::nullopt;
    sample.parts.push_back(*part);
    sample.seconds += untimed_helper_seconds(gpu, row, *part);
    peak_s += std::visit(PeakTimer{gpu, pass_of(pass)}, row.shape);
  }
  if (row.seconds < peak_s) {
    throw InputError(fmt::format(
        "a {} row takes {}, but {} needs {} at its peak rate. Check that time_us is in microseconds, and that --base "
        "is the GPU that was timed",
        name_of(sample.parts.back().family), format_seconds(row.seconds), gpu.name, format_seconds(peak_s)));
  }
  return sample;
}

std::string variant_of(const KernelSample& sample) {
  const KernelTiming& row = *sample.row;
  return row.scaling.empty() ? row.implementation : fmt::format("{} in {}", row.implementation, row.scaling);
}

/// Two libraries differ by a bias that no coefficient stands for. Memory-bound kernels all run near the bandwidth.
void keep_commonest_implementation(KernelFamily group, std::vector<KernelSample>& samples,
                                   std::map<std::string, int>& left_out) {
  if (group == KernelFamily::memory) return;
  std::map<std::string, int> counts;
  std::map<std::string, std::set<KernelFamily>> timed;
  for (const KernelSample& sample : samples) {
    const std::string variant = variant_of(sample);
    ++counts[variant];
    for (const SamplePart& part : sample.parts) timed[variant].insert(part.family);
  }
  const auto rows_of = [](const auto& count) { return count.second; };
  const std::string kept = std::ranges::max_element(counts, {}, rows_of)->first;
  counts.erase(kept);

  // A library may name its two passes differently.
  std::map<std::string, int> of_other_pass = counts;
  std::erase_if(of_other_pass, [&](const auto& count) {
    return std::ranges::find_first_of(timed[count.first], timed[kept]) != timed[count.first].end();
  });
  if (!of_other_pass.empty()) counts.erase(std::ranges::max_element(of_other_pass, {}, rows_of)->first);
  std::erase_if(samples, [&](const KernelSample& sample) { return counts.contains(variant_of(sample)); });

  // Rows that are fitted to several attention kernels are counted under one.
  const KernelTiming& row = *samples.front().row;
  const AttentionKernel counted = named_attention_kernel(row).value_or(AttentionKernel::cudnn);
  if (std::holds_alternative<AttentionShape>(row.shape) && group != attention_family(counted, Pass::forward) &&
      group != attention_family(counted, Pass::forward, DataType::fp8))
    return;
  for (const auto& [other, count] : counts) {
    left_out[fmt::format("{} by {:.60}, since {:.60} has more rows", name_of(group), other, kept)] += count;
  }
}

}  // namespace

KernelSamples sort_into_samples(const Gpu& gpu, std::span<const KernelTiming> rows) {
  KernelSamples sorted;
  std::set<AttentionKernel> named;
  for (const KernelTiming& row : rows) {
    if (const auto kernel = named_attention_kernel(row)) named.insert(*kernel);
  }
  for (const KernelTiming& row : rows) {
    const std::vector<AttentionKernel> kernels = kernels_fitted_to(row, named);
    if (kernels.empty()) {
      ++sorted.left_out[fmt::format("attention by {:.60}, which is not cudnn, fa2, fa3, fa4 or torch",
                                    row.implementation)];
    }
    for (const AttentionKernel kernel : kernels) {
      const auto sample = sample_of(gpu, row, kernel);
      if (!sample) {
        ++sorted.left_out[fmt::format("a {} pass of a kernel that has none in ringsim", name_of(row.pass))];
        break;
      }
      std::vector<KernelSample>& group = sorted.groups[forward_family(sample->parts.front().family)];
      if (group.empty() || group.back().row != &row) group.push_back(*sample);  // in fp8, kernels share a family
    }
  }
  for (auto& [group, samples] : sorted.groups) keep_commonest_implementation(group, samples, sorted.left_out);
  return sorted;
}

double model_seconds(const Gpu& gpu, const KernelFits& fits, KernelLoad load, const KernelShape& shape,
                     const SamplePart& part) {
  const KernelCoefficients& fit = fits[fits.stand_in(part.family)].coefficients;
  return std::visit(ModelTimer{gpu, fit, fits.dense_coefficients(part.family), load, part.pass}, shape);
}

}  // namespace ringsim
