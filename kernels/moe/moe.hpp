#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/device/side_streams.hpp"
#include "kernels/gemm/gemm.hpp"
#include "kernels/moe_operands.hpp"

namespace ringsim::cuda {

/// The forward pass of an MoE layer. `hidden` and `width` must be multiples of 8. The calls share scratch memory, so
/// give each stream its own object.
class Moe {
 public:
  explicit Moe(const MoeShape& shape);

  void route(std::int64_t tokens, const RouteOperands<Bf16>& operands, Stream stream);
  void permute(std::int64_t tokens, const PermuteOperands<Bf16>& operands, Stream stream);
  /// Runs the offsets.size() - 1 experts whose weights are given, each on its rows, with one GEMM an expert. As in
  /// Transformer Engine, the GEMMs take turns on four streams, so that small ones fill the GPU together.
  void experts(const std::vector<std::int32_t>& offsets, const ExpertsOperands<Bf16>& operands, Stream stream);
  void combine(std::int64_t tokens, const CombineOperands<Bf16>& operands, Stream stream);

  /// Waits for the stream after the permutation, since the host needs each expert's row count.
  void layer(std::int64_t tokens, const MoeOperands<Bf16>& operands, Stream stream);

 private:
  MoeShape shape_;
  Gemm gemm_;
  SideStreams side_streams_;
  std::array<Gemm, SideStreams::count> side_gemms_;
  Buffer<std::int32_t> chunk_counts_, chosen_, row_of_slot_, offsets_;
  Buffer<float> gates_, mix_logits_;
  Buffer<Bf16> projected_, activated_, rows_, expert_out_;
};

}  // namespace ringsim::cuda
