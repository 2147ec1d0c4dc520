#pragma once

#include <array>
#include <compare>
#include <memory>
#include <string>

#include "kernels/device/stream.hpp"
#include "sim/core/kernel_shapes.hpp"

namespace ringsim::cuda {

/// A ragged batch has sequences of any lengths, end to end. Its shape gives only bounds: on the sequences, and on the
/// tokens of all of them or, where the statistics are padded, of each.
enum class SdpaLayout { dense, ragged, ragged_with_padded_statistics };

/// cuDNN's backward for sm_8x and sm_12x cannot read ragged statistics.
constexpr SdpaLayout ragged_layout_for(int compute_capability) {
  const int major = compute_capability / 10;
  return major == 8 || major == 12 ? SdpaLayout::ragged_with_padded_statistics : SdpaLayout::ragged;
}

/// What a cuDNN plan depends on. The tensors are bf16 [batch][token][head][dim], but for the statistics: the
/// log-sum-exp in fp32, as [batch][head][query] or, where they are ragged, [query][head].
struct SdpaProblem {
  enum Kind { inference, forward, backward };
  enum Tensor { q, k, v, out, statistics, d_out, dq, dk, dv, tensors };
  /// Of a ragged batch. Lengths are int32. Offsets are int64, count elements, end with the total, and serve a tensor's
  /// gradient too.
  enum Table {
    q_lengths = tensors,
    kv_lengths,
    q_offsets,
    k_offsets,
    v_offsets,
    out_offsets,
    statistics_offsets,
    operands
  };

  struct Strides {
    std::int64_t batch = 0;
    std::int64_t token = 0;

    auto operator<=>(const Strides&) const = default;
  };

  Kind kind = forward;
  AttentionShape shape;
  std::array<Strides, tensors> strides{};
  SdpaLayout layout = SdpaLayout::dense;
  /// Where masks are aligned. On squares the top left is the same, and more of cuDNN's versions support it.
  bool bottom_right = shape.q_len != shape.kv_len && (shape.mask == Mask::causal || shape.window > 0);

  auto operator<=>(const SdpaProblem&) const = default;
};

/// With no gaps between tokens or sequences.
inline SdpaProblem packed_problem(SdpaProblem::Kind kind, const AttentionShape& shape) {
  SdpaProblem problem{kind, shape};
  const auto lay_out = [&](int tensor, int gradient, std::int64_t tokens, std::int64_t heads, int dim) {
    problem.strides[tensor] = problem.strides[gradient] = {tokens * heads * dim, heads * dim};
  };
  lay_out(SdpaProblem::q, SdpaProblem::dq, shape.q_len, shape.heads, shape.dim_qk);
  lay_out(SdpaProblem::k, SdpaProblem::dk, shape.kv_len, shape.kv_heads, shape.dim_qk);
  lay_out(SdpaProblem::v, SdpaProblem::dv, shape.kv_len, shape.kv_heads, shape.dim_v);
  lay_out(SdpaProblem::out, SdpaProblem::d_out, shape.q_len, shape.heads, shape.dim_v);
  return problem;
}

/// Null for the operands that the problem does not have.
using SdpaPointers = std::array<const void*, SdpaProblem::operands>;

/// cuDNN's scaled dot-product attention, with its plans cached. Attention fits any block to its rules.
class Sdpa {
 public:
  Sdpa();
  ~Sdpa();

  /// Throws Unsupported with cuDNN's reason.
  void run(const SdpaProblem& problem, const SdpaPointers& pointers, Stream stream);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Builds the plan for a GPU that is described in cuDNN's own JSON, and returns the bytes of its workspace. Throws
/// Unsupported. Needs no GPU, only a libcuda.so.1 that pretends to load kernels.
std::int64_t build_sdpa_plan(const SdpaProblem& problem, int compute_capability, const std::string& device_json);

}  // namespace ringsim::cuda
