#include "sim/engine/folding.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sim/engine/colour.hpp"

namespace ringsim {
namespace {

Colour shape_colour(const TransferShape& shape) {
  return colour_of({1.0 * shape.ranks, shape.route_latency_s, shape.unshared_bytes_per_s, shape.share,
                    shape.scale_up_bytes_per_s, shape.network_bytes_per_s, 1.0 * shape.domains, 1.0 * shape.channels,
                    1.0 * shape.channels_per_peer});
}

/// The distinct colours, by open addressing, which is several times faster here than sorting.
class ColourSet {
 public:
  /// Numbers them in the order in which they first come.
  int add(Colour colour) {
    if (2 * colours_.size() >= table_.size()) grow();
    int& entry = entry_of(colour);
    if (entry < 0) {
      entry = colours_.size();
      colours_.push_back(colour);
    }
    return entry;
  }

  const std::vector<Colour>& colours() const { return colours_; }

 private:
  int& entry_of(Colour colour) {
    std::size_t slot = colour & (table_.size() - 1);
    while (table_[slot] >= 0 && colours_[table_[slot]] != colour) slot = (slot + 1) & (table_.size() - 1);
    return table_[slot];
  }

  void grow() {
    table_.assign(std::max<std::size_t>(64, 4 * table_.size()), -1);
    for (int index = 0; index < std::ssize(colours_); ++index) entry_of(colours_[index]) = index;
  }

  std::vector<Colour> colours_;
  std::vector<int> table_;
};

std::size_t distinct_count(const std::vector<Colour>& colours) {
  ColourSet distinct;
  for (const Colour colour : colours) distinct.add(colour);
  return distinct.colours().size();
}

/// Classes in the order of their colours, which does not depend on how the members are numbered.
struct Classes {
  std::vector<int> of_member;
  std::vector<int> firsts;
  std::vector<int> counts;

  explicit Classes(const std::vector<Colour>& colours) : of_member(colours.size()) {
    ColourSet distinct;
    std::ranges::transform(colours, of_member.begin(), [&](Colour colour) { return distinct.add(colour); });
    std::vector<int> order(distinct.colours().size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int index) { return distinct.colours()[index]; });
    std::vector<int> places(order.size());
    for (int place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
    firsts.resize(order.size());
    counts.resize(order.size());
    for (int member = 0; member < std::ssize(colours); ++member) {
      const int place = of_member[member] = places[of_member[member]];
      if (counts[place]++ == 0) firsts[place] = member;
    }
  }
};

struct Colouring {
  std::vector<Colour> ranks;
  std::vector<Colour> links;
  std::vector<std::vector<Colour>> flows;  // of each pattern
  std::int64_t edges = 0;

  Colouring(const StageGraph& graph, RankPosition positions_matter) {
    for (int rank = 0; rank < graph.rank_count(); ++rank) {
      const RankPosition& position = graph.positions[rank];
      ranks.push_back(colour_of({1.0 * position.ring * positions_matter.ring,
                                 1.0 * position.sample * positions_matter.sample, graph.slowdowns[rank]}));
    }
    for (const StageGraph::Link& link : graph.links) {
      links.push_back(colour_of({link.bytes_per_s, link.whole_bytes_per_s, link.is_private ? 1.0 : 0.0}));
    }
    for (const StageGraph::Traffic& traffic : graph.traffic) {
      std::vector<Colour>& colours = flows.emplace_back();
      std::vector<Colour> of_shape;
      of_shape.reserve(traffic.shapes.size());
      for (const TransferShape& shape : traffic.shapes) of_shape.push_back(mixed(shape_colour(shape), flows.size()));
      colours.reserve(traffic.flows.size());
      for (const StageGraph::Flow& flow : traffic.flows) {
        colours.push_back(of_shape[flow.shape]);
        edges += flow.ranks.size() + flow.loads.size();
      }
    }
  }

  /// Each flow takes in the colours of its ranks and links, and then they take in its colour.
  void refine(const StageGraph& graph, const std::stop_token& stop) {
    std::vector<Colour> link_sums(links.size());
    for (std::size_t pattern = 0; pattern < flows.size(); ++pattern) {
      if (stop.stop_requested()) throw Cancelled();
      const StageGraph::Traffic& traffic = graph.traffic[pattern];
      for (std::size_t index = 0; index < traffic.flows.size(); ++index) {
        const StageGraph::Flow& flow = traffic.flows[index];
        Colour sum = traffic.is_send ? mixed(ranks[flow.ranks[0]]) : 0;
        for (const int rank : flow.ranks) sum += ranks[rank];
        for (const LinkLoad& load : flow.loads) sum += mixed(links[load.link], load.weight);
        const Colour colour = flows[pattern][index] = mixed(flows[pattern][index], sum);
        for (const LinkLoad& load : flow.loads) link_sums[load.link] += mixed(colour, load.weight);
      }
      for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        const auto [out, in] = traffic.flows_of_rank[rank];
        ranks[rank] = mixed(ranks[rank], flows[pattern][out] + 3 * flows[pattern][in]);
      }
    }
    for (std::size_t link = 0; link < links.size(); ++link) links[link] = mixed(links[link], link_sums[link]);
  }

  std::size_t class_count() const {
    std::size_t count = distinct_count(ranks) + distinct_count(links);
    for (const std::vector<Colour>& colours : flows) count += distinct_count(colours);
    return count;
  }

  /// Whether the classes stopped splitting within about `work` visits of an edge.
  bool refine(const StageGraph& graph, std::int64_t work, const std::stop_token& stop) {
    constexpr int least_rounds = 12;
    const std::int64_t most_rounds = std::max<std::int64_t>(least_rounds, work / (edges + 1));
    std::size_t count = 0;
    for (std::int64_t rounds = 0; rounds < most_rounds;) {
      for (const std::int64_t end = rounds + 1 + rounds / 4; rounds < end; ++rounds) refine(graph, stop);
      if (const std::size_t now = class_count(); std::exchange(count, now) == now) return true;
    }
    return false;
  }
};

StageGraph::Traffic folded_traffic(const StageGraph::Traffic& traffic, const Classes& flows, const Classes& ranks,
                                   const Classes& links) {
  StageGraph::Traffic folded{.is_send = traffic.is_send, .shapes = traffic.shapes};
  std::vector<std::int64_t> weights(links.firsts.size());  // of the flow at hand
  for (std::size_t index = 0; index < flows.firsts.size(); ++index) {
    const StageGraph::Flow& first = traffic.flows[flows.firsts[index]];
    StageGraph::Flow& flow = folded.flows.emplace_back(StageGraph::Flow{.shape = first.shape});
    for (const int rank : first.ranks) flow.ranks.push_back(ranks.of_member[rank]);
    if (!traffic.is_send) {
      std::ranges::sort(flow.ranks);
      flow.ranks.erase(std::unique(flow.ranks.begin(), flow.ranks.end()), flow.ranks.end());
    }
    for (const LinkLoad& load : first.loads) {
      const int link = links.of_member[load.link];
      if (std::exchange(weights[link], weights[link] + load.weight) == 0) flow.loads.push_back({link});
    }
    std::ranges::sort(flow.loads, {}, &LinkLoad::link);
    for (auto& [link, weight] : flow.loads)
      weight = static_cast<int>(std::exchange(weights[link], 0) * flows.counts[index] / links.counts[link]);
  }
  for (const int rank : ranks.firsts) {
    const auto [out, in] = traffic.flows_of_rank[rank];
    folded.flows_of_rank.push_back({flows.of_member[out], flows.of_member[in]});
  }
  return folded;
}

Fold folded_by(const StageGraph& graph, const Colouring& colouring) {
  const Classes ranks(colouring.ranks);
  const Classes links(colouring.links);
  Fold result{{.first_ranks = ranks.firsts, .counts = ranks.counts}, ranks.of_member};
  for (const int rank : ranks.firsts) {
    result.graph.positions.push_back(graph.positions[rank]);
    result.graph.slowdowns.push_back(graph.slowdowns[rank]);
  }
  for (const int link : links.firsts) result.graph.links.push_back(graph.links[link]);
  for (std::size_t pattern = 0; pattern < graph.traffic.size(); ++pattern) {
    result.graph.traffic.push_back(
        folded_traffic(graph.traffic[pattern], Classes(colouring.flows[pattern]), ranks, links));
  }
  result.signature = std::accumulate(colouring.ranks.begin(), colouring.ranks.end(), Colour{0});
  return result;
}

}  // namespace

Fold fold(const StageGraph& graph, RankPosition positions_matter, const std::stop_token& stop) {
  // News travels a hop a round, so a long ring with one odd hop refines slowly. Telling its positions apart from the
  // start costs classes but saves those rounds.
  constexpr std::int64_t first_work = 2'000'000;
  constexpr std::int64_t last_work = 10'000'000;
  for (int by_position = positions_matter.ring; by_position < 2; ++by_position) {
    Colouring colouring(graph, {by_position, positions_matter.sample});
    if (colouring.refine(graph, by_position == 1 ? last_work : first_work, stop)) return folded_by(graph, colouring);
  }
  return {graph, graph.first_ranks};
}

}  // namespace ringsim
