#include "sim/workload/documents/padded_batches.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/documents/documents.hpp"
#include "sim/workload/layers/counts.hpp"

namespace ringsim {
namespace {

struct LengthMoments {
  double tokens = 0;
  double squared_tokens = 0;
};

/// The distribution of the longest of some samples: it is at most a length when each of them is.
class LongestOfSamples {
 public:
  LongestOfSamples(const LengthDistribution& lengths, std::int64_t context, std::int64_t samples) {
    Point point;
    for (std::size_t index = 0; index < lengths.lengths().size(); ++index) {
      const double share = std::pow(lengths.shares_up_to()[index], samples);
      point.tokens = std::min(lengths.lengths()[index], context);
      point.sums = sums_from(point, share);
      point.share = share;
      points_.push_back(point);
    }
  }

  /// The means between two quantiles.
  LengthMoments between(double low, double high) const {
    const LengthMoments below = sums_up_to(low);
    const LengthMoments above = sums_up_to(high);
    return {(above.tokens - below.tokens) / (high - low), (above.squared_tokens - below.squared_tokens) / (high - low)};
  }

 private:
  struct Point {
    double tokens = 0;
    double share = 0;    // of the draws that are no longer
    LengthMoments sums;  // over those draws
  };

  static LengthMoments sums_from(const Point& point, double share) {
    const double tokens = (share - point.share) * point.tokens;
    return {point.sums.tokens + tokens, point.sums.squared_tokens + tokens * point.tokens};
  }

  LengthMoments sums_up_to(double share) const {
    return sums_from(*std::ranges::lower_bound(points_.begin(), points_.end() - 1, share, {}, &Point::share), share);
  }

  std::vector<Point> points_;
};

/// A search asks for the same few distributions thousands of times.
class KnownLongest {
 public:
  const LongestOfSamples& of(const Workload& workload, std::int64_t samples) {
    const bool is_other = !lengths_ || !lengths_->is_of(workload) || context_ != workload.context;
    if (is_other) {
      longest_.clear();
      lengths_.emplace(workload);
      context_ = workload.context;
    }
    return longest_.try_emplace(samples, *lengths_, context_, samples).first->second;
  }

 private:
  std::optional<LengthDistribution> lengths_;
  std::int64_t context_ = 0;
  std::map<std::int64_t, LongestOfSamples> longest_;
};

LengthMoments moments_of_longest(const Workload& workload, std::int64_t samples, double low, double high) {
  return workload.draws.with<KnownLongest>(
      [&](KnownLongest& known) { return known.of(workload, samples).between(low, high); });
}

/// Longer than the mean length, since attention grows with the square.
std::int64_t tokens_of_mean_flops(const LengthMoments& moments, double weight) {
  const double work = moments.tokens + weight * moments.squared_tokens;
  return std::llround(2 * work / (1 + std::sqrt(1 + 4 * weight * work)));
}

}  // namespace

double weight_of_squared_tokens(const Job& job, std::int64_t tokens) {
  const ModelFlops flops = model_flops(job.model, {tokens, job.workload.mask.value_or(job.model.mask)});
  return (flops.attention + flops.indexer) / (flops.linear + flops.head) / tokens;
}

std::int64_t longest_sample_tokens(const Workload& workload) {
  return std::min(workload.context, std::ranges::max(workload.document_samples));
}

double mean_sample_tokens(const Workload& workload) { return moments_of_longest(workload, 1, 0, 1).tokens; }

std::vector<std::int64_t> typical_sample_tokens(const Job& job, int bands) {
  const double weight = weight_of_squared_tokens(job, longest_sample_tokens(job.workload));
  std::vector<std::int64_t> lengths(bands);
  for (int band = 0; band < bands; ++band) {
    const LengthMoments moments = moments_of_longest(job.workload, 1, 1.0 * band / bands, (band + 1.0) / bands);
    lengths[band] = tokens_of_mean_flops(moments, weight);
  }
  return lengths;
}

std::vector<std::int64_t> padded_lengths(const Job& job, int replicas, int micro_batches) {
  const Workload& workload = job.workload;
  // Replicas that communicate in every pass wait for the longest sample of all. Those that meet once a step wait for
  // the slowest sum, whose lead over the mean grows only with the root of the number of passes.
  const bool reduce_once = job.software.zero < 2 || (job.layout.pipeline > 1 && job.software.pipeline_keeps_weights);
  const bool meet_in_every_pass = !reduce_once || job.layout.expert > 1;
  const double waited_share = meet_in_every_pass ? 1 : 1 / std::sqrt(micro_batches);
  const double weight = weight_of_squared_tokens(job, longest_sample_tokens(job.workload));
  const int variants = std::min(micro_batches, padded_variants);
  std::vector<std::int64_t> lengths(variants);
  int passes = 0;
  for (int band = 0; band < variants; ++band) {
    const int variant = band_of(workload, band, variants);
    // A variant's band is as wide as its share of the passes.
    const double low = 1.0 * passes / micro_batches;
    passes += ceil_div(micro_batches - variant, variants);
    const double high = 1.0 * passes / micro_batches;
    const LengthMoments own = moments_of_longest(workload, workload.micro_batch, low, high);
    const LengthMoments all = moments_of_longest(workload, std::int64_t{replicas} * workload.micro_batch, low, high);
    lengths[variant] = tokens_of_mean_flops({std::lerp(own.tokens, all.tokens, waited_share),
                                             std::lerp(own.squared_tokens, all.squared_tokens, waited_share)},
                                            weight);
  }
  return lengths;
}

}  // namespace ringsim
