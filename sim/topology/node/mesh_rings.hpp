#pragma once

#include <vector>

namespace ringsim {

/// links[a][b]: how many NVLinks lead from GPU a to GPU b.
using MeshLinks = std::vector<std::vector<int>>;

/// Rings through all the GPUs, each on NVLinks of its own, as many as a bounded search finds. None if there is no ring.
std::vector<std::vector<int>> disjoint_rings(const MeshLinks& links);

/// The GPUs in an order that keeps neighbours on NVLinks: a ring if there is one, or else chains of them.
std::vector<int> neighbourly_order(const MeshLinks& links);

}  // namespace ringsim
