#include "sim/engine/stage_graph.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>

namespace ringsim {
namespace {

/// Lists one stage's flows, and numbers the links that they load.
class GraphBuilder {
 public:
  GraphBuilder(const Step& step, const Machine& machine)
      : step_(step),
        machine_(machine),
        link_indices_(machine.topology().link_count(), -1),
        rank_of_gpu_(machine.topology().gpu_count()) {}

  StageGraph build(int stage) {
    const Placement& placement = step_.placement;
    StageGraph graph;
    for (int rank = 0; rank < placement.stage_ranks(); ++rank) {
      rank_of_gpu_[placement.gpu(stage, rank)] = rank;
      graph.positions.push_back(placement.position(rank));
      graph.slowdowns.push_back(machine_.topology().gpu_slowdown(placement.gpu(stage, rank)));
      graph.first_ranks.push_back(rank);
    }
    graph.counts.assign(graph.rank_count(), 1);
    for (const Pattern& pattern : step_.patterns) graph.traffic.push_back(traffic_of(pattern, stage, graph));
    for (const StageGraph::Link& link : graph.links) link_indices_[link.id] = -1;
    mark_private_links(graph);
    return graph;
  }

 private:
  StageGraph::Traffic traffic_of(const Pattern& pattern, int stage, StageGraph& graph) {
    StageGraph::Traffic traffic{pattern.collective == Collective::sendrecv};
    traffic.flows_of_rank.assign(graph.rank_count(), {-1, -1});
    std::map<TransferShape, int> shape_indices;
    for (int rank = 0; rank < graph.rank_count(); ++rank) {
      if (traffic.flows_of_rank[rank][0] >= 0) continue;
      const std::vector<int> members = step_.placement.members(pattern.group, rank);
      for (LinkLoads& link_loads : machine_.flows(step_.placement, pattern, stage, members)) {
        const int index = traffic.flows.size();
        const auto [shape, is_new] = shape_indices.try_emplace(link_loads.shape, traffic.shapes.size());
        if (is_new) traffic.shapes.push_back(link_loads.shape);
        StageGraph::Flow& flow = traffic.flows.emplace_back(
            StageGraph::Flow{std::move(link_loads.gpus), std::move(link_loads.loads), shape->second});
        for (int& member : flow.ranks) member = rank_of_gpu_[member];
        for (LinkLoad& load : flow.loads) load.link = index_of(load.link, graph);
        if (traffic.is_send) {
          traffic.flows_of_rank[flow.ranks[0]][0] = traffic.flows_of_rank[flow.ranks[1]][1] = index;
        } else {
          for (const int member : flow.ranks) traffic.flows_of_rank[member] = {index, index};
        }
      }
    }
    return traffic;
  }

  int index_of(LinkId link, StageGraph& graph) {
    if (link_indices_[link] < 0) {
      link_indices_[link] = graph.links.size();
      const double bytes_per_s = machine_.topology().link_bytes_per_s(link);
      graph.links.push_back({link, bytes_per_s, bytes_per_s});
    }
    return link_indices_[link];
  }

  /// Tries the members of each link's smallest flow. A large one is not worth trying: a miss only widens a bound.
  static void mark_private_links(StageGraph& graph) {
    constexpr std::size_t most_tried = 128;
    const auto for_each_load = [&](auto visit) {
      for (int pattern = 0; pattern < std::ssize(graph.traffic); ++pattern) {
        const std::vector<StageGraph::Flow>& flows = graph.traffic[pattern].flows;
        for (int flow = 0; flow < std::ssize(flows); ++flow) {
          for (const LinkLoad& load : flows[flow].loads) visit(load.link, std::pair(pattern, flow));
        }
      }
    };
    std::vector<std::size_t> starts(graph.links.size() + 1);  // of each link's users
    for_each_load([&](int link, std::pair<int, int> /*user*/) { ++starts[link + 1]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<std::pair<int, int>> all_users(starts.back());  // pattern and flow
    std::vector<std::size_t> ends = starts;
    for_each_load([&](int link, std::pair<int, int> user) { all_users[ends[link]++] = user; });
    const auto ranks_of = [&](const std::pair<int, int>& user) -> const std::vector<int>& {
      return graph.traffic[user.first].flows[user.second].ranks;
    };
    for (std::size_t link = 0; link < graph.links.size(); ++link) {
      const std::span users(all_users.begin() + starts[link], all_users.begin() + ends[link]);
      const auto& candidates =
          ranks_of(std::ranges::min(users, {}, [&](const auto& user) { return ranks_of(user).size(); }));
      graph.links[link].is_private = candidates.size() <= most_tried && std::ranges::any_of(candidates, [&](int rank) {
                                       return std::ranges::all_of(users, [&](const auto& user) {
                                         const auto& own = graph.traffic[user.first].flows_of_rank[rank];
                                         return own[0] == user.second || own[1] == user.second;
                                       });
                                     });
    }
  }

  const Step& step_;
  const Machine& machine_;
  std::vector<int> link_indices_;
  std::vector<int> rank_of_gpu_;
};

/// The most that one of the stage's patterns asks of each of its links.
std::vector<double> peak_demands(const StageGraph& graph) {
  std::vector<double> peaks(graph.links.size());
  for (int pattern = 0; pattern < std::ssize(graph.traffic); ++pattern) {
    std::ranges::transform(peaks, link_demands(graph, pattern), peaks.begin(), std::ranges::max);
  }
  return peaks;
}

}  // namespace

std::vector<double> link_demands(const StageGraph& graph, int pattern) {
  const StageGraph::Traffic& traffic = graph.traffic[pattern];
  std::vector<double> demands(graph.links.size());
  for (const StageGraph::Flow& flow : traffic.flows) {
    for (const LinkLoad& load : flow.loads)
      demands[load.link] += load.weight * traffic.shapes[flow.shape].unshared_bytes_per_s;
  }
  return demands;
}

std::vector<StageGraph> stage_graphs(const Step& step, const Machine& machine) {
  GraphBuilder builder(step, machine);
  std::vector<StageGraph> graphs;
  graphs.reserve(step.stages.size());
  for (int stage = 0; stage < step.placement.stages(); ++stage) graphs.push_back(builder.build(stage));
  return graphs;
}

void share_links_between_stages(std::vector<StageGraph>& graphs, int link_count) {
  if (graphs.size() == 1) return;
  std::vector<std::vector<double>> demands;
  std::vector<double> totals(link_count);
  for (const StageGraph& graph : graphs) {
    demands.push_back(peak_demands(graph));
    for (std::size_t link = 0; link < graph.links.size(); ++link) totals[graph.links[link].id] += demands.back()[link];
  }
  for (std::size_t stage = 0; stage < graphs.size(); ++stage) {
    for (std::size_t index = 0; index < graphs[stage].links.size(); ++index) {
      StageGraph::Link& link = graphs[stage].links[index];
      const double own = demands[stage][index];
      const double total = totals[link.id];
      if (total > own) link.bytes_per_s = std::max(link.bytes_per_s * own / total, link.bytes_per_s - (total - own));
    }
  }
}

StageGraph outline_graph(const Step& step, Machine& machine, int stage) {
  const int rank = step.placement.typical_rank();
  StageGraph graph{
      {step.placement.position(rank)}, {machine.topology().gpu_slowdown(step.placement.gpu(stage, rank))}, {rank}, {1}};
  for (const Pattern& pattern : step.patterns) {
    StageGraph::Traffic& traffic = graph.traffic.emplace_back();
    for (const LinkLoads& flow : machine.typical_flows(step.placement, pattern, stage))
      traffic.shapes.push_back(flow.shape);
    for (int shape = 0; shape < std::ssize(traffic.shapes); ++shape) traffic.flows.push_back({{0}, {}, shape});
    traffic.flows_of_rank = {{0, static_cast<int>(traffic.flows.size()) - 1}};
  }
  return graph;
}

}  // namespace ringsim
