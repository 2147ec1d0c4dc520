#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "sim/serving/queue/decoding_group.hpp"
#include "sim/workload/batching.hpp"

namespace ringsim {

enum class PoolRole { both, prefill, decode };

/// What the first waiting request lacks.
enum class Shortage { none, cache, budget, sequences };

/// A request that is ready for its next pool, or for its client.
struct Handover {
  enum class Kind { reserved, partly_prefilled, prefilled, finished };
  Kind kind;
  LiveRequest* request;
  std::int64_t tokens = 0;  // that are prefilled, if only some are
};

/// One engine's queue, cache and policy. Its state is that after the last batch formed, whether or not that has run.
class BatchScheduler {
 public:
  /// A pipeline has one group of decoding requests for each batch in flight.
  BatchScheduler(const WorkerShape& shape, const Batching& batching, PoolRole role, LatencyTally& tally);

  void enqueue(LiveRequest& request);
  /// Its cache has crossed into the room reserved here.
  void receive(LiveRequest& request) { received_.push_back(&request); }
  /// Frees the cache and the place of a request that `settle` gave out.
  void release(double bytes);

  /// Fills the next batch of a group. Returns how many requests it preempted.
  int form(int group, double now_s, IterationBatch& batch, std::vector<Handover>& handovers);
  /// Once that batch has its times. Appends what its end hands over.
  void settle(int group, double start_s, double end_s, std::vector<Handover>& at_end);

  /// For how many steps of every group nothing happens but decoding, unless a request comes.
  std::int64_t plain_steps() const;
  /// Takes that many or fewer, which last `seconds`.
  void skip(std::int64_t steps, double seconds);

  const DecodingGroup& group(int index) const { return groups_[index]; }
  int running() const { return running_; }
  double used_bytes() const;
  Shortage shortage() const { return shortage_; }

 private:
  std::int64_t prefill_tokens(const LiveRequest& request) const;
  std::int64_t prompt_budget(int decoding) const;
  void hold(LiveRequest& request, double bytes);
  bool admits(const LiveRequest& request, double tokens, double promised_bytes);
  bool has_place();
  void start_running(LiveRequest& request);
  void stop_running(LiveRequest& request);
  void add_prompts(IterationBatch& batch);
  int add_decoding(DecodingGroup& group, IterationBatch& batch);
  void reserve_waiting(std::vector<Handover>& handovers);
  void join_received(DecodingGroup& group, double now_s, std::vector<Handover>& handovers);
  void join(DecodingGroup& group, LiveRequest& request);
  LiveRequest* victim() const;
  void preempt(LiveRequest& request);
  void reset_reserve();
  void decay_reserve(std::int64_t steps);

  const Batching& batching_;
  PoolRole role_;
  LatencyTally& tally_;
  CacheRule rule_;
  double room_bytes_;
  int token_budget_;
  int most_running_;
  Shortage place_shortage_;  // what sets that

  std::deque<LiveRequest*> waiting_;
  std::deque<LiveRequest*> received_;
  std::vector<DecodingGroup> groups_;
  LiveRequest* newest_ = nullptr;      // of those that can be preempted
  LiveRequest* prefilling_ = nullptr;  // only the last prompt of a batch can be cut short
  std::int64_t prefilled_tokens_ = 0;  // of that
  int running_ = 0;
  int holders_ = 0;                 // of cache: those, and the ones that it is reserved for
  double held_bytes_ = 0;           // outside the groups
  double reserved_owed_bytes_ = 0;  // of the requests that are still in the other pool
  double reserve_share_;
  bool is_full_ = false;  // no admission is tried until a request leaves
  Shortage shortage_ = Shortage::none;

  // Of the batch being formed.
  bool decodes_ = false;
  std::vector<LiveRequest*> chunked_;
};

}  // namespace ringsim
