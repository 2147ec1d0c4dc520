#pragma once

#include <cstdint>

namespace ringsim {

class DecodingGroup;

/// What decoding requests hold, or what a step adds to that.
struct DecodeLoad {
  double tokens = 0;
  double bytes = 0;
  double owed_bytes = 0;  // of the future tokens that admission allows for

  void add(const DecodeLoad& other, double times) {
    tokens += times * other.tokens;
    bytes += times * other.bytes;
    owed_bytes += times * other.owed_bytes;
  }
};

struct SchedulerPlace {
  int worker = 0;
  int scheduler = 0;
};

/// A request that has been sent and has not finished.
struct LiveRequest {
  std::int64_t index = 0;
  std::int64_t prompt = 0;
  std::int64_t output = 0;
  std::int64_t cached = 0;
  std::int64_t steps = 0;    // the iterations after its first token
  std::int64_t stepped = 0;  // of those; in a group, when its leg began
  double step_tokens = 1;
  SchedulerPlace decode = {};
  SchedulerPlace prefill = {};
  std::int64_t sent_ahead = 0;  // of its prompt's tokens, to the decode pool

  double sent_s = 0;
  double started_s = -1;
  double prefill_s = 0;
  double transfer_s = 0;
  double first_token_s = -1;
  double last_token_s = 0;  // outside a group, or new to it

  double held_bytes = 0;  // outside a group
  // Its neighbours among the running requests, by admission.
  LiveRequest* older = nullptr;
  LiveRequest* newer = nullptr;

  // A leg is the steps of its group over which its load is linear.
  DecodingGroup* group = nullptr;
  std::int64_t leg_start = 0;
  std::int64_t leg_end = 0;
  DecodeLoad leg_load = {};
  DecodeLoad leg_slope = {};

  bool has_first_token() const { return first_token_s >= 0; }
  /// In its cache after that many steps.
  double tokens_at(std::int64_t step) const {
    return step == steps ? prompt + output - 1 : prompt + step * step_tokens;
  }
};

}  // namespace ringsim
