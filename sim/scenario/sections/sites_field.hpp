#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/topology/fabric.hpp"

namespace ringsim {

Field<Fabric> sites_field();

}  // namespace ringsim
