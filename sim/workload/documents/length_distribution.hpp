#pragma once

#include <cstdint>
#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

/// SplitMix64's output at `index`. Unlike the standard engines it needs no state.
constexpr std::uint64_t random_bits(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// Of the documents that a workload's sequences are drawn from.
struct SampleSummary {
  std::int64_t count = 0;
  double mean_tokens = 0;
};

SampleSummary sample_summary(const Workload& workload);

/// Its draws depend on each length's share alone, not on the order or the way in which they were listed.
class LengthDistribution {
 public:
  explicit LengthDistribution(const Workload& workload);

  /// Compares all that the constructor reads.
  bool is_of(const Workload& workload) const {
    return samples_ == workload.document_samples && counts_ == workload.document_counts;
  }

  std::int64_t longest() const { return lengths_.back(); }
  const std::vector<std::int64_t>& lengths() const { return lengths_; }
  const std::vector<double>& shares_up_to() const { return shares_up_to_; }
  double mean_tokens() const { return mean_tokens_; }
  std::int64_t drawn(std::uint64_t bits) const;

 private:
  std::vector<std::int64_t> samples_;
  std::vector<std::int64_t> counts_;
  double mean_tokens_;
  std::vector<std::int64_t> lengths_;  // in rising order
  std::vector<double> shares_up_to_;
};

}  // namespace ringsim
