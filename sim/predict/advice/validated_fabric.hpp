#pragma once

#include <string>
#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

/// How the links that the job can use differ from those of every published run.
std::vector<std::string> unvalidated_links(const Job& job);

}  // namespace ringsim
