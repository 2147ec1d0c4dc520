#pragma once

#include "sim/cost/cluster.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {

/// From a preset's name, a path, or a mapping with an optional `base`.
Cluster read_cluster(const Node& node);

/// Read once, since every prediction is held against its cluster's preset.
const Cluster& preset_cluster(const std::string& name);

/// The preset's name where nothing differs from it. Otherwise it names no file, so that it reads back from any folder.
Node write_cluster(const Cluster& cluster);

Node cluster_schema();

}  // namespace ringsim
