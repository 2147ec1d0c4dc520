#include "sim/engine/folded_job.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/engine/folding.hpp"

namespace ringsim {
namespace {

/// Returns what all the sends together ask of each link; nothing for an outline.
std::vector<double> add_boundaries(FoldedJob& job, const Step& step, const Machine& machine, bool is_outline) {
  const int first_rank = is_outline ? step.placement.typical_rank() : 0;
  const int last_rank = is_outline ? first_rank : step.placement.stage_ranks() - 1;
  const int stages = step.placement.stages();
  std::vector<double> demands(stages > 1 && !is_outline ? machine.topology().link_count() : 0);
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    std::vector<FoldedJob::Boundary>& boundaries = job.boundaries[static_cast<int>(pass)];
    boundaries.resize(stages);
    if (stages == 1 || (pass == Pass::backward && !step.schedule.has_backward())) continue;
    std::vector<std::vector<LinkLoads>> sends;  // by rank and stage
    for (int rank = first_rank; rank <= last_rank; ++rank) {
      sends.push_back(machine.pipeline_flows(step.placement, step.schedule, rank, pass, step.blocking_sends));
    }
    std::vector<int> weights(demands.size());
    const auto add_weights = [&](int stage, int sign) {
      for (std::size_t rank = 0; rank < sends.size() && !weights.empty(); ++rank) {
        for (const LinkLoad& load : sends[rank][stage].loads) weights[load.link] += sign * load.weight;
      }
    };
    for (int stage = 0; stage < stages; ++stage) {
      add_weights(stage, 1);
      for (const std::vector<LinkLoads>& of_rank : sends) {
        const LinkLoads& send = of_rank[stage];
        double rate = HUGE_VAL;
        for (const LinkLoad& load : send.loads) {
          if (weights.empty()) break;
          rate = std::min(rate, machine.topology().link_bytes_per_s(load.link) / weights[load.link]);
          demands[load.link] += load.weight * send.shape.unshared_bytes_per_s;
        }
        if (!send.gpus.empty()) boundaries[stage].emplace(send.shape, rate);
      }
      add_weights(stage, -1);
    }
  }
  return demands;
}

void find_send_contention(FoldedJob& job, const std::vector<StageGraph>& graphs, const Topology& topology,
                          const std::vector<double>& send_demands) {
  constexpr double rounding = 1 + 1e-9;
  job.meets_sends.resize(graphs.front().traffic.size());
  for (LinkId link = 0; link < std::ssize(send_demands); ++link) {
    if (send_demands[link] > rounding * topology.link_bytes_per_s(link)) job.sends_fill_a_link = true;
  }
  for (std::size_t stage = 0; stage < graphs.size() && !send_demands.empty(); ++stage) {
    const std::vector<StageGraph::Link>& links = graphs[stage].links;
    for (std::size_t pattern = 0; pattern < job.meets_sends.size(); ++pattern) {
      const std::vector<double> demands = link_demands(graphs[stage], pattern);
      for (std::size_t link = 0; link < links.size(); ++link) {
        const double sent = send_demands[links[link].id];
        if (sent > 0 && demands[link] > 0 && sent + demands[link] > rounding * links[link].bytes_per_s)
          job.meets_sends[pattern] = true;
      }
    }
  }
}

}  // namespace

SendSeconds FoldedJob::send_seconds(const TransferCosts& costs, const Step& step) const {
  SendSeconds seconds;
  for (int pass = 0; pass < 2; ++pass) {
    for (const Boundary& boundary : boundaries[pass]) {
      const double bytes = step.sent_bytes(seconds[pass].size(), static_cast<Pass>(pass));
      double& slowest_s = seconds[pass].emplace_back();
      for (const auto& [shape, rate] : boundary) {
        const TransferCost cost = costs.cost(shape, bytes);
        slowest_s = std::max(slowest_s, cost.latency_s + cost.bytes / std::min(rate, cost.max_bytes_per_s));
      }
    }
  }
  return seconds;
}

SendSeconds FoldedJob::quickest_send_seconds(const TransferCosts& costs, const Step& step) const {
  SendSeconds seconds;
  for (int pass = 0; pass < 2; ++pass) {
    for (const Boundary& boundary : boundaries[pass]) {
      const double bytes = step.sent_bytes(seconds[pass].size(), static_cast<Pass>(pass));
      double& quickest_s = seconds[pass].emplace_back(boundary.empty() ? 0 : HUGE_VAL);
      for (const auto& [shape, rate] : boundary)
        quickest_s = std::min(quickest_s, costs.unshared_seconds(shape, bytes));
    }
  }
  return seconds;
}

FoldedJob fold_job(const Step& step, const Machine& machine) {
  const Placement& placement = step.placement;
  std::vector<StageGraph> graphs = stage_graphs(step, machine);
  share_links_between_stages(graphs, machine.topology().link_count());

  FoldedJob job;
  find_send_contention(job, graphs, machine.topology(), add_boundaries(job, step, machine, false));
  std::map<std::uint64_t, int> by_signature;
  std::vector<FoldedJob::Lane> lanes(placement.size(Axis::data), FoldedJob::Lane(graphs.size()));
  for (std::size_t stage = 0; stage < graphs.size(); ++stage) {
    Fold folded = fold(std::move(graphs[stage]), step.positions_matter);
    const auto [entry, is_new] = by_signature.try_emplace(folded.signature, job.graphs.size());
    const bool is_known = !is_new && folded.signature != 0;
    job.graph_of_stage.push_back(is_known ? entry->second : static_cast<int>(job.graphs.size()));
    if (!is_known) job.graphs.push_back(std::move(folded.graph));
    for (int rank = 0; rank < placement.stage_ranks(); ++rank) {
      lanes[placement.coordinate(rank, Axis::data)][stage].push_back(folded.class_of_rank[rank]);
    }
    for (FoldedJob::Lane& lane : lanes) {
      std::ranges::sort(lane[stage]);
      lane[stage].erase(std::unique(lane[stage].begin(), lane[stage].end()), lane[stage].end());
    }
  }
  std::ranges::sort(lanes);
  lanes.erase(std::unique(lanes.begin(), lanes.end()), lanes.end());
  job.lanes = std::move(lanes);
  return job;
}

FoldedJob outline_job(const Step& step, Machine& machine) {
  const auto alike = [](const StageGraph& first, const StageGraph& second) {
    return first.slowdowns == second.slowdowns &&
           std::ranges::equal(first.traffic, second.traffic, {}, &StageGraph::Traffic::shapes,
                              &StageGraph::Traffic::shapes);
  };
  FoldedJob job;
  for (int stage = 0; stage < step.placement.stages(); ++stage) {
    StageGraph graph = outline_graph(step, machine, stage);
    const auto known = std::ranges::find_if(job.graphs, [&](const StageGraph& other) { return alike(graph, other); });
    job.graph_of_stage.push_back(known - job.graphs.begin());
    if (known == job.graphs.end()) job.graphs.push_back(std::move(graph));
  }
  job.lanes = {FoldedJob::Lane(step.placement.stages(), {0})};
  add_boundaries(job, step, machine, true);
  return job;
}

}  // namespace ringsim
