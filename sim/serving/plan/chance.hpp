#pragma once

#include <vector>

#include "sim/serving/plan/targets.hpp"

namespace ringsim {

/// What another seed may add to the figure that a target bounds.
struct ChanceMargins {
  double ttft_s = 0;
  double tpot_s = 0;
};

/// Of a sustained run under Poisson arrivals, if it had measured `requests`.
ChanceMargins chance_margins(const QueueResult& run, LatencyFigure figure, double requests);

/// Short runs of the traffic's load as chance might have it: under other seeds or, where one length would keep a closed
/// loop's clients in step, with each starting at a time of its own. None if nothing is left to chance.
std::vector<QueueResult> other_runs(const QueueSystem& system, const Traffic& traffic, int seeds,
                                    const Runtime& runtime);

}  // namespace ringsim
