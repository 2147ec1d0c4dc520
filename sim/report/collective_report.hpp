#pragma once

#include <string>

#include "sim/predict/collective.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

std::string collective_text(const CollectiveResult& result);
std::string collective_json(const Presets& presets, const CollectiveResult& result);

}  // namespace ringsim
