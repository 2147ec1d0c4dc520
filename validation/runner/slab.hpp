#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/operands.hpp"
#include "sim/core/kernel_shapes.hpp"

namespace ringsim::runner {

/// A [token][sequence][column] tensor in a device's memory, or a part of one. Tokens are outermost so that a range of
/// them can be sent as it lies.
struct Slab {
  std::byte* data = nullptr;
  DataType type = DataType::fp32;  // or bf16
  std::int64_t tokens = 0;
  std::int64_t batch = 1;
  std::int64_t width = 0;
  std::int64_t stride = 0;           // the width of the whole tensor
  std::int64_t sequence_stride = 0;  // above 0 only from as_sequences()

  Slab rows(std::int64_t first, std::int64_t count) const {
    return {data + first * token_stride() * bytes_of(type), type, count, batch, width, stride, sequence_stride};
  }
  Slab columns(std::int64_t first, std::int64_t count) const {
    return {data + first * bytes_of(type), type, tokens, batch, count, stride, sequence_stride};
  }
  /// The tokens of a slab with a batch of 1, as so many sequences that lie one after another.
  Slab as_sequences(std::int64_t count) const {
    return {data, type, tokens / count, count, width, stride, tokens / count * stride};
  }
  Slab row_part(int index, int parts) const { return rows(index * (tokens / parts), tokens / parts); }
  Slab column_part(int index, int parts) const { return columns(index * (width / parts), width / parts); }

  std::int64_t token_stride() const { return sequence_stride > 0 ? stride : batch * stride; }
  std::int64_t elements() const { return tokens * batch * width; }
  std::int64_t bytes() const { return elements() * bytes_of(type); }
  Extent extent(int heads = 1) const { return {batch, tokens, heads, static_cast<int>(width / heads)}; }

  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
  template <typename T>
  View<T> view() const {
    return {as<T>(), sequence_stride > 0 ? sequence_stride : stride, token_stride()};
  }
};

/// Calls visit(view) with the element type that the slab has.
template <typename Visit>
void with_view(const Slab& slab, const Visit& visit) {
  if (slab.type == DataType::fp32) {
    visit(slab.view<float>());
  } else {
    visit(slab.view<Bf16>());
  }
}

}  // namespace ringsim::runner
