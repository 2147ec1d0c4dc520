#pragma once

#include "sim/cost/collectives/lone_collective.hpp"

namespace ringsim {

struct CollectiveResult {
  Cluster cluster;
  int nodes = 0;
  double size_bytes = 0;
  LoneCollective placed;
  NcclChoice choice;
};

/// One operation alone on the cluster, with `gpus_per_node` of its ranks in each node.
CollectiveResult predict_collective(const Cluster& cluster, Collective collective, int gpus, int gpus_per_node,
                                    double size_bytes);

}  // namespace ringsim
