#pragma once

namespace ringsim {

// Two figures that are this close are a tie. docs/planning.md gives the basis.

inline constexpr double tie_on_one_cluster = 0.03;
inline constexpr double tie_between_clusters = 0.08;

}  // namespace ringsim
