#pragma once

#include <string>
#include <vector>

#include "sim/import/cluster/slurm_topology.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {

/// Which part of Slurm's description of a cluster to import.
struct SlurmChoice {
  std::vector<std::string> only_hosts;  // empty: all
  std::string topology;                 // of a topology.yaml; empty: the cluster's default
  bool prefers_blocks = false;          // to a default that is a tree, since only blocks show NVLink domains
};

/// One of the topologies of a topology.yaml. Throws InputError, which starts with `file`.
SlurmTopology read_slurm_yaml(const Node& document, const std::string& file, const SlurmChoice& choice);

}  // namespace ringsim
