#pragma once

#include <cstdint>

#include "sim/workload/memory_item.hpp"

namespace ringsim {

/// When a tensor of an op is made, and when it is freed. Each is a bit, so that several make a set.
enum class Lifetime : std::uint8_t {
  saved = 1,              // from the op's forward pass to the end of its backward pass, unless recomputation drops it
  saved_output = 2,       // the same, but for the ops after it, so freed as its own backward pass starts
  temporary = 4,          // an input or output in inference, and its gradient in training
  forward = 8,            // while the op's forward pass runs
  backward = 16,          // while its backward pass runs
  rest_of_backward = 32,  // from then until the unit's gradients are reduced
  whole_backward = 64,    // from the start of the unit's backward pass until then
};

constexpr Lifetime operator|(Lifetime some, Lifetime others) {
  return static_cast<Lifetime>(static_cast<std::uint8_t>(some) | static_cast<std::uint8_t>(others));
}
constexpr bool is_among(Lifetime some, Lifetime others) {
  return (static_cast<std::uint8_t>(some) & static_cast<std::uint8_t>(others)) != 0;
}
inline constexpr Lifetime saved_lifetimes = Lifetime::saved | Lifetime::saved_output;

struct LayerTensor {
  const char* name = "";
  double bytes = 0;
  Lifetime lifetime = Lifetime::saved;
  MemoryItem item = MemoryItem::working_layer;  // or `activations`, for as long as it is kept for backward
  int pieces = 1;                               // equal tensors that these bytes are allocated as

  constexpr LayerTensor as(MemoryItem other) const { return {name, bytes, lifetime, other, pieces}; }
  constexpr LayerTensor times(int copies) const { return {name, copies * bytes, lifetime, item, copies * pieces}; }
};

constexpr LayerTensor saved(const char* name, double bytes) { return {name, bytes, Lifetime::saved}; }
constexpr LayerTensor saved_output(const char* name, double bytes) { return {name, bytes, Lifetime::saved_output}; }
constexpr LayerTensor temporary(const char* name, double bytes) { return {name, bytes, Lifetime::temporary}; }
constexpr LayerTensor in_forward(const char* name, double bytes) { return {name, bytes, Lifetime::forward}; }
constexpr LayerTensor in_backward(const char* name, double bytes) { return {name, bytes, Lifetime::backward}; }

}  // namespace ringsim
