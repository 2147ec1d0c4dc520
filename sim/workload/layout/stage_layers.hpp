#pragma once

#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

/// The model's layers in each chunk: the layout's, or else as even as possible. Multi-token prediction runs in the last
/// chunk, where its layers take the place of as many others if that leaves one.
std::vector<int> stage_layers_of(const Job& job);

}  // namespace ringsim
