#pragma once

#include "sim/workload/memory/memory.hpp"

namespace ringsim {

/// What PyTorch's allocator reserves beyond the tensors at `memory`'s peak, from a replay of the step's tensors through
/// a model of it. Too slow for a search.
double cached_bytes(const Job& job, const Partition& partition, const Memory& memory);

}  // namespace ringsim
