#include "sim/workload/documents/length_distribution.hpp"

#include <algorithm>
#include <numeric>

namespace ringsim {
namespace {

std::int64_t count_at(const Workload& workload, std::size_t index) {
  return workload.document_counts.empty() ? 1 : workload.document_counts[index];
}

}  // namespace

SampleSummary sample_summary(const Workload& workload) {
  SampleSummary summary;
  double tokens = 0;
  for (std::size_t index = 0; index < workload.document_samples.size(); ++index) {
    summary.count += count_at(workload, index);
    tokens += 1.0 * count_at(workload, index) * workload.document_samples[index];
  }
  if (summary.count > 0) summary.mean_tokens = tokens / summary.count;
  return summary;
}

LengthDistribution::LengthDistribution(const Workload& workload)
    : samples_(workload.document_samples),
      counts_(workload.document_counts),
      mean_tokens_(sample_summary(workload).mean_tokens) {
  std::vector<std::size_t> order(samples_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return samples_[index]; });
  const double total = sample_summary(workload).count;
  double count = 0;
  for (const std::size_t index : order) {
    lengths_.push_back(samples_[index]);
    shares_up_to_.push_back((count += count_at(workload, index)) / total);
  }
}

std::int64_t LengthDistribution::drawn(std::uint64_t bits) const {
  return lengths_[std::ranges::upper_bound(shares_up_to_, 0x1p-53 * (bits >> 11)) - shares_up_to_.begin()];
}

}  // namespace ringsim
