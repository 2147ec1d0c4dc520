#pragma once

#include <array>

#include "sim/core/names.hpp"

namespace ringsim {

/// Which tokens each of a ring's P ranks owns: a run, every P-th token, or pieces r and 2P-1-r of 2P.
enum class TokenLayout { contiguous, striped, zigzag };
template <>
inline constexpr auto enum_names<TokenLayout> = std::array{"contiguous", "striped", "zigzag"};

/// How queries meet the keys and values of other ranks.
enum class Exchange { pass_kv, all_gather, pass_q };
template <>
inline constexpr auto enum_names<Exchange> = std::array{"pass_kv", "all_gather", "pass_q"};

/// How the gradients of K and V reach their owner in a ring's backward pass.
enum class RingGradients {
  trailing,  // they follow their block one step behind, and a last, exposed hop takes them home
  reversed,  // the ring runs the other way from the block that came last, and so ends on the rank's own
};
template <>
inline constexpr auto enum_names<RingGradients> = std::array{"trailing", "reversed"};

/// How a ring's hops are handed to NCCL.
enum class RingSends {
  batched,       // a rank's send and receive are one kernel of the ring's communicator
  apart,         // the same, with K and V as two messages
  concatenated,  // the same, with K and V copied into one message at each step
  pairs,         // each is a kernel of its own, and each pair of neighbours has a communicator of two ranks
};
template <>
inline constexpr auto enum_names<RingSends> = std::array{"batched", "apart", "concatenated", "pairs"};

}  // namespace ringsim
