// The engines' rules, on cases that are small enough to work out by hand.
#include <gtest/gtest.h>

#include <stop_token>

#include "sim/serving/queue/queue.hpp"
#include "tests/serving/made_up_costs.hpp"

namespace ringsim {
namespace {

/// Every iteration takes 1 s.
class QueuePolicy : public testing::Test {
 protected:
  QueuePolicy() { costs.iteration_s = prefill_costs.iteration_s = 1; }

  QueueResult run(const std::vector<Request>& requests) {
    traffic.listed = requests;
    traffic.has_arrivals = true;
    return run_queue(system, traffic);
  }

  void separate_pools() {
    system.prefill = {&prefill_costs};
    system.transfers = &link;
  }

  MadeUpCosts costs;
  MadeUpCosts prefill_costs;
  MadeUpLink link;
  QueueSystem system{.batching = {.block_tokens = 1, .schedules_ahead = false}, .decode = {&costs}};
  Traffic traffic;
};

TEST_F(QueuePolicy, APromptSharesIterationsOrStallsThem) {
  costs.worker.token_budget = 100;
  const std::vector<Request> requests{{0, 1, 21}, {4.5, 500, 1}};
  // Beside one decoding request a chunk has 99 tokens, so there are six.
  const RequestLatencies mixed = *run(requests).latencies;
  EXPECT_NEAR(mixed.ttft_s.mean, (1 + 6.5) / 2, 1e-9);
  EXPECT_NEAR(mixed.tpot_s.mean, 1, 1e-9);

  system.batching.policy = BatchPolicy::prefill_first;
  const RequestLatencies first = *run(requests).latencies;
  EXPECT_NEAR(first.ttft_s.mean, (1 + 5.5) / 2, 1e-9);
  EXPECT_NEAR(first.tpot_s.mean, 25.0 / 20, 1e-9);
  EXPECT_NEAR(first.itl_s.p90, 1, 1e-9);
  EXPECT_NEAR(first.itl_s.p99, 6, 1e-9);
}

TEST_F(QueuePolicy, SchedulingAheadDelaysOnlyABusyWorkersRequests) {
  system.batching.schedules_ahead = true;
  for (const BatchPolicy policy : {BatchPolicy::mixed, BatchPolicy::prefill_first}) {
    system.batching.policy = policy;
    EXPECT_NEAR(run({{0, 10, 100}, {50.25, 10, 1}}).latencies->ttft_s.mean, (1 + 2.75) / 2, 1e-9);
    EXPECT_NEAR(run({{0, 10, 100}, {150.25, 10, 1}}).latencies->ttft_s.mean, 1, 1e-9);
  }
}

TEST_F(QueuePolicy, TheFrontEndTakesABurstInTogether) {
  system.batching.request_time_s = 3;
  system.batching.prompt_token_time_s = 0.2;
  // All four are in after 12 s, and then each takes 2 s to tokenize.
  EXPECT_NEAR(run(std::vector<Request>(4, {0, 10, 1})).latencies->ttft_s.mean, 12 + 2.5 * 2 + 1, 1e-9);
  costs.worker.schedulers = 2;
  EXPECT_NEAR(run(std::vector<Request>(4, {0, 10, 1})).latencies->ttft_s.mean, 6 + 2.5 + 1, 1e-9);
}

TEST_F(QueuePolicy, TheCacheHoldsWholeBlocks) {
  costs.worker.cache_bytes = 640;
  traffic = {.prompt = {{65}}, .output = {{10}}, .concurrency = 20};
  system.batching.block_tokens = 64;
  EXPECT_EQ(run_queue(system, traffic).decode.most_running, 5);
  system.batching.block_tokens = 16;
  const QueueResult result = run_queue(system, traffic);
  EXPECT_EQ(result.decode.most_running, 8);
  EXPECT_EQ(result.decode.preemptions, 0);
  EXPECT_GT(result.decode.cache_bound_share, 0.9);
}

TEST_F(QueuePolicy, ThePreemptedRequestIsRecomputed) {
  costs.worker.cache_bytes = 40;
  costs.worker.token_budget = 20;
  // Both hold 20 tokens after 11 s. The second then waits until 21 s, and takes two chunks for its 21 tokens.
  const QueueResult result = run({{0, 10, 21}, {0, 10, 21}});
  EXPECT_EQ(result.decode.preemptions, 1);
  EXPECT_NEAR(result.duration_s, 21 + 2 + 9, 1e-9);
  EXPECT_NEAR(result.latencies->ttft_s.p99, 1, 1e-9);
  EXPECT_NEAR(result.latencies->itl_s.p99, 12, 1e-9);
}

TEST_F(QueuePolicy, AReserveForOutputAdmitsFewer) {
  costs.worker.cache_bytes = 1000;
  system.batching.policy = BatchPolicy::prefill_first;
  system.batching.reserved_output = 0.5;
  std::vector<Request> requests(5, {0, 100, 101});
  requests.resize(10, {0.5, 100, 101});
  // Five fit with their whole output. The next batch counts half of theirs: 500 + 250 + 200 leaves room for one more.
  EXPECT_EQ(run(requests).decode.most_running, 6);
  system.batching.reserved_output = 0;
  costs.worker.cache_bytes = 1005;
  EXPECT_EQ(run(requests).decode.most_running, 10);
}

TEST_F(QueuePolicy, ACachedShareNeedsRoomButNoPrefill) {
  costs.worker.token_budget = 100;
  costs.worker.cache_bytes = 2000;
  costs.prompt_pair_s = 1e-5;
  traffic.cached_share = 0.8;
  const QueueResult result = run({{0, 1000, 1}});
  EXPECT_NEAR(result.latencies->ttft_s.mean, 2 + 100 * (800 + 900) * 1e-5, 1e-9);
  EXPECT_NEAR(result.decode.most_cache_share, 0.5, 1e-9);
  traffic.cached_share = 1;
  EXPECT_NEAR(run({{0, 1000, 1}}).latencies->ttft_s.mean, 1 + 999e-5, 1e-9);
}

TEST_F(QueuePolicy, DraftedTokensCountAgainstTheBudget) {
  costs.worker.token_budget = 16;
  system.batching.draft_tokens = 3;
  traffic = {.prompt = {{1}}, .output = {{100}}, .concurrency = 10, .acceptance = 0.5};
  const QueueResult result = run_queue(system, traffic);
  EXPECT_EQ(result.decode.most_running, 4);
  EXPECT_GT(result.decode.budget_bound_share, 0.9);
}

TEST_F(QueuePolicy, ADataRanksPromptStallsTheOthers) {
  costs.prompt_token_s = 0.01;
  const std::vector<Request> requests{{0, 100, 11}, {4.5, 1000, 1}};
  costs.worker.schedulers = 2;
  EXPECT_NEAR(run(requests).latencies->tpot_s.mean, 2, 1e-9);
  costs.worker.schedulers = 1;
  system.decode.workers = 2;
  EXPECT_NEAR(run(requests).latencies->tpot_s.mean, 1, 1e-9);
}

TEST_F(QueuePolicy, ACacheCrossesAfterItsPromptOrChunkByChunk) {
  separate_pools();
  prefill_costs.worker.token_budget = 100;
  link.token_s = 0.005;
  const QueueResult result = run({{0, 400, 11}});
  EXPECT_NEAR(result.latencies->mean_prefill_s, 4, 1e-9);
  EXPECT_NEAR(result.latencies->mean_transfer_s, 2, 1e-9);
  EXPECT_NEAR(result.latencies->ttft_s.mean, 6, 1e-9);
  EXPECT_NEAR(result.link_busy_share, 2.0 / 16, 1e-9);
  EXPECT_NEAR(result.prefill->busy_share, 4.0 / 16, 1e-9);
  EXPECT_NEAR(result.decode.busy_share, 10.0 / 16, 1e-9);
  system.batching.streams_cache = true;
  EXPECT_NEAR(run({{0, 400, 11}}).latencies->ttft_s.mean, 4.5, 1e-9);
}

TEST_F(QueuePolicy, AFullCacheInEitherPoolDelaysTheFirstToken) {
  separate_pools();
  link.token_s = 0.03;
  const std::vector<Request> requests{{0, 100, 11}, {0, 100, 11}};
  // The second starts when the first has crossed,
  prefill_costs.worker.cache_bytes = 150;
  EXPECT_NEAR(run(requests).latencies->mean_wait_s, 4.0 / 2, 1e-9);
  // and crosses when the first has finished, at 14 s.
  costs.worker.cache_bytes = 150;
  EXPECT_NEAR(run(requests).latencies->ttft_s.mean, (4 + 14 + 3) / 2.0, 1e-9);
  // If it needs its room first, it is only then prefilled.
  system.batching.streams_cache = true;
  EXPECT_NEAR(run(requests).latencies->ttft_s.mean, (4 + 14 + 1 + 3) / 2.0, 1e-9);
}

TEST_F(QueuePolicy, SeparatePoolsServeWhatTheirSlowestPartDoes) {
  separate_pools();
  prefill_costs.worker.token_budget = 100;
  prefill_costs.worker.max_sequences = 64;
  costs.worker.max_sequences = 20;
  traffic = {.prompt = {{400}}, .output = {{11}}};
  EXPECT_NEAR(most_requests_per_s(system, traffic), 0.25, 0.002);
  system.prefill->workers = 16;
  EXPECT_NEAR(most_requests_per_s(system, traffic), 2, 0.01);
  link.token_s = 0.0025;
  EXPECT_NEAR(most_requests_per_s(system, traffic), 1, 0.005);
}

TEST_F(QueuePolicy, ATraceThatOutrunsCapacityHasNoLatenciesButABurstHas) {
  costs.worker.max_sequences = 1;
  const auto spaced_by = [&](double gap_s) {
    std::vector<Request> requests(100);
    for (int i = 0; i < 100; ++i) requests[i].arrival_s = i * gap_s;
    return run(requests);
  };
  EXPECT_NEAR(spaced_by(1.01).latencies->ttft_s.p99, 1, 1e-9);
  EXPECT_FALSE(spaced_by(0.9).latencies);
  EXPECT_NEAR(spaced_by(0.5).offered_requests_per_s, 2, 1e-9);
  EXPECT_NEAR(spaced_by(0).latencies->ttft_s.mean, 50.5, 1e-9);
}

TEST_F(QueuePolicy, ATraceThatIsKeptUpWithOverrulesTheCapacity) {
  costs.worker.max_sequences = 1;
  traffic.listed.resize(100);
  for (int i = 0; i < 100; ++i) traffic.listed[i].arrival_s = 1.25 * i;
  const QueueResult result = run_arrivals(system, traffic, {.requests_per_s = 0.5});
  EXPECT_NEAR(result.latencies.value().ttft_s.p99, 1, 1e-9);
  EXPECT_NEAR(result.most_requests_per_s, 0.8, 1e-9);
}

TEST_F(QueuePolicy, ClientsGoRoundAShortList) {
  traffic = {.listed = std::vector<Request>(7), .concurrency = 20};
  const QueueResult result = run_queue(system, traffic);
  EXPECT_EQ(result.requests, 29 * 7);
  EXPECT_EQ(result.decode.most_running, 20);
}

TEST_F(QueuePolicy, FortyRequestsHaveTheMeanLengthUnderAnySeed) {
  traffic = {.prompt = {{8000}}, .output = {{1000}}, .shortest = 0.8, .concurrency = 4};
  double sum_s = 0;
  for (traffic.seed = 1; traffic.seed < 20; ++traffic.seed) {
    const QueueResult result = run_queue(system, traffic);
    EXPECT_NEAR(result.prompt_tokens_per_s / result.requests_per_s, 7200, 8);
    EXPECT_NEAR(result.output_tokens_per_s / result.requests_per_s, 900, 1.5);
    EXPECT_EQ(run_queue(system, traffic).latencies->latency_s.p90, result.latencies->latency_s.p90);
    sum_s += result.duration_s;
  }
  EXPECT_NE(sum_s / 19, run_queue(system, traffic).duration_s);
}

TEST_F(QueuePolicy, PlainStepsAreNotTimedOneByOne) {
  system.batching.schedules_ahead = true;
  traffic = {.prompt = {{1024}}, .output = {{8192}}, .concurrency = 1};
  EXPECT_NEAR(run_queue(system, traffic).duration_s, 81'920, 1e-6);
  EXPECT_LT(costs.calls, 1000);
}

TEST_F(QueuePolicy, ARunCanBeCancelled) {
  std::stop_source source;
  source.request_stop();
  traffic = {.prompt = {{10}}, .output = {{10}}, .concurrency = 1};
  EXPECT_THROW(run_queue(system, traffic, {.control = {source.get_token()}}), Cancelled);
}

TEST_F(QueuePolicy, TheLongestRequestIsOfOneEntryOrOfBothFiles) {
  EXPECT_EQ(longest_request_tokens({.prompt = {{5, 90, 7}}, .output = {{30, 2}}}), 120);
  EXPECT_EQ(longest_request_tokens({.listed = {{0, 90, 2}, {0, 5, 30}}}), 92);
}

}  // namespace
}  // namespace ringsim
