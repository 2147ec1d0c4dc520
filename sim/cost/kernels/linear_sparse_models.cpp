#include "sim/cost/kernels/linear_sparse_models.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"
#include "sim/cost/kernels/model_arithmetic.hpp"

namespace ringsim {
namespace {

constexpr std::int64_t delta_chunk = 64;  // tokens, in FLA's kernels and those that follow them

/// Rounds in which the SMs take pieces of equal length, with a share of the last round's idle time.
double rounds_of(double pieces, const Gpu& gpu, const KernelCoefficients& fit) {
  const double rounds = std::max(1.0, pieces / gpu.sms);
  return rounds + fit.last_wave * (std::ceil(rounds) - rounds);
}

/// Of a kernel that is bound by its products, and has a prologue for each query's `keys`.
double products_seconds(double at_peak_s, double keys, const KernelCoefficients& fit, const KernelLoad& load) {
  return fit.launch_s +
         compute_seconds({(1 + fit.tile_depth / keys) * at_peak_s / fit.efficiency, at_peak_s}, fit, load);
}

/// For a token and a head: three products with the state, and inside a chunk the keys' and queries' scores, the
/// solved keys and values, and the outputs.
double delta_flops(const DeltaRuleShape& shape) {
  const double state = 1.0 * shape.key_dim * shape.value_dim;
  if (shape.length == 1) return 8 * state;  // it also decays the state at every token
  return 6 * state + 2.0 * delta_chunk * (3 * shape.key_dim + 2 * shape.value_dim);
}

/// For a token and a head. A fused kernel reads Q, K and V and writes the output. Before that, FlashKDA turns Q, K and
/// the decays into three prepared tensors, and only those bytes add to its time. FLA's stages pass over K and its like
/// seven times and over V and its like six, write and read each chunk's state, and hold the scores in fp32 and then
/// inverted in 16 bits. KDA's also pass five times over the fp32 decays, and keep decayed copies of Q and K.
double delta_bytes(const DeltaRuleShape& shape) {
  const double keys = 2.0 * shape.key_dim;
  const double values = 2.0 * shape.value_dim;
  if (shape.fused) return shape.channel_decay ? 6 * keys : 2 * (keys + values);
  const double staged = 7 * keys + 6 * values + keys * values / delta_chunk + 12.0 * delta_chunk;
  return staged + (shape.channel_decay ? 14 * keys : 0);
}

}  // namespace

KernelFamily family_of(const DeltaRuleShape& shape) {
  if (shape.length == 1) return KernelFamily::delta_decode;
  if (!shape.fused) return KernelFamily::delta_chunked;
  return shape.channel_decay ? KernelFamily::kda_fused : KernelFamily::gated_delta_fused;
}
KernelFamily family_of(const IndexShape& shape) {
  return shape.q_len == 1 ? KernelFamily::index_decode : KernelFamily::index_scores;
}
KernelFamily family_of(const TopKShape& /*shape*/) { return KernelFamily::index_top_k; }
KernelFamily family_of(const SparseAttentionShape& /*shape*/) { return KernelFamily::sparse_attention; }

ShapeKey key_of(const DeltaRuleShape& shape) {
  return {key_product(shape.batch, shape.heads), shape.length, std::int64_t{shape.key_dim} * shape.value_dim,
          shape.channel_decay, shape.batch};
}
ShapeKey key_of(const IndexShape& shape) {
  return {key_product(shape.batch, shape.q_len), shape.keys, std::int64_t{shape.heads} * shape.dim,
          bits_of(shape.type)};
}
ShapeKey key_of(const TopKShape& shape) { return {shape.rows, shape.keys}; }
ShapeKey key_of(const SparseAttentionShape& shape) {
  return {shape.queries, shape.keys, shape.heads / shape.kv_heads, shape.dim_qk, shape.kv_heads};
}

double peak_seconds(const Gpu& gpu, const DeltaRuleShape& shape) {
  return delta_flops(shape) * shape.batch * shape.length * shape.heads / gpu.peak_flops_per_s;
}
double peak_seconds(const Gpu& gpu, const IndexShape& shape) {
  return 2.0 * shape.batch * shape.q_len * shape.keys * shape.heads * shape.dim / peak_flops_per_s(gpu, shape.type);
}
double peak_seconds(const Gpu& /*gpu*/, const TopKShape& /*shape*/) { return 0; }
double peak_seconds(const Gpu& gpu, const SparseAttentionShape& shape) {
  return 2.0 * shape.queries * shape.keys * shape.heads * (shape.dim_qk + shape.dim_v) / gpu.peak_flops_per_s;
}

double forward_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const DeltaRuleShape& shape) {
  const double heads = 1.0 * shape.batch * shape.heads;
  const double state = 1.0 * shape.key_dim * shape.value_dim;
  if (shape.length == 1)
    return fit.launch_s +
           streaming_seconds(gpu, 2 * heads * state * bytes_of(shape.state_type), fit.bandwidth_efficiency);

  // A head's chunks follow one another on one SM. piece_s is for the usual state of 128 x 128.
  const double chunks = ceil_div(shape.length, delta_chunk);
  const double chunk_s = fit.piece_s * state / (128 * 128) / load.clock;
  const double bytes = heads * chunks * delta_chunk * delta_bytes(shape);
  if (shape.fused) {
    const double walk_s = (chunks + fit.tile_depth / delta_chunk) * chunk_s * rounds_of(heads, gpu, fit);
    // FlashKDA prepares every chunk in a kernel of its own before the walk.
    if (shape.channel_decay) return fit.launch_s + walk_s + streaming_seconds(gpu, bytes, fit.bandwidth_efficiency);
    return fit.launch_s + std::max(walk_s, bytes / gpu.memory_bytes_per_s);
  }
  // Only the stage that passes the state on is serial. The others spread their chunks over all the SMs.
  return fit.launch_s + chunks * chunk_s * std::max(1.0, heads / gpu.sms) +
         streaming_seconds(gpu, bytes, fit.bandwidth_efficiency);
}

double forward_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load, const IndexShape& shape) {
  if (shape.q_len == 1) {
    const double key_bytes = 1.0 * shape.batch * shape.keys * shape.dim * bytes_of(shape.type);
    return fit.launch_s +
           std::max(streaming_seconds(gpu, key_bytes, fit.bandwidth_efficiency), peak_seconds(gpu, shape) / load.clock);
  }
  return products_seconds(peak_seconds(gpu, shape), shape.keys, fit, load);
}

double forward_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad /*load*/, const TopKShape& shape) {
  // One SM walks each row, so a few long rows do not use the bandwidth.
  const double row_s = fit.piece_s * shape.keys / 1024;
  return fit.launch_s + std::max(row_s, streaming_seconds(gpu, 4.0 * shape.rows * (shape.keys + fit.tile_depth),
                                                          fit.bandwidth_efficiency));
}

double forward_seconds(const Gpu& gpu, const KernelCoefficients& fit, KernelLoad load,
                       const SparseAttentionShape& shape) {
  // Queries that picked the same block can fill a tile together.
  SparseAttentionShape padded = shape;
  if (shape.block < sparse_tile_heads)
    padded.heads = round_up(shape.heads / shape.kv_heads, sparse_tile_heads) * shape.kv_heads;
  return products_seconds(peak_seconds(gpu, padded), shape.keys, fit, load);
}

}  // namespace ringsim
