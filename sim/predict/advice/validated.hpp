#pragma once

// What the published runs say about how far to trust a prediction. docs/validation.md has the method.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

/// The kinds of workload whose errors are kept apart. A plain ring, of four or more ranks without Ulysses, is one
/// of its own with or without experts.
enum class JobClass { dense_training, moe_training, ring_training, attention, prefill, decode };
template <>
inline constexpr auto enum_names<JobClass> =
    std::array{"dense_training", "moe_training", "ring_training", "attention", "prefill", "decode"};

JobClass class_of(const Job& job);

/// Measured time over predicted time.
struct ErrorRange {
  double low = 1;
  double high = 1;

  bool holds(double ratio) const { return low <= ratio && ratio <= high; }
};

/// The range that holds about four in five runs of a source that it was not drawn from.
ErrorRange error_range(JobClass kind);

/// Where a real run's time is likely to lie, which is narrower near the runs of its calibration. Nothing under ideal
/// software, which is a bound and has no real runs.
std::optional<std::array<double, 2>> likely_seconds(const Job& job, double predicted_s);

/// What the job has that no published run of its class has: its GPU, its links, its scale or parts of its architecture.
std::vector<std::string> beyond_published_runs(const Job& job);

/// The same, less what a measured run near it has. Unless that is nothing, the range is that of other jobs and says
/// little of this one.
std::vector<std::string> beyond_validation(const Job& job);

}  // namespace ringsim
