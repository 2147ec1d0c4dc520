#pragma once

// Megatron's two ways to write a list of layers. Each throws InputError at `origin` for anything else.

#include <string>
#include <vector>

#include "sim/import/jobs/job_settings.hpp"

namespace ringsim {

/// One flag for each layer, from Python's "([0]*3+[1]*58)" or "[0, 1, 1]".
std::vector<bool> layer_flags_of(const Sourced<std::string>& list);

/// The decoder layers between the bars of "Et*7|(t*9|)*2t*7L".
std::vector<int> chunks_of_layout(const Sourced<std::string>& layout);

}  // namespace ringsim
