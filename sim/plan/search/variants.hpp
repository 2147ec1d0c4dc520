#pragma once

#include <vector>

#include "sim/plan/search/search_space.hpp"

namespace ringsim {

// The values that a search tries for the choices that stay at their defaults where the user gives a layout.

/// Above the default, in rising order.
std::vector<int> searched_micro_batches(const Job& job, const Pinned& pinned, const Layout& layout);

bool searches_chunks(const Job& job, const Pinned& pinned);
/// Powers of two below the job's new tokens, in falling order.
std::vector<std::int64_t> searched_chunks(const Job& job);

/// Below all the ranks that hold the same weights, in falling order.
std::vector<int> searched_shard_groups(const Job& job, const Pinned& pinned, const Layout& layout);

/// The layout with one axis moved in its placement order, or with its experts split another way.
std::vector<Layout> neighbouring_layouts(const Job& job, const Pinned& pinned, const Layout& layout);

/// Ever more modules to recompute, by the time that they take for each byte that they free. With all of them, a dense
/// model's recomputation would be selective.
std::vector<std::vector<RecomputedModule>> searched_modules(const Job& job, const Pinned& pinned);

}  // namespace ringsim
