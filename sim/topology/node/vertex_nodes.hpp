#pragma once

#include <vector>

#include "sim/topology/topology.hpp"

namespace ringsim {

/// For each vertex, the job's node whose GPU, NIC or own router it is. -1 for every kind of switch.
std::vector<int> vertex_nodes(const Topology& topology);

}  // namespace ringsim
