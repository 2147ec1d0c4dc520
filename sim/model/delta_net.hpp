#pragma once

#include "sim/model/pattern_letter.hpp"

namespace ringsim {

/// Linear attention by the gated delta rule: Gated DeltaNet or, with a decay for each channel, Kimi's KDA.
struct DeltaNet {
  static constexpr PatternLetter letter{'D', "delta-rule linear attention"};

  int key_heads = 0;
  int value_heads = 0;  // each has a state of key_dim x value_dim
  int key_dim = 128;
  int value_dim = 128;
  int conv = 4;
  bool channel_decay = false;
  bool full_rank_gate = false;  // KDA: one matrix gates the output, in place of a low-rank pair
  bool fp32_state = false;      // inference keeps the state in fp32

  bool operator==(const DeltaNet&) const = default;
};

}  // namespace ringsim
