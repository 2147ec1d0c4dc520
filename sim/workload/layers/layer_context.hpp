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
        cache_type(kv_cache_type(job)),
        recompute(software.recompute) {}
  /// For a model inside the job's, which keeps no cache.
  LayerContext(const Workload& of_workload, const Layout& of_layout, const Software& of_software, int of_hidden)
      : workload(of_workload),
        layout(of_layout),
        software(of_software),
        hidden(of_hidden),
        cache_type(DataType::bf16),
        recompute(software.recompute) {}

  const Workload& workload;
  const Layout& layout;
  const Software& software;
  int hidden;
  DataType cache_type;
  Recompute recompute;  // of this layer, which `recompute_layers` may spare
};

/// Of the layer at this index in its chunk.
inline Recompute recompute_at(const Software& software, int index) {
  return software.recompute_layers == 0 || index < software.recompute_layers ? software.recompute : Recompute::none;
}

}  // namespace ringsim
