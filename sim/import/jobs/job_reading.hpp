#pragma once

// From a framework's settings to a scenario's keys.

#include <string>
#include <vector>

#include "sim/import/jobs/job_draft.hpp"
#include "sim/import/jobs/job_record.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

struct JobReading {
  const Presets& presets;
  const JobRecord& record;
  const JobSettings& settings;  // the record's
  JobDraft& draft;
};

// Each pins all that a search would choose, at the framework's default where the files are silent.

void draft_megatron_job(const JobReading& reading);
void draft_torchtitan_job(const JobReading& reading);
void draft_trainer_job(const JobReading& reading);
void draft_vllm_job(const JobReading& reading);

// What they share.

/// The user's cluster, or that of the GPU that the files name, or else a marked guess that has `needed_bytes` a GPU
/// and runs the draft's precision.
Cluster draft_cluster(const JobReading& reading, double needed_bytes = 0);

/// The user's count, or else the framework's, or else the launcher's. Throws InputError if there is none.
std::int64_t draft_gpus(const JobReading& reading, const Sourced<std::int64_t>& of_framework);

/// The data-parallel ranks under the draft's GPUs and layout, or the user's.
std::int64_t replicas_of(const JobDraft& draft);

/// From the variables that the job ran with.
void draft_environment(const JobReading& reading);

/// The steady step and the peaks of the logs. A step takes `scale` times its LoggedStep::seconds.
void draft_measured(const JobReading& reading, double scale = 1);

/// The run whose steps count; null if no log has any.
const LoggedRun* measured_run(const JobRecord& record);

}  // namespace ringsim
