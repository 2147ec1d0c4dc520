#include "sim/serving/queue/decoding_group.hpp"

#include <algorithm>

namespace ringsim {

void DecodingGroup::begin_leg(LiveRequest& request) {
  const std::int64_t bend = rule_.next_bend(request);
  const std::int64_t steps = bend - request.stepped;
  const DecodeLoad first = rule_.load(request, request.stepped);
  const DecodeLoad last = rule_.load(request, bend);
  request.leg_start = clock_;
  request.leg_end = clock_ + steps;
  request.leg_load = first;
  request.leg_slope = {request.step_tokens, (last.bytes - first.bytes) / steps,
                       (last.owed_bytes - first.owed_bytes) / steps};
  load_.add(first, 1);
  slope_.add(request.leg_slope, 1);
  legs_.push_back({request.leg_end, request.index, &request});
  std::push_heap(legs_.begin(), legs_.end());
}

void DecodingGroup::end_leg(LiveRequest& request) {
  request.leg_load.add(request.leg_slope, clock_ - request.leg_start);
  request.stepped = stepped(request);
  request.held_bytes = request.leg_load.bytes;
  load_.add(request.leg_load, -1);
  slope_.add(request.leg_slope, -1);
}

void DecodingGroup::add(LiveRequest& request) {
  request.group = this;
  ++size_;
  joined_.push_back(&request);
  begin_leg(request);
}

void DecodingGroup::remove(LiveRequest& request) {
  const auto joined = std::find(joined_.rbegin(), joined_.rend(), &request);
  if (joined == joined_.rend()) {
    request.last_token_s = last_token_s_;
  } else {
    joined_.erase(joined.base() - 1);
  }
  end_leg(request);
  request.group = nullptr;
  if (--size_ > 0) return;
  // Rounding errors end here.
  load_ = slope_ = {};
  legs_.clear();
}

void DecodingGroup::deliver(double end_s, LatencyTally& tally) {
  tally.add_gaps(end_s, end_s - last_token_s_, size_ - std::ssize(joined_));
  for (const LiveRequest* request : joined_) tally.add_gaps(end_s, end_s - request->last_token_s, 1);
  joined_.clear();
  last_token_s_ = end_s;
}

LiveRequest* DecodingGroup::take_finished() {
  // Most steps end here, without a look at any request.
  if (size_ > 0 && std::ssize(legs_) == size_ && legs_.front().end > clock_) return nullptr;
  while (!legs_.empty()) {
    LiveRequest& request = *legs_.front().request;
    const bool is_current =
        request.group == this && request.leg_end == legs_.front().end && request.index == legs_.front().index;
    if (is_current && request.leg_end > clock_) break;
    std::pop_heap(legs_.begin(), legs_.end());
    legs_.pop_back();
    if (!is_current) continue;
    if (stepped(request) == request.steps) {
      remove(request);
      return &request;
    }
    end_leg(request);
    begin_leg(request);
  }
  return nullptr;
}

}  // namespace ringsim
