// How a job without a placement shares out over NVLink domains of several nodes. As under Slurm's block topology, its
// nodes come in segments, and no segment crosses a domain. The layout has no say, so one topology serves a search.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/topology/fabric.hpp"

namespace ringsim {

/// The nodes in a segment: the fabric's own number, or else the most that divide the job and fit the cluster, if they
/// are the whole job or over half a domain. Otherwise 1, which fills the domains in turn.
int segment_nodes(const Fabric& fabric, int gpus);

/// What a job takes of one domain.
struct DomainShare {
  int first_node = 0;  // of the domain, in the cluster
  int nodes = 0;       // of the domain
  int taken = 0;
};

/// Of each domain up to the job's last. They fall short of the job if the cluster cannot hold its segments.
std::vector<DomainShare> domain_shares(const Fabric& fabric, int gpus);

/// Whether the cluster holds the job in segments of `segment` nodes.
bool holds_segments(const Fabric& fabric, int gpus, int segment);

/// Says how many domains the job takes, if its segments leave some of their GPUs free.
std::optional<std::string> segment_note(const Fabric& fabric, int gpus);

}  // namespace ringsim
