#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/import/cluster/node_dump.hpp"
#include "sim/import/cluster/slurm_yaml.hpp"

namespace ringsim {

/// At most one file of each format.
struct ClusterDumps {
  std::optional<NodeDump> matrix;  // from nvidia-smi or rocm-smi
  std::optional<NodeDump> xml;
  std::optional<SlurmTopology> slurm;
};

/// Tells the formats apart by their content. Throws InputError if a file
/// is refused, or if the files are of different machines.
ClusterDumps read_cluster_dumps(const std::vector<std::string>& files, const SlurmChoice& choice = {});

}  // namespace ringsim
