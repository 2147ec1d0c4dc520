#pragma once

#include "sim/predict/prediction.hpp"

namespace ringsim {

/// A timeline lists every pass of every micro-batch, so a step with more has none.
inline constexpr std::int64_t max_timeline_passes = 500'000;

bool has_timeline(const Prediction& prediction);

/// The distinct ranks of each stage that a timeline lists: `most`, or fewer on a very long ring.
int timeline_ranks(const Layout& layout, int most);

/// Sets prediction.timeline to that of the few ranks that a page draws, unless the step has none.
void add_page_timeline(Prediction& prediction, const Runtime& runtime);

/// A trace shows at most this many ranks.
inline constexpr int most_traced_ranks = 64;

/// Throws InputError if the step has none.
Timeline trace_timeline(const Prediction& prediction, const Runtime& runtime);

}  // namespace ringsim
