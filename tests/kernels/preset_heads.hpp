#pragma once

#include <array>
#include <compare>
#include <ostream>

namespace ringsim::test {

/// A head size, and the masks that it is used with.
struct PresetHeads {
  int dim_qk = 0;
  int dim_v = 0;
  bool causal = false;
  bool windowed = false;

  auto operator<=>(const PresetHeads&) const = default;
};

inline void PrintTo(const PresetHeads& heads, std::ostream* out) {
  *out << heads.dim_qk << "_" << heads.dim_v << (heads.causal ? "_causal" : "") << (heads.windowed ? "_windowed" : "");
}

/// Those of the model presets' dense attention, as a test of model_tests ensures. cudnn_tests builds their plans.
inline constexpr std::array<PresetHeads, 6> preset_heads{{{32, 32, true, false},
                                                          {64, 64, true, true},
                                                          {96, 96, true, true},
                                                          {128, 128, true, true},
                                                          {192, 128, true, true},
                                                          {256, 256, true, true}}};

}  // namespace ringsim::test
