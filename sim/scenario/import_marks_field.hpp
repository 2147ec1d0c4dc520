#pragma once

#include <string>
#include <vector>

#include "ringsim/inputs.hpp"
#include "sim/scenario/document/fields.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

Field<Job> assumed_field();
Field<Job> not_modelled_field();

/// Whether the setting gives the dotted key a value of its own, or takes it away.
bool replaces_key(const Setting& setting, const std::string& key);

/// What the user has set is no longer assumed.
void drop_replaced_assumptions(Job& job, const std::vector<Setting>& settings);

}  // namespace ringsim
