#include "sim/cost/collectives/lone_collective.hpp"

#include <fmt/core.h>

namespace ringsim {

LoneCollective place_collective(const Cluster& cluster, Collective collective, std::span<const int> node_of_rank) {
  const int gpus_per_node = cluster.fabric.gpus_per_node;
  std::vector<int> taken(std::ranges::max(node_of_rank) + 1);
  std::vector<int> gpus;
  gpus.reserve(node_of_rank.size());
  for (const int node : node_of_rank) {
    if (taken[node] == gpus_per_node) {
      throw InputError(fmt::format("{} ranks share a node, but a node of {} has {} GPUs",
                                   std::ranges::count(node_of_rank, node), cluster.name, gpus_per_node));
    }
    gpus.push_back(node * gpus_per_node + taken[node]++);
  }
  const Topology topology(cluster.fabric, std::ranges::max(gpus) + 1);
  const LinkLoads link_loads = TransferCosts(topology, cluster.nccl, false).collective(collective, gpus);
  const LinkLoad narrowest = std::ranges::min(link_loads.loads, {}, [&](const LinkLoad& load) {
    return std::pair{topology.link_bytes_per_s(load.link) / load.weight, load.link};
  });
  return {link_loads.shape, topology.link_name(narrowest.link), topology.notes()};
}

}  // namespace ringsim
