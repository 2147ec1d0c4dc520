#pragma once

#include <string>

#include "sim/import/cluster/cluster_file.hpp"

namespace ringsim {

/// What to check in the file that was written.
std::string import_text(const ImportedCluster& imported, const std::string& output);

/// `cluster` is what the file reads back as.
std::string import_json(const Presets& presets, const ImportedCluster& imported, const Cluster& cluster,
                        const std::string& output);

}  // namespace ringsim
