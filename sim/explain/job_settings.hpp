#pragma once

#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace ringsim {

/// Each KEY=VALUE that gives one job the layout, the workload and the software's choices of the other.
std::vector<std::string> settings_between(const Job& from, const Job& to);

/// Settings against the predicted job, as they must be given with its scenario: with what that leaves open, which would
/// otherwise be chosen anew.
std::vector<std::string> with_open_keys(std::vector<std::string> settings, const Scenario& scenario,
                                        const Job& predicted);

}  // namespace ringsim
