#pragma once

#include <string>
#include <string_view>

#include "sim/import/cluster/node_dump.hpp"

namespace ringsim {

/// From what NCCL_TOPO_DUMP_FILE writes, or from a cloud's hints for NCCL_TOPO_FILE, which say less.
/// Throws InputError, which starts with `file`.
NodeDump parse_nccl_xml(std::string_view text, const std::string& file);

}  // namespace ringsim
