#pragma once

#include "sim/scenario/document/document.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

/// Replaces the value at the setting's dotted key. A section that is a name or a path becomes the base of a mapping.
void apply_setting(Node& scenario, const Setting& setting);

}  // namespace ringsim
