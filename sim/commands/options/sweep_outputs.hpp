#pragma once

#include <vector>

#include "ringsim/results.hpp"
#include "sim/commands/command.hpp"

namespace ringsim {

// What `sweep` and `merge` share.

std::vector<Option> sweep_output_options();

std::string describe_resumption(const Progress& resumed, const std::filesystem::path& journal);

/// Writes the files, and answers with the result.
Answer deliver_sweep(const SweepResult& sweep, const Arguments& arguments, const Caller& caller);

}  // namespace ringsim
