#pragma once

#include <cstdint>
#include <vector>

#include "sim/serving/queue/cache_rule.hpp"
#include "sim/serving/queue/latency_tally.hpp"

namespace ringsim {

/// The requests that decode in the same batches. It keeps only their sums, so a step costs the same for any number.
class DecodingGroup {
 public:
  explicit DecodingGroup(const CacheRule& rule) : rule_(rule) {}

  int size() const { return size_; }
  const DecodeLoad& load() const { return load_; }
  const DecodeLoad& slope() const { return slope_; }
  std::int64_t stepped(const LiveRequest& request) const { return request.stepped + clock_ - request.leg_start; }

  /// It must have a step left.
  void add(LiveRequest& request);
  /// Brings its steps, bytes and last token up to date.
  void remove(LiveRequest& request);

  void advance(std::int64_t steps) {
    clock_ += steps;
    load_.add(slope_, steps);
  }
  /// After one step, whose tokens come at `end_s`.
  void deliver(double end_s, LatencyTally& tally);
  /// After steps whose gaps the caller counts.
  void delay(double seconds) { last_token_s_ += seconds; }
  /// Removes a request that has no step left, if there is one.
  LiveRequest* take_finished();
  /// How many steps can pass with none joining, ending or changing slope.
  std::int64_t plain_steps() const { return joined_.empty() ? legs_.front().end - clock_ - 1 : 0; }

 private:
  struct Leg {
    std::int64_t end;
    std::int64_t index;
    LiveRequest* request;

    bool operator<(const Leg& other) const { return end != other.end ? end > other.end : index > other.index; }
  };

  void begin_leg(LiveRequest& request);
  void end_leg(LiveRequest& request);

  CacheRule rule_;
  int size_ = 0;
  std::int64_t clock_ = 0;
  DecodeLoad load_;
  DecodeLoad slope_;
  std::vector<Leg> legs_;             // a heap; those of removed requests stay until they reach its top
  std::vector<LiveRequest*> joined_;  // since the last step
  double last_token_s_ = 0;
};

}  // namespace ringsim
