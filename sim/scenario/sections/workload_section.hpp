#pragma once

#include "sim/scenario/document/fields.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

const Fields<Workload>& workload_fields();

/// A list of documents, or the longest sample of a padded batch, gives the context where that is left out.
Workload read_workload(const Node& node, const Model& model, int gpus = 0);

}  // namespace ringsim
