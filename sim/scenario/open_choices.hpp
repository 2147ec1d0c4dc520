#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

Field<Job> search_field();

/// Under `search: true`, takes from the document every choice that a search can make, unless a setting gave it. What
/// the job took and what was assumed of those choices go too.
void reopen_choices(Node& scenario);

}  // namespace ringsim
