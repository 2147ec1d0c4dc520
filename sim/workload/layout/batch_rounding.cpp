#include "sim/workload/layout/batch_rounding.hpp"

#include <fmt/core.h>

#include "sim/core/units.hpp"
#include "sim/workload/batch.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {

void check_batch_rounding(Job job, std::int64_t context) {
  Workload& workload = job.workload;
  if (workload.batch || !workload.batch_tokens) return;
  workload.context = context;
  const std::int64_t batch = partition_of(job).batch;
  if (!strays_from_batch_tokens(workload, batch)) return;
  throw KeyError("workload.batch_tokens",
                 fmt::format("{0} tokens are {1} sequences at this context, and the nearest count that the layout "
                             "divides is {2}; give --batch {2} instead, or change the layout",
                             format_tokens(*workload.batch_tokens), *asked_batch(workload), batch));
}

}  // namespace ringsim
