#pragma once

#include <optional>

#include "sim/plan/planner.hpp"

namespace ringsim {

/// For each sequence of a step, but in decode for the step, which gives each sequence a token. One attention layer is
/// not a job that anyone runs, so it has none.
std::optional<double> usable_pace_s(WorkloadKind kind);

/// The longest contexts at that pace, on the counts of a plan of the longest that fit. Only the rows that are slower
/// are searched again. Its request has the limit on a step, unless that varies with the context.
Plan at_usable_pace(const Scenario& scenario, const Plan& longest, const Runtime& runtime);

}  // namespace ringsim
