#pragma once

#include <span>
#include <vector>

#include "sim/engine/stage_graph.hpp"

namespace ringsim {

/// Whom a flow is taken to share its links with.
enum class Sharing {
  none,          // only its own class: it cannot be faster
  other_stages,  // also the other stages, which leave it a fixed share: in a lone block, it cannot be faster
  own_pattern,   // the other flows of its operation
  foreground,    // whatever may run at the same time; but only data-parallel flows meet data-parallel flows
  all,           // whatever may run at the same time: it cannot be slower
};

/// The distinct transfers of a block on one stage.
class BlockTransfers {
 public:
  struct Kind {
    Stream stream = Stream::transfer;
    int pattern = 0;
    double bytes = 0;
    double share = 1;
    int operations = 0;
    std::vector<TransferCost> costs;  // of each of the pattern's shapes
  };
  using FlowSeconds = std::vector<std::vector<double>>;  // by kind and flow

  BlockTransfers(const Block& block, const StageGraph& graph, const TransferCosts& costs);

  const std::vector<Kind>& kinds() const { return kinds_; }
  int kind_of(int operation) const { return kind_of_[operation]; }

  FlowSeconds flow_seconds(Sharing sharing) const;

  /// How long the busiest link takes to carry all the flows that one of `ranks` has a part in. They are in rising
  /// order.
  double busiest_link_seconds(std::span<const int> ranks) const;

  /// The graph with only the loads on links that this block's flows could fill, which alone can slow a flow down.
  StageGraph contended_graph() const;
  /// Roughly what SimGrid needs for the block on that graph, in the time of one lone flow.
  double simulation_cost(const StageGraph& contended) const;

 private:
  std::vector<const Kind*> sorted_kinds() const;
  /// The rate that each link can promise to each flow of these kinds under max-min sharing.
  std::vector<double> fair_rates(const std::vector<const Kind*>& kinds) const;
  std::vector<double> demands(const std::vector<const Kind*>& kinds, const std::vector<double>& rates) const;

  const StageGraph* graph_;
  std::vector<Kind> kinds_;
  std::vector<int> kind_of_;
};

}  // namespace ringsim
