#pragma once

#include <compare>
#include <cstdint>

#include "sim/core/kernel_shapes.hpp"

namespace ringsim {

/// Which of the keys that the mask keeps a query meets.
struct KeyReach {
  std::int64_t window = 0;  // 0: the whole document
  bool chunked = false;     // the window is a fixed chunk
  int pooled = 1;           // tokens in each key; a query meets only the keys that are complete
  std::int64_t picks = 0;   // the most keys that it meets; 0: all

  auto operator<=>(const KeyReach&) const = default;
};

/// (query, key) pairs of the last `queries` tokens of a document of `length`.
double pairs_within(const KeyReach& reach, Mask mask, std::int64_t queries, std::int64_t length);

}  // namespace ringsim
