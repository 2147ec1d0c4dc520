#pragma once

#include "sim/workload/job.hpp"

namespace ringsim {

/// The spread (the deviation of the logarithm) of the experts' loads under a trained router. docs/validation.md has
/// its source.
inline constexpr double natural_routing_skew = 0.26;

/// The routed tokens that an expert-parallel rank receives, and how many of its experts get any.
struct ExpertLoad {
  double rows = 0;
  int experts = 0;
};

struct Routing {
  ExpertLoad mean;
  ExpertLoad busiest;  // it sets the pace and the memory
};

/// `mean_rows`: the slots that reach an FFN expert, for each of `ranks` ranks.
Routing routing_of(const Workload& workload, const Moe& moe, int ranks, double mean_rows, double correlation = 0);

}  // namespace ringsim
