#pragma once

#include <array>
#include <set>
#include <vector>

#include "sim/engine/pipeline.hpp"
#include "sim/engine/stage_graph.hpp"

namespace ringsim {

/// A placement's stages with their symmetry taken out. It serves every step with the same patterns, whatever its sizes.
struct FoldedJob {
  /// Replicas that behave alike: their classes of ranks in each stage.
  using Lane = std::vector<std::vector<int>>;
  /// The distinct sends across one pipeline boundary, each with the rate that its links leave it beside the others.
  using Boundary = std::set<std::pair<TransferShape, double>>;

  std::vector<StageGraph> graphs;  // stages that look alike share one
  std::vector<int> graph_of_stage;
  std::vector<Lane> lanes;
  std::array<std::vector<Boundary>, 2> boundaries;  // by direction and sending stage
  std::vector<bool> meets_sends;                    // by pattern: its flows and those sends together could fill a link
  bool sends_fill_a_link = false;                   // by sharing it with each other

  /// Of each boundary's slowest send beside the others, and of its quickest alone.
  SendSeconds send_seconds(const TransferCosts& costs, const Step& step) const;
  SendSeconds quickest_send_seconds(const TransferCosts& costs, const Step& step) const;
};

FoldedJob fold_job(const Step& step, const Machine& machine);

/// Each stage's typical rank alone: quick to build, and never slower than the job.
FoldedJob outline_job(const Step& step, Machine& machine);

}  // namespace ringsim
