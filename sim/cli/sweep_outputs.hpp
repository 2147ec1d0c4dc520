#pragma once

#include <vector>

#include "sim/cli/command.hpp"
#include "sim/plan/sweep/sweep.hpp"

namespace ringsim {

// What `sweep` and `merge` share.

std::vector<Option> sweep_output_options();

/// Writes the files and prints the result.
ExitStatus deliver_sweep(const Sweep& sweep, const Arguments& arguments);

}  // namespace ringsim
