#include "sim/predict/collective.hpp"

#include <vector>

namespace ringsim {

CollectiveResult predict_collective(const Cluster& cluster, Collective collective, int gpus, int gpus_per_node,
                                    double size_bytes) {
  std::vector<int> node_of_rank(gpus);
  for (int rank = 0; rank < gpus; ++rank) node_of_rank[rank] = rank / gpus_per_node;
  const LoneCollective placed = place_collective(cluster, collective, node_of_rank);
  return {cluster, node_of_rank.back() + 1, size_bytes, placed, nccl_choice(cluster.nccl, placed.shape, size_bytes)};
}

}  // namespace ringsim
