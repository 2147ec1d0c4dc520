#pragma once

#include "sim/cost/cluster.hpp"
#include "sim/scenario/document/document.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

inline constexpr const char* default_cluster = "dgx-h100";

/// From a preset's name, a path, or a mapping with an optional `base`.
Cluster read_cluster(const Presets& presets, const Node& node);

/// The preset's name where nothing differs from it. Otherwise it names no file, so that it reads back from any folder.
Node write_cluster(const Presets& presets, const Cluster& cluster);

Node cluster_schema(const Presets& presets);

}  // namespace ringsim
