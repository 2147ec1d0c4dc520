#pragma once

#include <cstdint>

#include "kernels/device/stream.hpp"
#include "kernels/operands.hpp"

/// Between ranges of a tensor's tokens and a ragged tensor, which holds them end to end.
namespace ringsim::cuda {

/// Sequence s of the ragged tensor is range s / batch, of sequence s % batch of the other. The arrays are the device's.
struct RaggedRows {
  const std::int64_t* starts = nullptr;        // each sequence's first row in the ragged tensor
  const std::int64_t* first_tokens = nullptr;  // each range's in the other
  std::int64_t sequences = 0;
  std::int64_t batch = 1;
  std::int64_t rows = 0;
};

/// `width` must be a multiple of 8.
void pack(const RaggedRows& rows, std::int64_t width, Bf16* to, View<const Bf16> from, Stream stream);
void unpack(const RaggedRows& rows, std::int64_t width, View<Bf16> to, const Bf16* from, Stream stream);

/// cuDNN's statistics are [row][head], or with a `padded_length` [sequence][head][token].
struct StatisticsLayout {
  int heads = 0;
  std::int64_t padded_length = 0;
};

void pack(const RaggedRows& rows, StatisticsLayout layout, float* to, View<const float> lse, Stream stream);
void unpack(const RaggedRows& rows, StatisticsLayout layout, View<float> lse, const float* from, Stream stream);

}  // namespace ringsim::cuda
