#pragma once

#include <string>
#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

/// Each KEY=VALUE that gives one job the layout, the workload and the software's choices of the other.
std::vector<std::string> settings_between(const Job& from, const Job& to);

}  // namespace ringsim
