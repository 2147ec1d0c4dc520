#include "sim/engine/recurrence.hpp"

#include <algorithm>
#include <numeric>

namespace ringsim {
namespace {

using Times = std::vector<double>;

/// The sender and receiver of each of a pattern's sends as a flat array, since a long ring passes over them thousands
/// of times.
using Ends = std::vector<std::array<int, 2>>;

std::vector<Ends> ends_of_sends(const StageGraph& graph, const BlockTransfers& transfers) {
  std::vector<Ends> all(graph.traffic.size());
  for (const BlockTransfers::Kind& kind : transfers.kinds()) {
    const StageGraph::Traffic& traffic = graph.traffic[kind.pattern];
    Ends& ends = all[kind.pattern];
    if (!traffic.is_send || !ends.empty()) continue;
    ends.reserve(traffic.flows.size());
    for (const StageGraph::Flow& flow : traffic.flows) ends.push_back({flow.ranks.front(), flow.ranks.back()});
  }
  return all;
}

void add_local(const Operation& operation, const StageGraph& graph, bool has_slow_ranks, Times& times, Times& scratch) {
  if (has_slow_ranks && operation.stream == Stream::compute) {
    scratch.assign(times.size(), operation.seconds);
    if (operation.uneven != nullptr) operation.uneven->add_seconds(operation, graph.positions, scratch);
    for (std::size_t rank = 0; rank < times.size(); ++rank) times[rank] += scratch[rank] * graph.slowdowns[rank];
    return;
  }
  if (operation.uneven != nullptr) operation.uneven->add_seconds(operation, graph.positions, times);
  if (operation.seconds == 0) return;
  for (double& time : times) time += operation.seconds;
}

/// `share` is 0 for a transfer that takes no time, and otherwise 1.
void add_transfer(const StageGraph::Traffic& traffic, const Ends& ends, const Times& seconds, double share,
                  Times& times, Times& flow_ends) {
  flow_ends.resize(seconds.size());
  if (traffic.is_send) {
    for (std::size_t flow = 0; flow < seconds.size(); ++flow) {
      flow_ends[flow] = std::max(times[ends[flow][0]], times[ends[flow][1]]) + share * seconds[flow];
    }
  } else {
    for (std::size_t flow = 0; flow < seconds.size(); ++flow) {
      double start = 0;
      for (const int rank : traffic.flows[flow].ranks) start = std::max(start, times[rank]);
      flow_ends[flow] = start + share * seconds[flow];
    }
  }
  for (std::size_t rank = 0; rank < times.size(); ++rank) {
    times[rank] = std::max(flow_ends[traffic.flows_of_rank[rank][0]], flow_ends[traffic.flows_of_rank[rank][1]]);
  }
}

void add_lone_transfer(const StageGraph::Traffic& traffic, const Times& seconds, Times& times) {
  for (std::size_t rank = 0; rank < times.size(); ++rank) {
    times[rank] += std::max(seconds[traffic.flows_of_rank[rank][0]], seconds[traffic.flows_of_rank[rank][1]]);
  }
}

void raise_to(Times& times, const Times& others) {
  for (std::size_t rank = 0; rank < times.size(); ++rank) times[rank] = std::max(times[rank], others[rank]);
}

}  // namespace

std::vector<double> run_recurrence(const Block& block, const StageGraph& graph, const BlockTransfers& transfers,
                                   const BlockTransfers::FlowSeconds& flow_seconds, const std::stop_token& stop,
                                   const RecurrenceOptions& options) {
  const auto& [last_cause, waits_for_peers, observer] = options;
  const std::vector<Operation>& operations = block.operations;
  std::vector<int> waiters(operations.size());
  for (const Operation& operation : operations) {
    for (const int awaited : operation.after) {
      if (awaited >= 0) ++waiters[awaited];
    }
  }
  const std::vector<Ends> ends = ends_of_sends(graph, transfers);
  const bool has_slow_ranks = std::ranges::any_of(graph.slowdowns, [](double slowdown) { return slowdown != 1; });

  std::array<Times, stream_count> clocks;
  clocks.fill(Times(graph.rank_count()));
  std::vector<Times> kept(operations.size());  // the ends of operations that others still wait for
  std::vector<Times> spares;
  Times scratch;
  Times starts;
  for (std::size_t index = 0; index < operations.size(); ++index) {
    if (stop.stop_requested()) throw Cancelled();
    const Operation& operation = operations[index];
    Times& times = clocks[static_cast<int>(operation.stream)];
    for (const int awaited : operation.after) {
      if (awaited < 0) continue;
      raise_to(times, kept[awaited]);
      if (--waiters[awaited] == 0) spares.push_back(std::move(kept[awaited]));
    }
    if (observer) starts = times;
    if (operation.pattern >= 0 && !waits_for_peers) {
      add_lone_transfer(graph.traffic[operation.pattern], flow_seconds[transfers.kind_of(index)], times);
    } else if (operation.pattern >= 0) {
      add_transfer(graph.traffic[operation.pattern], ends[operation.pattern], flow_seconds[transfers.kind_of(index)],
                   operation.cause <= last_cause ? 1 : 0, times, scratch);
    } else if (operation.cause <= last_cause) {
      add_local(operation, graph, has_slow_ranks, times, scratch);
    }
    if (observer) observer(operation, starts, times);
    if (waiters[index] == 0) continue;
    if (!spares.empty()) {
      kept[index] = std::move(spares.back());
      spares.pop_back();
    }
    kept[index] = times;
  }
  for (int stream = 1; stream < stream_count; ++stream) raise_to(clocks.front(), clocks[stream]);
  return std::move(clocks.front());
}

double local_seconds(const Operation& operation, const StageGraph& graph, int rank) {
  double seconds = operation.seconds;
  if (operation.uneven != nullptr) operation.uneven->add_seconds(operation, {&graph.positions[rank], 1}, {&seconds, 1});
  return seconds * (operation.stream == Stream::compute ? graph.slowdowns[rank] : 1);
}

double mean_kernel_seconds(const Block& block, const StageGraph& graph, Cause cause) {
  Times sums(graph.rank_count());
  double even_s = 0;
  for (const Operation& operation : block.operations) {
    if (operation.cause != cause) continue;
    even_s += operation.seconds;
    if (operation.uneven != nullptr) operation.uneven->add_seconds(operation, graph.positions, sums);
  }
  double total_s = 0;
  for (int rank = 0; rank < graph.rank_count(); ++rank)
    total_s += (sums[rank] + even_s) * graph.slowdowns[rank] * graph.counts[rank];
  return total_s / std::accumulate(graph.counts.begin(), graph.counts.end(), 0.0);
}

}  // namespace ringsim
