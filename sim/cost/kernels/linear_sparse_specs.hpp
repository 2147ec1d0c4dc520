#pragma once

// What is fitted for the kernels of linear and sparse attention, and the columns of their keys.

#include <array>

#include "sim/cost/kernels/kernel_fits.hpp"

namespace ringsim {

inline constexpr std::array delta_chunked_specs{
    CoefficientSpec{"launch_s", &KernelCoefficients::launch_s, 4e-5, 0.1, 2},
    CoefficientSpec{"piece_s", &KernelCoefficients::piece_s, 5e-6, 0.1, 2}};
inline constexpr std::array delta_fused_specs = delta_chunked_specs;
inline constexpr std::array delta_decode_specs{
    CoefficientSpec{"launch_s", &KernelCoefficients::launch_s, 4e-6, 0.1, 2},
    CoefficientSpec{"bandwidth_efficiency", &KernelCoefficients::bandwidth_efficiency, 0.8, 1, 2}};
inline constexpr std::array index_scores_specs{
    CoefficientSpec{"launch_s", &KernelCoefficients::launch_s, 5e-6, 0.1, 2},
    CoefficientSpec{"efficiency", &KernelCoefficients::efficiency, 0.5, 1, 10}};
inline constexpr std::array index_decode_specs = index_scores_specs;
inline constexpr std::array top_k_specs = delta_decode_specs;
inline constexpr std::array sparse_attention_specs = index_scores_specs;

inline constexpr std::array<KeyColumn, 5> delta_columns{
    {{"all_heads", 1}, {"length", 1}, {"state", 2}, {"channel_decay", 3}, {"batch", 0}}};
inline constexpr std::array<KeyColumn, 4> index_columns{{{"queries", 1}, {"keys", 1}, {"width", 2}, {"bits", 3}}};
inline constexpr std::array<KeyColumn, 2> top_k_columns{{{"rows", 1}, {"keys", 1}}};
inline constexpr std::array<KeyColumn, 5> sparse_attention_columns{
    {{"queries", 1}, {"keys", 1}, {"heads_per_kv_head", 2}, {"dim_qk", 3}, {"kv_heads", 0}}};

}  // namespace ringsim
