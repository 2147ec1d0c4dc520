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
  /// For a model inside the job's, which keeps no cache.
  LayerContext(const Workload& of_workload, const Layout& of_layout, const Software& of_software, int of_hidden)
      : workload(of_workload),
        layout(of_layout),
        software(of_software),
        hidden(of_hidden),
        cache_type(DataType::bf16) {}

  const Workload& workload;
  const Layout& layout;
  const Software& software;
  int hidden;
  DataType cache_type;
};

}  // namespace ringsim
