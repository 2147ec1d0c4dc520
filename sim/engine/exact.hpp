#pragma once

#include "sim/core/runtime.hpp"
#include "sim/workload/step/step.hpp"

namespace ringsim {

inline constexpr double max_exact_operations = 2e9;

/// Of all ranks in the whole step.
double operation_count(const Step& step);

/// The step with every rank, layer and flow in SimGrid. `expected_s`: a rough figure for it.
/// Throws InputError beyond max_exact_operations, which would take days.
double exact_step_seconds(const Step& step, const Machine& machine, double expected_s, const Runtime& runtime = {});

}  // namespace ringsim
