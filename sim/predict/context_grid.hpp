#pragma once

#include <cstdint>

namespace ringsim {

// Searches try contexts of eight significant bits, so neighbours differ by under 1% and every power of two is one.

inline constexpr int grid_indices_per_doubling = 128;

constexpr std::int64_t grid_context(int index) {
  return std::int64_t{grid_indices_per_doubling + index % grid_indices_per_doubling}
         << (index / grid_indices_per_doubling);
}

/// The index of max_context.
inline constexpr int last_grid_index = 29 * grid_indices_per_doubling;

/// The last index from `first` to `last` that passes, where none passes after one that fails; first - 1 if none does.
template <typename Test>
int last_passing(int first, int last, Test passes) {
  while (first <= last) {
    const int middle = first + (last - first) / 2;
    if (passes(middle)) {
      first = middle + 1;
    } else {
      last = middle - 1;
    }
  }
  return last;
}

/// The first index whose context is longer.
inline int grid_index_above(std::int64_t context) {
  return last_passing(0, last_grid_index, [&](int index) { return grid_context(index) <= context; }) + 1;
}

/// The same as last_passing, but quicker where the answer is near `first`, and without trying anything far beyond it.
template <typename Test>
int last_passing_upwards(int first, int last, Test passes) {
  constexpr int longest_stride = 256;
  for (int stride = 1; first + stride - 1 <= last; stride = stride < longest_stride ? 4 * stride : stride) {
    if (!passes(first + stride - 1)) return last_passing(first, first + stride - 2, passes);
    first += stride;
  }
  return last_passing(first, last, passes);
}

}  // namespace ringsim
