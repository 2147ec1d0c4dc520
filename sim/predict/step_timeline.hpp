#pragma once

#include <vector>

#include "sim/predict/prediction.hpp"

namespace ringsim {

/// A timeline lists every pass of every micro-batch, so a step with more has none.
inline constexpr std::int64_t max_timeline_passes = 500'000;

bool has_timeline(const Prediction& prediction);

/// Of at most `most_ranks` distinct ranks in each stage, and fewer on a very long ring. Throws InputError unless
/// has_timeline().
Timeline timeline_for(const Prediction& prediction, int most_ranks);

struct KeptActivations {
  double time_s = 0;
  double bytes = 0;
};

/// What the fullest GPU keeps for backward: it grows as each layer's forward pass starts, and shrinks as its backward
/// pass ends.
std::vector<KeptActivations> kept_activations(const Prediction& prediction, const Timeline& timeline);

}  // namespace ringsim
