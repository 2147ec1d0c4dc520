#pragma once

#include <optional>

#include "sim/import/jobs/job_record.hpp"

namespace ringsim {

/// Adds the flags of a script's commands, those of torchrun and Slurm, and its variables. Returns the framework whose
/// flags it has; nothing if it has none's.
std::optional<JobFramework> read_command_lines(const JobText& file, JobRecord& record);

}  // namespace ringsim
