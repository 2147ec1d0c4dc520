#pragma once

#include <array>
#include <vector>

#include "sim/core/runtime.hpp"
#include "sim/engine/stage_graph.hpp"

namespace ringsim {

/// One line of what every rank of a stage does.
struct Order {
  enum class Kind { run, send, early_send, receive, barrier };  // early_send: of the next block's early result
  Kind kind = Kind::run;
  BlockRun blocks;                 // run
  Pass direction = Pass::forward;  // send, receive: in which it travels
  Pass pass = Pass::forward;       // send, receive: that it is a result of
};

struct StageProgram {
  const StageGraph* graph = nullptr;
  std::vector<Order> orders;
  std::array<std::vector<LinkLoads>, 2> sends;  // by direction and rank
};

/// When each rank of a stage ends, in seconds.
using RankEnds = std::vector<double>;

/// Runs every operation of every rank as an event in SimGrid. Throws InternalError, naming it, if one never ends.
std::vector<RankEnds> simulate_events(const Step& step, const Machine& machine,
                                      const std::vector<StageProgram>& programs, double expected_s,
                                      const Runtime& runtime = {});

}  // namespace ringsim
