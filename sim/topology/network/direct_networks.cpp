// Networks that are not trees: tori, dragonflies and free-form graphs. The first two route by their structure, and
// search the graph only to get round a dead link.

#include <fmt/core.h>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/filtered_graph.hpp>
#include <functional>
#include <map>
#include <unordered_map>

#include "sim/core/arithmetic.hpp"
#include "sim/topology/network/network.hpp"
#include "sim/topology/network/torus_grid.hpp"

namespace ringsim {
namespace {

/// Routers joined by cables. Each node hangs on one router, or is one.
class RoutedNetwork : public Network {
 public:
  using Network::Network;

  void prepare_detours() override {
    if (site_.nodes.domain_count() == 1) return;
    for (int node = 1; node < std::ssize(router_of_node_); ++node) {
      if (hops_to(router_of_node_[0])[router_of_node_[node]] >= 0) continue;
      throw KeyError(site_.fabric.faults.empty() ? "cluster.links" : "cluster.faults",
                     fmt::format("the job is cut apart: no path joins {} to {}", site_.placement.name(0),
                                 site_.placement.name(node)));
    }
  }

  void add_route(int from_port, int to_port, Path& path) const override {
    if (nic_cable(from_port) >= 0) path.push_back(link_along(nic_cable(from_port)));
    add_router_route(from_port, to_port, path);
    if (nic_cable(to_port) >= 0) path.push_back(link_against(nic_cable(to_port)));
  }

 protected:
  int add_router(const Vertex& name) {
    vertices_.push_back(site_.table.add_vertex(name));
    return static_cast<int>(boost::add_vertex(graph_));
  }

  void join(int a, int b, LinkKind kind, double bytes_per_s, double latency_s) {
    const int cable = site_.table.add_cable(vertices_[a], vertices_[b], kind, bytes_per_s, latency_s);
    boost::add_edge(a, b, Edge{link_along(cable)}, graph_);
    boost::add_edge(b, a, Edge{link_against(cable)}, graph_);
  }

  int router_of_port(int port) const { return router_of_node_[port / site_.layout.ports]; }

  LinkId link_between(int router, int neighbour) const {
    return graph_[boost::edge(router, neighbour, graph_).first].link;
  }

  /// The router after `at` by the network's own rule, or -1 if it has none.
  virtual int next_router(int /*at*/, int /*to*/) const { return -1; }

  void add_router_route(int from_port, int to_port, Path& path) const {
    const std::size_t start = path.size();
    const int to = router_of_port(to_port);
    for (int at = router_of_port(from_port); at != to;) {
      const int next = next_router(at, to);
      const LinkId link = next < 0 ? -1 : link_between(at, next);
      if (link < 0 || site_.table.is_dead(link / 2)) {
        path.resize(start);
        return add_shortest_route(from_port, to_port, path);
      }
      path.push_back(link);
      at = next;
    }
  }

  std::vector<int> vertices_;
  std::vector<int> router_of_node_;

 private:
  struct Edge {
    LinkId link = 0;
  };
  using RouterGraph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Edge>;

  /// Each router's hops to this one over live links; -1 where there is no way.
  const std::vector<int>& hops_to(int router) const {
    constexpr std::size_t max_cached_hops = 32'000'000;
    if (const auto known = hops_.find(router); known != hops_.end()) return known->second;
    if (hops_.size() * vertices_.size() > max_cached_hops) hops_.clear();
    std::vector<int>& hops = hops_[router];
    hops.assign(vertices_.size(), -1);
    hops[router] = 0;
    const std::function<bool(RouterGraph::edge_descriptor)> is_live = [this](RouterGraph::edge_descriptor edge) {
      return !site_.table.is_dead(graph_[edge].link / 2);
    };
    std::vector<boost::default_color_type> colors(vertices_.size());
    boost::breadth_first_search(
        boost::make_filtered_graph(graph_, is_live), router,
        boost::visitor(boost::make_bfs_visitor(boost::record_distances(hops.data(), boost::on_tree_edge())))
            .color_map(colors.data()));
    return hops;
  }

  /// Balanced routing deals the destinations out over equally short ways, as InfiniBand's subnet manager does.
  void add_shortest_route(int from_port, int to_port, Path& path) const {
    const std::vector<int>& hops = hops_to(router_of_port(to_port));
    std::uint64_t deal = to_port;
    std::vector<RouterGraph::edge_descriptor> ways;
    for (int at = router_of_port(from_port); hops[at] > 0;) {
      ways.clear();
      for (const auto edge : boost::make_iterator_range(boost::out_edges(at, graph_))) {
        const bool is_nearer = hops[boost::target(edge, graph_)] == hops[at] - 1;
        if (is_nearer && !site_.table.is_dead(graph_[edge].link / 2)) ways.push_back(edge);
      }
      if (site_.fabric.routing == PathChoice::ecmp) deal = flow_hash(from_port, to_port, at);
      const auto way = ways[deal % ways.size()];
      deal /= ways.size();
      path.push_back(graph_[way].link);
      at = static_cast<int>(boost::target(way, graph_));
    }
  }

  RouterGraph graph_;
  mutable std::unordered_map<int, std::vector<int>> hops_;
};

class GraphNetwork final : public RoutedNetwork {
 public:
  explicit GraphNetwork(const NetworkSite& site) : RoutedNetwork(site) {
    std::map<std::string, int> routers;
    const auto router_named = [&](const std::string& name) {
      const auto [entry, is_new] = routers.emplace(name, 0);
      if (is_new) entry->second = add_router({name.c_str()});
      return entry->second;
    };
    for (const std::string& host : site.fabric.hosts) router_named(host);
    for (const GraphLink& link : site.fabric.links) {
      const int from = router_named(link.from);
      join(from, router_named(link.to), LinkKind::direct, link.bytes_per_s, link.latency_s);
    }
    for (int node = 0; node < site.placement.node_count(); ++node) {
      router_of_node_.push_back(site.placement.cluster_node(node));
    }
  }
};

/// Router r is the node at cell r of the grid.
class TorusNetwork final : public RoutedNetwork {
 public:
  explicit TorusNetwork(const NetworkSite& site) : RoutedNetwork(site), grid_(site.fabric, nodes_to_hold(site)) {
    const std::vector<int> cell_of_number = grid_.walk();
    std::vector<int> number_of_cell(cell_of_number.size());
    for (int number = 0; number < std::ssize(cell_of_number); ++number) number_of_cell[cell_of_number[number]] = number;
    for (const int number : number_of_cell) add_router({"node", number});
    for (const auto& [a, b] : grid_.neighbours()) {
      join(a, b, LinkKind::direct, site.fabric.nic_bytes_per_s, site.fabric.nic_latency_s);
    }
    for (int node = 0; node < site.placement.node_count(); ++node) {
      router_of_node_.push_back(cell_of_number[site.placement.cluster_node(node)]);
    }
  }

  void prepare_detours() override {
    RoutedNetwork::prepare_detours();
    has_detours_ = std::ranges::any_of(site_.table.cables, [](const Cable& cable) {
      return cable.kind == LinkKind::direct && cable.bytes_per_s == 0;
    });
  }

  /// Axis by axis. A route's leg along one has the receiver's coordinates on the axes before it and the sender's on
  /// those after it, so all the pairs that agree on these share the leg.
  void add_all_pairs(std::span<const Terminal> from, std::span<const Terminal> to, int weight,
                     LoadSum& loads) const override {
    if (has_detours_) return Network::add_all_pairs(from, to, weight, loads);
    for (int axis = 0; axis < TorusGrid::axes; ++axis) {
      std::map<int, std::int64_t> senders;    // by their coordinates from this axis on
      std::map<int, std::int64_t> receivers;  // by their coordinates up to this axis
      for (const Terminal& end : from) senders[grid_.without_first_axes(router_of_port(end.port), axis)] += end.ranks;
      for (const Terminal& end : to) {
        const int cell = router_of_port(end.port);
        receivers[cell - grid_.without_first_axes(cell, axis + 1)] += end.ranks;
      }
      for (const auto& [sender, sending_ranks] : senders) {
        for (const auto& [receiver, receiving_ranks] : receivers) {
          add_leg(sender + receiver - grid_.without_first_axes(receiver, axis),
                  grid_.without_first_axes(sender, axis + 1) + receiver, weight * sending_ranks * receiving_ranks,
                  loads);
        }
      }
    }
  }

  std::vector<std::vector<int>> cycles(std::span<const int> nodes) const override {
    std::vector<int> cells;
    for (const int node : nodes) cells.push_back(router_of_node_[node]);
    std::vector<std::vector<int>> found = grid_.lines(cells);
    for (std::vector<int>& line : found) {
      for (int& index : line) index = nodes[index];
    }
    if (found.empty()) found.emplace_back(nodes.begin(), nodes.end());
    for (std::size_t i = 0, one_way = found.size(); i < one_way; ++i) {
      found.push_back({found[i].rbegin(), found[i].rend()});
    }
    return found;
  }

 private:
  /// A job gets a slice of its own size, unless it names nodes of the whole machine.
  static int nodes_to_hold(const NetworkSite& site) {
    const NodePlacement& nodes = site.placement;
    return site.fabric.placement.empty() ? nodes.cluster_node(nodes.node_count() - 1) + 1 : nodes.cluster_size();
  }

  int next_router(int at, int to) const override { return grid_.step_towards(at, to); }

  void add_leg(int at, int to, std::int64_t weight, LoadSum& loads) const {
    while (at != to) {
      const int next = grid_.step_towards(at, to);
      loads.add(link_between(at, next), weight);
      at = next;
    }
  }

  TorusGrid grid_;
  bool has_detours_ = false;
};

/// The routers of a group are all joined, and so are the groups. At 1:1, a router has twice its nodes' bandwidth into
/// its group and the same as theirs to other groups (Kim et al., ISCA 2008: a = 2p = 2h).
class DragonflyNetwork final : public RoutedNetwork {
 public:
  explicit DragonflyNetwork(const NetworkSite& site) : RoutedNetwork(site), group_size_(site.fabric.leaves_per_pod) {
    const Fabric& fabric = site.fabric;
    const std::int64_t group_nodes = std::int64_t{group_size_} * fabric.nodes_per_leaf;
    const int groups = static_cast<int>(ceil_div(site.placement.cluster_size(), group_nodes));
    const std::int64_t most_groups = std::min<std::int64_t>(group_nodes * fabric.nics_per_node + 1, max_groups);
    if (groups > most_groups) {
      throw KeyError("cluster.leaves_per_pod",
                     fmt::format("the dragonfly needs {} groups and can join only {}; put more "
                                 "routers in a group",
                                 groups, most_groups));
    }
    const double router_bytes_per_s = fabric.nic_bytes_per_s * fabric.nics_per_node * fabric.nodes_per_leaf;
    for (int router = 0; router < groups * group_size_; ++router) {
      add_router({"router", router});
      for (int other = router - router % group_size_; other < router; ++other) {
        join(other, router, LinkKind::uplink, 2 * router_bytes_per_s / (group_size_ - 1) / fabric.oversubscription,
             fabric.switch_latency_s);
      }
    }
    for (int high = 0; high < groups; ++high) {
      for (int low = 0; low < high; ++low) {
        join(gateway(low, high), gateway(high, low), LinkKind::core,
             router_bytes_per_s * group_size_ / (groups - 1) / fabric.core_oversubscription, fabric.switch_latency_s);
      }
    }
    for (int node = 0; node < site.placement.node_count(); ++node) {
      router_of_node_.push_back(site.placement.cluster_node(node) / fabric.nodes_per_leaf);
    }
    for (int port = 0; port < site.placement.node_count() * site.layout.ports; ++port) {
      add_nic(port, vertices_[router_of_port(port)]);
    }
  }

  /// Router by router, not port by port.
  void add_all_pairs(std::span<const Terminal> from, std::span<const Terminal> to, int weight,
                     LoadSum& loads) const override {
    const auto [senders, sender_count] = by_router(from);
    const auto [receivers, receiver_count] = by_router(to);
    for (const Terminal& end : from) loads.add(link_along(nic_cable(end.port)), receiver_count * end.ranks * weight);
    for (const Terminal& end : to) loads.add(link_against(nic_cable(end.port)), sender_count * end.ranks * weight);
    Path path;
    for (const Terminal& sender : senders) {
      for (const Terminal& receiver : receivers) {
        path.clear();
        add_router_route(sender.port, receiver.port, path);
        loads.add(path, std::int64_t{weight} * sender.ranks * receiver.ranks);
      }
    }
  }

 private:
  static constexpr int max_groups = 1024;

  /// Neighbouring terminals of one router as one, and the ranks of them all.
  std::pair<std::vector<Terminal>, std::int64_t> by_router(std::span<const Terminal> terminals) const {
    std::vector<Terminal> merged;
    std::int64_t ranks = 0;
    for (const Terminal& terminal : terminals) {
      if (merged.empty() || router_of_port(merged.back().port) != router_of_port(terminal.port)) {
        merged.push_back({terminal.port, 0});
      }
      merged.back().ranks += terminal.ranks;
      ranks += terminal.ranks;
    }
    return {merged, ranks};
  }

  int gateway(int group, int to_group) const {
    return group * group_size_ + (to_group < group ? to_group : to_group - 1) % group_size_;
  }

  int next_router(int at, int to) const override {
    const int group = at / group_size_;
    const int to_group = to / group_size_;
    if (group == to_group) return to;
    return at == gateway(group, to_group) ? gateway(to_group, group) : gateway(group, to_group);
  }

  int group_size_;
};

}  // namespace

std::unique_ptr<Network> make_torus_network(const NetworkSite& site) { return std::make_unique<TorusNetwork>(site); }

std::unique_ptr<Network> make_dragonfly_network(const NetworkSite& site) {
  return std::make_unique<DragonflyNetwork>(site);
}

std::unique_ptr<Network> make_graph_network(const NetworkSite& site) { return std::make_unique<GraphNetwork>(site); }

}  // namespace ringsim
