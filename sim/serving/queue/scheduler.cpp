#include "sim/serving/queue/scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace ringsim {
namespace {

// SGLang's defaults (environ.py, managers/schedule_policy.py, disaggregation/decode.py).
constexpr double most_reserved_tokens = 4096;    // of a request's future output
constexpr double least_reserve_factor = 0.14;    // the reserved share falls to this much of its first value,
constexpr double reserve_decay_steps = 600;      // over this many decode steps
constexpr double steps_after_retraction = 20;    // that the new share allows each request
constexpr double decode_pool_owed_tokens = 512;  // kept free for each request of a decode pool

double most_owed_tokens(const Batching& batching, PoolRole role) {
  if (role == PoolRole::decode) return decode_pool_owed_tokens;
  return role == PoolRole::both && batching.reserved_output > 0 ? most_reserved_tokens : 0;
}

std::int64_t steps_so_far(const LiveRequest& request) {
  return request.group ? request.group->stepped(request) : request.stepped;
}

}  // namespace

BatchScheduler::BatchScheduler(const WorkerShape& shape, const Batching& batching, PoolRole role, LatencyTally& tally)
    : batching_(batching),
      role_(role),
      tally_(tally),
      rule_{&shape.request_cache, std::max(1, batching.block_tokens), most_owed_tokens(batching, role)},
      room_bytes_(shape.cache_bytes * (1 + 1e-12)),  // so that rounding does not refuse an exact fit
      token_budget_(std::max(1, shape.token_budget)),
      most_running_(std::max(1, shape.max_sequences)),
      place_shortage_(Shortage::sequences),
      groups_(shape.stage_shares.size(), DecodingGroup(rule_)),
      reserve_share_(role == PoolRole::decode ? 1 : batching.reserved_output) {
  const int within_budget = std::max(1, token_budget_ / (batching.draft_tokens + 1));
  if (batching.policy == BatchPolicy::mixed && role != PoolRole::prefill && within_budget < most_running_) {
    most_running_ = within_budget;
    place_shortage_ = Shortage::budget;
  }
}

void BatchScheduler::enqueue(LiveRequest& request) {
  waiting_.push_back(&request);
  if (shortage_ != Shortage::none) return;
  if (is_full_) {
    shortage_ = Shortage::cache;
  } else if (role_ != PoolRole::decode && has_place() && prefilling_) {
    shortage_ = Shortage::budget;
  }
}

double BatchScheduler::used_bytes() const {
  double bytes = held_bytes_;
  for (const DecodingGroup& group : groups_) bytes += group.load().bytes;
  return bytes;
}

/// After a preemption, its output so far is prefilled too, which yields its next step's tokens.
std::int64_t BatchScheduler::prefill_tokens(const LiveRequest& request) const {
  return request.has_first_token() ? std::llround(request.tokens_at(request.stepped + 1)) : request.prompt;
}

std::int64_t BatchScheduler::prompt_budget(int decoding) const {
  return token_budget_ - std::int64_t{decoding} * (batching_.draft_tokens + 1);
}

void BatchScheduler::hold(LiveRequest& request, double bytes) {
  held_bytes_ += bytes - request.held_bytes;
  request.held_bytes = bytes;
}

void BatchScheduler::release(double bytes) {
  --running_;
  held_bytes_ = --holders_ > 0 ? held_bytes_ - bytes : 0;
  is_full_ = false;
}

bool BatchScheduler::has_place() {
  if (running_ >= most_running_) shortage_ = place_shortage_;
  return running_ < most_running_;
}

/// A request alone is always admitted, and never preempted, so every run ends.
bool BatchScheduler::admits(const LiveRequest& request, double tokens, double promised_bytes) {
  if (holders_ > 0 && !is_full_) {
    double owed_bytes = reserved_owed_bytes_;
    for (const DecodingGroup& group : groups_) owed_bytes += group.load().owed_bytes;
    const double own_bytes = rule_.bytes(tokens) + rule_.owed_bytes(request, request.stepped);
    is_full_ = used_bytes() + reserve_share_ * owed_bytes + promised_bytes + own_bytes > room_bytes_;
  }
  if (is_full_) {
    shortage_ = Shortage::cache;
    return false;
  }
  ++holders_;
  return true;
}

void BatchScheduler::start_running(LiveRequest& request) {
  ++running_;
  request.older = std::exchange(newest_, &request);
  request.newer = nullptr;
  if (request.older) request.older->newer = &request;
}

void BatchScheduler::stop_running(LiveRequest& request) {
  if (request.older) request.older->newer = request.newer;
  (request.newer ? request.newer->older : newest_) = request.older;
}

void BatchScheduler::join(DecodingGroup& group, LiveRequest& request) {
  hold(request, 0);
  group.add(request);
}

void BatchScheduler::add_prompts(IterationBatch& batch) {
  std::int64_t budget = prompt_budget(batch.decoding);
  double promised_bytes = 0;  // to this batch's prompts, whose output counts in full
  while (prefilling_ || !waiting_.empty()) {
    if (budget <= 0) {
      if (!waiting_.empty()) shortage_ = is_full_ ? Shortage::cache : Shortage::budget;
      return;
    }
    if (!prefilling_) {
      LiveRequest& next = *waiting_.front();
      if (!has_place() || !admits(next, prefill_tokens(next), promised_bytes)) return;
      waiting_.pop_front();
      start_running(next);
      next.held_bytes = 0;
      prefilling_ = &next;
      prefilled_tokens_ = next.cached;
    }
    LiveRequest& request = *prefilling_;
    const std::int64_t left = prefill_tokens(request) - prefilled_tokens_;
    const std::int64_t tokens = std::min(budget, left);
    batch.chunks.push_back({tokens, prefilled_tokens_});
    chunked_.push_back(&request);
    budget -= tokens;
    prefilled_tokens_ += tokens;
    hold(request, rule_.bytes(prefilled_tokens_));
    promised_bytes += rule_.owed_bytes(request, request.stepped);
    if (tokens == left) prefilling_ = nullptr;
  }
}

LiveRequest* BatchScheduler::victim() const {
  if (batching_.preemption == Preemption::newest || prefilling_) return newest_;
  const auto order = [](const LiveRequest& request) {
    return std::pair(steps_so_far(request) * request.step_tokens, -request.prompt);
  };
  LiveRequest* least = newest_;
  auto least_order = order(*least);
  for (LiveRequest* request = newest_; request; request = request->older) {
    if (order(*request) >= least_order) continue;
    least = request;
    least_order = order(*least);
  }
  return least;
}

void BatchScheduler::preempt(LiveRequest& request) {
  stop_running(request);
  if (request.group) {
    request.group->remove(request);
    release(0);
  } else {
    prefilling_ = nullptr;
    release(request.held_bytes);
  }
  is_full_ = true;
  if (batching_.preemption == Preemption::newest || role_ == PoolRole::decode) {
    waiting_.push_front(&request);
  } else {
    waiting_.push_back(&request);
  }
}

void BatchScheduler::reset_reserve() {
  if (role_ != PoolRole::both || batching_.reserved_output == 0) return;
  double soon = 0;
  double in_all = 1;
  for (const LiveRequest* request = newest_; request; request = request->older) {
    soon += 1 + steps_so_far(*request) * request->step_tokens + steps_after_retraction;
    in_all += request->output;
  }
  reserve_share_ = std::min(1.0, soon / in_all);
}

void BatchScheduler::decay_reserve(std::int64_t steps) {
  if (role_ != PoolRole::both) return;
  const double least = least_reserve_factor * batching_.reserved_output;
  reserve_share_ = std::max(least, reserve_share_ - steps * (batching_.reserved_output - least) / reserve_decay_steps);
}

int BatchScheduler::add_decoding(DecodingGroup& group, IterationBatch& batch) {
  const auto needed_bytes = [&] {
    const double bytes = used_bytes() + group.slope().bytes;
    if (!prefilling_) return bytes;
    const std::int64_t tokens = std::min(prefill_tokens(*prefilling_), prefilled_tokens_ + prompt_budget(group.size()));
    return bytes + rule_.bytes(tokens) - prefilling_->held_bytes;
  };
  int preempted = 0;
  for (; holders_ > 1 && newest_ && needed_bytes() > room_bytes_; ++preempted) preempt(*victim());
  if (preempted > 0) {
    shortage_ = Shortage::cache;
    reset_reserve();
  }
  if (group.size() == 0) return preempted;
  if (preempted == 0) decay_reserve(1);
  decodes_ = true;
  batch.decoding = group.size();
  batch.decoded_tokens = group.load().tokens;
  group.advance(1);
  return preempted;
}

/// A request that was preempted here comes back from the host's memory, not from the other pool.
void BatchScheduler::reserve_waiting(std::vector<Handover>& handovers) {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    LiveRequest& request = *waiting_.front();
    const double tokens = request.tokens_at(request.stepped);
    if (!admits(request, tokens, 0)) return;
    held_bytes_ += rule_.bytes(tokens);
    reserved_owed_bytes_ += rule_.owed_bytes(request, request.stepped);
    if (request.has_first_token()) {
      received_.push_back(&request);
    } else {
      handovers.push_back({Handover::Kind::reserved, &request});
    }
  }
}

void BatchScheduler::join_received(DecodingGroup& group, double now_s, std::vector<Handover>& handovers) {
  for (; !received_.empty() && has_place(); received_.pop_front()) {
    LiveRequest& request = *received_.front();
    reserved_owed_bytes_ -= rule_.owed_bytes(request, request.stepped);
    request.held_bytes = rule_.bytes(request.tokens_at(request.stepped));
    if (!request.has_first_token()) request.first_token_s = request.last_token_s = now_s;
    start_running(request);
    if (request.steps > 0) {
      join(group, request);
    } else {
      stop_running(request);
      release(request.held_bytes);
      handovers.push_back({Handover::Kind::finished, &request});
    }
  }
}

int BatchScheduler::form(int group, double now_s, IterationBatch& batch, std::vector<Handover>& handovers) {
  batch.decoding = 0;
  batch.decoded_tokens = 0;
  batch.chunks.clear();
  chunked_.clear();
  decodes_ = false;
  shortage_ = Shortage::none;
  if (holders_ == 0 && waiting_.empty()) {
    if (role_ == PoolRole::both) reserve_share_ = batching_.reserved_output;
    return 0;
  }

  DecodingGroup& decoding = groups_[group];
  if (role_ == PoolRole::decode) {
    join_received(decoding, now_s, handovers);
    reserve_waiting(handovers);
    join_received(decoding, now_s, handovers);
    return add_decoding(decoding, batch);
  }
  if (batching_.policy == BatchPolicy::prefill_first) {
    add_prompts(batch);
    return batch.chunks.empty() ? add_decoding(decoding, batch) : 0;
  }
  const int preempted = add_decoding(decoding, batch);
  add_prompts(batch);
  return preempted;
}

void BatchScheduler::settle(int group, double start_s, double end_s, std::vector<Handover>& at_end) {
  DecodingGroup& decoding = groups_[group];
  if (decodes_) {
    decoding.deliver(end_s, tally_);
    while (LiveRequest* request = decoding.take_finished()) {
      held_bytes_ += request->held_bytes;
      stop_running(*request);
      at_end.push_back({Handover::Kind::finished, request});
    }
  }
  for (LiveRequest* request : chunked_) {
    if (request->started_s < 0) request->started_s = start_s;
    if (request == prefilling_) {
      if (role_ == PoolRole::prefill && batching_.streams_cache) {
        at_end.push_back({Handover::Kind::partly_prefilled, request, prefilled_tokens_});
      }
      continue;
    }
    if (request->has_first_token()) {
      ++request->stepped;
      tally_.add_gaps(end_s, end_s - request->last_token_s, 1);
    } else {
      request->prefill_s = end_s - request->started_s;
      if (role_ == PoolRole::both) request->first_token_s = end_s;
    }
    request->last_token_s = end_s;
    if (role_ == PoolRole::both && request->stepped < request->steps) {
      join(decoding, *request);
    } else {
      stop_running(*request);
      at_end.push_back({role_ == PoolRole::both ? Handover::Kind::finished : Handover::Kind::prefilled, request});
    }
  }
}

std::int64_t BatchScheduler::plain_steps() const {
  const bool has_room = running_ < most_running_;
  const bool may_admit = !waiting_.empty() && !is_full_ && (has_room || role_ == PoolRole::decode);
  if (prefilling_ || may_admit || (!received_.empty() && has_room)) return 0;

  double steps = std::numeric_limits<int>::max();
  double step_bytes = 0;
  for (const DecodingGroup& group : groups_) {
    if (group.size() == 0) continue;
    // Iteration times are taken to be linear while the contexts grow by an eighth, or by 64 steps.
    const double linear_steps = std::max(64.0, group.load().tokens / group.slope().tokens / 8);
    steps = std::min({steps, linear_steps, static_cast<double>(group.plain_steps())});
    step_bytes += group.slope().bytes;
  }
  if (holders_ > 1 && step_bytes > 0) steps = std::min(steps, (room_bytes_ - used_bytes()) / step_bytes);
  return static_cast<std::int64_t>(std::max(0.0, steps));
}

void BatchScheduler::skip(std::int64_t steps, double seconds) {
  for (DecodingGroup& group : groups_) {
    if (group.size() == 0) continue;
    group.advance(steps);
    group.delay(seconds);
    decay_reserve(steps);
  }
}

}  // namespace ringsim
