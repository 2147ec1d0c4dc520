#pragma once

#include <vector>

#include "sim/workload/layers/part_kind.hpp"

namespace ringsim {

/// Those of every part that the workload runs, each once, in an order that does not depend on the layers'.
PartRemarks layer_remarks(const LayerContext& context, const std::vector<const Layer*>& kinds);

}  // namespace ringsim
