#pragma once

#include <string>

#include "sim/import/cluster/cluster_import.hpp"

namespace ringsim {

/// The cluster file, with a comment beside each value that says where it is from.
std::string imported_cluster_yaml(const ImportedCluster& imported);

/// What to check in the file that was written.
std::string import_text(const ImportedCluster& imported, const std::string& output);

/// `cluster` is what the file reads back as.
std::string import_json(const ImportedCluster& imported, const Cluster& cluster, const std::string& output);

}  // namespace ringsim
