#pragma once

#include <string>
#include <vector>

#include "sim/cost/cluster.hpp"
#include "sim/import/cluster/cluster_dumps.hpp"
#include "sim/scenario/document/document.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// A key of the imported cluster.
struct ImportedValue {
  std::string key;
  Node value;
  std::string source;       // a file, a cluster, or how the value follows from them
  bool is_assumed = false;  // the dumps do not give it
};

struct ImportedCluster {
  Node base;  // as the written file names it
  std::vector<ImportedValue> values;
  std::vector<std::string> notes;
};

/// The name of the preset that is most like the dumps.
std::string nearest_cluster_preset(const Presets& presets, const ClusterDumps& dumps);

/// What the dumps say, and from `base` the figures that they do not give. Leaves `base` in the result empty.
/// A base that the user chose names the GPU, unless the dumps show another.
ImportedCluster import_cluster(const Presets& presets, const ClusterDumps& dumps, const Cluster& base,
                               bool user_chose_base);

}  // namespace ringsim
