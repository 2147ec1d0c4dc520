#include "sim/workload/pipeline/schedule_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ringsim {

bool overlaps_dispatch(const Job& job) {
  return job.software.overlap_dispatch && job.workload.kind == WorkloadKind::train && job.layout.expert > 1;
}

void check_schedule_of_workload(const Job& job) {
  const ScheduleKind kind = job.layout.schedule;
  if (kind != ScheduleKind::one_forward_one_backward && job.workload.kind != WorkloadKind::train) {
    throw KeyError("layout.schedule",
                   fmt::format("{} orders the backward passes of training; leave it out", name_of(kind)));
  }
}

void check_schedule_of_layout(const Job& job) {
  const Layout& layout = job.layout;
  if (layout.schedule != ScheduleKind::one_forward_one_backward && layout.pipeline == 1) {
    throw KeyError("layout.schedule", fmt::format("{} needs a pipeline; set layout.pipeline to 2 or more, or leave the "
                                                  "schedule out",
                                                  name_of(layout.schedule)));
  }
  if (layout.schedule == ScheduleKind::dualpipe_v && layout.virtual_stages != 2) {
    throw KeyError("layout.virtual_stages", "dualpipe_v gives each stage two chunks; set it to 2, or leave it out");
  }
  if (!overlaps_dispatch(job)) return;
  if (layout.schedule == ScheduleKind::zero_bubble) {
    throw KeyError("software.overlap_dispatch",
                   "zero_bubble runs no forward pass beside a backward one; set layout.schedule to dualpipe_v or 1f1b, "
                   "or set this to false");
  }
  if (layout.pipeline > 1 && layout.virtual_stages == 1) {
    throw KeyError(
        "software.overlap_dispatch",
        "in a pipeline it needs virtual stages; set layout.virtual_stages to 2 or more, or set this to false");
  }
}

int default_micro_batches(const Layout& layout) {
  return std::max(layout.pipeline, PipelineSchedule::least_micro_batches(layout.pipeline, layout.schedule));
}

PipelineSchedule schedule_of(const Job& job, int micro_batches, std::int64_t round) {
  const Layout& layout = job.layout;
  if (const int least = PipelineSchedule::least_micro_batches(layout.pipeline, layout.schedule);
      micro_batches < least) {
    throw KeyError(
        "workload.batch",
        fmt::format("{} needs a micro-batch for each of its {} chunks, and a replica has {}; use at least {} "
                    "sequences",
                    name_of(layout.schedule), least, micro_batches, least * round));
  }
  // Decode's micro-batches are not parts of one step: each goes round the stages on its own.
  return {layout.pipeline,
          layout.virtual_stages,
          job.workload.kind == WorkloadKind::decode ? 1 : micro_batches,
          job.workload.kind == WorkloadKind::train,
          layout.schedule,
          overlaps_dispatch(job)};
}

}  // namespace ringsim
