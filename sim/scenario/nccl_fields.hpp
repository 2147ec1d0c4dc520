#pragma once

#include "sim/cost/nccl_model.hpp"
#include "sim/scenario/fields.hpp"

namespace ringsim {

const Fields<NcclModel>& nccl_fields();

}  // namespace ringsim
