#include "sim/cost/kernels/kernel_models.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "sim/core/arithmetic.hpp"
#include "sim/cost/kernels/model_arithmetic.hpp"

namespace ringsim {
namespace {

double under_load(double compute_s, const KernelCoefficients& fit, const KernelLoad& load) {
  if (!load.burst || fit.burst_s == 0) return compute_s / load.clock;
  return compute_s / (load.clock * (1 + fit.burst_gain * fit.burst_s / (fit.burst_s + compute_s)));
}

/// The speed of what keeps a kernel under its peak (softmax, shared memory, the power limit), over the fitted GPU's.
/// A higher peak is a new die, and from the A100 to the H100 to the B200 the rest grew as the peak's power of 0.8.
/// A lower one is the same die. Fewer SMs and a lower clock slow all of it, and beyond those it has fewer tensor cores.
double speed_beside_tensor_cores(const KernelLoad& load) {
  constexpr double least_clock = 0.8;  // the H100's slower versions are clocked down by up to a fifth
  if (load.peak_ratio > 1) return std::pow(load.peak_ratio, 0.8);
  return std::max(load.peak_ratio, least_clock * std::min(1.0, load.sm_ratio));
}

/// fp8 saves a part of the tensor cores' time, and nothing else. `time` is in 16 bits.
ComputeTime with_products_in(const Gpu& gpu, DataType type, double share, ComputeTime time) {
  const double saved_s = share * time.tensor_s * (1 - gpu.peak_flops_per_s / peak_flops_per_s(gpu, type));
  return {time.modelled_s - saved_s, time.tensor_s - saved_s};
}

/// A maximum that rises with both of its arguments, for work that overlaps imperfectly.
double overlapped(double first_s, double second_s, double serial_share) {
  const auto [shorter, longer] = std::minmax(first_s, second_s);
  return longer > 0 ? longer + serial_share * shorter * (shorter / longer) : 0;
}

double idle_part_of_wave(double waves) { return std::ceil(waves) - waves; }

/// The tiles of one launch. A tile is a block of queries of one head in forward, and of keys in backward.
struct AttentionTiles {
  double count = 0;
  double flops = 0;  // with each overhead counted as the FLOPs that take as long
  double tensor_flops = 0;
  double longest_flops = 0;
  double bytes = 0;

  void add(const Gpu& gpu, const KernelCoefficients& fit, const AttentionShape& shape, Pass pass) {
    const bool forward = pass == Pass::forward;
    const bool causal = shape.mask == Mask::causal;
    const double queries = causal ? std::min(shape.q_len, shape.kv_len) : shape.q_len;
    const double rows = forward ? queries : shape.kv_len;
    double longest_row = forward ? shape.kv_len : queries;
    const bool windowed = shape.window > 0 && shape.window < shape.kv_len;
    if (causal && windowed) longest_row = std::min<double>(longest_row, shape.window);
    const double masked_keys = fit.edge_depth * (static_cast<int>(causal) + static_cast<int>(windowed));
    const double overhead = fit.tile_depth + masked_keys;

    // Kernels are compiled for head sizes in steps of 32. Backward has five products for forward's two.
    const int step = std::min(gpu.tile_rows, 32);
    const double dim_qk = round_up(shape.dim_qk, step);
    const double dim_v = round_up(shape.dim_v, step);
    const double product_dims = forward ? dim_qk + dim_v : 3 * dim_qk + 2 * dim_v;
    const double dims = product_dims + (forward ? 1 : 2.5) * fit.softmax_dims;
    const double slowdown = (dim_qk > 128 ? 1 + fit.wide_heads : 1) * (dim_v > 256 ? 1 + fit.widest_heads : 1);
    const double flops_per_key = 2 * dims * gpu.tile_rows * slowdown;

    const double tiles = std::ceil(rows / gpu.tile_rows) * shape.batch * shape.heads;
    count += tiles;
    const double keys = unmasked_pairs(shape) / rows;
    flops += tiles * flops_per_key * (keys + overhead);
    tensor_flops += tiles * 2 * product_dims * gpu.tile_rows * (keys + masked_keys);
    longest_flops = std::max(longest_flops, flops_per_key * (longest_row + overhead));
    const double head_rows = 1.0 * shape.q_len * shape.heads + 1.0 * shape.kv_len * shape.kv_heads;
    bytes += (forward ? 1.0 : 2.0) * shape.batch * head_rows * (dim_qk + dim_v) * bytes_of(shape.type);
  }
};

/// (m x k)(k x n), `batch` times, where an expert's share of the rows need not be whole.
struct MatrixProduct {
  double m;
  double n;
  double k;
  double batch;
  DataType type;
  int weight_bits;  // as widened_bits() gives them

  double weights() const { return batch * n * k; }
};

MatrixProduct product_of(const GemmShape& shape) {
  const auto& [m, n, k, batch, type, weight_bits] = shape;
  return {1.0 * m, 1.0 * n, 1.0 * k, 1.0 * batch, type, widened_bits(type, weight_bits)};
}

/// Four bits come with a byte of scale for every 32 values, or more.
double stored_bytes(int bits) { return (bits < 8 ? bits + 0.25 : bits) / 8; }

/// With the best of the tile sizes that cuBLAS chooses among. `overhead_share` is of each tile's prologue and loads.
ComputeTime product_compute_time(const Gpu& gpu, const KernelCoefficients& fit, const MatrixProduct& product,
                                 double overhead_share = 1) {
  constexpr std::array<std::array<double, 2>, 5> tiles_in_rows{{{1, 2}, {1, 1}, {0.5, 1}, {0.5, 0.5}, {0.125, 0.5}}};
  constexpr double least_split_depth = 2048;  // below this, adding up the pieces of a split k costs what it saves
  const auto [narrow, wide] = std::minmax(product.m, product.n);
  // A tile of few rows spends its time loading weights, so narrow ones shorten it.
  const double load_share = product.weight_bits > 0 ? 1.0 * product.weight_bits / bits_of(product.type) : 1;
  double least_flops_per_sm = std::numeric_limits<double>::infinity();
  double tensor_share = 1;
  for (const auto& [height, width] : tiles_in_rows) {
    const double rows = height * gpu.tile_rows;
    const double columns = width * gpu.tile_rows;
    const double waves = std::ceil(narrow / rows) * std::ceil(wide / columns) * product.batch / gpu.sms;
    const double splits = std::max(1.0, std::min(1 / waves, product.k / least_split_depth));
    const double split_waves = waves < 1 ? std::min(1.0, waves * splits) : waves;
    const double further_loads = (1 / height + 1 / width) / 1.5 - 1;
    const double tile_flops = 2 * rows * columns * (product.k / splits + overhead_share * fit.tile_depth) *
                              (1 + overhead_share * fit.small_tiles * further_loads * load_share);
    const double flops_per_sm = tile_flops * (split_waves + fit.last_wave * idle_part_of_wave(split_waves));
    if (flops_per_sm >= least_flops_per_sm) continue;
    least_flops_per_sm = flops_per_sm;
    tensor_share = 2 * rows * columns * product.k / (splits * tile_flops);
  }
  const double tf32_slowdown = product.type == DataType::fp32 ? 2 : 1;
  const double at_peak_s = tf32_slowdown * least_flops_per_sm * gpu.sms / peak_flops_per_s(gpu, product.type);
  return {at_peak_s / fit.efficiency, at_peak_s * tensor_share};
}

/// To widen every weight once. The tensor cores that know fp4 widen it to fp8 themselves.
double widening_seconds(const Gpu& gpu, const KernelCoefficients& fit, const MatrixProduct& product) {
  if (product.weight_bits == 0 || (bits_of(product.type) <= 8 && gpu.peak_fp4_flops_per_s > 0)) return 0;
  return product.weights() * fit.widening_s / gpu.sms;
}

/// The operands arrive no faster than the weights can be widened.
double operand_seconds(const Gpu& gpu, const KernelCoefficients& fit, const MatrixProduct& product,
                       double output_bytes) {
  const auto& [m, n, k, batch, type, weight_bits] = product;
  const double input_bytes = stored_bytes(bits_of(type));
  const double weight_bytes = weight_bits > 0 ? stored_bytes(weight_bits) : input_bytes;
  const double bytes = batch * (m * k * input_bytes + n * k * weight_bytes + m * n * output_bytes);
  return std::max(streaming_seconds(gpu, bytes, fit.bandwidth_efficiency), widening_seconds(gpu, fit, product));
}

/// Each tile of rows widens the weights anew. On a B200 that costs as if a tile had 32 rows.
double rewidening_seconds(const Gpu& gpu, const KernelCoefficients& fit, const MatrixProduct& product) {
  return widening_seconds(gpu, fit, product) * product.m / (gpu.tile_rows / 4.0);
}

double output_bytes_of(DataType type) { return std::max(2, bytes_of(type)); }

double helper_seconds(const Gpu& gpu, const KernelCoefficients& fit, const MatrixProduct& product) {
  return streaming_seconds(gpu, fit.extra_passes * product.batch * product.m * product.k * bytes_of(product.type));
}

double grouped_seconds(const Gpu& gpu, const KernelCoefficients& fit, const KernelCoefficients& dense,
                       const KernelLoad& load, MatrixProduct product, ExpertProduct which, double unfused_share) {
  if (which == ExpertProduct::dgrad) std::swap(product.n, product.k);
  if (which == ExpertProduct::wgrad) {
    std::swap(product.m, product.k);
    product.weight_bits = 0;  // neither operand is the weights
  }
  const double compute_s = compute_seconds(product_compute_time(gpu, dense, product, unfused_share), dense, load) *
                               (1 + fit.grouping_slowdown) +
                           product.batch * fit.piece_s + rewidening_seconds(gpu, fit, product);
  const double output_bytes = which == ExpertProduct::wgrad ? fit.gradient_bytes : output_bytes_of(product.type);
  return fit.launch_s + unfused_share * helper_seconds(gpu, dense, product) +
         overlapped(compute_s, operand_seconds(gpu, fit, product, output_bytes), fit.serial_share);
}

double convolved_channels(const ScanShape& shape) {
  return shape.version == 1 ? shape.inner : shape.inner + 2.0 * shape.groups * shape.state;
}

/// Of one token's scan, forward.
double scan_flops_per_token(const ScanShape& shape) {
  const double state = 1.0 * shape.inner * shape.state;
  if (shape.version == 1) return 7 * state;
  const double chunk = std::min<double>(shape.chunk, shape.length);
  return 2 * chunk * (1.0 * shape.groups * shape.state + shape.inner) + 4 * state;
}

}  // namespace

double compute_seconds(ComputeTime time, const KernelCoefficients& fit, const KernelLoad& load) {
  const double seconds = under_load(time.modelled_s, fit, load);
  const double tensor_s = time.tensor_s / load.tensor_clock;
  if (load.peak_ratio == 1 || seconds <= tensor_s) return seconds;
  // The two work side by side, and the shorter hides the better the shorter it is: their times add in squares.
  const double beside_s = std::sqrt(seconds * seconds - tensor_s * tensor_s);
  return std::hypot(tensor_s, beside_s * load.peak_ratio / speed_beside_tensor_cores(load));
}

DataType running_type(const Gpu& gpu, DataType type) {
  if (bits_of(type) > 8 || (type == DataType::fp4 && gpu.peak_fp4_flops_per_s > 0)) return type;
  return gpu.peak_fp8_flops_per_s > 0 ? DataType::fp8 : DataType::bf16;
}

double peak_flops_per_s(const Gpu& gpu, DataType type) {
  const DataType units = running_type(gpu, type);
  if (units == DataType::fp4) return gpu.peak_fp4_flops_per_s;
  return units == DataType::fp8 ? gpu.peak_fp8_flops_per_s : gpu.peak_flops_per_s;
}

DataType attention_type(const Gpu& gpu, DataType type) {
  return bits_of(type) <= 8 ? running_type(gpu, DataType::fp8) : DataType::bf16;
}

std::int64_t busy_experts(const ExpertsShape& shape) {
  return std::max<std::int64_t>(1, std::min<std::int64_t>(shape.experts, shape.rows));
}

double executed_flops(const DecodeShape& shape) {
  return 2.0 * shape.batch * shape.kv_len * shape.heads * (shape.dim_qk + shape.dim_v);
}

double executed_flops(const ExpertsShape& shape, Pass pass) {
  return (pass == Pass::forward ? 2.0 : 4.0) * shape.rows * shape.hidden * shape.width * (shape.gated ? 3 : 2);
}

double executed_flops(const ScanShape& shape, Pass pass) {
  constexpr int convolution_taps = 4;
  const double per_token = scan_flops_per_token(shape) + 2 * convolution_taps * convolved_channels(shape);
  return (pass == Pass::forward ? 1.0 : 2.0) * shape.batch * shape.length * per_token;
}

AttentionShape without_hidden_keys(AttentionShape shape) {
  if (shape.window > 0 && shape.window < shape.kv_len) {
    shape.kv_len = std::min(shape.kv_len, shape.q_len + shape.window - 1);
  }
  return shape;
}

double attention_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load,
                         std::span<const AttentionShape> shapes, Pass pass) {
  AttentionTiles tiles;
  for (const AttentionShape& shape : shapes) {
    if (shape.q_len > 0 && shape.kv_len > 0) tiles.add(gpu, fit, without_hidden_keys(shape), pass);
  }
  if (tiles.flops <= 0) return 0;

  // Equal tiles run in waves. Unequal ones, as under a causal mask, end with a few long ones running alone.
  const double waves = tiles.count / gpu.sms;
  const double busy_share = std::min(1.0, waves);
  const double longest = tiles.longest_flops * (1 - fit.key_splitting * (1 - busy_share));
  const double inequality = std::clamp(2 * (1 - tiles.flops / tiles.count / tiles.longest_flops), 0.0, 1.0);
  const double tail = (1 - inequality) * fit.last_wave * idle_part_of_wave(waves) +
                      inequality * fit.straggler * busy_share * (1 - 1.0 / gpu.sms);
  const double flops_per_sm = std::max(tiles.flops / gpu.sms + tail * longest, longest);

  const double at_peak_s = flops_per_sm * gpu.sms / gpu.peak_flops_per_s;
  const ComputeTime in_16_bits{at_peak_s / fit.efficiency, at_peak_s * tiles.tensor_flops / tiles.flops};
  const double compute_s =
      compute_seconds(with_products_in(gpu, attention_type(gpu, shapes.front().type), 1, in_16_bits), fit, load);
  const double memory_s = streaming_seconds(gpu, tiles.bytes);
  return fit.launch_s + std::max(compute_s, memory_s) + fit.extra_passes * memory_s;
}

double gemm_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const GemmShape& shape) {
  const MatrixProduct product = product_of(shape);
  double compute_s = compute_seconds(product_compute_time(gpu, fit, product), fit, load);
  if (product.weight_bits > 0) {  // for many rows it pays to write wide weights to memory once, and read them back
    const double through_memory_s = streaming_seconds(gpu, 2 * product.weights() * bytes_of(shape.type));
    compute_s += std::min(rewidening_seconds(gpu, fit, product), through_memory_s);
  }
  const double memory_s = operand_seconds(gpu, fit, product, output_bytes_of(shape.type));
  return fit.launch_s + helper_seconds(gpu, fit, product) + overlapped(compute_s, memory_s, fit.serial_share);
}

double quantising_seconds(const Gpu& gpu, const GemmShape& shape) {
  return streaming_seconds(gpu, (2 + stored_bytes(bits_of(shape.type))) * shape.batch * shape.m * shape.k);
}

double memory_seconds(const Gpu& gpu, const KernelCoefficients& fit, double bytes) {
  return fit.launch_s + streaming_seconds(gpu, bytes, fit.bandwidth_efficiency);
}

double cached_value_bytes(const KernelCoefficients& fit, DataType type) {
  return stored_bytes(bits_of(type)) + (bits_of(type) <= 8 ? fit.fp8_slowdown : 0);
}

double decode_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const DecodeShape& shape) {
  const double streams = 1.0 * shape.batch * std::max(1, shape.kv_heads);
  const double values = streams * shape.kv_len * (shape.dim_qk + (shape.values_in_keys ? 0 : shape.dim_v));
  // A few heads keep too few SMs busy to draw all of the bandwidth, until their keys are long enough to split. Those
  // SMs get through the keys of any type no faster than through 16-bit ones.
  const double splits = fit.split_keys > 0 ? 1 + shape.kv_len / fit.split_keys : 1;
  const double starved_bytes = 2 * fit.saturating_heads / (streams * splits);
  const double bytes = values * std::hypot(cached_value_bytes(fit, shape.cache_type), starved_bytes);
  const double memory_s = streaming_seconds(gpu, bytes, fit.bandwidth_efficiency);
  const double at_peak_s = executed_flops(shape) / gpu.peak_flops_per_s;
  const ComputeTime products = with_products_in(gpu, attention_type(gpu, shape.cache_type), fit.fp8_products,
                                                {at_peak_s / fit.efficiency, at_peak_s});
  const double compute_s = compute_seconds(products, fit, load);
  return fit.launch_s + fit.piece_s * streams / gpu.sms + overlapped(compute_s, memory_s, fit.serial_share);
}

double convolution_seconds(const Gpu& gpu, const ScanShape& shape, Pass pass) {
  constexpr double convolution_efficiency = 0.5;  // causal_conv1d reaches 0.35 to 0.6 in aiconfigurator's tables
  const double tensors = pass == Pass::forward ? 2 : 3;
  return streaming_seconds(gpu, 2 * tensors * shape.batch * shape.length * convolved_channels(shape),
                           convolution_efficiency);
}

double scan_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const ScanShape& shape, Pass pass) {
  const double tokens = 1.0 * shape.batch * shape.length;
  const double state = 1.0 * shape.inner * shape.state;
  if (shape.length == 1 && pass == Pass::forward) {  // two small kernels, which read and write the 16-bit state
    constexpr double update_kernels_s = 6e-6;        // aiconfigurator's one-token rows take about 3 us each
    return update_kernels_s + convolution_seconds(gpu, shape, pass) + streaming_seconds(gpu, 4 * tokens * state);
  }

  // These kernels use no more of a later SM than of an H100's, as FlashAttention-2 does not (440 TFLOP/s on a B200).
  // Mamba-1 runs on the fp32 lanes, which have a sixteenth of the tensor cores' rate on an A100 or H100.
  const double most_flops_per_s = 989e12 * std::max(1.0, gpu.sms / 132.0);
  const double usable_flops_per_s = std::min(gpu.peak_flops_per_s, most_flops_per_s);
  load.peak_ratio = usable_flops_per_s / std::min(gpu.peak_flops_per_s / load.peak_ratio, most_flops_per_s);
  ScanShape padded = shape;  // a part of a Mamba-2 chunk costs as much as a whole one
  if (shape.version == 2) padded.length = round_up(shape.length, std::max(1, shape.chunk));
  const double at_peak_s = scan_flops_per_token(padded) * shape.batch * padded.length / usable_flops_per_s;
  const double compute_s =
      compute_seconds({at_peak_s * (shape.version == 1 ? 16 : 1) / fit.efficiency, at_peak_s}, fit, load);

  // Four 16-bit tensors pass, and Mamba-2's fp32 state at each end of a chunk is written, read, passed on and read
  // again.
  constexpr double mamba1_chunk = 2048;
  const double chunks = std::ceil(shape.length / (shape.version == 1 ? mamba1_chunk : std::max(1, shape.chunk)));
  const double bytes = 8.0 * shape.batch * padded.length * shape.inner +
                       (shape.version == 1 ? 0 : 16 * (chunks + 1) * shape.batch * state);

  const double work = pass == Pass::forward ? 1 : 3;  // backward repeats forward, then forms two gradients
  return convolution_seconds(gpu, shape, pass) +
         work * (fit.launch_s + std::max(compute_s + streaming_seconds(gpu, bytes), chunks * fit.piece_s));
}

double grouped_gemm_seconds(const Gpu& gpu, const KernelCoefficients& fit, const KernelCoefficients& dense,
                            KernelLoad load, const GemmShape& each_expert, ExpertProduct product) {
  return grouped_seconds(gpu, fit, dense, load, product_of(each_expert), product, 1);
}

double experts_seconds(const Gpu& gpu, const KernelCoefficients& fit, const KernelCoefficients& dense, KernelLoad load,
                       const ExpertsShape& shape, Pass pass) {
  const double experts = busy_experts(shape);
  const double up_width = shape.width * (shape.gated ? 2.0 : 1.0);
  const int bits = widened_bits(shape.type, shape.weight_bits);
  const MatrixProduct up{shape.rows / experts, up_width, 1.0 * shape.hidden, experts, shape.type, bits};
  const MatrixProduct down{shape.rows / experts, 1.0 * shape.hidden, 1.0 * shape.width, experts, shape.type, bits};
  const bool forward = pass == Pass::forward;
  const double unfused_share = forward ? 1 - fit.fusion : 1;
  KernelCoefficients products = fit;
  if (shape.is_looped) products.piece_s = std::max(fit.piece_s, dense.launch_s * (1 - 1 / experts));
  const auto both = [&](ExpertProduct which) {
    return grouped_seconds(gpu, products, dense, load, up, which, unfused_share) +
           grouped_seconds(gpu, products, dense, load, down, which, unfused_share);
  };
  const double activation_bytes = 2.0 * shape.rows * ((forward ? 1 : 2) * up_width + shape.width);
  return fit.launch_s + unfused_share * streaming_seconds(gpu, activation_bytes) +
         (forward ? both(ExpertProduct::forward) : both(ExpertProduct::dgrad) + both(ExpertProduct::wgrad));
}

}  // namespace ringsim
