#include "sim/engine/block_times.hpp"

#include <algorithm>
#include <numeric>

namespace ringsim {
namespace {

void find_ends(BlockTime& time) {
  if (!time.block->has_early_result) {
    time.ends_s = time.ends_under(time.flow_seconds);
    return;
  }
  std::vector<double> ready_s(time.graph->rank_count());
  const auto note = [&](const Operation& operation, std::span<const double> /*starts*/, std::span<const double> ends) {
    if (std::ranges::count(early_result_streams, operation.stream) > 0)
      std::ranges::transform(ready_s, ends, ready_s.begin(), std::ranges::max);
  };
  time.ends_s = time.ends_under(time.flow_seconds, {.observer = note});
  std::ranges::transform(time.ends_s, ready_s, ready_s.begin(), std::minus());
  time.early_s = std::ranges::min(ready_s);
}

std::vector<double> known_ends_under(const BlockTime& time, const BlockTransfers::FlowSeconds& flow_seconds) {
  return flow_seconds == time.flow_seconds ? time.ends_s : time.ends_under(flow_seconds);
}

/// A data-parallel flow can hold the others up for no longer than it lasts, which for a long block is a closer bound
/// than slowing all of them.
void tighten_by_background(BlockTime& time) {
  const auto& kinds = time.transfers.kinds();
  if (std::ranges::count(kinds, Stream::data, &BlockTransfers::Kind::stream) == 0) return;
  const BlockTransfers::FlowSeconds flow_seconds = time.transfers.flow_seconds(Sharing::foreground);
  double background_s = 0;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    if (kinds[kind].stream == Stream::data)
      background_s += kinds[kind].operations * std::ranges::max(flow_seconds[kind]);
  }
  if (background_s >= time.gap_s()) return;
  const std::vector<double> ends_s = known_ends_under(time, flow_seconds);
  for (std::size_t rank = 0; rank < ends_s.size(); ++rank)
    time.latest_s[rank] = std::min(time.latest_s[rank], ends_s[rank] + background_s);
}

bool shares_with_other_stages(const StageGraph& graph) {
  return std::ranges::any_of(graph.links,
                             [](const StageGraph::Link& link) { return link.bytes_per_s < link.whole_bytes_per_s; });
}

}  // namespace

double BlockTime::gap_s() const {
  double gap = 0;
  for (std::size_t rank = 0; rank < ends_s.size(); ++rank) gap = std::max(gap, latest_s[rank] - earliest_s[rank]);
  return gap;
}

BlockTimes::BlockTimes(const Step& step, const FoldedJob& job, const Machine& machine)
    : step_(&step),
      job_(&job),
      machine_(&machine),
      send_seconds_(job.send_seconds(machine.transfers(), step)),
      indices_(job.graphs.size(), std::vector<int>(step.blocks.size(), -1)) {
  for (int stage = 0; stage < std::ssize(step.stages); ++stage) {
    const StageGraph& graph = job.graphs[job.graph_of_stage[stage]];
    for (const auto& [block, uses] : block_uses(step, stage)) {
      int& index = indices_[job.graph_of_stage[stage]][block];
      if (index < 0) {
        index = times_.size();
        BlockTime& time =
            times_.emplace_back(BlockTime{&step.blocks[block], &graph, &machine.stop(),
                                          BlockTransfers(step.blocks[block], graph, machine.transfers())});
        time.flow_seconds = time.transfers.flow_seconds(Sharing::own_pattern);
        find_ends(time);
      }
      times_[index].uses = std::max(times_[index].uses, uses);
    }
  }
}

std::vector<std::pair<BlockTime*, StageGraph>> BlockTimes::doubtful_blocks(ContentionEffort effort) {
  const double allowed_s = effort.tolerance * step_seconds();
  std::vector<std::pair<double, BlockTime*>> doubts;
  double doubt_s = 0;
  for (BlockTime& time : times_) {
    time.earliest_s = known_ends_under(time, time.transfers.flow_seconds(Sharing::none));
    time.latest_s = known_ends_under(time, time.transfers.flow_seconds(Sharing::all));
    if (time.gap_s() * time.uses > allowed_s / 4) tighten_by_background(time);
    doubts.emplace_back(time.gap_s() * time.uses, &time);
    doubt_s += doubts.back().first;
  }
  if (doubt_s <= allowed_s || uncertainty_seconds() <= allowed_s) return {};

  std::ranges::stable_sort(doubts, std::greater(), [](const auto& doubt) { return doubt.first; });
  std::vector<std::pair<BlockTime*, StageGraph>> chosen;
  for (const auto& [seconds, time] : doubts) {
    if (doubt_s <= allowed_s || seconds <= 0) break;
    StageGraph contended = time->transfers.contended_graph();
    const double cost = time->transfers.simulation_cost(contended);
    if (cost > effort.most_flows) continue;
    effort.most_flows -= cost;
    doubt_s -= seconds;
    chosen.emplace_back(time, std::move(contended));
  }
  return chosen;
}

bool BlockTimes::resolve_contention(ContentionEffort effort, BlockSimulations& simulations, const Runtime& runtime) {
  std::vector<std::pair<BlockTime*, StageGraph>> doubtful = doubtful_blocks(effort);
  for (auto& [time, contended] : doubtful) {
    const double latest_s = std::ranges::max(time->latest_s);
    time->ends_s =
        simulations.ends_of(*step_, *machine_, *time->block, time->transfers, std::move(contended), latest_s, runtime);
    const double end_s = std::ranges::max(time->ends_s);
    time->resolved_gap_s = std::max(latest_s - end_s, end_s - std::ranges::max(time->earliest_s));
    time->latest_s = time->ends_s;
    if (!shares_with_other_stages(*time->graph)) time->earliest_s = time->ends_s;
  }
  return !doubtful.empty();
}

double BlockTimes::least_resolved_seconds(ContentionEffort effort) {
  std::map<const BlockTime*, std::vector<double>> bounds_s;
  for (const auto& [time, contended] : doubtful_blocks(effort)) {
    bounds_s[time] = shares_with_other_stages(*time->graph)
                         ? known_ends_under(*time, time->transfers.flow_seconds(Sharing::other_stages))
                         : time->earliest_s;
  }
  const Ends least_ends = [&](const BlockTime& time) -> const std::vector<double>& {
    const auto bound = bounds_s.find(&time);
    return bound == bounds_s.end() ? time.ends_s : bound->second;
  };
  int lane = 0;
  const double unshared_s = compose(least_ends, true, &lane);
  if (bounds_s.empty()) return unshared_s;

  // One of the lane's ranks ends a block no sooner than its links have carried their flows.
  const BlockSeconds by_ranks = block_seconds(least_ends, lane);
  std::map<std::pair<int, int>, double> known_s;
  const auto with_links = [&](int stage, int block) {
    const BlockTime& time = at(stage, block);
    if (!bounds_s.contains(&time)) return by_ranks(stage, block);
    const auto [known, is_new] = known_s.try_emplace({stage, block});
    if (is_new)
      known->second = std::max(by_ranks(stage, block), time.transfers.busiest_link_seconds(job_->lanes[lane][stage]));
    return known->second;
  };
  const auto early_seconds = [this](int stage, int block) { return at(stage, block).early_s; };
  return compose_step(*step_, with_links, early_seconds, send_seconds_, {});
}

double BlockTimes::step_seconds() const { return compose(&BlockTime::ends_s); }

double BlockTimes::uncertainty_seconds() const {
  const double seconds = step_seconds();
  return std::max({0.0, compose(&BlockTime::latest_s) - seconds, seconds - compose(&BlockTime::earliest_s)});
}

double BlockTimes::likely_uncertainty_seconds() const {
  constexpr double wide_share = 0.25;
  const double seconds = step_seconds();
  const double bound_s = uncertainty_seconds();
  if (bound_s <= wide_share * seconds) return bound_s;
  std::map<const BlockTime*, std::vector<double>> latest_s;
  for (const BlockTime& time : times_) {
    std::vector<int> ranks(time.ends_s.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    const double busy_s = time.transfers.busiest_link_seconds(ranks);
    for (const int rank : ranks) latest_s[&time].push_back(std::min(time.latest_s[rank], time.ends_s[rank] + busy_s));
  }
  const double longest_s =
      compose([&](const BlockTime& time) -> const std::vector<double>& { return latest_s.at(&time); });
  return std::max({wide_share * seconds, longest_s - seconds, seconds - compose(&BlockTime::earliest_s)});
}

double BlockTimes::compose(const Ends& ends, bool with_sends, int* lane) const {
  SendSeconds sends = send_seconds_;
  for (std::vector<double>& of_pass : sends) {
    if (!with_sends) std::ranges::fill(of_pass, 0);
  }
  double slowest_s = -1;
  for (int index = 0; index < std::ssize(job_->lanes); ++index) {
    const double seconds = compose_lane(ends, index, sends);
    if (seconds > slowest_s && lane != nullptr) *lane = index;
    slowest_s = std::max(slowest_s, seconds);
  }
  return slowest_s;
}

double BlockTimes::compose_lane(const Ends& ends, int lane, const SendSeconds& sends,
                                const WorkObserver& observer) const {
  machine_->throw_if_cancelled();
  const auto early_seconds = [this](int stage, int block) { return at(stage, block).early_s; };
  return compose_step(*step_, block_seconds(ends, lane), early_seconds, sends, observer);
}

BlockSeconds BlockTimes::block_seconds(const Ends& ends, int lane) const {
  return [this, ends, lane](int stage, int block) {
    const std::vector<double>& ends_s = ends(at(stage, block));
    double seconds = 0;
    for (const int rank : job_->lanes[lane][stage]) seconds = std::max(seconds, ends_s[rank]);
    return seconds;
  };
}

}  // namespace ringsim
