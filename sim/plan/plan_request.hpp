#pragma once

#include "ringsim/inputs.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

/// With what the scenario adds to it: see PlanRequest. Throws InputError if it then asks nothing, or a figure is out of
/// its range.
PlanRequest completed_request(const Scenario& scenario, PlanRequest request);

}  // namespace ringsim
