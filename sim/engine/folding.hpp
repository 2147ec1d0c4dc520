#pragma once

#include <cstdint>
#include <stop_token>
#include <vector>

#include "sim/engine/stage_graph.hpp"

namespace ringsim {

struct Fold {
  StageGraph graph;
  std::vector<int> class_of_rank;
  std::uint64_t signature = 0;  // stages with the same one, other than 0, have the same graph in the same order
};

/// Merges the ranks, flows and links that must behave alike, by colour refinement. Simulating the result gives exactly
/// the times of the whole. `positions_matter`: as in Step.
Fold fold(const StageGraph& graph, RankPosition positions_matter, const std::stop_token& stop);

}  // namespace ringsim
