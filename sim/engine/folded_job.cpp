#include "sim/engine/folded_job.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/engine/folding.hpp"
#include "sim/engine/link_sharing.hpp"
#include "sim/engine/shape_list.hpp"

namespace ringsim {
namespace {

constexpr double rate_rounding = 1 + 1e-9;

bool sends_in(const Step& step, Pass pass) {
  return step.placement.stages() > 1 && (pass == Pass::forward || step.schedule.has_backward());
}

/// The sends of one stage's ranks in one direction.
struct StageSends {
  std::vector<LinkLoad> loads;             // of one after another
  std::vector<std::pair<int, int>> sends;  // the index of each one's shape, and its number of loads
  ShapeList shapes;

  void add(const LinkLoads& send) {
    loads.insert(loads.end(), send.loads.begin(), send.loads.end());
    sends.emplace_back(shapes.index_of(send.shape), send.loads.size());
  }

  /// Adds what they ask of each link to `demands`. `weights` is scratch, 0 for every link between calls.
  FoldedJob::Boundary boundary(const Topology& topology, std::vector<int>& weights,
                               std::vector<double>& demands) const {
    for (const LinkLoad& load : loads) weights[load.link] += load.weight;
    std::set<std::pair<int, double>> distinct;
    auto load = loads.begin();
    for (const auto& [shape, count] : sends) {
      double rate = HUGE_VAL;
      for (const auto end = load + count; load != end; ++load) {
        rate = std::min(rate, topology.link_bytes_per_s(load->link) / weights[load->link]);
        demands[load->link] += load->weight * shapes.shapes()[shape].unshared_bytes_per_s;
      }
      distinct.insert({shape, rate});
    }
    for (const LinkLoad& each : loads) weights[each.link] = 0;
    FoldedJob::Boundary found;
    for (const auto& [shape, rate] : distinct) found.emplace(shapes.shapes()[shape], rate);
    return found;
  }
};

/// Returns what all the sends together ask of each link; nothing without a pipeline.
std::vector<double> add_boundaries(FoldedJob& job, const Step& step, const Machine& machine) {
  const Topology& topology = machine.topology();
  const int stages = step.placement.stages();
  std::vector<double> demands(stages > 1 ? topology.link_count() : 0);
  std::vector<int> weights(demands.size());
  std::vector<StageSends> by_stage(stages);
  std::vector<LinkLoads> flows;
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    std::vector<FoldedJob::Boundary>& boundaries = job.boundaries[static_cast<int>(pass)];
    boundaries.resize(stages);
    if (!sends_in(step, pass)) continue;
    for (int rank = 0; rank < step.placement.stage_ranks(); ++rank) {
      machine.route_pipeline(step.placement, step.schedule, rank, pass, step.blocking_sends, flows);
      for (int stage = 0; stage < stages; ++stage) {
        if (!flows[stage].gpus.empty()) by_stage[stage].add(flows[stage]);
      }
    }
    for (int stage = 0; stage < stages; ++stage) {
      machine.throw_if_cancelled();
      boundaries[stage] = by_stage[stage].boundary(topology, weights, demands);
      by_stage[stage].loads.clear();
      by_stage[stage].sends.clear();
    }
  }
  for (LinkId link = 0; link < std::ssize(demands); ++link) {
    if (demands[link] > 0 && demands[link] > rate_rounding * topology.link_bytes_per_s(link))
      job.sends_fill_a_link = true;
  }
  return demands;
}

void add_typical_boundaries(FoldedJob& job, const Step& step, const Machine& machine) {
  const Placement& placement = step.placement;
  std::vector<LinkLoads> flows;
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    std::vector<FoldedJob::Boundary>& boundaries = job.boundaries[static_cast<int>(pass)];
    boundaries.resize(placement.stages());
    if (!sends_in(step, pass)) continue;
    machine.route_pipeline(placement, step.schedule, placement.typical_rank(), pass, step.blocking_sends, flows);
    for (int stage = 0; stage < placement.stages(); ++stage) {
      if (!flows[stage].gpus.empty()) boundaries[stage].emplace(flows[stage].shape, HUGE_VAL);
    }
  }
}

bool could_fill_with_sends(const std::vector<double>& demands, const std::vector<LinkId>& ids,
                           const std::vector<double>& bytes_per_s, const std::vector<double>& send_demands) {
  for (std::size_t link = 0; link < ids.size() && !send_demands.empty(); ++link) {
    const double sent = send_demands[ids[link]];
    if (sent > 0 && demands[link] > 0 && sent + demands[link] > rate_rounding * bytes_per_s[link]) return true;
  }
  return false;
}

/// The classes of each replica's ranks.
std::vector<std::vector<int>> replica_classes(const Placement& placement, const std::vector<int>& class_of_rank) {
  std::vector<std::vector<int>> replicas(placement.size(Axis::data));
  for (int rank = 0; rank < placement.stage_ranks(); ++rank)
    replicas[placement.coordinate(rank, Axis::data)].push_back(class_of_rank[rank]);
  for (std::vector<int>& classes : replicas) {
    std::ranges::sort(classes);
    classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  }
  return replicas;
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
  FoldedJob job;
  const std::vector<double> send_demands = add_boundaries(job, step, machine);
  DistinctStages stages = distinct_stages(step, machine);
  const LinkSharing sharing(stages, machine.topology().link_count());

  job.meets_sends.resize(step.patterns.size());
  std::map<std::uint64_t, int> by_signature;
  std::map<std::pair<int, std::vector<double>>, int> folded_stages;  // by graph and rates of links
  std::vector<FoldedJob::Lane> lanes(placement.size(Axis::data), FoldedJob::Lane(placement.stages()));
  for (int stage = 0; stage < placement.stages(); ++stage) {
    machine.throw_if_cancelled();
    const std::vector<LinkId>& ids = stages.link_ids[stage];
    std::pair key{stages.graph_of_stage[stage], sharing.bytes_per_s(stage)};
    const std::vector<double>& rates = key.second;
    for (int pattern = 0; pattern < std::ssize(step.patterns); ++pattern) {
      if (could_fill_with_sends(sharing.demands(stage, pattern), ids, rates, send_demands))
        job.meets_sends[pattern] = true;
    }
    if (const auto twin = folded_stages.find(key); twin != folded_stages.end()) {
      job.graph_of_stage.push_back(job.graph_of_stage[twin->second]);
      for (FoldedJob::Lane& lane : lanes) lane[stage] = lane[twin->second];
      continue;
    }
    StageGraph& graph = stages.graphs[key.first];
    for (std::size_t link = 0; link < ids.size(); ++link) {
      graph.links[link].id = ids[link];
      graph.links[link].bytes_per_s = rates[link];
    }
    Fold folded = fold(graph, step.positions_matter, machine.stop());
    const auto [entry, is_new] = by_signature.try_emplace(folded.signature, job.graphs.size());
    const bool is_known = !is_new && folded.signature != 0;
    job.graph_of_stage.push_back(is_known ? entry->second : static_cast<int>(job.graphs.size()));
    if (!is_known) job.graphs.push_back(std::move(folded.graph));
    if (folded.signature != 0) folded_stages.emplace(std::move(key), stage);
    std::vector<std::vector<int>> replicas = replica_classes(placement, folded.class_of_rank);
    for (std::size_t replica = 0; replica < lanes.size(); ++replica)
      lanes[replica][stage] = std::move(replicas[replica]);
  }
  std::ranges::sort(lanes);
  lanes.erase(std::unique(lanes.begin(), lanes.end()), lanes.end());
  job.lanes = std::move(lanes);
  return job;
}

FoldedJob outline_job(const Step& step, Machine& machine) {
  const Placement& placement = step.placement;
  FoldedJob job;
  std::vector<const std::vector<LinkLoads>*> flows(step.patterns.size());
  for (int stage = 0; stage < placement.stages(); ++stage) {
    const double slowdown = machine.topology().gpu_slowdown(placement.gpu(stage, placement.typical_rank()));
    std::ranges::transform(step.patterns, flows.begin(),
                           [&](const Pattern& pattern) { return &machine.typical_flows(placement, pattern, stage); });
    const auto has_shapes = [](const StageGraph::Traffic& traffic, const std::vector<LinkLoads>* of_pattern) {
      return std::ranges::equal(traffic.shapes, *of_pattern, {}, {}, &LinkLoads::shape);
    };
    const auto known = std::ranges::find_if(job.graphs, [&](const StageGraph& graph) {
      return graph.slowdowns.front() == slowdown && std::ranges::equal(graph.traffic, flows, has_shapes);
    });
    job.graph_of_stage.push_back(known - job.graphs.begin());
    if (known == job.graphs.end()) job.graphs.push_back(outline_graph(step, machine, stage));
  }
  job.lanes.emplace_back(placement.stages(), std::vector{0});
  add_typical_boundaries(job, step, machine);
  return job;
}

}  // namespace ringsim
