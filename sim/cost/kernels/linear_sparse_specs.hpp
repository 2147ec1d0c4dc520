#pragma once

// What is fitted for the kernels of linear and sparse attention, and the columns of their keys.

#include <array>

#include "sim/cost/kernels/kernel_fits.hpp"

namespace ringsim {

// The typical values are those of Hopper's fits.

constexpr CoefficientSpec fitted_launch(double typical_s) {
  return {"launch_s", &KernelCoefficients::launch_s, typical_s, 0.1, 2};
}
constexpr CoefficientSpec fitted_piece(double typical_s) {
  return {"piece_s", &KernelCoefficients::piece_s, typical_s, 0.1, 2};
}
constexpr CoefficientSpec fitted_depth(double typical) {
  return {"tile_depth", &KernelCoefficients::tile_depth, typical, 1e5};
}
constexpr CoefficientSpec fitted_efficiency(double typical) {
  return {"efficiency", &KernelCoefficients::efficiency, typical, 1, 10};
}
constexpr CoefficientSpec fitted_bandwidth(double typical, double spread = 2) {
  return {"bandwidth_efficiency", &KernelCoefficients::bandwidth_efficiency, typical, 1, spread};
}

inline constexpr std::array delta_chunked_specs{fitted_launch(4e-5), fitted_piece(1e-6), fitted_bandwidth(0.6)};
inline constexpr std::array gated_delta_fused_specs{
    fitted_launch(8e-6), fitted_piece(3e-6), fitted_depth(64),
    CoefficientSpec{"last_wave", &KernelCoefficients::last_wave, 0.9, 1}};
inline constexpr std::array kda_fused_specs{fitted_launch(2e-5), fitted_piece(3e-6), fitted_bandwidth(0.5),
                                            CoefficientSpec{"last_wave", &KernelCoefficients::last_wave, 0.5, 1}};
inline constexpr std::array delta_decode_specs{fitted_launch(4e-6), fitted_bandwidth(0.8)};
inline constexpr std::array index_scores_specs{fitted_launch(4e-6), fitted_efficiency(0.45), fitted_depth(300)};
// Most GPUs were timed on one sequence, which says little of the bandwidth. An H800 reaches 80% on 64.
inline constexpr std::array index_decode_specs{fitted_launch(3.5e-6), fitted_bandwidth(0.8, 0.2)};
inline constexpr std::array top_k_specs{fitted_launch(4e-6), fitted_bandwidth(0.5), fitted_piece(2e-7),
                                        fitted_depth(3000)};
inline constexpr std::array sparse_attention_specs{fitted_launch(6e-6), fitted_efficiency(0.62), fitted_depth(100)};

inline constexpr std::array<KeyColumn, 5> delta_columns{
    {{"all_heads", 1}, {"length", 1}, {"state", 2}, {"channel_decay", 3}, {"batch", 0}}};
inline constexpr std::array<KeyColumn, 4> index_columns{{{"queries", 1}, {"keys", 1}, {"width", 2}, {"bits", 3}}};
inline constexpr std::array<KeyColumn, 2> top_k_columns{{{"rows", 1}, {"keys", 1}}};
inline constexpr std::array<KeyColumn, 5> sparse_attention_columns{
    {{"queries", 1}, {"keys", 1}, {"heads_per_kv_head", 2}, {"dim_qk", 3}, {"kv_heads", 0}}};

}  // namespace ringsim
