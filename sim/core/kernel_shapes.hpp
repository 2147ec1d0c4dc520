#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <variant>

#include "sim/core/names.hpp"

namespace ringsim {

enum class DataType { bf16, fp16, fp8, fp32 };
template <>
inline constexpr auto enum_names<DataType> = std::array{"bf16", "fp16", "fp8", "fp32"};

constexpr int bytes_of(DataType type) {
  if (type == DataType::fp8) return 1;
  return type == DataType::fp32 ? 4 : 2;
}

enum class Pass { forward, backward };

enum class Mask { none, causal };
template <>
inline constexpr auto enum_names<Mask> = std::array{"none", "causal"};

/// Whose attention kernel runs. `torch` is PyTorch's own flash operator.
enum class AttentionKernel { cudnn, fa2, fa3, fa4, torch };
template <>
inline constexpr auto enum_names<AttentionKernel> = std::array{"cudnn", "fa2", "fa3", "fa4", "torch"};

/// One attention kernel. Masks are aligned to the bottom right: query i's diagonal key is d = i + kv_len - q_len.
/// A causal mask hides the keys after d; a window w hides those before d - w + 1, with or without a causal mask.
struct AttentionShape {
  std::int64_t batch = 1;
  std::int64_t q_len = 0;
  std::int64_t kv_len = 0;
  int heads = 0;
  int kv_heads = 0;
  int dim_qk = 0;
  int dim_v = 0;
  Mask mask = Mask::none;
  std::int64_t window = 0;  // 0: none
  DataType type = DataType::bf16;

  auto operator<=>(const AttentionShape&) const = default;
};

/// Unmasked (query, key) pairs of one head of one sequence.
double unmasked_pairs(const AttentionShape& shape);

/// FLOPs of the unmasked pairs. Backward counts five products, since a flash kernel rebuilds the scores.
double executed_flops(const AttentionShape& shape, Pass pass);

/// (m x k)(k x n), `batch` times.
struct GemmShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
  DataType type = DataType::bf16;

  auto operator<=>(const GemmShape&) const = default;
};

constexpr double executed_flops(const GemmShape& shape) { return 2.0 * shape.batch * shape.m * shape.n * shape.k; }

/// One new token of each sequence attending to its cache. Absorbed MLA has one KV head whose values are part of its
/// keys.
struct DecodeShape {
  std::int64_t batch = 1;
  std::int64_t kv_len = 0;
  int heads = 0;
  int kv_heads = 0;
  int dim_qk = 0;
  int dim_v = 0;
  bool values_in_keys = false;
  DataType cache_type = DataType::bf16;

  auto operator<=>(const DecodeShape&) const = default;
};

/// The forward pass of one GPU's routed experts: up projection, activation and down projection.
struct ExpertsShape {
  std::int64_t rows = 0;  // routed tokens over all of this GPU's experts
  int experts = 0;        // those that receive a token
  int hidden = 0;
  int width = 0;
  bool gated = true;
  DataType type = DataType::bf16;

  auto operator<=>(const ExpertsShape&) const = default;
};

/// The convolution and selective scan of a Mamba layer, without its projections. A length of 1 is a decode step.
struct ScanShape {
  int version = 2;  // Mamba-1 or Mamba-2
  std::int64_t batch = 1;
  std::int64_t length = 0;
  int inner = 0;  // channels: heads x head size
  int state = 0;
  int groups = 1;
  int chunk = 256;

  auto operator<=>(const ScanShape&) const = default;
};

/// An elementwise kernel or a copy.
struct MemoryShape {
  double bytes = 0;  // read plus written

  auto operator<=>(const MemoryShape&) const = default;
};

/// One product for each of `each.batch` experts, in one launch. Always the forward shape, whatever the pass.
struct GroupedGemmShape {
  GemmShape each;

  auto operator<=>(const GroupedGemmShape&) const = default;
};

using KernelShape =
    std::variant<AttentionShape, GemmShape, MemoryShape, DecodeShape, ExpertsShape, ScanShape, GroupedGemmShape>;

}  // namespace ringsim
