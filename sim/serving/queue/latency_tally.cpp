#include "sim/serving/queue/latency_tally.hpp"

#include <bit>
#include <cstdint>
#include <numeric>

namespace ringsim {
namespace {

// A double's exponent and first 7 bits name its bucket.
constexpr std::int64_t gap_key(double gap_s) { return std::bit_cast<std::int64_t>(gap_s) >> 45; }
constexpr std::int64_t least_gap_key = gap_key(0x1p-16);
constexpr std::int64_t most_gap_key = gap_key(0x1p14);

/// Percentiles lie between the two nearest values, as NumPy's do. It reorders the values.
LatencySpread spread_by_selection(std::vector<double>& values) {
  if (values.empty()) return {};
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  auto from = values.begin();
  const auto at = [&](double share) {
    const double place = share * (values.size() - 1);
    const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
    std::nth_element(from, below, values.end());
    from = below;
    if (below + 1 == values.end()) return *below;
    return std::lerp(*below, *std::min_element(below + 1, values.end()), place - std::floor(place));
  };
  return {mean, at(0.5), at(0.9), at(0.99)};
}

}  // namespace

GapHistogram::GapHistogram() : buckets_(most_gap_key - least_gap_key + 1) {}

void GapHistogram::add(double gap_s, double count) {
  Bucket& bucket = buckets_[std::clamp(gap_key(gap_s), least_gap_key, most_gap_key) - least_gap_key];
  bucket.count += count;
  bucket.sum_s += count * gap_s;
}

LatencySpread GapHistogram::spread() const {
  Bucket all;
  for (const Bucket& bucket : buckets_) all = {all.count + bucket.count, all.sum_s + bucket.sum_s};
  if (all.count == 0) return {};
  auto bucket = buckets_.begin();
  double seen = bucket->count;
  const auto at = [&](double share) {
    while (seen < share * all.count) seen += (++bucket)->count;
    return bucket->sum_s / bucket->count;
  };
  return {all.sum_s / all.count, at(0.5), at(0.9), at(0.99)};
}

void LatencyTally::add(const LiveRequest& request, double finish_s) {
  ttft_s_.push_back(request.first_token_s - request.sent_s + response_s_);
  latency_s_.push_back(finish_s - request.sent_s + response_s_);
  if (request.output > 1) tpot_s_.push_back((finish_s - request.first_token_s) / (request.output - 1));
  prefill_s_ += request.prefill_s;
  transfer_s_ += request.transfer_s;
}

RequestLatencies LatencyTally::latencies() {
  RequestLatencies result{.ttft_s = spread_by_selection(ttft_s_),
                          .tpot_s = spread_by_selection(tpot_s_),
                          .itl_s = gaps_.spread(),
                          .latency_s = spread_by_selection(latency_s_),
                          .mean_prefill_s = prefill_s_ / ttft_s_.size(),
                          .mean_transfer_s = transfer_s_ / ttft_s_.size()};
  result.mean_wait_s = std::max(0.0, result.ttft_s.mean - result.mean_prefill_s - result.mean_transfer_s);
  return result;
}

}  // namespace ringsim
