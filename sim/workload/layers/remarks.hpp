#pragma once

#include <vector>

#include "sim/workload/layers/part_kind.hpp"

namespace ringsim {

/// Those of every part that the workload runs, each once, in an order that does not depend on the layers'. Then those
/// of what lies around the layers.
PartRemarks layer_remarks(const Job& job, const std::vector<const Layer*>& kinds);

}  // namespace ringsim
