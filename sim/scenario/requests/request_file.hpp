#pragma once

#include <string>
#include <string_view>

#include "sim/scenario/requests/request_table.hpp"

namespace ringsim {

/// From a table with a header, JSON lines, a JSON list of such objects, or one object with a list for each column, as
/// a benchmark's detailed result is. An InputError names `file` and the line.
RequestList read_requests(std::string_view text, const std::string& file);

}  // namespace ringsim
