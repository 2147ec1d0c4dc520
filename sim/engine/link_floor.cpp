#include "sim/engine/link_floor.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "sim/topology/wiring.hpp"

namespace ringsim {
namespace {

/// Flows of one shape, and for how long a byte of each keeps some links busy.
struct LinkUse {
  TransferShape shape;
  std::vector<std::pair<LinkId, double>> seconds_per_byte;
};
using PatternUses = std::vector<std::vector<LinkUse>>;

/// The stage's ranks that are near the typical one and of its replica. Any would give a bound.
std::vector<int> neighbouring_ranks(const Placement& placement, int stage) {
  constexpr int together = 16;  // a row of a cube of 4,096
  const auto place_of = [&](int rank) {
    return std::pair(placement.gpu(stage, rank) / together, placement.coordinate(rank, Axis::data));
  };
  const auto own = place_of(placement.typical_rank());
  std::vector<int> ranks;
  for (int rank = 0; rank < placement.stage_ranks(); ++rank) {
    if (place_of(rank) == own) ranks.push_back(rank);
  }
  return ranks;
}

/// Each flow that one of `ranks` has a part in, once.
std::vector<LinkUse> uses_by_ranks(const Placement& placement, const Pattern& pattern, int stage,
                                   std::span<const int> ranks, const Machine& machine) {
  std::vector<LinkUse> uses;
  std::set<int> first_gpus;
  std::vector<LinkLoads> flows;
  for (const int rank : ranks) {
    std::vector<int> gpus = placement.members(pattern.group, rank);
    for (int& member : gpus) member = placement.gpu(stage, member);
    if (pattern.collective != Collective::sendrecv && first_gpus.contains(gpus.front())) continue;
    machine.route(pattern, gpus, flows, placement.gpu(stage, rank));
    for (const LinkLoads& flow : flows) {
      if (flow.gpus.empty() || !first_gpus.insert(flow.gpus.front()).second) continue;
      LinkUse& use = uses.emplace_back(LinkUse{flow.shape});
      for (const auto [link, weight] : flow.loads)
        use.seconds_per_byte.emplace_back(link, weight / machine.topology().link_bytes_per_s(link));
    }
  }
  return uses;
}

PatternUses uses_by_neighbours(const Step& step, int stage, const Machine& machine) {
  const std::vector<int> ranks = neighbouring_ranks(step.placement, stage);
  PatternUses uses;
  for (const Pattern& pattern : step.patterns) {
    const std::size_t twin = std::ranges::find(step.patterns, routes_of(pattern), routes_of) - step.patterns.begin();
    uses.push_back(twin < uses.size() ? uses[twin] : uses_by_ranks(step.placement, pattern, stage, ranks, machine));
    for (LinkUse& use : uses.back()) adopt_shape(pattern, use.shape);
  }
  return uses;
}

/// Where every route is the same link, all of a pattern's flows are like the typical one.
PatternUses uses_of_one_link(const Step& step, Machine& machine) {
  PatternUses uses;
  for (const Pattern& pattern : step.patterns) {
    const TransferShape& shape = machine.typical_flows(step.placement, pattern, 0).front().shape;
    const int flows = step.placement.stage_ranks() / (pattern.collective == Collective::sendrecv ? 1 : shape.ranks);
    uses.push_back({{shape, {{0, flows / shape.unshared_bytes_per_s}}}});
  }
  return uses;
}

/// By one stream, since the recurrence lets each have a link to itself.
double busiest_stream_seconds(const BlockTransfers& transfers, const PatternUses& uses, const Machine& machine) {
  std::map<Stream, std::vector<double>> links_s;
  double busiest_s = 0;
  for (const BlockTransfers::Kind& kind : transfers.kinds()) {
    std::vector<double>& busy_s = links_s.try_emplace(kind.stream, machine.topology().link_count()).first->second;
    for (const LinkUse& use : uses[kind.pattern]) {
      const double bytes = machine.transfers().cost(use.shape, kind.bytes / kind.share).part(kind.share).bytes;
      for (const auto& [link, seconds] : use.seconds_per_byte)
        busiest_s = std::max(busiest_s, busy_s[link] += kind.operations * bytes * seconds);
    }
  }
  return busiest_s;
}

}  // namespace

bool has_crowded_links(const Fabric& fabric) { return fabric.network == NetworkKind::torus || is_one_link(fabric); }

double link_floor_seconds(const BlockTimes& typical, Machine& machine, bool is_composed) {
  const Step& step = typical.step();
  const Fabric& fabric = machine.topology().fabric();
  const int stages = step.placement.stages();
  const bool has_one_link =
      is_one_link(fabric) && machine.topology().gpu_count() <= fabric.gpus_per_node && fabric.faults.empty();
  // Other links are looked at in the last stage only, which has the head too.
  const int first_stage = has_one_link ? 0 : stages - 1;
  const PatternUses uses =
      has_one_link ? uses_of_one_link(step, machine) : uses_by_neighbours(step, first_stage, machine);

  std::map<int, double> blocks_s;
  double busy_s = 0;
  for (int stage = first_stage; stage < stages; ++stage) {
    for (const auto& [block, count] : block_uses(step, stage)) {
      const auto [known, is_new] = blocks_s.try_emplace(block);
      if (is_new) known->second = busiest_stream_seconds(typical.at(stage, block).transfers, uses, machine);
      busy_s += count * known->second;
    }
  }
  if (!is_composed) return busy_s;

  // Each stage then has a fixed part of a link that they share.
  const BlockSeconds alone = typical.block_seconds(&BlockTime::ends_s, 0);
  const auto crowded = [&](int stage, int block) {
    const double link_s = stage < first_stage ? 0 : (stages - first_stage) * blocks_s.at(block);
    return std::max(alone(stage, block), link_s);
  };
  const auto early_seconds = [&](int stage, int block) {
    return typical.at(stage, block).early_s + crowded(stage, block) - alone(stage, block);
  };
  return compose_step(step, crowded, early_seconds, typical.send_seconds(), {});
}

}  // namespace ringsim
