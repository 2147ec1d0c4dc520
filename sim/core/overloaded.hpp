#pragma once

namespace ringsim {

/// A visitor made of one lambda for each alternative.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace ringsim
