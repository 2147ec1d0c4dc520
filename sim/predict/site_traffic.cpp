#include "sim/predict/site_traffic.hpp"

#include <algorithm>
#include <map>

#include "sim/engine/exact.hpp"
#include "sim/topology/network/sites.hpp"

namespace ringsim {
namespace {

/// By each stage, in a step.
std::vector<double> send_counts(const PipelineSchedule& schedule, Pass direction) {
  std::vector<double> counts(schedule.stages());
  const auto add = [&](int from, int to) {
    if (schedule.direction(from, to) == direction) counts[schedule.stage_of(from)] += schedule.micro_batches();
  };
  for (int chunk = 1; chunk < schedule.chunks(); ++chunk) {
    add(chunk - 1, chunk);
    if (schedule.has_backward()) add(chunk, chunk - 1);
  }
  return counts;
}

}  // namespace

double site_sends_seconds(const Step& step, const Machine& machine) {
  const Topology& topology = machine.topology();
  if (topology.fabric().sites.count == 1 || step.placement.stages() == 1) return 0;
  std::map<LinkId, double> busy_s;
  double most_s = 0;
  std::vector<LinkLoads> flows;
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    const std::vector<double> counts = send_counts(step.schedule, pass);
    if (std::ranges::max(counts) == 0) continue;
    for (int rank = 0; rank < step.placement.stage_ranks(); ++rank) {
      machine.route_pipeline(step.placement, step.schedule, rank, pass, step.blocking_sends, flows);
      for (int stage = 0; stage < step.placement.stages(); ++stage) {
        if (flows[stage].gpus.empty()) continue;
        for (const LinkLoad& load : flows[stage].loads) {
          if (topology.link_kind(load.link) != LinkKind::site) continue;
          const double bytes = machine.transfers().cost(flows[stage].shape, step.sent_bytes(stage, pass)).bytes;
          most_s = std::max(
              most_s, busy_s[load.link] += counts[stage] * load.weight * bytes / topology.link_bytes_per_s(load.link));
        }
      }
    }
  }
  return most_s;
}

bool is_worth_exact(const Step& step, const Machine& machine, const ResolvedStep& resolved) {
  constexpr double least_doubt = 0.03;
  constexpr double most_operations = 3e6;
  const Topology& topology = machine.topology();
  return resolved.uncertainty_s > least_doubt * resolved.step_s &&
         spans_sites(topology.fabric(), topology.gpu_count()) && operation_count(step) <= most_operations;
}

}  // namespace ringsim
