#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/topology/fabric.hpp"

namespace ringsim {

inline constexpr std::size_t max_slurm_switches = 100'000;

/// A switch or a block, as a file lists it.
struct SlurmEntry {
  std::string name;
  int line = 0;
  std::vector<std::string> hosts;
  std::vector<std::string> children;
};

/// What a topology.conf or topology.yaml says about the network.
struct SlurmTopology {
  std::string file;
  std::vector<NamedSwitch> switches;  // a tree, or several; each switch comes before those below it
  bool has_blocks = false;            // the leaves are blocks, under a root that the file does not have
  std::vector<std::string> notes;
};

/// Parallel switches become one, and a host on several leaves stays on the first. If `only_hosts` has names, all other
/// hosts are left out. Throws InputError, which starts with `file`.
SlurmTopology slurm_topology_of(std::vector<SlurmEntry> entries, bool are_blocks, const std::string& file,
                                const std::vector<std::string>& only_hosts);

/// The same from a topology.conf, or the output of `scontrol show topology`.
SlurmTopology parse_slurm_topology(std::string_view text, const std::string& file,
                                   const std::vector<std::string>& only_hosts = {});

}  // namespace ringsim
