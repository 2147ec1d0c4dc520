#pragma once

#include "sim/workload/job.hpp"

namespace ringsim {

/// Whether software.overlap_dispatch makes training run in pairs.
bool overlaps_dispatch(const Job& job);

/// Throws KeyError where the layout's schedule cannot run the workload on any layout.
void check_schedule_of_workload(const Job& job);
/// The same where it, or the overlap of dispatch, cannot run this layout's stages.
void check_schedule_of_layout(const Job& job);

/// Of each replica, where the workload gives no batch: one for each stage, unless the schedule needs more.
int default_micro_batches(const Layout& layout);

/// For a replica with that many micro-batches, of `round` sequences over all replicas. Throws KeyError for too few.
PipelineSchedule schedule_of(const Job& job, int micro_batches, std::int64_t round);

}  // namespace ringsim
