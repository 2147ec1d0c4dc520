// The sites share out the cluster's NVLink domains evenly and in order. A cluster with no size has just the job's.
#pragma once

#include <vector>

#include "sim/topology/network/node_placement.hpp"

namespace ringsim {

/// The cluster's first node of each site that has any, and then the cluster's size.
std::vector<int> site_bounds(const Fabric& fabric, const NodePlacement& placement);

/// Which of those sites has the cluster's node.
int site_of(const std::vector<int>& bounds, int cluster_node);

/// The job's GPUs in each site where it has any.
std::vector<int> gpus_by_site(const Fabric& fabric, int gpus);

inline bool spans_sites(const Fabric& fabric, int gpus) { return gpus_by_site(fabric, gpus).size() > 1; }

}  // namespace ringsim
