#pragma once

// From dumps to a cluster file.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/import/cluster/cluster_import.hpp"

namespace ringsim {

struct ClusterImportRequest {
  std::vector<std::string> files;
  std::optional<std::string> base;  // a preset, a path or a mapping; nothing: the preset most like the dumps
  std::vector<std::string> hosts;   // of Slurm's file; empty: all
  std::string topology;             // of a topology.yaml; empty: its default
  std::filesystem::path folder;     // that the file is for, since it may name its base by a path
};

struct ClusterFile {
  ImportedCluster imported;
  std::string yaml;  // with a comment beside each value that says where it is from
  Cluster cluster;   // what that reads back as
};

ClusterFile import_cluster_file(const Presets& presets, const ClusterImportRequest& request);

/// On one line, where yaml_of would give each key its own.
std::string inline_yaml(const Node& node);
/// Whether the file gives each of its items a line.
bool is_long_list(const Node& value);

}  // namespace ringsim
