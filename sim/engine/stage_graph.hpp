#pragma once

#include <array>
#include <vector>

#include "sim/workload/step/step.hpp"

namespace ringsim {

/// One pipeline stage's ranks, the flows between them, and the links that those load. Once folded, each entry stands
/// for a class of them that behave alike, and a load's weight is that of the flow's whole class on one link.
struct StageGraph {
  struct Flow {
    std::vector<int> ranks;       // a send's sender and receiver, or a collective's members
    std::vector<LinkLoad> loads;  // they index `links`
    int shape = 0;
  };
  struct Traffic {
    bool is_send = false;
    std::vector<Flow> flows;
    std::vector<TransferShape> shapes;
    std::vector<std::array<int, 2>> flows_of_rank;  // out and in; a collective's twice
  };
  struct Link {
    LinkId id = 0;
    double bytes_per_s = 0;        // that other stages leave to this one
    double whole_bytes_per_s = 0;  // while they are quiet
    bool is_private = false;       // one rank takes part in all of its flows, so each stream has one operation on it
  };

  std::vector<RankPosition> positions;
  std::vector<double> slowdowns;
  std::vector<int> first_ranks;  // a member of each class
  std::vector<int> counts;       // of its members
  std::vector<Traffic> traffic;  // of each of the step's patterns
  std::vector<Link> links;

  int rank_count() const { return positions.size(); }
};

/// Every rank and flow of each stage.
std::vector<StageGraph> stage_graphs(const Step& step, const Machine& machine);

/// The same, where stages that differ only in which links they load have one graph between them.
struct DistinctStages {
  std::vector<StageGraph> graphs;  // each with the links of the first stage that has it
  std::vector<int> graph_of_stage;
  std::vector<std::vector<LinkId>> link_ids;  // by stage, for each of its graph's links
};
DistinctStages distinct_stages(const Step& step, const Machine& machine);

/// Only the stage's typical rank, with no link shared. No block can take less time than it does here.
StageGraph outline_graph(const Step& step, Machine& machine, int stage);

}  // namespace ringsim
