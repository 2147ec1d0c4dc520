#pragma once

#include <string>
#include <string_view>

#include "sim/import/cluster/node_dump.hpp"

namespace ringsim {

/// From the output of `rocm-smi --showtopo` or `amd-smi topology`, which may lie among other text. Throws InputError,
/// which starts with `file`.
NodeDump parse_rocm_topology(std::string_view text, const std::string& file);

/// Whether the line, in lower case, is one that only those two programs print.
bool is_rocm_topology_mark(std::string_view line);

}  // namespace ringsim
