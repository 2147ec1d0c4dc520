#include "sim/serving/costs/worker.hpp"

#include "sim/workload/layout/partition.hpp"

namespace ringsim {

int schedulers_of(const Layout& layout) {
  return std::max(1, layout.expert * layout.expert_tensor / sequence_ranks_of(layout));
}

int worker_gpus_of(const Layout& layout) { return schedulers_of(layout) * sequence_ranks_of(layout) * layout.pipeline; }

}  // namespace ringsim
