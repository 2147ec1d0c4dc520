#include "sim/serving/queue/load_run.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <queue>
#include <stdexcept>
#include <vector>

#include "sim/serving/queue/least_loaded.hpp"
#include "sim/serving/queue/request_source.hpp"
#include "sim/serving/queue/worker_loop.hpp"

namespace ringsim {
namespace {

struct RoutedWorker {
  WorkerLoop loop;
  LeastLoaded schedulers;
  std::vector<LiveRequest*> at_front = {};  // waiting for the front end's next turn
  double front_free_s = 0;
  double wake_s = HUGE_VAL;  // of its one event that counts
  std::int64_t wake_order = 0;
};

struct RoutedPool {
  RoutedPool(const PoolContext& shared, int count) : context(shared), router(count) {
    workers.reserve(count);
    for (int i = 0; i < count; ++i) workers.push_back({WorkerLoop(context), LeastLoaded(schedulers())});
  }

  int schedulers() const { return context.costs.shape().schedulers; }
  int number_of(SchedulerPlace place) const { return place.worker * schedulers() + place.scheduler; }

  SchedulerPlace route() {
    const int worker = router.pick();
    return {worker, workers[worker].schedulers.pick()};
  }

  void leave(SchedulerPlace place) {
    router.leave(place.worker);
    workers[place.worker].schedulers.leave(place.scheduler);
  }

  PoolUse use(double end_s, double span_s) {
    for (RoutedWorker& worker : workers) worker.loop.interrupt(end_s);
    PoolUse means = context.sums;
    if (means.busy_share > 0) means.prefill_share = std::min(1.0, means.prefill_share / means.busy_share);
    means.busy_share = std::min(1.0, means.busy_share / span_s / workers.size());
    for (double& seconds : means.time.seconds) seconds /= workers.size();
    for (double* mean : {&means.mean_running, &means.mean_cache_share, &means.cache_bound_share,
                         &means.budget_bound_share, &means.sequence_bound_share, &means.front_end_share}) {
      *mean /= span_s * workers.size() * schedulers();
    }
    means.front_end_share = std::min(1.0, means.front_end_share);
    for (double* bytes : {&means.mean_cache_share, &means.most_cache_share}) {
      *bytes = std::min(1.0, *bytes / context.costs.shape().cache_bytes);
    }
    return means;
  }

  PoolContext context;
  LeastLoaded router;
  std::vector<RoutedWorker> workers;
};

struct QueueEvent {
  enum class Kind { send, front_turn, tokenized, forwarded, crossed, wake };
  // At one time, front ends and then workers come last, so that they see all that has come.
  static constexpr std::int64_t turn_order = std::int64_t{1} << 61;
  static constexpr std::int64_t wake_order = std::int64_t{1} << 62;

  double at_s;
  std::int64_t order;
  Kind kind;
  LiveRequest* request;
  RoutedWorker* worker;

  bool operator<(const QueueEvent& other) const { return at_s != other.at_s ? at_s > other.at_s : order > other.order; }
};

class LoadRun {
 public:
  LoadRun(const QueueSystem& system, const Traffic& traffic, const RunLoad& load)
      : system_(system),
        load_(load),
        source_(traffic, load.requests),
        tally_(span_, system.batching.response_time_s),
        decode_(context(system.decode, system.prefill ? PoolRole::decode : PoolRole::both), system.decode.workers),
        first_index_(load.warm_up > 0 ? -load.warm_up - load.clients : 0),
        next_index_(first_index_),
        unsent_(load.requests) {
    if (system.prefill) prefill_.emplace(context(*system.prefill, PoolRole::prefill), system.prefill->workers);
    if (system.prefill) system.transfers->reset();
    if (load.warm_up > 0) span_.from_s = HUGE_VAL;
    if (load.clients == 0 && load.rate_per_s > 0) fit_gaps();
    if (load.clients > 0 && load.warm_up == 0) clients_ = load.clients;
    for (std::int64_t client = 0; client < clients_; ++client) send_at(0);
  }

  QueueResult run(const Runtime& runtime) {
    for (std::int64_t count = 0; finished_ < load_.requests; ++count) {
      if (count % 4096 == 0) runtime.throw_if_cancelled();
      if (events_.empty()) throw std::logic_error("the queue stopped with requests left");
      const QueueEvent event = events_.top();
      events_.pop();
      now_s_ = event.at_s;
      if (event.kind == QueueEvent::Kind::send) send();
      if (event.kind == QueueEvent::Kind::front_turn) take_in(*event.worker);
      if (event.kind == QueueEvent::Kind::tokenized) enter(*event.request);
      if (event.kind == QueueEvent::Kind::forwarded) enter_decode_pool(*event.request);
      if (event.kind == QueueEvent::Kind::crossed) cross(*event.request);
      if (event.kind == QueueEvent::Kind::wake && event.order == event.worker->wake_order) wake(*event.worker);
    }
    return result();
  }

 private:
  PoolContext context(const WorkerPool& pool, PoolRole role) {
    return {*pool.costs, system_.batching, role, span_, tally_, handovers_};
  }

  /// Scales the measured requests' gaps to have exactly the rate, which takes most of the chance out of the load.
  void fit_gaps() {
    span_.from_s = 0;
    for (std::int64_t index = -load_.warm_up; index < 0; ++index) span_.from_s += source_.gap(index) / load_.rate_per_s;
    span_.to_s = span_.from_s + load_.requests / load_.rate_per_s;
    double sum = 0;
    for (std::int64_t index = 0; index < load_.requests; ++index) sum += source_.gap(index);
    gap_scale_ = load_.requests / sum;
  }

  void push(double at_s, QueueEvent::Kind kind, LiveRequest* request) {
    events_.push({at_s, order_++, kind, request, nullptr});
  }

  void push_wake(RoutedWorker& worker) {
    if (worker.wake_s == worker.loop.wake_s()) return;
    worker.wake_s = worker.loop.wake_s();
    worker.wake_order = QueueEvent::wake_order + order_++;
    events_.push({worker.wake_s, worker.wake_order, QueueEvent::Kind::wake, nullptr, &worker});
  }

  void send_at(double at_s) {
    if (load_.warm_up > 0 || unsent_-- > 0) push(at_s, QueueEvent::Kind::send, nullptr);
  }

  bool is_measured(std::int64_t index) const { return index >= 0 && index < load_.requests; }
  double link_s() const { return prefill_ ? system_.transfers->busiest_link_s() : 0; }

  void send() {
    const std::int64_t index = next_index_++;
    if (index == 0) link_from_s_ = link_s();
    if (index == load_.requests) link_to_s_ = link_s();
    if (load_.clients > 0) {
      if (index == 0) span_.from_s = now_s_;
      if (index == load_.requests) span_.to_s = now_s_;
    } else if (load_.rate_per_s > 0) {
      send_at(now_s_ + source_.gap(index) * (is_measured(index) ? gap_scale_ : 1) / load_.rate_per_s);
    } else {
      send_at(source_.request(index + 1).arrival_s - source_.request(0).arrival_s);
    }

    if (spare_.empty()) spare_.push_back(&requests_.emplace_back());
    LiveRequest& request = *spare_.back();
    spare_.pop_back();
    Request drawn = source_.request(index);
    // Otherwise clients would finish in waves for long, and data ranks would prefill together.
    if (index < 0 && index - first_index_ < 2 * load_.clients) drawn.output = source_.output_left(index, drawn.output);
    const Batching& batching = system_.batching;
    const std::int64_t steps = source_.decode_steps(index, drawn.output - 1, batching.draft_tokens);
    request = {.index = index,
               .prompt = drawn.prompt,
               .output = drawn.output,
               .cached = drawn.cached,
               .steps = steps,
               .step_tokens = steps > 0 ? (drawn.output - 1.0) / steps : 1,
               .decode = prefill_ && !reserves_first() ? SchedulerPlace{} : decode_.route(),
               .prefill = prefill_ ? prefill_->route() : SchedulerPlace{},
               .sent_s = now_s_};
    RoutedWorker& worker =
        prefill_ ? prefill_->workers[request.prefill.worker] : decode_.workers[request.decode.worker];
    if (worker.at_front.empty())
      events_.push({std::max(worker.front_free_s, now_s_), QueueEvent::turn_order + order_++,
                    QueueEvent::Kind::front_turn, nullptr, &worker});
    worker.at_front.push_back(&request);
  }

  /// An event loop takes turns on all the requests that it has, so none is through before the last is nearly so.
  /// There is a front end for each data rank.
  void take_in(RoutedWorker& worker) {
    const Batching& batching = system_.batching;
    RoutedPool& pool = prefill_ ? *prefill_ : decode_;
    const double fronts = std::min<double>(pool.schedulers(), worker.at_front.size());
    worker.front_free_s = now_s_ + worker.at_front.size() * batching.request_time_s / fronts;
    for (LiveRequest* request : worker.at_front) {
      worker.front_free_s += request->prompt * batching.prompt_token_time_s / fronts;
      push(worker.front_free_s, QueueEvent::Kind::tokenized, request);
    }
    pool.context.sums.front_end_share += fronts * span_.overlap_s(now_s_, worker.front_free_s);
    worker.at_front.clear();
  }

  /// A scheduler as it is now, which will see the change when it next forms a batch.
  BatchScheduler& change(RoutedPool& pool, SchedulerPlace place) {
    RoutedWorker& worker = pool.workers[place.worker];
    worker.loop.interrupt(now_s_);
    push_wake(worker);
    return worker.loop.scheduler(place.scheduler);
  }

  /// A cache that is sent in chunks needs its room before the first.
  bool reserves_first() const { return system_.batching.streams_cache; }

  void enter(LiveRequest& request) {
    if (prefill_ && !reserves_first()) return prefill(request);
    change(decode_, request.decode).enqueue(request);
  }

  void prefill(LiveRequest& request) { change(*prefill_, request.prefill).enqueue(request); }

  /// The router now sends the same text to a decode server, whose front end reads it again.
  void forward(LiveRequest& request) {
    const Batching& batching = system_.batching;
    const double front_s = batching.request_time_s + request.prompt * batching.prompt_token_time_s;
    push(now_s_ + front_s, QueueEvent::Kind::forwarded, &request);
  }

  void enter_decode_pool(LiveRequest& request) {
    request.decode = decode_.route();
    change(decode_, request.decode).enqueue(request);
  }

  void send_ahead(LiveRequest& request, std::int64_t tokens) {
    system_.transfers->send_ahead(now_s_, prefill_->number_of(request.prefill), decode_.number_of(request.decode),
                                  tokens - request.sent_ahead);
    request.sent_ahead = tokens;
  }

  void transfer(LiveRequest& request) {
    const double arrival_s =
        system_.transfers->arrival_s(now_s_, prefill_->number_of(request.prefill), decode_.number_of(request.decode),
                                     request.prompt, request.sent_ahead);
    request.transfer_s = arrival_s - now_s_;
    push(arrival_s, QueueEvent::Kind::crossed, &request);
  }

  void cross(LiveRequest& request) {
    change(*prefill_, request.prefill).release(request.held_bytes);
    prefill_->leave(request.prefill);
    change(decode_, request.decode).receive(request);
  }

  void finish(LiveRequest& request) {
    decode_.leave(request.decode);
    if (is_measured(request.index)) {
      ++finished_;
      tally_.add(request, now_s_);
      prompt_tokens_ += request.prompt;
      output_tokens_ += request.output;
    }
    spare_.push_back(&request);
    if (load_.clients > 0) send_at(now_s_ + system_.batching.response_time_s);
    if (clients_ < load_.clients) {
      ++clients_;
      send_at(now_s_);
    }
  }

  void hand_over() {
    // By index, since a handover may add to them.
    for (std::size_t next = 0; next < handovers_.size();) {
      const auto [kind, request, tokens] = handovers_[next++];
      if (kind == Handover::Kind::finished) finish(*request);
      if (kind == Handover::Kind::partly_prefilled) send_ahead(*request, tokens);
      // The cache crosses once it has been both prefilled and given room.
      if (kind == Handover::Kind::reserved) reserves_first() ? prefill(*request) : transfer(*request);
      if (kind == Handover::Kind::prefilled) reserves_first() ? transfer(*request) : forward(*request);
    }
    handovers_.clear();
  }

  void wake(RoutedWorker& worker) {
    worker.wake_s = HUGE_VAL;
    worker.loop.end_batch(now_s_);
    // What the batch's end sets off at this very time comes before the next batch.
    if (handovers_.empty()) worker.loop.form_batches(now_s_);
    push_wake(worker);
    hand_over();
  }

  QueueResult result() {
    const bool is_whole = load_.warm_up == 0;
    const double span_s = is_whole ? now_s_ + system_.batching.response_time_s : span_.to_s - span_.from_s;
    QueueResult result{.latencies = tally_.latencies(), .requests = load_.requests, .duration_s = span_s};
    // By Little's law, which does not mind that requests of one length finish in waves.
    if (!is_whole && load_.clients > 0) {
      result.duration_s = load_.requests * result.latencies->latency_s.mean / load_.clients;
    }
    result.requests_per_s = load_.requests / result.duration_s;
    result.prompt_tokens_per_s = prompt_tokens_ / result.duration_s;
    result.output_tokens_per_s = output_tokens_ / result.duration_s;
    result.decode = decode_.use(now_s_, span_s);
    if (prefill_) result.prefill = prefill_->use(now_s_, span_s);
    result.link_busy_share = std::min(1.0, (link_to_s_.value_or(link_s()) - link_from_s_) / span_s);
    return result;
  }

  const QueueSystem& system_;
  RunLoad load_;
  RequestSource source_;
  CountedPeriod span_;
  LatencyTally tally_;
  std::vector<Handover> handovers_;
  RoutedPool decode_;
  std::optional<RoutedPool> prefill_;

  std::priority_queue<QueueEvent> events_;
  std::int64_t order_ = 0;
  double now_s_ = 0;
  std::deque<LiveRequest> requests_;
  std::vector<LiveRequest*> spare_;
  std::int64_t first_index_;
  std::int64_t next_index_;
  std::int64_t unsent_;
  std::int64_t clients_ = 1;  // so far
  double gap_scale_ = 1;

  std::int64_t finished_ = 0;
  double prompt_tokens_ = 0;
  double output_tokens_ = 0;
  double link_from_s_ = 0;
  std::optional<double> link_to_s_;
};

}  // namespace

QueueResult run_load(const QueueSystem& system, const Traffic& traffic, const RunLoad& load, const Runtime& runtime) {
  return LoadRun(system, traffic, load).run(runtime);
}

}  // namespace ringsim
