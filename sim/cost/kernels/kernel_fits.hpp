#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sim/core/kernel_shapes.hpp"
#include "sim/cost/kernels/kernel_costs.hpp"
#include "sim/cost/kernels/kernel_models.hpp"

namespace ringsim {

/// Kernels that share one set of coefficients.
enum class KernelFamily {
  cudnn_forward,
  cudnn_backward,
  fa2_forward,
  fa2_backward,
  fa3_forward,
  fa3_backward,
  fa4_forward,
  fa4_backward,
  torch_forward,
  torch_backward,
  cudnn_fp8_forward,
  cudnn_fp8_backward,
  flash_fp8_forward,  // of every kernel but cuDNN's
  flash_fp8_backward,
  gemm,
  gemm_fp8,
  gemm_fp4,
  gemm_a16,  // narrower weights, with 16-bit activations
  gemm_a8,
  memory,
  decode,
  mla_decode,
  experts,
  experts_fp8,
  experts_fp4,
  experts_a16,
  experts_a8,
  fused_experts,  // an engine's one kernel, which also sorts the tokens and sums their outputs
  fused_experts_fp8,
  mamba1_forward,
  mamba1_backward,
  mamba2_forward,
  mamba2_backward,
  delta_chunked,
  gated_delta_fused,
  kda_fused,
  delta_decode,
  index_scores,
  index_decode,
  index_top_k,
  sparse_attention
};
template <>
inline constexpr auto enum_names<KernelFamily> = std::array{"cudnn_forward",
                                                            "cudnn_backward",
                                                            "fa2_forward",
                                                            "fa2_backward",
                                                            "fa3_forward",
                                                            "fa3_backward",
                                                            "fa4_forward",
                                                            "fa4_backward",
                                                            "torch_forward",
                                                            "torch_backward",
                                                            "cudnn_fp8_forward",
                                                            "cudnn_fp8_backward",
                                                            "flash_fp8_forward",
                                                            "flash_fp8_backward",
                                                            "gemm",
                                                            "gemm_fp8",
                                                            "gemm_fp4",
                                                            "gemm_a16",
                                                            "gemm_a8",
                                                            "memory",
                                                            "decode",
                                                            "mla_decode",
                                                            "experts",
                                                            "experts_fp8",
                                                            "experts_fp4",
                                                            "experts_a16",
                                                            "experts_a8",
                                                            "fused_experts",
                                                            "fused_experts_fp8",
                                                            "mamba1_forward",
                                                            "mamba1_backward",
                                                            "mamba2_forward",
                                                            "mamba2_backward",
                                                            "delta_chunked",
                                                            "gated_delta_fused",
                                                            "kda_fused",
                                                            "delta_decode",
                                                            "index_scores",
                                                            "index_decode",
                                                            "index_top_k",
                                                            "sparse_attention"};
inline constexpr std::size_t kernel_family_count = enum_names<KernelFamily>.size();

constexpr std::span<const KernelFamily> kernel_families() { return enum_values<KernelFamily>; }
/// `type` is as attention_type() gives it.
KernelFamily attention_family(AttentionKernel kernel, Pass pass, DataType type = DataType::bf16);
KernelFamily gemm_family(const Gpu& gpu, DataType type, int weight_bits);
/// Only engines have narrow weights, so those have one family whether fused or not.
KernelFamily experts_family(const Gpu& gpu, DataType type, int weight_bits, bool is_fused = false);
KernelFamily decode_family(const DecodeShape& shape);
KernelFamily scan_family(int version, Pass pass);
/// The family itself, unless it is a backward one.
KernelFamily forward_family(KernelFamily family);
/// The GEMM whose compute time a family of experts takes; any other family itself.
KernelFamily dense_family(KernelFamily family);
/// The type of the peak rate that the family's efficiency is a share of.
DataType rated_type(KernelFamily family);
/// Whether the two do the same work, so that they differ at most in whose kernel does it.
bool does_same_work(KernelFamily first, KernelFamily second);

struct CoefficientSpec {
  const char* name;
  double KernelCoefficients::* member;
  double typical;     // 0: only timings can show it
  double most;        // the least is 0
  double spread = 1;  // how far a fit may move it on little evidence, in log odds
};

/// One number of a shape's key. `weight` turns its octaves into distance; 0 only tells shapes apart.
struct KeyColumn {
  const char* name;
  float weight;
};

std::span<const CoefficientSpec> coefficient_specs(KernelFamily family);
std::span<const KeyColumn> key_columns(KernelFamily family);

/// A shape as the numbers of key_columns(), then zeros.
using ShapeKey = std::array<std::int64_t, 9>;

ShapeKey key_of(const AttentionShape& shape);
ShapeKey key_of(const MemoryShape& shape);
ShapeKey key_of(const GemmShape& shape);
ShapeKey key_of(const DecodeShape& shape);
ShapeKey key_of(const ScanShape& shape);
ShapeKey key_of(const ExpertsShape& shape, Pass pass);
ShapeKey key_of(const GemmShape& each_expert, ExpertProduct product);

struct MeasuredShape {
  ShapeKey key{};
  double ratio = 1;  // measured time over the model's
};

/// The GPU on which a fit's coefficients hold.
struct FittedGpu {
  double peak_flops_per_s = 0;  // in the family's rated_type(); 0: whichever GPU has the fit
  int sms = 1;
  double sustained_clock = 1;
};

/// What is known of one family on one GPU.
class KernelFit {
 public:
  KernelCoefficients coefficients;
  std::string source;           // of the coefficients; empty where they are only typical
  Basis basis = Basis::scaled;  // the best that it can claim; `interpolated` allows `measured` at a measured shape
  bool as_timed = false;        // a job runs at the clock of the timings, so that sustained_clock does not apply
  ShapeKey least{};             // the range of the fitted rows
  ShapeKey most{};
  FittedGpu fitted_on;

  const std::vector<MeasuredShape>& measured() const { return measured_; }
  void set_measured(std::vector<MeasuredShape> shapes, std::span<const KeyColumn> columns);

  /// The model's time, made exact at a measured shape and drawn towards the measured shapes within two octaves.
  KernelTime corrected(double model_seconds, const ShapeKey& key, std::span<const KeyColumn> columns) const;

 private:
  using Place = std::array<float, std::tuple_size_v<ShapeKey>>;
  static Place place_of(const ShapeKey& key, std::span<const KeyColumn> columns);

  std::vector<MeasuredShape> measured_;  // sorted by key
  std::vector<Place> places_;
};

struct KernelFits {
  KernelFits();  // with typical coefficients

  KernelFit& operator[](KernelFamily family) { return fits[static_cast<std::size_t>(family)]; }
  const KernelFit& operator[](KernelFamily family) const { return fits[static_cast<std::size_t>(family)]; }

  /// The family whose fit serves `family`: itself or, where nothing is known of it, the nearest kernel that has one.
  KernelFamily stand_in(KernelFamily family) const;
  /// What the experts of `family` are modelled against.
  const KernelCoefficients& dense_coefficients(KernelFamily family) const {
    return (*this)[stand_in(dense_family(family))].coefficients;
  }

  std::array<KernelFit, kernel_family_count> fits;
};

const KernelFits& kernel_fits(const Gpu& gpu);

/// What a family's kernels run under when they are timed on an idle GPU, and in a long job.
KernelLoad burst_load(const Gpu& gpu, const KernelFits& fits, KernelFamily family);
KernelLoad job_load(const Gpu& gpu, const KernelFits& fits, KernelFamily family);

}  // namespace ringsim
