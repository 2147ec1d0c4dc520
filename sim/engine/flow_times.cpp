#include "sim/engine/flow_times.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace ringsim {

BlockTransfers::BlockTransfers(const Block& block, const StageGraph& graph, const TransferCosts& costs)
    : graph_(&graph), kind_of_(block.operations.size(), -1) {
  for (std::size_t index = 0; index < block.operations.size(); ++index) {
    const Operation& operation = block.operations[index];
    if (operation.pattern < 0) continue;
    const auto known = std::ranges::find_if(kinds_, [&](const Kind& kind) {
      return kind.stream == operation.stream && kind.pattern == operation.pattern && kind.bytes == operation.bytes &&
             kind.share == operation.share;
    });
    kind_of_[index] = known - kinds_.begin();
    if (known == kinds_.end()) {
      Kind& kind = kinds_.emplace_back(Kind{operation.stream, operation.pattern, operation.bytes, operation.share});
      for (const TransferShape& shape : graph.traffic[kind.pattern].shapes)
        kind.costs.push_back(costs.cost(shape, kind.bytes / kind.share).part(kind.share));
    }
    ++kinds_[kind_of_[index]].operations;
  }
}

double BlockTransfers::busiest_link_seconds(std::span<const int> ranks) const {
  std::vector<double> bytes(graph_->links.size());
  for (const Kind& kind : kinds_) {
    for (const StageGraph::Flow& flow : graph_->traffic[kind.pattern].flows) {
      if (std::ranges::none_of(flow.ranks, [&](int rank) { return std::ranges::binary_search(ranks, rank); })) continue;
      for (const auto [link, weight] : flow.loads)
        bytes[link] += kind.costs[flow.shape].bytes * weight * kind.operations;
    }
  }
  double seconds = 0;
  for (std::size_t link = 0; link < bytes.size(); ++link)
    seconds = std::max(seconds, bytes[link] / graph_->links[link].bytes_per_s);
  return seconds;
}

StageGraph BlockTransfers::contended_graph() const {
  const std::vector<double> rates = fair_rates(sorted_kinds());
  StageGraph graph = *graph_;
  for (int pattern = 0; pattern < std::ssize(graph.traffic); ++pattern) {
    const bool is_used = std::ranges::count(kinds_, pattern, &Kind::pattern) > 0;
    for (StageGraph::Flow& flow : graph.traffic[pattern].flows) {
      std::erase_if(flow.loads, [&](const LinkLoad& load) { return !is_used || std::isinf(rates[load.link]); });
    }
  }
  return graph;
}

double BlockTransfers::simulation_cost(const StageGraph& contended) const {
  // Measured: starting a flow is quadratic in its links, and a long one is solved again with each that meets it.
  double most_links = 0;
  double flows = 0;
  double squares = 0;
  for (const Kind& kind : kinds_) {
    for (const StageGraph::Flow& flow : contended.traffic[kind.pattern].flows) {
      const double links = flow.loads.size();
      most_links = std::max(most_links, links);
      flows += kind.operations;
      squares += kind.operations * links * links;
    }
  }
  return flows * (1 + most_links / 100) + squares / 500;
}

std::vector<const BlockTransfers::Kind*> BlockTransfers::sorted_kinds() const {
  std::vector<const Kind*> all;
  all.reserve(kinds_.size());
  for (const Kind& kind : kinds_) all.push_back(&kind);
  std::ranges::sort(all, {}, [](const Kind* kind) { return std::tuple(kind->stream, kind->pattern); });
  return all;
}

BlockTransfers::FlowSeconds BlockTransfers::flow_seconds(Sharing sharing) const {
  std::vector<const Kind*> all = sorted_kinds();
  std::vector<double> crowded_rates;
  std::vector<double> rates;
  if (sharing >= Sharing::foreground) crowded_rates = rates = fair_rates(all);
  if (sharing == Sharing::foreground) {
    std::erase_if(all, [](const Kind* kind) { return kind->stream == Stream::data; });
    rates = fair_rates(all);
  }

  FlowSeconds seconds;
  for (const Kind& kind : kinds_) {
    if (sharing == Sharing::own_pattern) rates = fair_rates({&kind});
    const std::vector<double>& link_rates =
        kind.stream == Stream::data && sharing == Sharing::foreground ? crowded_rates : rates;
    std::vector<double>& of_kind = seconds.emplace_back();
    for (const StageGraph::Flow& flow : graph_->traffic[kind.pattern].flows) {
      const TransferCost& cost = kind.costs[flow.shape];
      double rate = cost.max_bytes_per_s;
      for (const LinkLoad& load : flow.loads) {
        const StageGraph::Link& link = graph_->links[load.link];
        const double own_bytes_per_s = sharing == Sharing::none ? link.whole_bytes_per_s : link.bytes_per_s;
        rate = std::min(rate, sharing <= Sharing::other_stages ? own_bytes_per_s / load.weight : link_rates[load.link]);
      }
      of_kind.push_back(cost.latency_s + cost.bytes / rate);
    }
  }
  return seconds;
}

std::vector<double> BlockTransfers::fair_rates(const std::vector<const Kind*>& kinds) const {
  const std::vector<StageGraph::Link>& links = graph_->links;
  std::vector<double> rates(links.size(), HUGE_VAL);
  const std::vector<double> unlimited = demands(kinds, rates);
  std::vector<int> full;
  for (int link = 0; link < std::ssize(links); ++link) {
    if (unlimited[link] > links[link].bytes_per_s * (1 + 1e-12)) full.push_back(link);
  }
  // Demand is concave in the rate, so scaling up a rate that is too low never overshoots.
  for (const int link : full) rates[link] = 1e-6;
  constexpr int most_rounds = 6;
  bool changed = !full.empty();
  for (int round = 0; round < most_rounds && changed; ++round) {
    const std::vector<double> limited = demands(kinds, rates);
    changed = false;
    for (const int link : full) {
      const double factor = links[link].bytes_per_s / limited[link];
      rates[link] *= factor;
      changed = changed || factor > 1 + 1e-9;
    }
  }
  return rates;
}

/// `kinds` are in order of stream and pattern. A flow runs one operation of its stream at a time.
std::vector<double> BlockTransfers::demands(const std::vector<const Kind*>& kinds,
                                            const std::vector<double>& rates) const {
  const std::size_t links = graph_->links.size();
  std::vector<double> total(links);
  std::vector<double> of_stream(links);
  std::vector<double> of_pattern(links);
  for (auto first = kinds.begin(); first != kinds.end();) {
    const Kind& kind = **first;
    const auto last = std::find_if(first, kinds.end(), [&](const Kind* other) {
      return other->stream != kind.stream || other->pattern != kind.pattern;
    });
    for (const StageGraph::Flow& flow : graph_->traffic[kind.pattern].flows) {
      double cap = 0;
      for (auto same = first; same != last; ++same) cap = std::max(cap, (*same)->costs[flow.shape].max_bytes_per_s);
      for (const LinkLoad& load : flow.loads) of_pattern[load.link] += load.weight * std::min(cap, rates[load.link]);
    }
    const bool ends_stream = last == kinds.end() || (*last)->stream != kind.stream;
    for (std::size_t link = 0; link < links; ++link) {
      const double demand = std::exchange(of_pattern[link], 0);
      of_stream[link] = graph_->links[link].is_private ? std::max(of_stream[link], demand) : of_stream[link] + demand;
      if (ends_stream) total[link] += std::exchange(of_stream[link], 0);
    }
    first = last;
  }
  return total;
}

}  // namespace ringsim
