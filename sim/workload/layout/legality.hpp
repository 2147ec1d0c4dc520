#pragma once

#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

// Each check throws a KeyError that says what would be legal.

/// What no choice of layout can mend.
void check_workload(const Job& job);

/// The degrees against the GPU count, the workload and the model's distinct layers.
void check_layout(const Job& job, const std::vector<const Layer*>& kinds);

std::vector<const Layer*> distinct_layers(const Model& model);

/// The greatest numbers that a degree must divide.
struct DegreeLimits {
  int tensor = 0;          // 0: any
  int tensor_ulysses = 0;  // their product
  int scan_ranks = 0;      // tensor x ulysses x ring, where Mamba layers exchange heads
  int expert = 1;
  int expert_tensor = 1;
};
DegreeLimits degree_limits(const Job& job, const std::vector<const Layer*>& kinds);

}  // namespace ringsim
