#pragma once

#include <string>

namespace ringsim {

/// Every preset's name and description, by kind.
std::string preset_list_text();
std::string preset_list_json();

}  // namespace ringsim
