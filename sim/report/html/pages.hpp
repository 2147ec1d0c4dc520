#pragma once

#include <string>
#include <vector>

#include "sim/plan/compare/comparison.hpp"
#include "sim/plan/planner.hpp"
#include "sim/plan/sweep/sweep.hpp"

namespace ringsim {

// The HTML of each command. `command` is the line that reproduces it.

std::string run_page(const Prediction& prediction, const std::string& command);
std::string plan_page(const std::vector<NamedPlan>& plans, const std::string& command);
std::string compare_page(const Comparison& comparison, const std::string& command);
std::string sweep_page(const Sweep& sweep, const std::string& command);

}  // namespace ringsim
