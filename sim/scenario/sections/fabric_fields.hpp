#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/topology/fabric.hpp"

namespace ringsim {

const Fields<Fabric>& fabric_fields();
Format<Fault> fault_format();

}  // namespace ringsim
