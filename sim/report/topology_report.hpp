#pragma once

#include <string>

#include "sim/cost/cluster.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "sim/topology/summary.hpp"

namespace ringsim {

/// The nodes of each NVLink domain: "18", or "16, 13 and 18".
std::string domain_sizes_text(const Fabric& fabric);

std::string topology_text(const Cluster& cluster, const TopologySummary& summary);
std::string topology_json(const Presets& presets, const Cluster& cluster, const TopologySummary& summary);

}  // namespace ringsim
