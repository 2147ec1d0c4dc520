#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/import/nccl_tests/nccl_runs.hpp"

namespace ringsim {

/// What nccl-tests measures, as a table with the columns op, gpus, gpus_per_node, size_bytes and time_us. Rows that
/// share the first three are one run. Throws InputError with the file and line.
std::vector<NcclRun> parse_link_timings(std::string_view text, const std::string& file);

}  // namespace ringsim
