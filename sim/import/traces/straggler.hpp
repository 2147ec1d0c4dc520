#pragma once

// Finds the rank that the others wait for. A collective ends on all its ranks at once, so the last to arrive has the
// shortest kernel. That needs no common clock.

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "sim/import/traces/time_split.hpp"

namespace ringsim {

/// One rank's communication kernels, without each group's first, which waits for the other ranks' profilers.
struct RankCollectives {
  using Series = std::tuple<std::string, std::string, std::int64_t>;  // the group's members, the name, the step

  std::optional<int> rank;
  std::optional<int> world_size;
  int steps = 0;      // that they are from
  double span_s = 0;  // of those steps
  double own_s = 0;   // that, less the exposed communication
  std::map<Series, std::vector<TraceInterval>> calls;
};

RankCollectives collectives_to_match(const Trace& trace, const StepsOnGpu& steps);

Straggler find_straggler(const std::vector<RankCollectives>& ranks);

}  // namespace ringsim
