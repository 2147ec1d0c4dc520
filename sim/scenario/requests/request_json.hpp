#pragma once

#include <string>
#include <string_view>

#include "sim/scenario/requests/request_table.hpp"

namespace ringsim {

bool is_request_json(std::string_view text);
RequestTable json_requests(std::string_view text, const std::string& file);

}  // namespace ringsim
