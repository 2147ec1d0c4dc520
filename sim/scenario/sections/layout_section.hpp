#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

const Fields<Layout>& layout_fields();

/// Fills in the keys whose defaults depend on others, unless the section has them. It may be null.
void fill_layout_defaults(const Node* section, const Job& job, Layout& layout);

}  // namespace ringsim
