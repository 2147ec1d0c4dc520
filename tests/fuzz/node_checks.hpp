#pragma once

#include <cstdlib>

#include "sim/import/cluster/node_dump.hpp"

namespace ringsim::test {

/// Aborts unless the dump is one that a cluster can be built from.
inline void require_usable(const NodeDump& dump) {
  const auto gpus = std::ssize(dump.gpu_places);
  const auto nics = std::ssize(dump.nics);
  bool is_usable = gpus >= 1 && (nics <= gpus || nics % gpus == 0);
  for (const NvlinkBond& bond : dump.nvlinks) {
    is_usable &= bond.first >= 0 && bond.first < bond.second && bond.second < gpus && bond.links >= 1;
  }
  if (dump.kind) is_usable &= (dump.kind == NodeKind::pcie) == (dump.nvlinks_per_gpu == 0);
  if (!is_usable) std::abort();
}

}  // namespace ringsim::test
