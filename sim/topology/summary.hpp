#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ringsim {

/// The sum over all the cables of one kind, in one direction.
struct LinkTotal {
  LinkKind kind = LinkKind::nvlink;
  double bytes_per_s = 0;
  double rated_bytes_per_s = 0;
};

struct TopologySummary {
  int gpus = 0;
  int nodes = 0;
  int nvlink_domains = 0;
  std::optional<double> scale_up_bisection_bytes_per_s;
  std::optional<double> network_bisection_bytes_per_s;
  int gpus_in_half = 0;  // on the smaller side of the network's bisection
  std::vector<LinkTotal> links;
  std::vector<std::string> notes;
};

/// How much of a cluster to describe when the user does not say.
struct Extent {
  int gpus = 0;
  std::string note;  // empty if that is all of it
};

/// All of a cluster that has a size, as far as one job can span it. Otherwise enough to cross each level of switches.
Extent natural_extent(const Fabric& fabric);

TopologySummary summarize_topology(const Fabric& fabric, int gpus);

}  // namespace ringsim
