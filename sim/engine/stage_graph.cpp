#include "sim/engine/stage_graph.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <utility>

#include "sim/engine/shape_list.hpp"

namespace ringsim {
namespace {

/// Lists one stage's flows, and numbers the links that they load.
class GraphBuilder {
 public:
  GraphBuilder(const Step& step, const Machine& machine)
      : step_(step),
        machine_(machine),
        link_indices_(machine.topology().link_count(), -1),
        rank_of_gpu_(machine.topology().gpu_count()),
        gpu_of_rank_(step.placement.stage_ranks()) {}

  /// Overwrites `graph`, whose memory may be that of another stage's. It marks no link as private.
  void build(int stage, StageGraph& graph) {
    const Placement& placement = step_.placement;
    const int ranks = placement.stage_ranks();
    for (int rank = graph.rank_count(); rank < ranks; ++rank) {
      graph.positions.push_back(placement.position(rank));
      graph.first_ranks.push_back(rank);
    }
    graph.counts.resize(ranks, 1);
    graph.slowdowns.resize(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      const int gpu = gpu_of_rank_[rank] = placement.gpu(stage, rank);
      rank_of_gpu_[gpu] = rank;
      graph.slowdowns[rank] = machine_.topology().gpu_slowdown(gpu);
    }
    graph.links.clear();
    const std::vector<Pattern>& patterns = step_.patterns;
    graph.traffic.resize(patterns.size());
    for (auto pattern = patterns.begin(); pattern != patterns.end(); ++pattern) {
      StageGraph::Traffic& traffic = graph.traffic[pattern - patterns.begin()];
      const auto twin = std::find_if(patterns.begin(), pattern,
                                     [&](const Pattern& earlier) { return routes_of(earlier) == routes_of(*pattern); });
      if (twin == pattern) {
        route(*pattern, traffic, graph);
        continue;
      }
      traffic = graph.traffic[twin - patterns.begin()];
      for (TransferShape& shape : traffic.shapes) adopt_shape(*pattern, shape);
    }
    for (const StageGraph::Link& link : graph.links) link_indices_[link.id] = -1;
  }

 private:
  /// The members of one communicator after another, which are the same in every stage.
  const std::vector<int>& communicators(const Group& group) {
    std::vector<int>& all = communicators_[group];
    if (!all.empty()) return all;
    std::vector<bool> is_listed(gpu_of_rank_.size());
    for (int rank = 0; rank < std::ssize(is_listed); ++rank) {
      if (is_listed[rank]) continue;
      for (const int member : step_.placement.members(group, rank)) {
        is_listed[member] = true;
        all.push_back(member);
      }
    }
    return all;
  }

  void route(const Pattern& pattern, StageGraph::Traffic& traffic, StageGraph& graph) {
    const std::vector<int>& members = communicators(pattern.group);
    traffic.is_send = pattern.collective == Collective::sendrecv;
    traffic.flows_of_rank.resize(graph.rank_count());
    traffic.flows.resize(members.size() / (traffic.is_send ? 1 : pattern.group.size));
    ShapeList shapes;
    std::vector<int> gpus(pattern.group.size);
    int index = 0;
    for (auto member = members.begin(); member != members.end();) {
      for (int& gpu : gpus) gpu = gpu_of_rank_[*member++];
      machine_.route(pattern, gpus, routed_);
      for (LinkLoads& routed : routed_) {
        StageGraph::Flow& flow = traffic.flows[index];
        flow.ranks.swap(routed.gpus);
        flow.loads.swap(routed.loads);
        flow.shape = shapes.index_of(routed.shape);
        for (int& rank : flow.ranks) rank = rank_of_gpu_[rank];
        for (LinkLoad& load : flow.loads) load.link = index_of(load.link, graph);
        if (traffic.is_send) {
          traffic.flows_of_rank[flow.ranks[0]][0] = traffic.flows_of_rank[flow.ranks[1]][1] = index;
        } else {
          for (const int rank : flow.ranks) traffic.flows_of_rank[rank] = {index, index};
        }
        ++index;
      }
    }
    traffic.shapes = shapes.shapes();
  }

  int index_of(LinkId link, StageGraph& graph) {
    if (link_indices_[link] < 0) {
      link_indices_[link] = graph.links.size();
      const double bytes_per_s = machine_.topology().link_bytes_per_s(link);
      graph.links.push_back({link, bytes_per_s, bytes_per_s});
    }
    return link_indices_[link];
  }

  const Step& step_;
  const Machine& machine_;
  std::vector<int> link_indices_;
  std::vector<int> rank_of_gpu_;
  std::vector<int> gpu_of_rank_;
  std::map<Group, std::vector<int>> communicators_;
  std::vector<LinkLoads> routed_;
};

/// Tries the members of each link's smallest flow. A large one is not worth trying: a miss only widens a bound.
void mark_private_links(StageGraph& graph, const Machine& machine) {
  constexpr std::size_t most_tried = 128;
  const auto for_each_load = [&](auto visit) {
    for (int pattern = 0; pattern < std::ssize(graph.traffic); ++pattern) {
      machine.throw_if_cancelled();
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

bool differ_only_in_link_ids(const StageGraph& first, const StageGraph& second) {
  const auto loads_alike = [](const LinkLoad& a, const LinkLoad& b) {
    return a.link == b.link && a.weight == b.weight;
  };
  const auto flows_alike = [&](const StageGraph::Flow& a, const StageGraph::Flow& b) {
    return a.shape == b.shape && a.ranks == b.ranks && std::ranges::equal(a.loads, b.loads, loads_alike);
  };
  const auto traffic_alike = [&](const StageGraph::Traffic& a, const StageGraph::Traffic& b) {
    return a.shapes == b.shapes && std::ranges::equal(a.flows, b.flows, flows_alike);
  };
  constexpr auto rate = &StageGraph::Link::whole_bytes_per_s;
  return first.slowdowns == second.slowdowns && std::ranges::equal(first.links, second.links, {}, rate, rate) &&
         std::ranges::equal(first.traffic, second.traffic, traffic_alike);
}

}  // namespace

std::vector<StageGraph> stage_graphs(const Step& step, const Machine& machine) {
  GraphBuilder builder(step, machine);
  std::vector<StageGraph> graphs(step.placement.stages());
  for (int stage = 0; stage < step.placement.stages(); ++stage) {
    builder.build(stage, graphs[stage]);
    mark_private_links(graphs[stage], machine);
  }
  return graphs;
}

DistinctStages distinct_stages(const Step& step, const Machine& machine) {
  GraphBuilder builder(step, machine);
  DistinctStages distinct;
  StageGraph graph;
  for (int stage = 0; stage < step.placement.stages(); ++stage) {
    builder.build(stage, graph);
    std::ranges::transform(graph.links, distinct.link_ids.emplace_back(graph.links.size()).begin(),
                           &StageGraph::Link::id);
    const auto known = std::ranges::find_if(
        distinct.graphs, [&](const StageGraph& earlier) { return differ_only_in_link_ids(earlier, graph); });
    distinct.graph_of_stage.push_back(known - distinct.graphs.begin());
    if (known != distinct.graphs.end()) continue;
    mark_private_links(graph, machine);
    distinct.graphs.push_back(std::exchange(graph, {}));
  }
  return distinct;
}

StageGraph outline_graph(const Step& step, Machine& machine, int stage) {
  const int rank = step.placement.typical_rank();
  StageGraph graph{
      {step.placement.position(rank)}, {machine.topology().gpu_slowdown(step.placement.gpu(stage, rank))}, {rank}, {1}};
  graph.traffic.reserve(step.patterns.size());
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
