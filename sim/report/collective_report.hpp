#pragma once

#include <string>

#include "sim/cost/collectives/lone_collective.hpp"

namespace ringsim {

struct CollectiveResult {
  Cluster cluster;
  int nodes = 0;
  double size_bytes = 0;
  LoneCollective placed;
  NcclChoice choice;
};

std::string collective_text(const CollectiveResult& result);
std::string collective_json(const CollectiveResult& result);

}  // namespace ringsim
