#pragma once

#include <vector>

#include "sim/engine/stage_graph.hpp"

namespace ringsim {

/// What the stages' flows ask of their links, and what they leave to each other.
class LinkSharing {
 public:
  /// `stages` must outlive it.
  LinkSharing(const DistinctStages& stages, int link_count);

  /// The bytes a second that the pattern's flows would put on each of the stage's links if none slowed another.
  const std::vector<double>& demands(int stage, int pattern) const {
    return demands_[stages_->graph_of_stage[stage]][pattern];
  }
  /// What the stage gets of each. Stages that could fill a link together split it in proportion to their demands.
  std::vector<double> bytes_per_s(int stage) const;

 private:
  const DistinctStages* stages_;
  std::vector<std::vector<std::vector<double>>> demands_;  // by graph, pattern and link
  std::vector<std::vector<double>> peaks_;                 // the most of any pattern
  std::vector<double> totals_;                             // of all stages' peaks, by LinkId
};

}  // namespace ringsim
