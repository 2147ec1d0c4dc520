#pragma once

#include "sim/workload/job.hpp"

namespace ringsim {

/// A view of as much of a job as a layer may depend on. It has neither the cluster nor the other layers.
struct LayerContext {
  LayerContext(const Job& job)
      : workload(job.workload), layout(job.layout), software(job.software), cache_type(kv_cache_type(job)) {}

  const Workload& workload;
  const Layout& layout;
  const Software& software;
  DataType cache_type;
};

}  // namespace ringsim
