#pragma once

#include <vector>

#include "ringsim/results.hpp"
#include "sim/cli/command.hpp"

namespace ringsim {

// What `sweep` and `merge` share.

std::vector<Option> sweep_output_options();

/// Writes the files and prints the result.
ExitStatus deliver_sweep(const SweepResult& sweep, const Arguments& arguments);

}  // namespace ringsim
