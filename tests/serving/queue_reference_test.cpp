// The queue against one that visits every request in every iteration, on random systems.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <vector>

#include "sim/core/quantile.hpp"
#include "sim/serving/queue/queue.hpp"
#include "sim/workload/documents/length_distribution.hpp"
#include "tests/serving/made_up_costs.hpp"

namespace ringsim {
namespace {

/// One worker, for listed requests, with blocks of one token and no speculation.
class NaiveQueue {
 public:
  struct Entry {
    Request request;
    double sent_s = 0;
    double ready_s = 0;
    int rank = 0;
    int group = 0;
    std::int64_t computed = 0;
    bool decodes = false;
    std::vector<double> tokens_s = {};

    std::int64_t made() const { return std::ssize(tokens_s); }
    bool is_done() const { return made() == request.output; }
  };

  NaiveQueue(MadeUpCosts& costs, const Batching& batching, const Traffic& traffic)
      : costs_(costs), shape_(costs.worker), batching_(batching), traffic_(traffic), ranks_(shape_.schedulers) {
    const std::size_t stages = shape_.stage_shares.size();
    stage_free_s_.resize(stages);
    std::vector<int> idle_groups(stages);
    for (std::size_t i = 0; i < stages; ++i) idle_groups[i] = i;
    for (int i = 0; i < shape_.schedulers; ++i) ranks_[i].last_pick = i - shape_.schedulers;
    for (int i = 0; i < traffic.concurrency; ++i) sends_.push_back(0);
    if (traffic.concurrency == 0) {
      for (const Request& request : traffic.listed) sends_.push_back(request.arrival_s);
    }

    for (double now_s = 0; now_s < HUGE_VAL;) {
      send_until(now_s);
      if (!flights_.empty()) {
        for (Entry* entry : flights_.front().done) finish(*entry, now_s);
        if (stages > 1) idle_groups.push_back(flights_.front().group);
        flights_.pop_front();
      }
      const std::size_t depth = stages > 1 ? stages : 1 + batching.schedules_ahead;
      while (flights_.size() < depth && launch(idle_groups.back(), now_s)) {
        if (stages > 1) idle_groups.pop_back();
      }
      now_s = flights_.empty() ? next_ready_s() : flights_.front().end_s;
    }
  }

  std::deque<Entry> entries;
  std::int64_t preemptions = 0;

 private:
  struct Rank {
    std::deque<Entry*> waiting;
    std::vector<Entry*> running;
    int requests = 0;
    int last_pick = 0;
    double reserve = -1;
    bool is_full = false;
  };
  struct Flight {
    double end_s = 0;
    int group = 0;
    std::vector<Entry*> done = {};
  };

  bool has_unsent() const { return !sends_.empty() && entries.size() < traffic_.listed.size(); }

  void send() {
    const auto rank =
        std::ranges::min_element(ranks_, {}, [](const Rank& one) { return std::pair(one.requests, one.last_pick); });
    ++rank->requests;
    rank->last_pick = entries.size();
    entries.push_back({traffic_.listed[entries.size()], sends_.front(), HUGE_VAL, int(rank - ranks_.begin())});
    sends_.pop_front();
  }

  double next_turn_s() const { return std::max(front_free_s_, entries[taken_in_].sent_s); }

  void take_in() {
    const double turn_s = next_turn_s();
    while (has_unsent() && sends_.front() <= turn_s) send();
    std::size_t end = taken_in_;
    while (end < entries.size() && entries[end].sent_s <= turn_s) ++end;
    const double count = end - taken_in_;
    front_free_s_ = turn_s + batching_.request_time_s * std::max(1.0, count / shape_.schedulers);
    for (; taken_in_ < end; ++taken_in_) entries[taken_in_].ready_s = front_free_s_;
  }

  void send_until(double now_s) {
    while (has_unsent() && sends_.front() <= now_s) send();
    while (taken_in_ < entries.size() && next_turn_s() <= now_s) take_in();
    for (; queued_ < entries.size() && entries[queued_].ready_s <= now_s; ++queued_) {
      ranks_[entries[queued_].rank].waiting.push_back(&entries[queued_]);
    }
  }

  double next_ready_s() {
    if (queued_ == entries.size() && has_unsent()) send();
    if (queued_ == taken_in_ && taken_in_ < entries.size()) take_in();
    return queued_ < entries.size() ? entries[queued_].ready_s : HUGE_VAL;
  }

  void finish(Entry& entry, double now_s) {
    Rank& rank = ranks_[entry.rank];
    std::erase(rank.running, &entry);
    --rank.requests;
    rank.is_full = false;
    if (traffic_.concurrency > 0) sends_.push_back(now_s + batching_.response_time_s);
  }

  static Entry* part_done(const Rank& rank) {
    for (Entry* entry : rank.running) {
      if (!entry->decodes && entry->computed < entry->request.prompt + entry->made()) return entry;
    }
    return nullptr;
  }

  static bool steps_in(const Entry& entry, int group) {
    return entry.decodes && !entry.is_done() && entry.group == group;
  }

  bool fits(const Rank& rank, const Entry& next) const {
    const auto owed = [&](const Entry& entry) {
      const std::int64_t left = entry.request.output - std::max<std::int64_t>(1, entry.made());
      return batching_.reserved_output > 0 ? std::min<double>(4096, left) : 0;
    };
    double bytes = shape_.request_cache.bytes(next.request.prompt + next.made()) + owed(next);
    for (const Entry* entry : rank.running) {
      bytes += shape_.request_cache.bytes(entry->computed) + (entry->decodes ? rank.reserve : 1) * owed(*entry);
    }
    return rank.running.empty() || bytes <= shape_.cache_bytes;
  }

  void add_prompts(Rank& rank, IterationBatch& batch, std::vector<Entry*>& yielding) {
    for (std::int64_t budget = shape_.token_budget - batch.decoding; budget > 0;) {
      Entry* entry = part_done(rank);
      if (!entry) {
        if (rank.waiting.empty() || std::ssize(rank.running) >= most_running() || rank.is_full) return;
        entry = rank.waiting.front();
        if (!fits(rank, *entry)) {
          // vLLM tries again in every iteration.
          rank.is_full = batching_.policy == BatchPolicy::prefill_first;
          return;
        }
        rank.waiting.pop_front();
        rank.running.push_back(entry);
        entry->computed = entry->request.cached;
      }
      const std::int64_t left = entry->request.prompt + entry->made() - entry->computed;
      batch.chunks.push_back({std::min(budget, left), entry->computed});
      entry->computed += std::min(budget, left);
      if (left <= budget) yielding.push_back(entry);
      budget -= left;
    }
  }

  int most_running() const {
    return std::min(shape_.max_sequences, batching_.policy == BatchPolicy::mixed ? shape_.token_budget : 1 << 30);
  }

  double bytes_after_step(const Rank& rank, int group) const {
    double bytes = 0;
    std::int64_t budget = shape_.token_budget;
    const Entry* prompt = part_done(rank);
    for (const Entry* entry : rank.running) {
      budget -= steps_in(*entry, group);
      if (entry != prompt) bytes += shape_.request_cache.bytes(entry->computed + steps_in(*entry, group));
    }
    if (!prompt) return bytes;
    return bytes +
           shape_.request_cache.bytes(std::min(prompt->computed + budget, prompt->request.prompt + prompt->made()));
  }

  bool preempt(Rank& rank) {
    const bool takes_newest = batching_.preemption == Preemption::newest;
    Entry* victim = nullptr;
    for (Entry* entry : rank.running) {
      if (entry->is_done()) continue;
      const auto order = [](const Entry* one) { return std::pair(one->made(), -one->request.prompt); };
      if (!victim || takes_newest || order(entry) <= order(victim)) victim = entry;
    }
    if (!victim) return false;
    std::erase(rank.running, victim);
    victim->decodes = false;
    rank.waiting.insert(takes_newest ? rank.waiting.begin() : rank.waiting.end(), victim);
    rank.is_full = !takes_newest;
    ++preemptions;
    return true;
  }

  /// Returns whether it preempted.
  bool add_decoding(Rank& rank, int group, IterationBatch& batch, std::vector<Entry*>& yielding) {
    bool preempted = false;
    while (rank.running.size() > 1 && bytes_after_step(rank, group) > shape_.cache_bytes && preempt(rank))
      preempted = true;
    double soon = 0;
    double in_all = 1;
    for (Entry* entry : rank.running) {
      if (entry->is_done()) continue;
      soon += entry->made() + 20;
      in_all += entry->request.output;
      if (!steps_in(*entry, group)) continue;
      ++batch.decoding;
      batch.decoded_tokens += entry->computed++;
      yielding.push_back(entry);
    }
    const double first = batching_.reserved_output;
    if (preempted) {
      rank.reserve = std::min(1.0, soon / in_all);
    } else if (batch.decoding > 0) {
      rank.reserve = std::max(0.14 * first, rank.reserve - 0.86 * first / 600);
    }
    return preempted;
  }

  bool launch(int group, double now_s) {
    std::vector<IterationBatch> batches(ranks_.size());
    std::vector<Entry*> yielding;
    bool has_work = false;
    for (std::size_t i = 0; i < ranks_.size(); ++i) {
      Rank& rank = ranks_[i];
      if (rank.reserve < 0 || (rank.running.empty() && rank.waiting.empty())) rank.reserve = batching_.reserved_output;
      if (batching_.policy == BatchPolicy::prefill_first) {
        add_prompts(rank, batches[i], yielding);
        if (batches[i].chunks.empty()) add_decoding(rank, group, batches[i], yielding);
      } else if (!add_decoding(rank, group, batches[i], yielding)) {
        add_prompts(rank, batches[i], yielding);
      }
      has_work |= batches[i].decoding > 0 || !batches[i].chunks.empty();
    }
    if (!has_work) return false;

    Flight& flight = flights_.emplace_back(Flight{now_s, group});
    const double seconds = costs_.seconds(batches);
    for (std::size_t stage = 0; stage < stage_free_s_.size(); ++stage) {
      flight.end_s = std::max(flight.end_s, stage_free_s_[stage]) + seconds * shape_.stage_shares[stage];
      stage_free_s_[stage] = flight.end_s;
    }
    for (Entry* entry : yielding) {
      entry->tokens_s.push_back(flight.end_s);
      entry->decodes = true;
      entry->group = group;
      if (entry->is_done()) flight.done.push_back(entry);
    }
    return true;
  }

  MadeUpCosts& costs_;
  const WorkerShape& shape_;
  const Batching& batching_;
  const Traffic& traffic_;
  std::vector<Rank> ranks_;
  std::deque<double> sends_;
  std::size_t taken_in_ = 0;
  std::size_t queued_ = 0;
  double front_free_s_ = 0;
  std::vector<double> stage_free_s_;
  std::deque<Flight> flights_;
};

struct RandomQueueCase {
  explicit RandomQueueCase(std::uint64_t case_seed) : seed(case_seed) {
    costs.iteration_s = 0.01 + 0.01 * share();
    costs.decoding_s = 1e-3 * share();
    costs.decoded_token_s = 1e-5 * share();
    costs.prompt_token_s = 1e-3 * share();
    costs.prompt_pair_s = 1e-6 * share();
    costs.adds_ranks = true;
    WorkerShape& shape = costs.worker;
    shape.schedulers = up_to(3);
    shape.token_budget = up_to(2) == 1 ? up_to(20) : up_to(400);
    shape.max_sequences = up_to(12);
    if (up_to(3) == 1) shape.request_cache = {.state_bytes = 7, .token_bytes = 1, .windows = {{up_to(200), 2}}};

    system.batching = {.block_tokens = 1,
                       .schedules_ahead = up_to(2) == 1,
                       .request_time_s = 1e-4 + 0.02 * share(),
                       .response_time_s = 1e-4 + 0.02 * share()};
    if (up_to(2) == 1) {
      system.batching.policy = BatchPolicy::prefill_first;
      system.batching.preemption = Preemption::least_output;
      system.batching.reserved_output = 0.7 * share();
    }

    // Under 20 requests are a burst, which always has latencies.
    traffic.concurrency = up_to(2) == 1 ? up_to(12) : 0;
    traffic.has_arrivals = true;
    const double gap_s = 2 * share();
    double arrival_s = 0;
    traffic.requests = up_to(traffic.concurrency > 0 ? 40 : 19);
    for (std::int64_t i = *traffic.requests; i > 0; --i, arrival_s += gap_s * share()) {
      const int prompt = up_to(200);
      traffic.listed.push_back(
          {arrival_s, prompt, up_to(4) == 1 ? up_to(2) : up_to(200), up_to(3) == 1 ? up_to(prompt) - 1 : 0});
    }
    shape.cache_bytes = shape.request_cache.bytes(longest_request_tokens(traffic)) * up_to(4);
  }

  /// A made-up capacity saves the search for it.
  QueueResult run() const {
    return traffic.concurrency > 0 ? run_queue(system, traffic) : run_arrivals(system, traffic, {.requests_per_s = 1});
  }

  int up_to(int most) { return 1 + random_bits(seed, draws++) % most; }
  double share() { return up_to(1 << 30) * 0x1p-30; }

  std::uint64_t seed;
  std::uint64_t draws = 0;
  MadeUpCosts costs;
  QueueSystem system{.decode = {&costs}};
  Traffic traffic;
};

struct NaiveFigures {
  explicit NaiveFigures(RandomQueueCase& given) {
    const NaiveQueue queue(given.costs, given.system.batching, given.traffic);
    preemptions = queue.preemptions;
    const double response_s = given.system.batching.response_time_s;
    for (const NaiveQueue::Entry& entry : queue.entries) {
      ttft_s.push_back(entry.tokens_s.front() - entry.sent_s + response_s);
      latency_s.push_back(entry.tokens_s.back() - entry.sent_s + response_s);
      duration_s = std::max(duration_s, entry.tokens_s.back() + response_s);
      if (entry.made() > 1) tpot_s.push_back((latency_s.back() - ttft_s.back()) / (entry.made() - 1));
      for (int i = 1; i < entry.made(); ++i) itl_s.push_back(entry.tokens_s[i] - entry.tokens_s[i - 1]);
    }
  }

  static double mean(const std::vector<double>& values) {
    double sum = 0;
    for (const double value : values) sum += value / values.size();
    return sum;
  }

  std::vector<double> ttft_s, tpot_s, itl_s, latency_s;
  double duration_s = 0;
  std::int64_t preemptions = 0;
};

TEST(QueueReference, AgreesExactlyWithoutAPipeline) {
  std::int64_t preemptions = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomQueueCase given(seed);
    const NaiveFigures naive(given);
    const QueueResult result = given.run();
    ASSERT_NEAR(result.duration_s, naive.duration_s, 1e-7);
    ASSERT_EQ(result.decode.preemptions, naive.preemptions);
    ASSERT_NEAR(result.latencies->ttft_s.mean, NaiveFigures::mean(naive.ttft_s), 1e-7);
    ASSERT_NEAR(result.latencies->ttft_s.p90, quantile(naive.ttft_s, 0.9), 1e-7);
    ASSERT_NEAR(result.latencies->latency_s.p50, quantile(naive.latency_s, 0.5), 1e-7);
    ASSERT_NEAR(result.latencies->latency_s.p99, quantile(naive.latency_s, 0.99), 1e-7);
    ASSERT_NEAR(result.latencies->tpot_s.mean, NaiveFigures::mean(naive.tpot_s), 1e-7);
    ASSERT_NEAR(result.latencies->itl_s.mean, NaiveFigures::mean(naive.itl_s), 1e-7);
    if (naive.itl_s.size() > 100) {
      ASSERT_GT(result.latencies->itl_s.p50, 0.98 * quantile(naive.itl_s, 0.49));
      ASSERT_LT(result.latencies->itl_s.p50, 1.02 * quantile(naive.itl_s, 0.51));
    }
    preemptions += naive.preemptions;
  }
  EXPECT_GT(preemptions, 100);
}

// A stretch of plain steps keeps the groups' places in the pipeline as they are, so single runs drift apart.
TEST(QueueReference, AgreesOnAverageWithAPipeline) {
  std::vector<double> ratios;
  std::vector<double> errors;
  for (std::uint64_t seed = 1000; seed < 1150; ++seed) {
    RandomQueueCase given(seed);
    given.costs.split_into_stages(1 + given.up_to(4));
    if (given.up_to(2) == 1) given.costs.worker.stage_shares = {0.25, 0.45, 0.3};
    const double naive_s = NaiveFigures::mean(NaiveFigures(given).latency_s);
    ratios.push_back(given.run().latencies->latency_s.mean / naive_s);
    errors.push_back(std::abs(ratios.back() - 1));
  }
  RecordProperty("mean_ratio", std::to_string(NaiveFigures::mean(ratios)));
  RecordProperty("p90_error", std::to_string(quantile(errors, 0.9)));
  EXPECT_NEAR(NaiveFigures::mean(ratios), 1, 0.002);
  EXPECT_LT(quantile(errors, 0.9), 0.01);
}

TEST(QueueReference, EverySystemServesEveryRequest) {
  for (std::uint64_t seed = 2000; seed < 2600; ++seed) {
    SCOPED_TRACE(seed);
    RandomQueueCase given(seed);
    Batching& batching = given.system.batching;
    batching.preemption = given.up_to(2) == 1 ? Preemption::newest : Preemption::least_output;
    batching.reserved_output = given.up_to(2) - 1;
    batching.block_tokens = given.up_to(64);
    batching.draft_tokens = given.up_to(5) - 1;
    batching.streams_cache = given.up_to(2) == 1;
    if (given.up_to(2) == 1) batching.request_time_s = batching.response_time_s = 0;
    given.traffic.acceptance = given.share();
    given.costs.split_into_stages(given.up_to(3));
    given.system.decode.workers = given.up_to(3);
    MadeUpLink link;
    link.token_s = 1e-3 * (given.up_to(3) - 1);
    if (given.up_to(2) == 1) {
      given.system.prefill = {&given.costs, given.up_to(3)};
      given.system.transfers = &link;
    }

    const QueueResult result = given.run();
    double output = 0;
    for (const Request& request : given.traffic.listed) output += request.output;
    ASSERT_NEAR(result.output_tokens_per_s * result.duration_s, output, 1e-6);
    ASSERT_GE(result.latencies->mean_prefill_s, given.costs.iteration_s - 1e-9);
    ASSERT_GE(result.latencies->latency_s.p50, result.latencies->ttft_s.p50);
    ASSERT_LE(result.latencies->latency_s.p99, result.duration_s + 1e-9);
    ASSERT_LE(result.decode.most_running, given.costs.worker.max_sequences);
    ASSERT_LE(result.decode.cache_bound_share + result.decode.budget_bound_share + result.decode.sequence_bound_share,
              1 + 1e-9);
  }
}

}  // namespace
}  // namespace ringsim
