#pragma once

#include "sim/cost/collectives/nccl_model.hpp"
#include "sim/scenario/document/fields.hpp"

namespace ringsim {

const Fields<NcclModel>& nccl_fields();

}  // namespace ringsim
