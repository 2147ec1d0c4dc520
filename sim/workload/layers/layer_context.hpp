#pragma once

#include "sim/workload/job.hpp"

namespace ringsim {

/// A view of as much of a job as a layer may depend on. It has neither the cluster nor the other layers.
/// A job converts to it as a string does to a string_view.
struct LayerContext {
  LayerContext(const Job& job)
      : workload(job.workload),
        layout(job.layout),
        software(job.software),
        hidden(job.model.hidden),
        cache_type(kv_cache_type(job)) {}

  const Workload& workload;
  const Layout& layout;
  const Software& software;
  int hidden;
  DataType cache_type;
};

}  // namespace ringsim
