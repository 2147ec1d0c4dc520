#pragma once

#include "sim/core/runtime.hpp"
#include "sim/workload/step/step.hpp"

namespace ringsim {

inline constexpr double max_exact_operations = 2e9;

/// Of all ranks in the whole step.
double operation_count(const Step& step);

/// Like ranks have the same times, so one of each kind is enough. Only simulating all of them checks that.
enum class SimulatedRanks { all, one_of_each_kind };

/// The step with every rank, layer and flow in SimGrid. `expected_s`: a rough figure for it.
/// Throws InputError beyond max_exact_operations, which would take days.
double exact_step_seconds(const Step& step, const Machine& machine, double expected_s, const Runtime& runtime = {},
                          SimulatedRanks ranks = SimulatedRanks::all);

}  // namespace ringsim
