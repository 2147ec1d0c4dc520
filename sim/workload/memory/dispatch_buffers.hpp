#pragma once

#include "sim/workload/layout/partition.hpp"

namespace ringsim {

/// What DeepEP or HybridEP registers on each GPU, outside PyTorch's allocator. All layers share it.
double dispatch_buffer_bytes(const Job& job, const Partition& partition);

}  // namespace ringsim
