#include "sim/serving/queue/worker_loop.hpp"

#include <algorithm>
#include <limits>

namespace ringsim {

WorkerLoop::WorkerLoop(PoolContext& pool)
    : pool_(pool),
      shape_(pool.costs.shape()),
      batches_(shape_.schedulers),
      stage_free_s_(shape_.stage_shares.size()),
      flights_(std::max(stages(), pool.batching.schedules_ahead ? 2 : 1)) {
  schedulers_.reserve(shape_.schedulers);
  for (int i = 0; i < shape_.schedulers; ++i) schedulers_.emplace_back(shape_, pool.batching, pool.role, pool.tally);
  for (int group = 0; group < stages(); ++group) idle_groups_.push_back(group);
}

/// Counts the present state for the time up to `now_s`.
void WorkerLoop::account(double now_s) {
  const double seconds = pool_.span.overlap_s(accounted_s_, now_s);
  accounted_s_ = std::max(accounted_s_, now_s);
  if (seconds == 0) return;
  PoolUse& sums = pool_.sums;
  for (const BatchScheduler& scheduler : schedulers_) {
    const double bytes = scheduler.used_bytes();
    sums.mean_running += seconds * scheduler.running();
    sums.most_running = std::max(sums.most_running, scheduler.running());
    sums.mean_cache_share += seconds * bytes;
    sums.most_cache_share = std::max(sums.most_cache_share, bytes);
    if (scheduler.shortage() == Shortage::cache) sums.cache_bound_share += seconds;
    if (scheduler.shortage() == Shortage::budget) sums.budget_bound_share += seconds;
    if (scheduler.shortage() == Shortage::sequences) sums.sequence_bound_share += seconds;
  }
}

void WorkerLoop::land() {
  Flight& landed = flight(0);
  for (const Handover& handover : landed.handovers) {
    // A prefill pool keeps the cache until it has crossed.
    if (handover.kind == Handover::Kind::finished) {
      schedulers_[handover.request->decode.scheduler].release(handover.request->held_bytes);
    }
    pool_.handovers.push_back(handover);
  }
  landed.handovers.clear();
  if (stages() > 1) idle_groups_.push_back(landed.group);
  oldest_ = (oldest_ + 1) % std::ssize(flights_);
  --in_flight_;
}

/// Adds iterations that lie between those times. Returns the share of them that counts.
double WorkerLoop::count_busy(double start_s, double end_s, double seconds, const TimeParts& parts) {
  if (end_s <= start_s) return 0;
  const double share = pool_.span.overlap_s(start_s, end_s) / (end_s - start_s) / stages();
  pool_.sums.busy_share += share * seconds;
  for (std::size_t part = 0; part < parts.seconds.size(); ++part) {
    pool_.sums.time.seconds[part] += share * parts.seconds[part];
  }
  return share;
}

bool WorkerLoop::launch(double now_s) {
  if (in_flight_ == std::ssize(flights_)) return false;
  const int group = idle_groups_.back();
  bool decodes = false;
  bool prefills = false;
  for (std::size_t i = 0; i < schedulers_.size(); ++i) {
    const int preempted = schedulers_[i].form(group, now_s, batches_[i], pool_.handovers);
    if (now_s >= pool_.span.from_s && now_s <= pool_.span.to_s) pool_.sums.preemptions += preempted;
    decodes |= batches_[i].decoding > 0;
    prefills |= !batches_[i].chunks.empty();
  }
  if (!decodes && !prefills) return false;

  TimeParts parts;
  const double seconds = pool_.costs.seconds(batches_, &parts);
  const double start_s = std::max(now_s, stage_free_s_.front());
  double end_s = start_s;
  const std::span<const double> shares = pool_.costs.latest_stage_shares();
  for (int stage = 0; stage < stages(); ++stage) {
    end_s = stage_free_s_[stage] = std::max(end_s, stage_free_s_[stage]) + seconds * shares[stage];
  }
  const double counted = count_busy(start_s, end_s, seconds, parts);
  if (prefills && counted > 0) {
    for (IterationBatch& batch : batches_) batch.chunks.clear();
    pool_.sums.prefill_share += counted * std::max(0.0, seconds - (decodes ? pool_.costs.seconds(batches_) : 0));
  }

  Flight& launched = flight(in_flight_++);
  for (BatchScheduler& scheduler : schedulers_) scheduler.settle(group, start_s, end_s, launched.handovers);
  launched.end_s = end_s;
  launched.group = group;
  launched.is_plain = !prefills && launched.handovers.empty();
  if (stages() > 1) idle_groups_.pop_back();
  return true;
}

/// Makes the batches those of a group after that many more steps. Returns its requests.
int WorkerLoop::fill_decoding(int group, double steps_on) {
  int requests = 0;
  for (std::size_t i = 0; i < schedulers_.size(); ++i) {
    const DecodingGroup& decoding = schedulers_[i].group(group);
    batches_[i].decoding = decoding.size();
    batches_[i].decoded_tokens = decoding.load().tokens + steps_on * decoding.slope().tokens;
    batches_[i].chunks.clear();
    requests += decoding.size();
  }
  return requests;
}

/// Groups that circle through a pipeline keep the pace of the slowest group or of the busiest stage. It is 0 if a
/// group has lost its requests.
double WorkerLoop::round_s(double steps_on) {
  double slowest_s = 0;
  double sum_s = 0;
  for (int place = 0; place < groups_in_flight(); ++place) {
    if (fill_decoding(flight(place).group, steps_on) == 0) return 0;
    const double seconds = pool_.costs.seconds(batches_);
    slowest_s = std::max(slowest_s, seconds);
    sum_s += seconds;
  }
  return std::max(slowest_s, sum_s * std::ranges::max(pool_.costs.latest_stage_shares()));
}

void WorkerLoop::plan_stretch() {
  if (runs_ahead() && in_flight_ < 2) return;
  for (int place = 0; place < in_flight_; ++place) {
    if (!flight(place).is_plain) return;
  }
  constexpr std::int64_t least_rounds = 3;  // fewer are quicker one by one
  std::int64_t rounds = std::numeric_limits<std::int64_t>::max();
  for (const BatchScheduler& scheduler : schedulers_) {
    rounds = std::min(rounds, scheduler.plain_steps());
    if (rounds < least_rounds) return;
  }
  const double first_s = round_s(0);
  if (first_s == 0) return;
  stretch_ = {rounds, first_s, (round_s(rounds - 1) - first_s) / (rounds - 1)};
  wake_s_ = runs_ahead() ? flight(1).end_s + stretch_.seconds(rounds - 1) : flight(0).end_s + stretch_.seconds(rounds);
}

/// Takes the first rounds of the stretch, and drops the others.
void WorkerLoop::take_stretch(std::int64_t rounds) {
  stretch_.rounds = 0;
  if (rounds == 0) return;
  const double seconds = stretch_.seconds(rounds);
  const double start_s = flight(in_flight_ - 1).end_s;
  const double middle = (rounds - 1) / 2.0;
  for (int place = 0; place < groups_in_flight(); ++place) {
    const int requests = fill_decoding(flight(place).group, middle);
    TimeParts parts;
    count_busy(start_s, start_s + seconds, rounds * pool_.costs.seconds(batches_, &parts, rounds), parts);
    for (const double round : {middle / 2, middle * 3 / 2}) {
      pool_.tally.add_gaps(start_s + seconds, stretch_.first_s + round * stretch_.growth_s, requests * (rounds / 2.0));
    }
  }
  // The cache grows evenly, so it has its old size for half of the time.
  account(flight(0).end_s + stretch_.seconds(rounds - 1) / 2);
  for (BatchScheduler& scheduler : schedulers_) scheduler.skip(rounds, seconds);
  for (double& free_s : stage_free_s_) free_s += seconds;
  for (int place = 0; place < in_flight_; ++place) flight(place).end_s += seconds;
  if (runs_ahead()) flight(0).end_s = start_s + stretch_.seconds(rounds - 1);
}

void WorkerLoop::interrupt(double now_s) {
  if (stretch_.rounds > 0) {
    // Find the first round that was not wholly formed before now.
    const double start_s = flight(in_flight_ - 1).end_s;
    std::int64_t low = 0;
    std::int64_t high = start_s < now_s ? stretch_.rounds : 0;
    while (low < high) {
      const std::int64_t round = (low + high) / 2;
      if (start_s + stretch_.seconds(runs_ahead() ? round - 1 : round) < now_s) {
        low = round + 1;
      } else {
        high = round;
      }
    }
    take_stretch(low);
    while (in_flight_ > 0 && flight(0).is_plain && flight(0).end_s < now_s) {
      const double end_s = flight(0).end_s;
      account(end_s);
      land();
      launch(end_s);
    }
  }
  account(now_s);
  wake_s_ = in_flight_ > 0 ? std::max(now_s, flight(0).end_s) : now_s;
  if (has_landed_) wake_s_ = now_s;
}

void WorkerLoop::end_batch(double now_s) {
  if (has_landed_) return;
  take_stretch(stretch_.rounds);
  account(now_s);
  if (in_flight_ > 0) land();
  has_landed_ = true;
}

void WorkerLoop::form_batches(double now_s) {
  has_landed_ = false;
  while (launch(now_s)) {
  }
  wake_s_ = in_flight_ > 0 ? flight(0).end_s : HUGE_VAL;
  if (in_flight_ > 0) plan_stretch();
}

}  // namespace ringsim
