#pragma once

#include <string>
#include <vector>

#include "sim/core/runtime.hpp"
#include "sim/cost/cluster.hpp"
#include "sim/import/nccl_tests/nccl_runs.hpp"

namespace ringsim {

/// Smaller rows count for less in a fit, and not at all in a summary of its errors.
inline constexpr double large_message_bytes = 1 << 20;

// Measured time over a model's, beyond which the cluster does not describe a run's hardware.
inline constexpr double beyond_line_rate = 0.95;
inline constexpr double far_below_rating = 1.6;

/// With no latency, no overhead and no limit on a channel.
NcclModel at_line_rate(NcclModel nccl);

/// A measured run, placed on a cluster.
struct PlacedRun {
  NcclRun run;
  TransferShape shape;
};

/// Throws InputError if the run does not fit on the cluster.
PlacedRun place_run(const Cluster& cluster, NcclRun run);

/// Leaves out a run that is faster than the cluster's links allow, and notes that and any run far slower than the
/// cluster should be.
std::vector<PlacedRun> place_runs(const Cluster& cluster, std::vector<NcclRun> runs, std::vector<std::string>& notes);

/// What nccl-tests would print for this size, with the time that its threads take to launch on their GPUs.
double predicted_seconds(const NcclModel& nccl, const PlacedRun& placed, double size_bytes);

/// The figures, to three digits, that best give the runs' times. One that they say nothing about stays as in `start`.
NcclModel fit_nccl(const NcclModel& start, const std::vector<PlacedRun>& runs, const Runtime& runtime = {});

}  // namespace ringsim
