#pragma once

// How far a job is from the runs that it was calibrated on, and what that does to its range.

#include <optional>
#include <string>
#include <vector>

#include "sim/predict/advice/validated.hpp"
#include "sim/workload/calibration/calibration.hpp"

namespace ringsim {

/// From this closeness on, a run stands in for the published ones.
inline constexpr double near_closeness = 0.5;

/// The job must be legal.
JobOutline outline_of(const Job& job);

/// It points into the job's calibration.
struct RunDistance {
  const CalibratedSetup* setup = nullptr;
  const CalibrationRun* run = nullptr;
  double closeness = 0;                  // 1 for the run itself, and 0 where it no longer narrows the range
  std::vector<std::string> differences;  // "4 times the context"
};

/// To each measured run, the nearest first. Empty without any.
std::vector<RunDistance> distances_to_runs(const Job& job);

/// `uncalibrated`, if the job has no measured runs.
ErrorRange calibrated_range(const Job& job, ErrorRange uncalibrated);

bool is_near_a_run(const Job& job);

/// What it is calibrated on, and how far away that is.
std::vector<std::string> calibration_notes(const Job& job);

/// "llama-3.1-8b at 8K tokens on 16 GPUs of dgx-h100 with megatron"
std::string describe_run(const JobSetup& setup, const JobOutline& outline);

}  // namespace ringsim
