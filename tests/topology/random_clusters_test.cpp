#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <optional>

#include "sim/topology/traffic/communicator.hpp"
#include "tests/topology/fabrics.hpp"

namespace ringsim::test {
namespace {

int pick(int least, int most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); }

std::string node_name(int node) { return "node" + std::to_string(node); }

Fabric random_fabric(int nodes) {
  Fabric fabric = plain_fabric();
  fabric.node = static_cast<NodeKind>(pick(0, 2));
  fabric.network = static_cast<NetworkKind>(pick(0, 4));
  fabric.gpus_per_node = 1 << pick(0, 2);
  fabric.gpus_per_pcie_switch = pick(1, 2);
  fabric.nics_per_node = 1 << pick(0, 2);
  fabric.nodes_per_leaf = pick(1, 3);
  fabric.leaves_per_pod = pick(2, 3);
  fabric.oversubscription = pick(1, 4);
  fabric.core_oversubscription = pick(1, 4);
  fabric.rail_optimized = fabric.network == NetworkKind::rail_only || pick(0, 1) == 1;
  fabric.routing = static_cast<PathChoice>(pick(0, 1));
  fabric.torus_dimensions = pick(1, 3);
  fabric.background_load = 0.25 * pick(0, 2);
  for (int node = 0; node < nodes && fabric.network == NetworkKind::graph; ++node) {
    fabric.hosts.push_back(node_name(node));
    fabric.links.push_back({node_name(node), node_name((node + 1) % nodes), 1e9 * pick(1, 50)});
    fabric.links.push_back({node_name(node), "hub", 1e9 * pick(1, 50)});
  }
  return fabric;
}

/// Any kind of node on any kind of network, with up to two slow or dead links.
Topology random_topology() {
  const int nodes = pick(2, 9);
  Fabric fabric = random_fabric(nodes);
  const int gpus = nodes * fabric.gpus_per_node;
  std::optional<Topology> topology;
  try {
    topology.emplace(fabric, gpus);
    for (int faults = pick(0, 2); faults > 0; --faults) {
      const LinkId link = pick(0, topology->link_count() - 1);
      const auto [from, to] = topology->link_ends(link);
      fabric.faults.emplace_back(LinkFault{from, to, topology->link_rated_bytes_per_s(link) * pick(0, 1) / 4});
      topology.emplace(fabric, gpus);
    }
  } catch (const KeyError& error) {
    RC_DISCARD(error.what());
  }
  return std::move(*topology);
}

/// The most that can flow from the nodes below `first_far_node` to the others, by augmenting paths.
double narrowest_cut(const Topology& topology, int first_far_node) {
  const auto side_of = [&](const std::string& vertex) -> std::string {
    if (!vertex.starts_with("node")) return vertex;
    return std::stoi(vertex.substr(4)) < first_far_node ? "near" : "far";
  };
  std::map<std::string, std::map<std::string, double>> spare;
  for (LinkId link = 0; link < topology.link_count(); ++link) {
    const auto [from, to] = topology.link_ends(link);
    if (!is_scale_up(topology.link_kind(link))) spare[side_of(from)][side_of(to)] += topology.link_bytes_per_s(link);
  }
  for (double flow = 0;;) {
    std::map<std::string, std::string> came_from{{"near", ""}};
    std::vector<std::string> queue{"near"};
    for (std::size_t i = 0; i < queue.size(); ++i) {
      for (const auto& [next, room] : spare[queue[i]]) {
        if (room > 0.5 && came_from.emplace(next, queue[i]).second) queue.push_back(next);
      }
    }
    if (!came_from.contains("far")) return flow;
    double width = 1e30;
    for (std::string at = "far"; at != "near"; at = came_from[at]) width = std::min(width, spare[came_from[at]][at]);
    for (std::string at = "far"; at != "near"; at = came_from[at]) {
      spare[came_from[at]][at] -= width;
      spare[at][came_from[at]] += width;
    }
    flow += width;
  }
}

/// What any algorithm must move across a cut in its busier direction, for a byte of size.
double bytes_across(Collective collective, int near, int far) {
  if (collective == Collective::sendrecv || collective == Collective::all_reduce) return 1;
  return (collective == Collective::all_to_all ? 1.0 * near * far : std::max(near, far)) / (near + far);
}

RC_GTEST_PROP(RandomClusters, NoCollectiveBeatsTheNarrowestCut, ()) {
  const Topology topology = random_topology();
  const int gpus = topology.gpu_count();
  const int per_node = topology.fabric().gpus_per_node;
  const NcclModel nccl{.nvls_channels = 16 * pick(0, 1), .pxn = pick(0, 1) == 1};
  const double size_bytes = std::exp2(pick(10, 34));
  for (int near_nodes = 1; near_nodes * per_node < gpus; ++near_nodes) {
    const double cut_bytes_per_s = narrowest_cut(topology, near_nodes);
    for (std::size_t i = 0; i < enum_names<Collective>.size(); ++i) {
      const auto collective = static_cast<Collective>(i);
      const double bytes = size_bytes * bytes_across(collective, near_nodes * per_node, gpus - near_nodes * per_node);
      for (const bool ideal : {true, false}) {
        const TransferCosts costs(topology, nccl, ideal);
        const double seconds = costs.unshared_seconds(costs.collective(collective, first_gpus(gpus)).shape, size_bytes);
        RC_LOG() << name_of(topology.fabric().network) << ' ' << name_of(collective) << '\n';
        RC_ASSERT(seconds >= 0.999999 * bytes / cut_bytes_per_s);
      }
    }
  }
}

RC_GTEST_PROP(RandomClusters, AnAllToAllLoadsWhatItsSendsDo, ()) {
  const Topology topology = random_topology();
  std::vector<int> gpus{0};
  for (int gpu = 1; gpu < topology.gpu_count(); ++gpu) {
    if (gpu + 1 == topology.gpu_count() || pick(0, 3) > 0) gpus.push_back(gpu);
  }
  const Communicator communicator(topology, gpus, pick(0, 1) == 1);
  std::map<LinkId, double> pairs;
  for (const int from : gpus) {
    for (const int to : gpus) {
      std::vector<LinkLoad> loads;
      communicator.send(from, to, loads);
      for (const LinkLoad& load : loads) pairs[load.link] += load.weight;
    }
  }
  const LinkTraffic traffic = communicator.all_to_all();
  const double pairs_per_weight = traffic.share * (communicator.rank_count() - 1);
  RC_ASSERT(traffic.loads.size() == pairs.size());
  for (const LinkLoad& load : traffic.loads) {
    RC_ASSERT(std::abs(load.weight * pairs_per_weight - pairs[load.link]) < pairs_per_weight);  // large weights round
  }
}

RC_GTEST_PROP(RandomClusters, NoTrafficCrossesADeadLinkAndMoreBytesTakeLonger, ()) {
  const Topology topology = random_topology();
  const NcclModel nccl;
  const TransferCosts costs(topology, nccl, false);
  const LinkLoads link_loads = costs.collective(static_cast<Collective>(pick(0, 4)), first_gpus(topology.gpu_count()));
  for (const LinkLoad& load : link_loads.loads) RC_ASSERT(load.weight > 0 && topology.link_bytes_per_s(load.link) > 1);
  const double size_bytes = std::exp2(pick(0, 34));
  const TransferCost cost = costs.cost(link_loads.shape, size_bytes);
  RC_ASSERT(cost.max_bytes_per_s > 0 && cost.max_bytes_per_s <= link_loads.shape.unshared_bytes_per_s);
  RC_ASSERT(costs.unshared_seconds(link_loads.shape, 2 * size_bytes) >= 0.999999 * cost.unshared_seconds());
}

RC_GTEST_PROP(RandomClusters, TwiceTheNicsNeverSlowATransfer, ()) {
  Fabric fabric = plain_fabric();
  fabric.nvlink_latency_s = 0.6e-6;
  fabric.nic_latency_s = 2.7e-6;
  fabric.switch_latency_s = 0.3e-6;
  fabric.nodes_per_leaf = pick(1, 4);
  fabric.nics_per_node = 1 << pick(0, 3);
  const Topology fewer(fabric, 32);
  fabric.nics_per_node *= 2;
  const Topology more(fabric, 32);
  const int stride = pick(1, 8);
  std::vector<int> gpus = first_gpus(pick(2, 32 / stride), stride);
  const int first = pick(0, 31 - gpus.back());
  for (int& gpu : gpus) gpu += first;
  const NcclModel nccl{.pxn = pick(0, 1) == 1};
  const auto collective = static_cast<Collective>(pick(0, 4));
  const double size_bytes = std::exp2(pick(0, 30));
  const auto seconds_on = [&](const Topology& topology) {
    const TransferCosts costs(topology, nccl, true);
    return costs.unshared_seconds(costs.collective(collective, gpus).shape, size_bytes);
  };
  RC_ASSERT(seconds_on(more) <= seconds_on(fewer) * (1 + 1e-9));
}

}  // namespace
}  // namespace ringsim::test
