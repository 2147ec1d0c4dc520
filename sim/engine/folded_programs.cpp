#include "sim/engine/folded_programs.hpp"

#include <unordered_map>
#include <utility>

#include "sim/engine/folding.hpp"
#include "sim/engine/shape_list.hpp"

namespace ringsim {
namespace {

/// A send goes to the rank of the same number, so one rank can stand for that one of every stage. It has the traffic of
/// each stage in turn: its patterns, and then its sends in each direction.
class StackedStages {
 public:
  StackedStages(const StageGraph& first, const Topology& topology)
      : topology_(topology),
        graph_{.positions = first.positions,
               .slowdowns = std::vector<double>(first.rank_count(), 1),
               .first_ranks = first.first_ranks,
               .counts = first.counts} {}

  void add(const StageProgram& program) {
    const StageGraph& stage = *program.graph;
    for (int rank = 0; rank < stage.rank_count(); ++rank) {
      if (stage.slowdowns[rank] != 1) graph_.slowdowns[rank] = 2 + rank;  // it only has to be like no other
    }
    for (StageGraph::Traffic traffic : stage.traffic) {
      for (StageGraph::Flow& flow : traffic.flows) {
        for (LinkLoad& load : flow.loads) load.link = index_of(stage.links[load.link].id);
      }
      graph_.traffic.push_back(std::move(traffic));
    }
    for (const std::vector<LinkLoads>& sends : program.sends) {
      if (!sends.empty()) add_sends(sends);
    }
  }

  const StageGraph& graph() const { return graph_; }

 private:
  void add_sends(const std::vector<LinkLoads>& sends) {
    StageGraph::Traffic& traffic = graph_.traffic.emplace_back();
    ShapeList shapes;
    for (int rank = 0; rank < std::ssize(sends); ++rank) {
      traffic.flows.push_back({{rank}, sends[rank].loads, shapes.index_of(sends[rank].shape)});
      for (LinkLoad& load : traffic.flows.back().loads) load.link = index_of(load.link);
      traffic.flows_of_rank.push_back({rank, rank});
    }
    traffic.shapes = shapes.shapes();
  }

  int index_of(LinkId id) {
    const auto [entry, is_new] = indices_.try_emplace(id, graph_.links.size());
    if (is_new) graph_.links.push_back({id, topology_.link_bytes_per_s(id), topology_.link_bytes_per_s(id)});
    return entry->second;
  }

  const Topology& topology_;
  StageGraph graph_;
  std::unordered_map<LinkId, int> indices_;
};

/// Those of one rank of each class, with the loads of the whole class.
std::vector<LinkLoads> folded_sends(const std::vector<LinkLoads>& sends, const StageGraph& folded,
                                    const StageGraph::Traffic& traffic) {
  std::vector<LinkLoads> kept;
  kept.reserve(folded.rank_count());
  for (int rank = 0; rank < folded.rank_count(); ++rank) {
    LinkLoads& send = kept.emplace_back(sends[folded.first_ranks[rank]]);
    send.loads = traffic.flows[traffic.flows_of_rank[rank].front()].loads;
    for (LinkLoad& load : send.loads) load.link = folded.links[load.link].id;
  }
  return kept;
}

}  // namespace

std::vector<StageGraph> fold_programs(std::span<StageProgram> programs, const Step& step, const Machine& machine) {
  StackedStages stacked(*programs.front().graph, machine.topology());
  for (const StageProgram& program : programs) stacked.add(program);
  const StageGraph folded = fold(stacked.graph(), step.positions_matter, machine.stop()).graph;

  std::vector<StageGraph> graphs;
  graphs.reserve(programs.size());
  auto traffic = folded.traffic.begin();
  for (StageProgram& program : programs) {
    StageGraph& graph = graphs.emplace_back(StageGraph{.positions = folded.positions,
                                                       .first_ranks = folded.first_ranks,
                                                       .counts = folded.counts,
                                                       .links = folded.links});
    for (const int rank : folded.first_ranks) graph.slowdowns.push_back(program.graph->slowdowns[rank]);
    graph.traffic.assign(traffic, traffic + std::ssize(step.patterns));
    traffic += std::ssize(step.patterns);
    for (std::vector<LinkLoads>& sends : program.sends) {
      if (!sends.empty()) sends = folded_sends(sends, folded, *traffic++);
    }
    program.graph = &graph;
  }
  return graphs;
}

}  // namespace ringsim
