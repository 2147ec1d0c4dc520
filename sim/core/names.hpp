#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <string_view>

#include "sim/core/errors.hpp"

namespace ringsim {

/// Specialise as an array of the names that users write, in the enum's order.
template <typename Enum>
inline constexpr auto enum_names = nullptr;

template <typename Enum>
inline constexpr auto enum_values = [] {
  std::array<Enum, enum_names<Enum>.size()> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}();

template <typename Enum>
std::string name_of(Enum value) {
  return enum_names<Enum>.at(static_cast<std::size_t>(value));
}

inline std::string lower_case(std::string_view text) {
  std::string lowered(text);
  std::transform(lowered.begin(), lowered.end(), lowered.begin(), [](unsigned char c) { return std::tolower(c); });
  return lowered;
}

/// Accepts any letter case, and hyphens for underscores. Throws InputError with the choices.
template <typename Enum>
Enum parse_enum(std::string_view text) {
  std::string wanted = lower_case(text);
  std::replace(wanted.begin(), wanted.end(), '-', '_');
  std::string choices;
  for (std::size_t i = 0; i < enum_names<Enum>.size(); ++i) {
    if (wanted == enum_names<Enum>[i]) return static_cast<Enum>(i);
    choices.append(i == 0 ? "" : ", ").append(enum_names<Enum>[i]);
  }
  throw InputError("'" + std::string(text) + "' is not one of " + choices);
}

}  // namespace ringsim
