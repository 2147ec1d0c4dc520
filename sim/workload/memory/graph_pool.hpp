#pragma once

#include "sim/workload/memory/step_tensors.hpp"

namespace ringsim {

/// CUDA graphs keep a pool of their own, and lend none of it. These are the bytes that lie idle for that reason, on a
/// stage whose tensors rise by `passing` at their peak.
double idle_graph_pool_bytes(const StepTensors& step, int stage, const ItemBytes& passing);

}  // namespace ringsim
