#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "sim/serving/queue/live_request.hpp"
#include "sim/serving/queue/queue.hpp"

namespace ringsim {

/// The gaps between tokens, which are too many to list. A percentile is the mean of a bucket under 1% wide.
class GapHistogram {
 public:
  GapHistogram();
  void add(double gap_s, double count);
  LatencySpread spread() const;

 private:
  struct Bucket {
    double count = 0;
    double sum_s = 0;
  };
  std::vector<Bucket> buckets_;
};

/// The time over which a run is measured.
struct CountedPeriod {
  double from_s = 0;
  double to_s = HUGE_VAL;

  double overlap_s(double start_s, double end_s) const {
    return std::max(0.0, std::min(end_s, to_s) - std::max(start_s, from_s));
  }
};

class LatencyTally {
 public:
  /// The span may still change. `response_s` is the way to the client.
  LatencyTally(const CountedPeriod& span, double response_s) : span_(span), response_s_(response_s) {}

  void add_gaps(double end_s, double gap_s, double count) {
    if (count > 0 && end_s >= span_.from_s) gaps_.add(gap_s, count);
  }
  void add(const LiveRequest& request, double finish_s);
  /// Of at least one request.
  RequestLatencies latencies();

 private:
  const CountedPeriod& span_;
  double response_s_;
  std::vector<double> ttft_s_;
  std::vector<double> tpot_s_;
  std::vector<double> latency_s_;
  GapHistogram gaps_;
  double prefill_s_ = 0;
  double transfer_s_ = 0;
};

}  // namespace ringsim
