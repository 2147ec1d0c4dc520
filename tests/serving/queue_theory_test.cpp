// The queue against the closed forms of queueing theory.
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "sim/serving/queue/queue.hpp"
#include "sim/serving/queue/saturation.hpp"
#include "tests/serving/made_up_costs.hpp"

namespace ringsim {
namespace {

class QueueTheory : public testing::Test {
 protected:
  /// A server that takes one request at a time, for 1 ms a token of its prompt.
  void serve_singly() {
    costs.prompt_token_s = 1e-3;
    costs.worker.max_sequences = 1;
  }

  QueueResult run() const { return run_queue(system, traffic); }
  RequestLatencies latencies() const { return run().latencies.value(); }

  /// The share by which it differs goes into the test's report.
  static void expect_within(const std::string& name, double value, double expected, double share) {
    RecordProperty(name, std::to_string(value / expected - 1));
    EXPECT_NEAR(value, expected, share * expected) << name;
  }

  MadeUpCosts costs;
  QueueSystem system{.batching = {.block_tokens = 1, .schedules_ahead = false}, .decode = {&costs}};
  Traffic traffic{.prompt = {{1000}}, .output = {{1}}};
};

TEST_F(QueueTheory, FixedWorkWaitsAsInMD1) {
  serve_singly();
  for (const double load : {0.3, 0.6, 0.8}) {
    traffic.rate_per_s = load;
    traffic.requests = 40'000;
    const QueueResult result = run();
    const double standard_error = 2 / ((1 - load) * std::sqrt(40'000));
    expect_within("wait_" + std::to_string(load), result.latencies->mean_wait_s, load / (2 * (1 - load)),
                  2 * standard_error);
    EXPECT_NEAR(result.latencies->mean_prefill_s, 1, 1e-9);
    EXPECT_NEAR(result.decode.busy_share, load, 1e-3);
    EXPECT_NEAR(result.requests_per_s, load, 1e-9);
    // Someone waits whenever two or more are present.
    expect_within("queued_" + std::to_string(load), result.decode.sequence_bound_share, 1 - (1 - load) * std::exp(load),
                  0.05);
  }
}

TEST_F(QueueTheory, MD1HasErlangsPercentiles) {
  serve_singly();
  traffic.rate_per_s = 0.5;
  traffic.requests = 40'000;
  const auto share_waiting_up_to = [](double wait_s) {
    double sum = 0;
    for (int k = 0; k <= wait_s; ++k) {
      sum += std::pow(0.5 * (k - wait_s), k) / std::tgamma(k + 1) * std::exp(0.5 * (wait_s - k));
    }
    return 0.5 * sum;
  };
  const LatencySpread ttft = latencies().ttft_s;
  EXPECT_NEAR(share_waiting_up_to(ttft.p90 - 1), 0.9, 0.005);
  EXPECT_NEAR(share_waiting_up_to(ttft.p99 - 1), 0.99, 0.002);
}

TEST_F(QueueTheory, VariedWorkWaitsAsPollaczekAndKhinchineSay) {
  serve_singly();
  traffic.prompt = {{200, 8200}, {9, 1}};
  traffic.rate_per_s = 0.6;
  traffic.requests = 60'000;
  const double mean_square = 0.9 * 0.2 * 0.2 + 0.1 * 8.2 * 8.2;
  expect_within("two_lengths", latencies().mean_wait_s, 0.6 * mean_square / (2 * 0.4), 0.06);

  traffic.prompt = {{2000}};
  traffic.shortest = 0;
  expect_within("uniform", latencies().mean_wait_s, 0.6 * (4.0 / 3) / (2 * 0.4), 0.04);
}

TEST_F(QueueTheory, TokenizingIsAnMD1QueueToo) {
  costs.iteration_s = 1e-6;
  system.batching.prompt_token_time_s = 1e-3;
  system.batching.response_time_s = 2;
  traffic.rate_per_s = 0.5;
  traffic.requests = 20'000;
  const QueueResult result = run();
  EXPECT_NEAR(result.latencies->ttft_s.mean, 0.5 + 1 + 2, 0.025);
  EXPECT_NEAR(result.decode.front_end_share, 0.5, 1e-3);
  EXPECT_NEAR(result.most_requests_per_s, 1, 1e-3);
}

TEST_F(QueueTheory, RoutedWorkersWaitAsInMDc) {
  serve_singly();
  system.decode.workers = 2;
  traffic.rate_per_s = 1.4;
  traffic.requests = 30'000;
  // Crommelin's series for M/D/2. With fixed work, the shortest queue that was picked longest ago frees first.
  double wait_s = 0;
  for (int i = 1; i < 200; ++i) {
    for (int j = 2 * i + 1; j < 2 * i + 200; ++j) {
      wait_s += (j - 2 * i) * std::exp(j * std::log(1.4 * i) - 1.4 * i - std::lgamma(j + 1)) / (1.4 * i);
    }
  }
  const QueueResult result = run();
  expect_within("wait", result.latencies->mean_wait_s, wait_s, 0.05);
  EXPECT_NEAR(result.most_requests_per_s, 2, 1e-6);
}

TEST_F(QueueTheory, FreeBatchingIsAnInfiniteServer) {
  costs.iteration_s = 0.01;
  costs.worker.max_sequences = 256;
  traffic.output = {{100}};
  traffic.rate_per_s = 20;
  for (const bool ahead : {false, true}) {
    system.batching.schedules_ahead = ahead;
    const QueueResult result = run();
    // The rest of the running iteration, then the one already formed, then its own.
    expect_within(ahead ? "ttft_ahead" : "ttft", result.latencies->ttft_s.mean, ahead ? 0.025 : 0.015, 0.01);
    EXPECT_NEAR(result.latencies->tpot_s.p99, 0.01, 1e-9);
    EXPECT_NEAR(result.latencies->itl_s.p99, 0.01, 1e-9);
    expect_within(ahead ? "running_ahead" : "running", result.decode.mean_running, 20 * (ahead ? 1.01 : 1), 0.01);
    expect_within(ahead ? "cache_ahead" : "cache", result.decode.mean_cache_share * costs.worker.cache_bytes,
                  result.decode.mean_running * 1049.5, 0.002);
  }
}

TEST_F(QueueTheory, LittlesLawHoldsWithPromptsBesideDecoding) {
  costs.iteration_s = 0.01;
  costs.decoding_s = 1e-4;
  costs.prompt_token_s = 5e-5;
  costs.worker.max_sequences = 256;
  system.decode.workers = 3;
  traffic = {.prompt = {{1000}}, .output = {{200}}, .shortest = 0.5, .rate_per_s = 20, .requests = 5000};
  const QueueResult result = run();
  expect_within("running", 3 * result.decode.mean_running,
                20 * (result.latencies->latency_s.mean - result.latencies->mean_wait_s), 0.005);
  const double busy_s = result.decode.busy_share * result.duration_s;
  expect_within("parts", result.decode.time[TimePart::host] + result.decode.time[TimePart::compute], busy_s, 1e-3);
  expect_within("prefill", 3 * result.decode.prefill_share * busy_s, 5000 * 750 * 5e-5, 0.005);
}

TEST_F(QueueTheory, IterationsLengthenAsInProcessorSharing) {
  costs.iteration_s = 0.01;
  costs.decoding_s = 1e-3;
  costs.worker.max_sequences = 256;
  traffic = {.prompt = {{1}}, .output = {{1001}}, .rate_per_s = 0.5, .requests = 10'000};
  // A server whose rate depends only on the count present has a negative binomial count, for any lengths.
  expect_within("tpot", latencies().tpot_s.mean, (0.01 + 1e-3) / (1 - 0.5), 0.02);
}

TEST_F(QueueTheory, TheOpeningBurstCountsInAClosedLoop) {
  serve_singly();
  traffic.concurrency = 8;
  const QueueResult result = run();
  EXPECT_EQ(result.requests, 80);
  // The first eight take 1 to 8 s. Each later one finds seven before it.
  EXPECT_NEAR(result.latencies->ttft_s.mean, (8 * 4.5 + 72 * 8) / 80, 1e-9);
  EXPECT_NEAR(result.duration_s, 80, 1e-9);
}

TEST_F(QueueTheory, APipelineTakesChunksPlusStagesLessOne) {
  costs.prompt_token_s = 1e-3;
  costs.decoding_s = 0.02;
  costs.worker.token_budget = 100;
  traffic = {.prompt = {{1000}}, .output = {{500}}, .concurrency = 1};
  for (const int stages : {1, 2, 4, 16}) {
    costs.split_into_stages(stages);
    EXPECT_NEAR(latencies().ttft_s.mean, (10 + stages - 1) * 0.1 / stages, 1e-9);
    EXPECT_NEAR(latencies().tpot_s.mean, 0.02, 1e-9);
  }
  costs.worker.stage_shares = {0.2, 0.5, 0.3};
  EXPECT_NEAR(latencies().ttft_s.mean, 0.1 + 9 * 0.05, 1e-9);
  traffic.output = {{1}};
  EXPECT_NEAR(most_requests_per_s(system, traffic), 1 / (10 * 0.05), 1e-6);
}

TEST_F(QueueTheory, SpeculationYieldsAGeometricSeries) {
  costs.iteration_s = 0.01;
  system.batching.draft_tokens = 3;
  traffic = {.prompt = {{10}}, .output = {{4001}}, .concurrency = 4, .requests = 400};
  for (const double acceptance : {0.0, 0.5, 0.8, 1.0}) {
    traffic.acceptance = acceptance;
    const double tokens = acceptance == 1 ? 4 : (1 - std::pow(acceptance, 4)) / (1 - acceptance);
    expect_within("tpot_" + std::to_string(acceptance), latencies().tpot_s.mean, 0.01 / tokens, 0.002);
    EXPECT_NEAR(latencies().itl_s.mean, 0.01, 1e-9);
  }
}

TEST_F(QueueTheory, SpeculationsLastStepIsWhole) {
  costs.iteration_s = 1;
  system.batching.draft_tokens = 3;
  // The expected steps for each count of tokens, by recurrence.
  std::vector<double> steps{0};
  for (int tokens = 1; tokens <= 140; ++tokens) {
    double sum = 1;
    for (int made = 1; made <= std::min(4, tokens); ++made) {
      sum += std::pow(0.7, made - 1) * (made < 4 ? 0.3 : 1) * steps[tokens - made];
    }
    steps.push_back(sum);
  }
  for (const int tokens : {1, 5, 120, 140}) {
    traffic = {.prompt = {{10}}, .output = {{tokens + 1}}, .concurrency = 8, .requests = 4000, .acceptance = 0.7};
    EXPECT_NEAR(latencies().tpot_s.mean * tokens, steps[tokens], 0.015 * std::sqrt(tokens)) << tokens;
  }
}

TEST_F(QueueTheory, ALoadPastCapacityHasNoLatenciesAtAnyLength) {
  serve_singly();
  for (const std::int64_t requests : {10, 1000}) {
    traffic.requests = requests;
    for (const double rate : {0.95, 0.99, 1.01, 100.0}) {
      traffic.rate_per_s = rate;
      const QueueResult result = run();
      EXPECT_EQ(result.latencies.has_value(), rate < most_settling_load) << rate;
      EXPECT_NEAR(result.most_requests_per_s, 1, 1e-9);
      EXPECT_NEAR(result.requests_per_s, result.latencies ? rate : 1, 1e-9);
      EXPECT_EQ(result.offered_requests_per_s, rate);
    }
  }
}

TEST_F(QueueTheory, AQueueThatGrowsOverrulesTheCapacity) {
  serve_singly();
  const QueueResult claimed{.requests_per_s = 1.5};
  for (const std::int64_t requests : {100, 4000}) {
    traffic.requests = requests;
    traffic.rate_per_s = 1.1;
    const QueueResult result = run_arrivals(system, traffic, claimed);
    EXPECT_FALSE(result.latencies);
    EXPECT_NEAR(result.most_requests_per_s, 1, 0.06);
    traffic.rate_per_s = 0.8;
    EXPECT_TRUE(run_arrivals(system, traffic, claimed).latencies);
  }
}

TEST_F(QueueTheory, AShortRunOfDataRanksJustPastCapacityHasNoLatencies) {
  serve_singly();
  costs.worker.schedulers = 2;
  traffic.rate_per_s = 2.02;
  traffic.requests = 20;
  for (traffic.seed = 1; traffic.seed <= 4; ++traffic.seed)
    EXPECT_FALSE(run_arrivals(system, traffic, {.requests_per_s = 2.12}).latencies) << traffic.seed;
}

TEST_F(QueueTheory, ALongQueueThatHasStoppedGrowingHasNotSettled) {
  serve_singly();
  traffic.rate_per_s = 0.999;  // 500 wait, in the end
  traffic.requests = 20'000;
  for (traffic.seed = 1; traffic.seed <= 4; ++traffic.seed) {
    const QueueResult result = run_arrivals(system, traffic, {.requests_per_s = 1.5});
    if (result.latencies) {
      EXPECT_LT(result.latencies->mean_wait_s, 1 / (1 - most_settling_load)) << traffic.seed;
    } else {
      EXPECT_NEAR(result.most_requests_per_s, 1, 0.02) << traffic.seed;
    }
  }
}

TEST_F(QueueTheory, TheDefaultRunLengthensNearCapacity) {
  serve_singly();
  traffic.rate_per_s = 0.9;
  const QueueResult result = run();
  EXPECT_GE(result.requests, result.settling_requests);
  expect_within("wait", result.latencies->mean_wait_s, 0.9 / (2 * 0.1), 0.15);
  traffic.requests = 100;
  EXPECT_EQ(run().settling_requests, result.settling_requests);
}

TEST_F(QueueTheory, TheDefaultRunShortensWherePromptsHaveManyChunks) {
  EXPECT_EQ(most_default_requests(system, traffic), 256'000);
  costs.worker.token_budget = 256;
  traffic.prompt = {{1 << 20}};
  EXPECT_LE(most_default_requests(system, traffic), 4000);
  traffic.cached_share = 0.999;
  EXPECT_EQ(most_default_requests(system, traffic), 256'000);
}

TEST_F(QueueTheory, CapacityIsThatOfFullBatches) {
  costs.iteration_s = 0.01;
  costs.decoding_s = 1e-4;
  costs.prompt_token_s = 2e-5;
  costs.worker.max_sequences = 50;
  system.decode.workers = 3;
  traffic = {.prompt = {{1000}}, .output = {{200}}, .shortest = 0.5};
  const double request_s = 750 * 2e-5 + 149 * 1e-4 + 150 * 0.01 / 50;
  expect_within("capacity", most_requests_per_s(system, traffic), 3 / request_s, 0.005);
}

TEST_F(QueueTheory, DataRanksAtCapacityDoNotPrefillTogether) {
  costs.iteration_s = 0.01;
  costs.prompt_token_s = 1e-3;
  costs.worker.schedulers = 8;
  costs.worker.max_sequences = 4;
  traffic = {.prompt = {{1000}}, .output = {{8000}}};
  // 32 requests finish in 8,000 steps, and each stalls all ranks for 1 s.
  expect_within("capacity", most_requests_per_s(system, traffic), 32 / (80.0 + 32), 0.02);
}

TEST_F(QueueTheory, RareLongPromptsCountInAClosedLoop) {
  serve_singly();
  traffic.prompt = {{100, 100'000}, {1299, 1}};
  traffic.concurrency = 4;
  expect_within("served", run().requests_per_s, 1300 / (129.9 + 100), 0.02);
}

TEST_F(QueueTheory, RareLongPromptsCountInCapacity) {
  serve_singly();
  traffic.prompt = {{100, 100'000}, {1299, 1}};
  expect_within("capacity", most_requests_per_s(system, traffic), 1300 / (129.9 + 100), 0.01);
}

}  // namespace
}  // namespace ringsim
