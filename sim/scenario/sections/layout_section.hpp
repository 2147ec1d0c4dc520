#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

const Fields<Layout>& layout_fields();

}  // namespace ringsim
