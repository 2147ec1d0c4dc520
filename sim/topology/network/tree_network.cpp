// Fat trees. All the switches that serve one subtree are one vertex. With balanced routing its uplinks are one cable;
// with ECMP each is a cable of its own.

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "sim/core/arithmetic.hpp"
#include "sim/topology/network/network.hpp"
#include "sim/topology/network/sites.hpp"

namespace ringsim {
namespace {

/// A switch of the whole cluster, before rails. It has either nodes or switches below it.
struct Branch {
  Vertex name;
  int parent = -1;
  int nodes = 0;
  int leaf_number = -1;
  double bytes_per_s_below = 0;
  bool tops_a_site = false;
};

struct TreePlan {
  std::vector<Branch> branches;
  std::vector<int> leaf_of_node;  // by the job's node
};

TreePlan plan_named_tree(const NetworkSite& site) {
  const Fabric& fabric = site.fabric;
  TreePlan plan;
  std::map<std::string, int> numbers;
  for (const NamedSwitch& named : fabric.switches) numbers.emplace(named.name, static_cast<int>(numbers.size()));
  std::vector<int> leaf_of_host;
  int leaves = 0;
  for (const NamedSwitch& named : fabric.switches) {
    const int hosts = static_cast<int>(named.hosts.size());
    leaf_of_host.insert(leaf_of_host.end(), hosts, static_cast<int>(plan.branches.size()));
    const int parent = named.parent.empty() ? -1 : numbers.at(named.parent);
    plan.branches.push_back({{named.name.c_str()}, parent, hosts, hosts > 0 ? leaves++ : -1});
  }
  for (std::size_t leaf = 0; leaf < fabric.switches.size(); ++leaf) {
    if (plan.branches[leaf].nodes == 0) continue;
    if (plan.branches[leaf].parent < 0) {  // its rails still meet somewhere
      plan.branches[leaf].parent = static_cast<int>(plan.branches.size());
      plan.branches.push_back({{plan.branches[leaf].name.name, -1, "spine"}});
    }
    double bytes_per_s =
        fabric.nic_bytes_per_s * fabric.nics_per_node * plan.branches[leaf].nodes / fabric.oversubscription;
    for (int above = plan.branches[leaf].parent; above >= 0; above = plan.branches[above].parent) {
      plan.branches[above].bytes_per_s_below += bytes_per_s;
      bytes_per_s /= fabric.core_oversubscription;
    }
  }
  for (int node = 0; node < site.placement.node_count(); ++node) {
    plan.leaf_of_node.push_back(leaf_of_host[site.placement.cluster_node(node)]);
  }
  return plan;
}

TreePlan plan_regular_tree(const NetworkSite& site) {
  const Fabric& fabric = site.fabric;
  const bool has_sites = spans_sites(fabric, site.placement.node_count() * fabric.gpus_per_node);
  const char* top = fabric.leaves_per_pod > 0 ? "core" : "spine";
  TreePlan plan{{{{has_sites ? "wan" : top}}}};
  // Each site starts a leaf and a pod of its own.
  const std::vector<int> bounds = site_bounds(fabric, site.placement);
  std::vector<int> first_leaves{0};
  for (std::size_t next = 1; next < bounds.size(); ++next) {
    const std::int64_t leaves = ceil_div(bounds[next] - bounds[next - 1], fabric.nodes_per_leaf);
    first_leaves.push_back(first_leaves.back() + round_up(leaves, std::max(fabric.leaves_per_pod, 1)));
  }
  const double pod_bytes_per_s = fabric.nic_bytes_per_s * fabric.nics_per_node * fabric.nodes_per_leaf *
                                 fabric.leaves_per_pod / fabric.oversubscription;
  std::map<int, int> leaves;
  std::map<int, int> pods;
  std::map<int, int> tops;
  const auto branch_for = [&](std::map<int, int>& known, const Branch& branch) {
    const auto [entry, is_new] = known.emplace(branch.name.number, static_cast<int>(plan.branches.size()));
    if (is_new) plan.branches.push_back(branch);
    return entry->second;
  };
  for (int node = 0; node < site.placement.node_count(); ++node) {
    const int place = site_of(bounds, site.placement.cluster_node(node));
    const int leaf = first_leaves[place] + (site.placement.cluster_node(node) - bounds[place]) / fabric.nodes_per_leaf;
    int parent = has_sites ? branch_for(tops, {{"site", place}, 0, 0, -1, 0, true}) : 0;
    if (fabric.leaves_per_pod > 0) {
      parent = branch_for(pods, {{"pod", leaf / fabric.leaves_per_pod}, parent, 0, -1, pod_bytes_per_s});
    }
    plan.leaf_of_node.push_back(branch_for(leaves, {{"leaf", leaf}, parent, fabric.nodes_per_leaf, leaf}));
  }
  return plan;
}

class TreeNetwork final : public Network {
 public:
  explicit TreeNetwork(const NetworkSite& site)
      : Network(site),
        rails_(site.fabric.rail_optimized ? site.layout.ports : 1),
        is_hashed_(site.fabric.routing == PathChoice::ecmp) {
    const TreePlan plan = site.fabric.switches.empty() ? plan_regular_tree(site) : plan_named_tree(site);
    std::vector<int> built(plan.branches.size(), -1);
    for (int port = 0; port < site.placement.node_count() * site.layout.ports; ++port) {
      const int leaf = build(plan, plan.leaf_of_node[port / site.layout.ports], built) + port % rails_;
      leaf_of_port_.push_back(leaf);
      add_nic(port, switches_[leaf].vertex);
    }
    below_.resize(switches_.size());
  }

  bool apply(const UplinkFault& fault) override {
    const auto first = first_rail_of_leaf_.find(fault.leaf);
    if (first == first_rail_of_leaf_.end()) return false;
    if (fault.rail >= rails_) {
      throw KeyError("cluster.faults", fmt::format("there is no rail {}; they are 0 to {}", fault.rail, rails_ - 1));
    }
    const Switch& leaf = switches_[first->second + fault.rail];
    if (fault.uplink >= leaf.uplinks) {
      throw KeyError("cluster.faults", fmt::format("leaf {} has no uplink {}; they are 0 to {}", fault.leaf,
                                                   fault.uplink, leaf.uplinks - 1));
    }
    Cable& cable = site_.table.cables[leaf.first_cable + (is_hashed_ ? fault.uplink : 0)];
    const double rated_bytes_per_s = cable.rated_bytes_per_s / (is_hashed_ ? 1 : leaf.uplinks);
    cable.bytes_per_s -= std::max(0.0, rated_bytes_per_s - fault.bytes_per_s);
    if (cable.bytes_per_s < 1e-9 * cable.rated_bytes_per_s) cable.bytes_per_s = 0;  // the rounding of the sum
    return true;
  }

  void prepare_detours() override {
    for (Switch& each : switches_) {
      for (int cable = each.first_cable; cable < each.first_cable + each.cables; ++cable) {
        if (!site_.table.is_dead(cable)) each.live_cables.push_back(cable);
      }
    }
    if (site_.nodes.domain_count() == 1) return;
    int island = -1;
    int island_port = 0;
    for (int port = 0; port < std::ssize(leaf_of_port_); ++port) {
      int top = leaf_of_port_[port];
      // The other rails stand in for one whose leaf has no way up.
      if (rails_ > 1 && switches_[top].live_cables.empty()) site_.table.cables[nic_cable(port)].bytes_per_s = 0;
      if (!is_alive(port)) continue;
      while (!switches_[top].live_cables.empty()) top = switches_[top].parent;
      if (island < 0) std::tie(island, island_port) = std::pair{top, port};
      if (top == island) continue;
      const bool by_design = switches_[top].parent < 0 && switches_[island].parent < 0;
      throw KeyError(by_design ? "cluster.switches" : "cluster.faults",
                     fmt::format("the job is cut apart: no path joins {} to {}{}",
                                 site_.placement.name(island_port / site_.layout.ports),
                                 site_.placement.name(port / site_.layout.ports),
                                 by_design ? "; give their switches a common parent, or set a placement" : ""));
    }
  }

  void add_route(int from_port, int to_port, Path& path) const override {
    path.push_back(link_along(nic_cable(from_port)));
    auto turn = std::ssize(path);
    for (int up = leaf_of_port_[from_port], down = leaf_of_port_[to_port]; up != down;) {
      if (switches_[up].depth >= switches_[down].depth) {
        path.insert(path.begin() + turn++, link_along(uplink(up, from_port, to_port)));
        up = switches_[up].parent;
      } else {
        path.insert(path.begin() + turn, link_against(uplink(down, from_port, to_port)));
        down = switches_[down].parent;
      }
    }
    path.push_back(link_against(nic_cable(to_port)));
  }

  /// An uplink carries what the senders below it send to the receivers that are not.
  void add_all_pairs(std::span<const Terminal> from, std::span<const Terminal> to, int weight,
                     LoadSum& loads) const override {
    if (is_hashed_) return Network::add_all_pairs(from, to, weight, loads);
    Tally all;
    const auto tally = [&](std::span<const Terminal> terminals, std::int64_t Tally::* side) {
      for (const Terminal& terminal : terminals) {
        all.*side += terminal.ranks;
        for (int at = leaf_of_port_[terminal.port]; switches_[at].parent >= 0; at = switches_[at].parent) {
          if (below_[at].senders + below_[at].receivers == 0) tallied_.push_back(at);
          below_[at].*side += terminal.ranks;
        }
      }
    };
    tally(from, &Tally::senders);
    tally(to, &Tally::receivers);
    for (const Terminal& end : from) loads.add(link_along(nic_cable(end.port)), all.receivers * end.ranks * weight);
    for (const Terminal& end : to) loads.add(link_against(nic_cable(end.port)), all.senders * end.ranks * weight);
    for (const int at : tallied_) {
      const Tally below = std::exchange(below_[at], {});
      loads.add(link_along(switches_[at].first_cable), below.senders * (all.receivers - below.receivers) * weight);
      loads.add(link_against(switches_[at].first_cable), below.receivers * (all.senders - below.senders) * weight);
    }
    tallied_.clear();
  }

 private:
  struct Switch {
    int vertex = 0;
    int parent = -1;
    int depth = 0;
    int uplinks = 0;  // physical ones, each about as fast as a NIC
    int first_cable = 0;
    int cables = 0;
    std::vector<int> live_cables;
  };

  struct Tally {
    std::int64_t senders = 0;
    std::int64_t receivers = 0;
  };

  /// The branch's switch; a leaf has one for each rail, and this is the first.
  int build(const TreePlan& plan, int index, std::vector<int>& built) {
    if (built[index] >= 0) return built[index];
    const Fabric& fabric = site_.fabric;
    const Branch& branch = plan.branches[index];
    const int parent = branch.parent < 0 ? -1 : build(plan, branch.parent, built);
    built[index] = static_cast<int>(switches_.size());
    if (branch.tops_a_site) {
      add_switch(branch.name, parent, LinkKind::site, fabric.sites.bytes_per_s);
      return built[index];
    }
    if (branch.nodes == 0) {
      add_switch(branch.name, parent, LinkKind::core, branch.bytes_per_s_below / fabric.core_oversubscription);
      return built[index];
    }
    first_rail_of_leaf_[branch.leaf_number] = built[index];
    const double below_bytes_per_s = fabric.nic_bytes_per_s * fabric.nics_per_node * branch.nodes / rails_;
    for (int rail = 0; rail < rails_; ++rail) {
      const Vertex name = rails_ > 1 ? Vertex{branch.name.name, branch.name.number, "rail", rail} : branch.name;
      add_switch(name, parent, LinkKind::uplink, below_bytes_per_s / fabric.oversubscription);
    }
    return built[index];
  }

  void add_switch(const Vertex& name, int parent, LinkKind kind, double up_bytes_per_s) {
    constexpr double max_uplinks = 1 << 16;
    Switch added{site_.table.add_vertex(name), parent};
    if (parent >= 0) {
      added.depth = switches_[parent].depth + 1;
      added.uplinks = std::clamp(std::round(up_bytes_per_s / site_.port_bytes_per_s()), 1.0, max_uplinks);
      // A route between sites takes two such links, and each is one pipe, whatever the routing.
      if (kind == LinkKind::site) added.uplinks = 1;
      const double latency_s =
          kind == LinkKind::site ? site_.fabric.sites.latency_s / 2 : site_.fabric.switch_latency_s;
      added.first_cable = static_cast<int>(site_.table.cables.size());
      added.cables = is_hashed_ ? added.uplinks : 1;
      for (int cable = 0; cable < added.cables; ++cable) {
        site_.table.add_cable(added.vertex, switches_[parent].vertex, kind, up_bytes_per_s / added.cables, latency_s);
      }
    }
    switches_.push_back(added);
  }

  /// Switches of one depth hash alike, so a flow comes down from the spine that it went up to.
  int uplink(int at, int from_port, int to_port) const {
    const std::vector<int>& live = switches_[at].live_cables;
    return is_hashed_ ? live[flow_hash(from_port, to_port, switches_[at].depth) % live.size()] : live.front();
  }

  int rails_;
  bool is_hashed_;
  std::vector<Switch> switches_;
  std::vector<int> leaf_of_port_;
  std::map<int, int> first_rail_of_leaf_;
  mutable std::vector<Tally> below_;
  mutable std::vector<int> tallied_;
};

}  // namespace

std::unique_ptr<Network> make_tree_network(const NetworkSite& site) { return std::make_unique<TreeNetwork>(site); }

}  // namespace ringsim
