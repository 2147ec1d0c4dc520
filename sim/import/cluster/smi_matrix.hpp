#pragma once

#include <string>
#include <string_view>

#include "sim/import/cluster/node_dump.hpp"

namespace ringsim {

/// From the output of `nvidia-smi topo -m`, which may lie among other text. Throws InputError, which starts with
/// `file`.
NodeDump parse_smi_matrix(std::string_view text, const std::string& file);

}  // namespace ringsim
