#include "sim/topology/traffic/bisection.hpp"

#include <bit>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <map>

#include "sim/topology/node/vertex_nodes.hpp"
#include "sim/topology/wiring.hpp"

namespace ringsim {
namespace {

constexpr int sending_half = 0;
constexpr int receiving_half = 1;

// GCC 12 wrongly sees an uninitialised member in Boost's edge iterator.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
/// `halves` has the half of each vertex that is in one.
double max_flow_bytes_per_s(const std::vector<Cable>& cables, std::map<int, int> halves) {
  using Traits = boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>;
  struct Arc {
    double capacity = 0;
    double residual = 0;
    Traits::edge_descriptor reverse;
  };
  int vertices = 2;
  const auto vertex_of = [&](int end) {
    const auto [entry, is_new] = halves.emplace(end, vertices);
    if (is_new) ++vertices;
    return entry->second;
  };
  std::map<std::pair<int, int>, double> capacities;
  for (const Cable& cable : cables) {
    const int from = vertex_of(cable.from);
    const int to = vertex_of(cable.to);
    if (from != to) capacities[std::minmax(from, to)] += cable.bytes_per_s;
  }
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc> graph(vertices);
  for (const auto& [ends, capacity] : capacities) {
    const auto along = boost::add_edge(ends.first, ends.second, Arc{capacity}, graph).first;
    graph[along].reverse = boost::add_edge(ends.second, ends.first, Arc{capacity, 0, along}, graph).first;
  }
  return boost::boykov_kolmogorov_max_flow(graph, boost::get(&Arc::capacity, graph), boost::get(&Arc::residual, graph),
                                           boost::get(&Arc::reverse, graph), boost::get(boost::vertex_index, graph),
                                           sending_half, receiving_half);
}
#pragma GCC diagnostic pop

/// Those of the first node or NVLink domain, whose GPUs are `gpus`.
std::vector<Cable> scale_up_cables(const Wiring& wiring, const std::vector<int>& gpus) {
  std::vector<Cable> cables;
  if (wiring.fabric.node == NodeKind::nvswitch) {
    for (const int gpu : gpus) cables.push_back(wiring.table.cables[gpu]);
    return cables;
  }
  const auto count = std::ranges::count_if(wiring.table.cables, is_scale_up, &Cable::kind);
  return {wiring.table.cables.begin(), wiring.table.cables.begin() + count / wiring.placement.node_count()};
}

}  // namespace

std::optional<double> scale_up_bisection_bytes_per_s(const Topology& topology) {
  constexpr int max_gpus_to_search = 16;
  const Wiring& wiring = topology.wiring();
  std::vector<int> gpus;
  for (int gpu = 0; gpu < wiring.placement.node_count() * wiring.layout.gpus; ++gpu) {
    if (wiring.nodes.domain_of(gpu) == 0) gpus.push_back(gpu);
  }
  const int count = static_cast<int>(gpus.size());
  if (count == 1) return std::nullopt;
  const std::vector<Cable> cables = scale_up_cables(wiring, gpus);
  if (cables.front().kind == LinkKind::shared) return cables.front().bytes_per_s;
  std::vector<Cable> nvlinks = cables;
  std::erase_if(nvlinks, [](const Cable& cable) { return cable.kind != LinkKind::nvlink; });

  const auto flow = [&](const auto& is_sender) {
    std::map<int, int> halves;
    for (int i = 0; i < count; ++i) halves.emplace(gpus[i], is_sender(i) ? sending_half : receiving_half);
    const double over_nvlink = max_flow_bytes_per_s(nvlinks, halves);
    return over_nvlink > 0 ? over_nvlink : max_flow_bytes_per_s(cables, halves);
  };
  double least = flow([&](int i) { return i < count / 2; });
  if (wiring.fabric.node == NodeKind::nvswitch || count > max_gpus_to_search) return least;
  for (unsigned senders = 0; senders < 1U << count; ++senders) {
    if (std::popcount(senders) != count / 2) continue;
    least = std::min(least, flow([&](int i) { return (senders >> i & 1U) != 0; }));
  }
  return least;
}

int domains_in_first_half(const Topology& topology) {
  const Wiring& wiring = topology.wiring();
  const int nodes = wiring.placement.node_count();
  std::vector<int> sizes(wiring.nodes.domain_count());
  for (int node = 0; node < nodes; ++node) ++sizes[wiring.nodes.domain_of(node * wiring.layout.gpus)];
  int domains = 1;
  for (int taken = sizes[0]; domains + 1 < std::ssize(sizes) && 2 * taken + sizes[domains] < nodes;) {
    taken += sizes[domains++];
  }
  return domains;
}

std::optional<double> network_bisection_bytes_per_s(const Topology& topology) {
  const Wiring& wiring = topology.wiring();
  if (wiring.nodes.domain_count() == 1) return std::nullopt;
  const int sending_domains = domains_in_first_half(topology);
  // A NIC of a PCIe tree is reached through the tree.
  const bool has_pcie = wiring.fabric.node == NodeKind::pcie || wiring.fabric.node == NodeKind::nvlink_mesh;
  const int first_port = wiring.nodes.port_vertex(0);
  const int ports_end = wiring.nodes.port_vertex(wiring.placement.node_count() * wiring.layout.ports);
  const std::vector<int> nodes = vertex_nodes(topology);
  std::map<int, int> halves;
  for (int vertex = 0; vertex < std::ssize(nodes); ++vertex) {
    if (nodes[vertex] < 0 || (has_pcie && vertex >= first_port && vertex < ports_end)) continue;
    const bool is_sender = wiring.nodes.domain_of(nodes[vertex] * wiring.layout.gpus) < sending_domains;
    halves.emplace_hint(halves.end(), vertex, is_sender ? sending_half : receiving_half);
  }
  return max_flow_bytes_per_s(wiring.table.cables, std::move(halves));
}

}  // namespace ringsim
