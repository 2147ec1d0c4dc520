#pragma once

#include <cstdint>
#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

/// Later micro-batches of a padded batch repeat the earlier ones' lengths.
inline constexpr int padded_variants = 8;

/// Up to about this length, a sequence's FLOPs are in proportion to tokens + weight x tokens^2.
double weight_of_squared_tokens(const Job& job, std::int64_t tokens);

/// Of a padded batch's samples, which are cut at the context.
std::int64_t longest_sample_tokens(const Workload& workload);
double mean_sample_tokens(const Workload& workload);

/// One sample for each of `bands` equal parts of all samples by length, with that part's mean FLOPs.
std::vector<std::int64_t> typical_sample_tokens(const Job& job, int bands);

/// The lengths to which the slowest replica pads its micro-batches, which take them in turn. Their FLOPs add up to
/// those of the mean step.
std::vector<std::int64_t> padded_lengths(const Job& job, int replicas, int micro_batches);

}  // namespace ringsim
