#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/cost/cluster.hpp"

namespace ringsim {

/// One collective alone on a cluster, as nccl-tests runs it.
struct LoneCollective {
  TransferShape shape;
  std::string narrowest_link;
  std::vector<std::string> notes;
};

/// Each rank takes the next free GPU of its node. Throws InputError if a node has too few, or the cluster too few
/// nodes.
LoneCollective place_collective(const Cluster& cluster, Collective collective, std::span<const int> node_of_rank);

}  // namespace ringsim
