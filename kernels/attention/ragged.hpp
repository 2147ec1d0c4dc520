#pragma once

#include <array>
#include <optional>

#include "kernels/attention/launches.hpp"
#include "kernels/attention/packing.hpp"
#include "kernels/device/device.hpp"

namespace ringsim::cuda {

/// Room for the tensors of a ragged launch that must be copied. The launches of one stream share it.
struct RaggedScratch {
  std::array<Buffer<Bf16>, SdpaProblem::tensors> tensors;
  Buffer<float> statistics;
};

/// A ragged batch with its tables on the device. cuDNN gets the form that Transformer Engine gives it: each tensor's
/// sequences end to end, and a gradient laid out like its tensor. What does not lie so already is copied.
class RaggedLaunch {
 public:
  /// Waits for the device.
  RaggedLaunch(const RaggedBatch& batch, std::int64_t sequences_per_block);

  void forward(const AttentionOperands<Bf16>& operands, Sdpa& sdpa, RaggedScratch& scratch, Stream stream) const;
  void backward(const AttentionBackwardOperands<Bf16>& operands, Sdpa& sdpa, RaggedScratch& scratch,
                Stream stream) const;

 private:
  /// The blocks' ranges of the queries, of the keys or of the keys' gradients.
  struct Ranges {
    Ranges(const RaggedBatch& batch, std::int64_t sequences_per_block, std::int64_t PlacedBlock::* begin,
           std::int64_t PlacedBlock::* length);

    /// Where each sequence starts in a ragged tensor of this width, and where the last one ends.
    Buffer<std::int64_t> offsets(std::int64_t width) const;

    std::vector<std::int64_t> host_starts;
    Buffer<std::int64_t> starts, first_tokens;
    Buffer<std::int32_t> lengths;
    RaggedRows rows;
    std::optional<std::int64_t> first_of_one_run;  // if they lie end to end
  };
  class Call;

  SdpaProblem problem_;
  Ranges queries_, keys_, key_gradients_;
  Buffer<std::int64_t> q_offsets_, k_offsets_, v_offsets_, out_offsets_, statistics_offsets_;
};

}  // namespace ringsim::cuda
