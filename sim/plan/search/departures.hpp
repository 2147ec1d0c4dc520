#pragma once

#include <vector>

#include "sim/plan/search/search_space.hpp"

namespace ringsim {

/// An option that the user did not ask for is one more thing that can go wrong in the real run, so it must gain this.
/// The options are what refinements add: speed-ups, uneven stages and partial recomputation.
inline constexpr double option_gain = 1e-2;

/// What a candidate's time is multiplied by for all in which it departs from `plain`, so that a near tie goes to the
/// plainer job.
double handicap_of(const Job& job, const Candidate& candidate, const Candidate& plain);

/// With each one of its options put back as in `plain`.
std::vector<Candidate> with_one_option_fewer(const Candidate& candidate, const Candidate& plain);

}  // namespace ringsim
