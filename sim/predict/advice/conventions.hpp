#pragma once

#include <string>
#include <vector>

#include "sim/cost/cluster.hpp"

namespace ringsim {

/// A sentence on each figure that looks like a datasheet's, in another convention than ringsim's.
std::vector<std::string> convention_notes(const Cluster& cluster);

}  // namespace ringsim
