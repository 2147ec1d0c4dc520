#pragma once

#include <vector>

#include "sim/commands/command.hpp"

namespace ringsim {

/// --step-time, --peak-memory and --reserved-memory, which take the place of a scenario's `measured`.
void add_measured_options(std::vector<Option>& options);

/// Their values, and that of --steps.
ExplainRequest measured_options_of(const Arguments& arguments);

}  // namespace ringsim
