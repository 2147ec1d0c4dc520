#pragma once

#include <string>

#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// Every preset's name and description, by kind.
std::string preset_list_text(const Presets& presets);
std::string preset_list_json(const Presets& presets);

}  // namespace ringsim
