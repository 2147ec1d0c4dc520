#pragma once

// The time of each kind of kernel, in closed form. docs/kernel-costs.md explains the models.

#include <span>

#include "sim/core/kernel_shapes.hpp"
#include "sim/cost/gpu.hpp"

namespace ringsim {

/// An SM of a B200 widens 67 billion 4-bit weights a second in FlashInfer's experts.
inline constexpr double typical_widening_s = 15e-12;

/// What is fitted. Each model reads the few that coefficient_specs() lists for it.
struct KernelCoefficients {
  double efficiency = 0;            // of the inner loop, as a share of the peak FLOP rate
  double bandwidth_efficiency = 0;  // share of the rated memory bandwidth that a stream reaches
  double launch_s = 0;              // GPU time of an empty problem
  double serial_share = 0;          // of the shorter of compute and memory time that is not hidden, when they are equal
  double tile_depth = 0;            // a tile's prologue and epilogue, in keys or steps of k
  double edge_depth = 0;            // keys that a query wastes at each edge of its mask
  double last_wave = 0;             // share of the last wave's idle time that is lost
  double straggler = 0;             // share of the longest tile that runs after the rest, where tiles are unequal
  double key_splitting = 0;         // share of the idle SMs that help with the keys of a busy one
  double softmax_dims = 0;          // softmax's cost for each score, in head dimensions
  double wide_heads = 0;            // extra time for heads wider than 128, which force smaller tiles
  double widest_heads = 0;          // and beyond 256, where a tile's outputs no longer fit the registers
  double small_tiles = 0;           // extra time for each further load of an operand that a smaller tile needs
  double extra_passes = 0;          // over the inputs, by helper kernels: quantising, casting, filling a cache
  double saturating_heads = 0;      // KV heads, over all sequences, or splits of them, that use all the bandwidth
  double split_keys = 0;            // of one KV head, for each further split that other SMs read; 0: it is not split
  double fp8_slowdown = 0;          // extra time for each byte of an fp8 cache, which has to be converted
  double fp8_products = 0;          // share of the products with an fp8 cache that run at the fp8 rate
  double piece_s = 0;               // for each KV head on an SM, each expert, or each chunk of a scan
  double grouping_slowdown = 0;     // of a grouped GEMM against a batched one
  double fusion = 0;                // share of the helper passes and tile overheads that a fused MoE kernel saves
  double gradient_bytes = 0;        // moved for each weight as its gradient is accumulated
  double burst_gain = 0;            // how much faster a very short kernel runs on an idle GPU than a very long one
  double burst_s = 0;               // the kernel length at which half of that gain is left

  double widening_s = typical_widening_s;  // of an SM, for each weight that is stored narrower than its product
};

/// The state of the GPU while a kernel runs.
struct KernelLoad {
  double clock = 1;    // over the clock at which the coefficients hold
  bool burst = false;  // the kernel is timed a few times on an idle GPU

  // This GPU over the one that the coefficients were fitted on.
  double peak_ratio = 1;
  double sm_ratio = 1;
  double tensor_clock = 1;  // the part of `clock` that a lower peak does not relieve
};

/// A kernel's arithmetic, at the GPU's own peak rate.
struct ComputeTime {
  double modelled_s = 0;  // with the fitted efficiency and overheads
  double tensor_s = 0;    // what the tensor cores alone would need, padding included
};

/// At the load's clock. On another GPU than the fitted one, only the tensor cores' part follows the peak rate in full.
double compute_seconds(ComputeTime time, const KernelCoefficients& fit, const KernelLoad& load);

/// The three products of a layer whose forward pass is (m x k)(k x n).
enum class ExpertProduct { forward, dgrad, wgrad };

/// The units that run a product: those of its type, or else the next wider ones. mxfp8 runs on fp8's.
DataType running_type(const Gpu& gpu, DataType type);
double peak_flops_per_s(const Gpu& gpu, DataType type);
/// For products that have no fp4 kernel, as attention's: fp8 or bf16.
DataType attention_type(const Gpu& gpu, DataType type);
/// The stored bits of weights that a kernel has to widen to `type`; 0 if it does not.
constexpr int widened_bits(DataType type, int weight_bits) { return weight_bits < bits_of(type) ? weight_bits : 0; }
std::int64_t busy_experts(const ExpertsShape& shape);

double executed_flops(const DecodeShape& shape);
double executed_flops(const ExpertsShape& shape, Pass pass);
double executed_flops(const ScanShape& shape, Pass pass);

/// What is left of the shape without the keys that its window hides from every query.
AttentionShape without_hidden_keys(AttentionShape shape);

double attention_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load,
                         std::span<const AttentionShape> shapes, Pass pass);
double gemm_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const GemmShape& shape);
double memory_seconds(const Gpu& gpu, const KernelCoefficients& fit, double bytes);
double decode_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const DecodeShape& shape);
double scan_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const ScanShape& shape, Pass pass);
/// What one value of a cache costs, as the bytes that take as long to read.
double cached_value_bytes(const KernelCoefficients& fit, DataType type);
/// A pass that turns the 16-bit m x k operand into the product's narrower type.
double quantising_seconds(const Gpu& gpu, const GemmShape& shape);
/// The part of scan_seconds() that is the convolution.
double convolution_seconds(const Gpu& gpu, const ScanShape& shape, Pass pass);

// Experts are modelled against the GPU's dense GEMM of the same type, whose coefficients are `dense`.

double grouped_gemm_seconds(const Gpu& gpu, const KernelCoefficients& fit, const KernelCoefficients& dense,
                            KernelLoad load, const GemmShape& each_expert, ExpertProduct product);
double experts_seconds(const Gpu& gpu, const KernelCoefficients& fit, const KernelCoefficients& dense, KernelLoad load,
                       const ExpertsShape& shape, Pass pass);

}  // namespace ringsim
