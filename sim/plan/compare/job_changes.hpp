#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sim/plan/compare/comparison.hpp"

namespace ringsim {

/// Inputs that can only be changed together.
struct JobChange {
  std::string name;
  std::vector<ChangedInput> inputs;
  std::function<void(Job&)> apply;  // may throw InputError
};

/// What turns one job into the other: hardware, model, software, workload, GPU count, then layout. `to` must outlive
/// the result.
std::vector<JobChange> changes_between(const Presets& presets, const Job& from, const Job& to);

}  // namespace ringsim
