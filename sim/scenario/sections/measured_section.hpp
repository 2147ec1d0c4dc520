#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/measured.hpp"

namespace ringsim {

const Fields<Measured>& measured_fields();

}  // namespace ringsim
