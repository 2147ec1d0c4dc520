#pragma once

#include <span>
#include <vector>

#include "kernels/attention/ragged.hpp"
#include "kernels/device/device.hpp"
#include "kernels/operands.hpp"
#include "sim/core/kernel_shapes.hpp"

namespace ringsim::cuda {

/// Block attention in bf16, whatever the shape's `type`, through cuDNN. Head sizes must be multiples of 8.
///
/// The first call with a shape and strides builds a plan, which can take a second, and may allocate, which waits for
/// the device: warm up before timing. The calls share a workspace, so give each stream its own object.
class Attention {
 public:
  explicit Attention(SdpaLayout ragged_layout = ragged_layout_for(compute_capability()));

  void forward(AttentionShape shape, const AttentionOperands<Bf16>& operands, Stream stream);
  void backward(AttentionShape shape, const AttentionBackwardOperands<Bf16>& operands, Stream stream);

  /// Ranges of the operands' tokens, such as packed documents leave. Many of one mask are one launch, with a plan that
  /// other lengths share. No query may be in two blocks. dK and dV get each block's keys in turn.
  void forward(const AttentionShape& heads, std::span<const AttentionBlock> blocks,
               const AttentionOperands<Bf16>& operands, Stream stream);
  void backward(const AttentionShape& heads, std::span<const AttentionBlock> blocks,
                const AttentionBackwardOperands<Bf16>& operands, Stream stream);

  /// One query a sequence, with no log-sum-exp. With values_in_keys, pass the keys as `v` too.
  void decode(const DecodeShape& shape, const AttentionOperands<Bf16>& operands, Stream stream);

 private:
  struct KnownBlocks {
    AttentionShape heads;
    std::vector<AttentionBlock> blocks;
    std::vector<PlacedBlock> dense;
    std::vector<RaggedLaunch> ragged;
  };

  const KnownBlocks& known(const AttentionShape& heads, std::span<const AttentionBlock> blocks);

  SdpaLayout ragged_layout_;
  Sdpa sdpa_;
  std::vector<KnownBlocks> known_blocks_;
  RaggedScratch ragged_scratch_;
  Buffer<float> statistics_;
  Buffer<Bf16> staging_, second_gradients_;
};

}  // namespace ringsim::cuda
