#pragma once

#include <cstdint>

namespace ringsim {

// Searches try contexts of eight significant bits, so neighbours differ by under 1% and every power of two is one.

inline constexpr int grid_indices_per_doubling = 128;

constexpr std::int64_t grid_context(int index) { return std::int64_t{128 + index % 128} << (index / 128); }

/// The index of max_context.
inline constexpr int last_grid_index = 29 * 128;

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

/// The same, but quicker where the answer is near `first`, and without trying anything far beyond it.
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
