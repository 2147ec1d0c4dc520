#include "sim/engine/coupling.hpp"

#include <algorithm>
#include <map>

#include "sim/engine/recurrence.hpp"

namespace ringsim {
namespace {

/// Of one stage's time in its blocks.
struct StageDoubt {
  double busy_s = 0;
  double spread_s = 0;        // between its first and its last rank's end of each block
  double free_spread_s = 0;   // of that, where no collective joins those two, so that it adds up
  double beside_sends_s = 0;  // in transfers that may share a link with a send
};

bool joins_ranks(const BlockTime& time, int first, int second) {
  const auto joins = [&](const StageGraph::Flow& flow) { return std::ranges::count(flow.ranks, second) > 0; };
  return std::ranges::any_of(time.transfers.kinds(), [&](const BlockTransfers::Kind& kind) {
    const StageGraph::Traffic& traffic = time.graph->traffic[kind.pattern];
    return !traffic.is_send && joins(traffic.flows[traffic.flows_of_rank[first][0]]);
  });
}

StageDoubt stage_doubt(const BlockTimes& times, int stage, int lane) {
  StageDoubt doubt;
  for (const auto& [block, uses] : block_uses(times.step(), stage)) {
    const BlockTime& time = times.at(stage, block);
    const auto end_of = [&](int rank) { return time.ends_s[rank]; };
    const auto [first, last] = std::ranges::minmax(times.job().lanes[lane][stage], {}, end_of);
    doubt.busy_s += uses * end_of(last);
    const double spread_s = uses * (end_of(last) - end_of(first));
    doubt.spread_s += spread_s;
    if (spread_s > 0 && !joins_ranks(time, first, last)) doubt.free_spread_s += spread_s;
    for (std::size_t index = 0; index < time.flow_seconds.size(); ++index) {
      const BlockTransfers::Kind& kind = time.transfers.kinds()[index];
      if (times.job().meets_sends[kind.pattern])
        doubt.beside_sends_s += uses * kind.operations * std::ranges::max(time.flow_seconds[index]);
    }
  }
  return doubt;
}

/// The stage cannot be quicker than any one of its ranks whose peers are always ready and whose links are free.
double slowest_lone_rank_seconds(const BlockTimes& times, int stage, int lane,
                                 std::map<const BlockTime*, std::vector<double>>& known) {
  const std::vector<int>& ranks = times.job().lanes[lane][stage];
  std::vector<double> sums_s(ranks.size());
  for (const auto& [block, uses] : block_uses(times.step(), stage)) {
    const BlockTime& time = times.at(stage, block);
    std::vector<double>& lone_s = known[&time];
    if (lone_s.empty())
      lone_s = time.ends_under(time.transfers.flow_seconds(Sharing::none), {.waits_for_peers = false});
    for (std::size_t index = 0; index < ranks.size(); ++index) sums_s[index] += uses * lone_s[ranks[index]];
  }
  return std::ranges::max(sums_s);
}

double spread_seconds(const BlockTime& time) {
  const auto [first_s, last_s] = std::ranges::minmax(time.ends_s);
  return last_s - first_s;
}

/// Whether one of its collectives makes all replicas wait for each other.
bool joins_lanes(const BlockTime& time, const FoldedJob& job, int stage) {
  const auto joins = [&](const StageGraph::Flow& flow) {
    return std::ranges::all_of(job.lanes, [&](const FoldedJob::Lane& lane) {
      return std::ranges::any_of(flow.ranks, [&](int rank) { return std::ranges::binary_search(lane[stage], rank); });
    });
  };
  return std::ranges::any_of(time.transfers.kinds(), [&](const BlockTransfers::Kind& kind) {
    const StageGraph::Traffic& traffic = time.graph->traffic[kind.pattern];
    return !traffic.is_send && joins(traffic.flows.front());
  });
}

/// How far one replica can get ahead of another in a step.
double lead_seconds(const BlockTimes& times, int stage) {
  double free_s = 0;
  double joined_s = 0;
  for (const auto& [block, uses] : block_uses(times.step(), stage)) {
    const BlockTime& time = times.at(stage, block);
    const std::vector<double>& ends_s = time.ends_s;
    const double last_s = std::ranges::max(ends_s);
    double first_s = last_s;
    for (const FoldedJob::Lane& lane : times.job().lanes)
      first_s = std::min(first_s, ends_s[std::ranges::max(lane[stage], {}, [&](int rank) { return ends_s[rank]; })]);
    if (first_s == last_s) continue;
    if (joins_lanes(time, times.job(), stage)) {
      joined_s = std::max(joined_s, last_s - first_s);
    } else {
      free_s += uses * (last_s - first_s);
    }
  }
  return free_s + joined_s;
}

/// SimGrid starts a block on all ranks at once. Once they have drifted apart, their flows meet at other times, and
/// each transfer may gain or lose as much as the lead.
double drift_seconds(const BlockTimes& times, int stage, double lead_s) {
  double drift_s = 0;
  for (const auto& [block, uses] : block_uses(times.step(), stage)) {
    const BlockTime& time = times.at(stage, block);
    int transfers = 0;
    for (const BlockTransfers::Kind& kind : time.transfers.kinds()) transfers += kind.operations;
    drift_s += uses * std::min(time.resolved_gap_s, transfers * lead_s);
  }
  return drift_s;
}

/// A boundary counts as its slowest send, after the stage's last rank. But that rank may have a quicker send, and may
/// not be the one that the next stage waits for. `offset_s`: the most that ranks can be apart.
double handover_seconds(const BlockTimes& times, int lane, double step_s, double offset_s) {
  const int stages = times.step().stages.size();
  if (stages == 1 || offset_s == 0) return 0;
  const double quicker_s = step_s - times.compose_lane(&BlockTime::ends_s, lane, times.quickest_send_seconds());
  double spread_s = 0;
  if (times.job().graphs.size() > 1) {
    for (const BlockTime& time : times.all()) spread_s = std::max(spread_s, spread_seconds(time));
  }
  return std::min(quicker_s, stages * offset_s) + spread_s;
}

/// What the step would grow by if each send that can meet another flow took twice as long.
double slowed_sends_seconds(const BlockTimes& times, int lane, double step_s) {
  if (!times.job().sends_fill_a_link && std::ranges::count(times.job().meets_sends, true) == 0) return 0;
  SendSeconds sends = times.send_seconds();
  for (std::vector<double>& of_pass : sends) {
    for (double& seconds : of_pass) seconds *= 2;
  }
  return times.compose_lane(&BlockTime::ends_s, lane, sends) - step_s;
}

}  // namespace

double coupling_seconds(const BlockTimes& times, double negligible_s) {
  const Step& step = times.step();
  const int stages = step.stages.size();
  if (stages == 1 && times.all().size() == 1) return 0;
  int lane = 0;
  const double step_s = times.compose(&BlockTime::ends_s, true, &lane);
  std::vector<StageDoubt> doubts;
  doubts.reserve(stages);
  for (int stage = 0; stage < stages; ++stage) doubts.push_back(stage_doubt(times, stage, lane));
  // What a stage loses, the bubble loses too.
  const double busiest_s = std::ranges::max(doubts, {}, &StageDoubt::busy_s).busy_s;
  const double scale = step_s / busiest_s;

  std::map<const BlockTime*, std::vector<double>> lone_ends;
  double run_ahead_s = 0;
  double sharing_s = 0;
  double drift_s = 0;
  double offset_s = 0;
  for (int stage = 0; stage < stages; ++stage) {
    const StageDoubt& doubt = doubts[stage];
    // A rank that runs ahead gains its lead, and its flows may then miss those that they shared links with.
    double gain_s = doubt.spread_s + drift_seconds(times, stage, doubt.free_spread_s);
    if (scale * gain_s > negligible_s)
      gain_s = std::min(gain_s, doubt.busy_s - slowest_lone_rank_seconds(times, stage, lane, lone_ends));
    run_ahead_s = std::max(run_ahead_s, gain_s);
    const double lead_s = lead_seconds(times, stage);
    drift_s = std::max(drift_s, drift_seconds(times, stage, lead_s));
    offset_s = std::max(offset_s, lead_s + doubt.spread_s);

    double sending_s = 0;  // of the sends that leave the stage and those that reach it
    for (const std::vector<double>& of_pass : times.send_seconds()) {
      const auto [next, previous] = step.schedule.neighbours_of(stage);
      const double most_s = std::max({of_pass[stage], of_pass[next], of_pass[previous]});
      sending_s += most_s * step.schedule.micro_batches() * step.chunks.size() / stages;
    }
    // Sends and transfers meet more often than by chance, since both follow the stage's rhythm.
    constexpr double coincidence = 3;
    const double met_share = std::min(1.0, coincidence * doubt.beside_sends_s / busiest_s);
    sharing_s = std::max(sharing_s, std::min(met_share * sending_s, doubt.beside_sends_s));
  }
  return scale * (run_ahead_s + sharing_s + drift_s) + slowed_sends_seconds(times, lane, step_s) +
         handover_seconds(times, lane, step_s, offset_s);
}

}  // namespace ringsim
