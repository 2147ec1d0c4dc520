#include "kernels/attention/packing.hpp"

#include <type_traits>

#include "kernels/device/launch.cuh"
#include "kernels/device/packs.cuh"

namespace ringsim::cuda {
namespace {

RINGSIM_HOST_DEVICE std::int64_t sequence_of_row(const RaggedRows& rows, std::int64_t row) {
  std::int64_t first = 0;
  for (std::int64_t end = rows.sequences; end - first > 1;) {
    const std::int64_t middle = (first + end) / 2;
    if (rows.starts[middle] <= row) {
      first = middle;
    } else {
      end = middle;
    }
  }
  return first;
}

/// Writes the side that is not const.
template <int Size, typename Ragged, typename Strided>
struct MoveRaggedRows {
  RaggedRows rows;
  std::int64_t width;
  std::int64_t padded_length;
  Ragged* ragged;
  View<Strided> strided;

  RINGSIM_HOST_DEVICE void operator()(std::int64_t index) const {
    const std::int64_t row = index / (width / Size);
    const std::int64_t column = index * Size - row * width;
    const std::int64_t sequence = sequence_of_row(rows, row);
    const std::int64_t token = row - rows.starts[sequence];
    Ragged* here = ragged + (padded_length == 0 ? index * Size : (sequence * width + column) * padded_length + token);
    Strided* there = strided.at(sequence % rows.batch, rows.first_tokens[sequence / rows.batch] + token) + column;
    if constexpr (std::is_const_v<Strided>) {
      move_pack<Pack<Ragged, Size>>(here, there);
    } else {
      move_pack<Pack<Strided, Size>>(there, here);
    }
  }
};

template <int Size, typename Ragged, typename Strided>
void move_ragged_rows(const RaggedRows& rows, std::int64_t width, std::int64_t padded_length, Ragged* ragged,
                      View<Strided> strided, Stream stream) {
  require_packs<Size>("attention", width, ragged, strided);
  for_each(rows.rows * width / Size, stream,
           MoveRaggedRows<Size, Ragged, Strided>{rows, width, padded_length, ragged, strided});
}

}  // namespace

void pack(const RaggedRows& rows, std::int64_t width, Bf16* to, View<const Bf16> from, Stream stream) {
  move_ragged_rows<bf16_pack>(rows, width, 0, to, from, stream);
}

void unpack(const RaggedRows& rows, std::int64_t width, View<Bf16> to, const Bf16* from, Stream stream) {
  move_ragged_rows<bf16_pack>(rows, width, 0, from, to, stream);
}

void pack(const RaggedRows& rows, StatisticsLayout layout, float* to, View<const float> lse, Stream stream) {
  move_ragged_rows<1>(rows, layout.heads, layout.padded_length, to, lse, stream);
}

void unpack(const RaggedRows& rows, StatisticsLayout layout, View<float> lse, const float* from, Stream stream) {
  move_ragged_rows<1>(rows, layout.heads, layout.padded_length, from, lse, stream);
}

}  // namespace ringsim::cuda
