#pragma once

#include <string_view>
#include <vector>

#include "sim/import/cluster/node_dump.hpp"
#include "sim/scenario/presets/known_gpus.hpp"

namespace ringsim {

/// The preset that is this very model, or else the first of its generation. Null if there is neither.
const KnownGpu* gpu_like(const NodeDump& dump);

/// The commonest GPU with this many links, or else the older of the A100 and the H100 that has enough.
const KnownGpu& gpu_with_nvlinks(int links);

/// The presets whose GPUs have this many links.
std::vector<std::string_view> clusters_with_nvlinks(int links);

/// The compute capability, from the dump or from its PCI device id; 0 if it is not known.
int sm_of(const NodeDump& dump);

}  // namespace ringsim
