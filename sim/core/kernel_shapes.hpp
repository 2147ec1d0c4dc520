#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <variant>

#include "sim/core/names.hpp"

namespace ringsim {

/// mxfp8 and fp4 have a scale for each block of 32 or 16 values, which the tensor cores apply.
enum class DataType { bf16, fp16, fp8, fp32, mxfp8, fp4 };
template <>
inline constexpr auto enum_names<DataType> = std::array{"bf16", "fp16", "fp8", "fp32", "mxfp8", "fp4"};

/// Of a value, without its share of any scale.
constexpr int bits_of(DataType type) {
  if (type == DataType::fp4) return 4;
  if (type == DataType::fp8 || type == DataType::mxfp8) return 8;
  return type == DataType::fp32 ? 32 : 16;
}

/// Rounded up, so not for fp4.
constexpr int bytes_of(DataType type) { return (bits_of(type) + 7) / 8; }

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
  int weight_bits = 0;  // of the k x n operand, where it is stored narrower than `type` and the kernel widens it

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
  int weight_bits = 0;     // as in GemmShape
  bool is_looped = false;  // each expert's product is a kernel of its own
  bool is_fused = false;   // an engine's kernel, which also sorts the tokens and sums their outputs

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

/// The gated delta rule, without its convolution and projections. A length of 1 is a decode step.
struct DeltaRuleShape {
  std::int64_t batch = 1;
  std::int64_t length = 0;
  int heads = 0;  // of values
  int key_dim = 0;
  int value_dim = 0;
  bool channel_decay = false;
  bool fused = false;  // an engine's prefill kernel, which keeps the state on the SM. Training takes FLA's, in stages
  DataType state_type = DataType::fp32;  // as a decode step reads and writes it

  auto operator<=>(const DeltaRuleShape&) const = default;
};

/// An indexer's heads score keys that they all share, and write one fp32 sum for each query and key.
struct IndexShape {
  std::int64_t batch = 1;
  std::int64_t q_len = 0;
  std::int64_t keys = 0;  // that a query scores, on average
  int heads = 0;
  int dim = 0;
  DataType type = DataType::fp8;

  auto operator<=>(const IndexShape&) const = default;
};

/// Picks the highest of each row of fp32 scores.
struct TopKShape {
  std::int64_t rows = 0;
  std::int64_t keys = 0;  // in a row, on average

  auto operator<=>(const TopKShape&) const = default;
};

/// Each query attends to keys of its own, which all of its heads share.
struct SparseAttentionShape {
  std::int64_t queries = 0;
  std::int64_t keys = 0;  // of each query
  int heads = 0;
  int kv_heads = 1;
  int dim_qk = 0;
  int dim_v = 0;
  int block = 1;  // consecutive keys in each pick

  auto operator<=>(const SparseAttentionShape&) const = default;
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

using KernelShape = std::variant<AttentionShape, GemmShape, MemoryShape, DecodeShape, ExpertsShape, ScanShape,
                                 GroupedGemmShape, DeltaRuleShape, IndexShape, TopKShape, SparseAttentionShape>;

}  // namespace ringsim
