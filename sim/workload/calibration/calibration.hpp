#pragma once

// What `calibrate runs` learnt from measured jobs. docs/calibration.md has the method.

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "sim/workload/calibration/setup.hpp"

namespace ringsim {

inline constexpr int max_calibration_runs = 100;
inline constexpr double least_time_ratio = 0.01;
inline constexpr double most_time_ratio = 100;
/// Beyond this many times its prediction, either way, a run is more likely wrongly described or faulty.
inline constexpr double most_believed_ratio = 2;

/// Where a job lies among those of its setup.
struct JobOutline {
  std::int64_t context = 1;
  int gpus = 1;
  std::int64_t pass_tokens = 1;  // of one micro-batch on one GPU
  int micro_batches = 1;
  int tensor = 1;
  int ulysses = 1;
  int ring = 1;
  int pipeline = 1;
  int expert = 1;
  double peak_flops_per_s = 0;
  double memory_bytes_per_s = 0;
  double nvlink_bytes_per_s = 0;
  double nic_bytes_per_s = 0;            // for each GPU
  std::vector<std::string> traits;       // by name, so that a file outlives the list of them
  std::vector<std::string> unvalidated;  // what it has that no published run has
};

struct CalibrationRun {
  JobOutline outline;
  double measured_s = 0;
  double uncalibrated_s = 0;
  double calibrated_s = 0;
};

/// Within 10%, which is over twice what is usually particular to a run.
inline bool is_explained(const CalibrationRun& run) { return std::abs(run.calibrated_s / run.measured_s - 1) <= 0.1; }

/// Over 25% either way, which few sound jobs need.
inline bool needed_a_large_correction(const CalibrationRun& run) {
  return std::abs(std::log(run.calibrated_s / run.uncalibrated_s)) > std::log(1.25);
}

struct CalibratedSetup {
  JobSetup setup;
  TimeRatios ratios;
  std::vector<CalibrationRun> runs;
};

struct Calibration {
  std::vector<CalibratedSetup> setups;
  TimeRatios what_if;  // on top of theirs, for any job. No file holds it
};

/// Ideal software is a bound, which no measurement changes.
inline bool is_calibrated(const Job& job) { return job.calibration != nullptr && !job.software.ideal; }

/// A measured setup gets its own. Any other gets a part of those most like it.
TimeRatios ratios_of(const Job& job);

/// The job with its work so many times as long again, whether or not it has a calibration.
Job with_ratios(Job job, const TimeRatios& further);

/// The job with the constants that `source` gets, which then stay whatever changes in it.
Job with_ratios_of(const Job& source, Job job);

}  // namespace ringsim
