#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>

namespace ringsim {

/// A hash that stands for what it was made from.
using Colour = std::uint64_t;

/// SplitMix64's finaliser, so that sums of colours do not collide.
constexpr Colour mixed(Colour first, Colour second = 0) {
  Colour value = first * 0x9e3779b97f4a7c15 + second + 0x632be59bd9b4e019;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

constexpr Colour colour_of(std::initializer_list<double> values) {
  Colour colour = 0;
  for (const double value : values) colour = mixed(colour, std::bit_cast<Colour>(value));
  return colour;
}

}  // namespace ringsim
