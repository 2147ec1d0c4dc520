#pragma once

#include <map>

#include "sim/engine/colour.hpp"
#include "sim/engine/event_simulation.hpp"
#include "sim/engine/flow_times.hpp"

namespace ringsim {

/// Drops each load on a link that cannot fill before another does, which changes no flow's rate.
void drop_dominated_links(StageGraph& graph);

/// Runs lone blocks in SimGrid, and keeps the results, since the candidates of a search have many blocks in common.
class BlockSimulations {
 public:
  /// `contended` is the contended_graph() of `transfers`, which are those of the block.
  const RankEnds& ends_of(const Step& step, const Machine& machine, const Block& block, const BlockTransfers& transfers,
                          StageGraph contended, double expected_s, const Runtime& runtime);

 private:
  std::map<Colour, RankEnds> known_;
};

}  // namespace ringsim
