#pragma once

#include <array>

#include "sim/core/names.hpp"

namespace ringsim {

/// What a tensor is for, as a result itemises memory.
enum class MemoryItem {
  weights,
  gradients,
  optimizer,
  gathered_weights,  // and whole gradients, on their way to being reduced
  activations,       // kept for backward
  working_layer,     // the running layer's recomputed activations, and its temporaries
  ring_buffers,
  logits,             // of the loss, or of an engine's sampler
  kv_cache,           // with the state of recurrent layers
  framework_buffers,  // rotary tables, masks and a pipeline's buffers
};
template <>
inline constexpr auto enum_names<MemoryItem> =
    std::array{"weights",       "gradients",    "optimizer", "gathered_weights", "activations",
               "working_layer", "ring_buffers", "logits",    "kv_cache",         "framework_buffers"};

}  // namespace ringsim
