#pragma once

#include <optional>
#include <string>

#include "sim/workload/layout/partition.hpp"

namespace ringsim {

/// Names the segment that would keep each expert group or ring inside an NVLink domain, if some now straddle two.
std::optional<std::string> straddling_note(const Job& job, const Partition& partition);

}  // namespace ringsim
