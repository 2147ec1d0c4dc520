#include "sim/engine/block_simulations.hpp"

#include <algorithm>

#include "sim/engine/recurrence.hpp"

namespace ringsim {
namespace {

/// Of all that its simulation reads.
Colour block_colour(const Block& block, const BlockTransfers& transfers, const StageGraph& graph, double expected_s) {
  Colour colour = colour_of({expected_s, 1.0 * graph.rank_count()});
  const auto add = [&](Colour next) { colour = mixed(colour, next); };
  for (const BlockTransfers::Kind& kind : transfers.kinds()) {
    const StageGraph::Traffic& traffic = graph.traffic[kind.pattern];
    for (const auto& [out, in] : traffic.flows_of_rank) add(mixed(out, in));
    for (const StageGraph::Flow& flow : traffic.flows) {
      const TransferCost& cost = kind.costs[flow.shape];
      add(colour_of({cost.latency_s, cost.bytes, cost.max_bytes_per_s}));
      for (const int rank : flow.ranks) add(rank);
      for (const auto [link, weight] : flow.loads)
        add(colour_of({1.0 * link, 1.0 * weight, graph.links[link].bytes_per_s}));
    }
  }
  for (int index = 0; index < std::ssize(block.operations); ++index) {
    const Operation& operation = block.operations[index];
    add(mixed(static_cast<Colour>(operation.stream), transfers.kind_of(index)));
    for (const int awaited : operation.after) add(awaited);
    for (int rank = 0; rank < graph.rank_count() && operation.pattern < 0; ++rank)
      add(colour_of({local_seconds(operation, graph, rank)}));
  }
  return colour;
}

}  // namespace

void drop_dominated_links(StageGraph& graph) {
  struct Use {
    int flow = 0;
    double seconds_per_byte = 0;
  };
  std::vector<StageGraph::Flow*> flows;
  std::vector<std::vector<Use>> uses(graph.links.size());  // in the order of `flows`
  for (StageGraph::Traffic& traffic : graph.traffic) {
    for (StageGraph::Flow& flow : traffic.flows) {
      const int index = flows.size();
      flows.push_back(&flow);
      for (const auto [link, weight] : flow.loads) {
        if (uses[link].empty() || uses[link].back().flow != index) uses[link].push_back({index});
        uses[link].back().seconds_per_byte += weight / graph.links[link].bytes_per_s;
      }
    }
  }
  for (std::vector<Use>& own : uses) {
    const auto fills_first = [&](const LinkLoad& load) {
      const std::vector<Use>& other = uses[load.link];
      return &other != &own && other.size() >= own.size() && std::ranges::all_of(own, [&](const Use& use) {
        const auto same = std::ranges::lower_bound(other, use.flow, {}, &Use::flow);
        return same != other.end() && same->flow == use.flow && same->seconds_per_byte >= use.seconds_per_byte;
      });
    };
    if (!own.empty() && std::ranges::any_of(flows[own.front().flow]->loads, fills_first)) own.clear();
  }
  for (StageGraph::Flow* flow : flows)
    std::erase_if(flow->loads, [&](const LinkLoad& load) { return uses[load.link].empty(); });
}

const RankEnds& BlockSimulations::ends_of(const Step& step, const Machine& machine, const Block& block,
                                          const BlockTransfers& transfers, StageGraph contended, double expected_s,
                                          const Runtime& runtime) {
  const Colour colour = block_colour(block, transfers, contended, expected_s);
  if (const auto known = known_.find(colour); known != known_.end()) return known->second;
  drop_dominated_links(contended);
  const Order only{.blocks = {static_cast<int>(&block - step.blocks.data())}};
  return known_[colour] = simulate_events(step, machine, {{&contended, {only}}}, expected_s, runtime).front();
}

}  // namespace ringsim
