#pragma once

// The causes that would each account for the gap between a measured step time and the prediction.

#include <optional>
#include <string>
#include <vector>

#include "sim/explain/suspects.hpp"
#include "sim/scenario/measured.hpp"

namespace ringsim {

/// A smaller gap, as a share of the prediction, is not explained: runs of one job differ by as much.
inline constexpr double least_gap = 0.02;

struct GapCause {
  Suspect suspect;
  Variation variation;
  std::optional<double> size;  // as in SizedSuspect
  double step_s = 0;           // under it
  double surprise = 0;         // the less, the likelier
  bool outlasts_changes = false;
  std::optional<PartSeconds> parts;  // that a trace of rank 0 would show
  std::string memory;                // a sentence, if it changes the peak
};

struct RuledOut {
  std::string name;
  std::string reason;  // a phrase
};

struct GapCauses {
  std::vector<GapCause> causes;       // a few, the likeliest first
  std::vector<GapCause> less_likely;  // the others that would, without their parts
  std::vector<RuledOut> ruled_out;    // as the only cause
  std::optional<PartSeconds> parts;   // of rank 0, as predicted
};

/// `measured` must have a step time.
GapCauses causes_of_gap(WhatIfs& what_ifs, const Measured& measured, const Runtime& runtime);

/// The measured peak over the predicted: of the tensors, or else of what the allocator reserves.
std::optional<double> memory_ratio(const Memory& memory, const Measured& measured);

}  // namespace ringsim
