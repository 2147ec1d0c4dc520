#pragma once

#include <string>
#include <vector>

#include "sim/cost/cluster.hpp"
#include "sim/import/nccl_tests/nccl_runs.hpp"

namespace ringsim {

/// The cluster's fabric with the rated bandwidths that the runs contradict put right: those inside a node, and those
/// between nodes. A rating falls if every run is far slower than it should be, and rises if one beats it. The new
/// one gives the fastest run at the cluster's efficiencies. Each change adds to `notes`.
Fabric with_fitted_ratings(Cluster cluster, const std::vector<NcclRun>& runs, std::vector<std::string>& notes);

}  // namespace ringsim
