#include "sim/serving/serving.hpp"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <sstream>

#include "sim/workload/calibration/calibration.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim {
namespace {

Job service_with(const std::string& settings) {
  return test::job_with("model=llama-3.1-8b; gpus=1; layout.tensor=1; traffic={prompt: 1K, output: 128};" + settings);
}

ServingOutcome served_with(const std::string& settings) { return ServingSimulator().serve(service_with(settings)); }

testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << part << "' in: " << text;
}

std::string lines_of(const std::vector<std::string>& list) { return fmt::format("{}", fmt::join(list, "\n")); }

/// A remedy's options as settings, or nothing if it is advice in words.
std::string settings_of_remedy(const std::string& remedy) {
  std::istringstream words(remedy);
  std::string settings;
  for (std::string option, value; words >> option >> value && option.starts_with("--");)
    settings += (option == "--gpus" ? ";gpus=" : option == "--rate" ? ";traffic.rate=" : ";") + value;
  return settings;
}

TEST(ServingSimulator, NamesTheKeyOfABadServiceAndWhatWouldBeLegal) {
  for (const auto& [settings, message] : {
           std::pair{"gpus=12; layout.tensor=8", "gpus: 12 GPUs do not divide into workers of 8; use 8 or 16"},
           {"gpus=4; layout.tensor=8", "workers of 8; use 8, or"},
           {"gpus=16; layout.tensor=8; prefill_pool={gpus: 4, layout: {tensor: 4}}", "use 12 or 20"},
           {"gpus=16; layout.tensor=8; prefill_pool.gpus=4", "prefill_pool.gpus: 4 GPUs do not divide"},
           {"gpus=8; prefill_pool.gpus=8", "prefill_pool.gpus: must be at least 1, and leave some of the 8"},
           {"gpus=8; prefill_pool={gpus: 3, layout: {tensor: 3}}", "prefill_pool.layout.tensor: tensor is 3"},
           {"gpus=8; prefill_pool.gpus=2; layout.data=8", "layout.data: the pool's 6 GPUs make 6 data ranks"},
           {"model=deepseek-v3; gpus=24; layout={ring: 3, expert: 8}", "layout.expert: expert x expert_tensor is 8"},
           {"software.draft_tokens=2", "traffic.acceptance: missing"},
           {"gpus=64; cluster.nodes=2", "gpus"},
           {"traffic.concurrency=8; traffic.requests=7", "traffic.requests: 7 would leave some of the 8 clients"},
           {"gpus=2; cluster.faults=[{gpu: 1, slowdown: 2}]", "cluster.faults: a service's workers are all alike"},
           {"gpus=16; layout={tensor: 8, pipeline: 2}; cluster.faults=[{node: 1, nic: 0, dead: true}]", "all alike"},
       }) {
    EXPECT_TRUE(mentions(test::input_error_of([&] { served_with(std::string("traffic.concurrency=1;") + settings); }),
                         message));
  }
  EXPECT_TRUE(mentions(test::input_error_of([] { served_with(""); }), "traffic: it has no load"));
}

TEST(ServingSimulator, KeepsAWorkerOnlyForTheSameInputs) {
  ServingSimulator simulator;
  const auto worker = [&](const std::string& settings) {
    return &simulator.worker(service_with(settings), WorkerRole::both);
  };
  const Worker* first = worker("");
  EXPECT_EQ(worker("gpus=8; layout.data=8; traffic.rate=3/s"), first);
  for (const char* change : {"software.kv_cache=fp8", "workload.precision=fp8", "layout.tensor=2", "model.layers=8"})
    EXPECT_NE(worker(change), first) << change;
  EXPECT_NE(&simulator.worker(with_ratios(service_with(""), {}), WorkerRole::both), first);
}

TEST(ServingSimulator, GivesWhatANewOneWouldWhateverItServedBefore) {
  ServingSimulator simulator;
  for (const char* change : {"", "traffic.rate=9/s", "traffic.prompt=2K", "prefill_pool.gpus=2", "gpus=12"}) {
    const Job job = service_with(std::string("gpus=4; prefill_pool.gpus=1; traffic.rate=5/s; traffic.requests=100;"
                                             "traffic.output=4; software.max_sequences=16;") +
                                 change);
    const QueueResult kept = *simulator.serve(job, Advice::none).queue;
    const QueueResult fresh = *ServingSimulator().serve(job).queue;
    EXPECT_EQ(kept.most_requests_per_s, fresh.most_requests_per_s) << change;
    EXPECT_EQ(kept.latencies->ttft_s.p99, fresh.latencies->ttft_s.p99) << change;
  }
}

TEST(ServingSimulator, CountsThePoolsAndTheirCaches) {
  const ServingOutcome outcome = served_with(
      "gpus=12; layout.tensor=2; prefill_pool={gpus: 4, layout: {tensor: 4}, token_budget: 4K}; traffic.concurrency=1");
  EXPECT_EQ(outcome.decode.workers, 4);
  EXPECT_EQ(outcome.prefill->workers, 1);
  EXPECT_EQ(outcome.prefill->shape.token_budget, 4096);
  EXPECT_NEAR(outcome.decode.cache_tokens, 8 * outcome.decode.shape.cache_bytes / (32 * test::llama_kv_token_bytes), 1);
}

TEST(ServingSimulator, OnlyAWorkerThatSpansSitesWaitsForTheirLink) {
  const auto tpot_s = [](const std::string& settings) {
    return served_with("layout={tensor: 8, pipeline: 2}; traffic.concurrency=1; traffic.requests=1;" + settings)
        .queue->latencies->tpot_s.mean;
  };
  const std::string sites = "cluster.sites={count: 2, bandwidth: 100GB/s, latency: 5ms};";
  EXPECT_DOUBLE_EQ(tpot_s(sites + "gpus=32"), tpot_s("gpus=32"));
  EXPECT_GT(tpot_s(sites + "gpus=16"), tpot_s("gpus=16") + 4.9e-3);
}

TEST(ServingSimulator, ACalibrationSlowsBothLatencies) {
  const Job job = service_with("software=serving; traffic.prompt=32K; traffic.concurrency=1; traffic.requests=1");
  TimeRatios ratios;
  ratios[Constant::kernels] = 2;
  ServingSimulator simulator;
  const RequestLatencies usual = *simulator.serve(job).queue->latencies;
  const RequestLatencies slow = *simulator.serve(with_ratios(job, ratios)).queue->latencies;
  EXPECT_NEAR(slow.mean_prefill_s / usual.mean_prefill_s, 2, 0.05);
  EXPECT_NEAR(slow.tpot_s.mean / usual.tpot_s.mean, 2, 0.15);
}

TEST(ServingSimulator, SglangHidesACachesTransferBehindItsPrefillAndVllmDoesNot) {
  const auto transfer_s = [](const std::string& engine) {
    return served_with(
               "gpus=16; layout.tensor=8; prefill_pool.gpus=8; traffic.prompt=512K; traffic.concurrency=1;"
               "traffic.requests=1; software={token_budget: 8K, base: " +
               engine + "}")
        .queue->latencies->mean_transfer_s;
  };
  const double token_s = 32 * test::llama_kv_token_bytes / 8 / 50e9;
  EXPECT_NEAR(transfer_s("vllm") / (524'288 * token_s), 1, 0.03);
  EXPECT_NEAR(transfer_s("sglang") / (8192 * token_s), 1, 0.04);
}

TEST(ServingSimulator, VllmsSeparatePoolsTokenizeAPromptTwiceInTurn) {
  const auto wait_s = [](const std::string& engine) {
    return served_with(
               "gpus=16; layout.tensor=8; prefill_pool.gpus=8; traffic.prompt=512K; traffic.concurrency=1;"
               "traffic.requests=1; software={request_time: 0s, response_time: 0s, prompt_token_time: 1us, base: " +
               engine + "}")
        .queue->latencies->mean_wait_s;
  };
  EXPECT_NEAR(wait_s("vllm"), 2 * 0.524288, 1e-6);
  EXPECT_NEAR(wait_s("sglang"), 0.524288, 1e-6);
}

TEST(ServingLimits, EachRemedyForMemoryFits) {
  for (const auto& [settings, reason] : {
           std::pair{"model=llama-3.1-70b", "The weights take 131"},
           {"traffic.prompt=512K", "The longest request, of 524,416 tokens, needs 64"},
           {"model=deepseek-v3; cluster=dgx-h200; gpus=8; layout.tensor=8; software.weight_bits=8; traffic.prompt=1M",
            "needs 68.6"},
           {"gpus=5; layout.tensor=4; prefill_pool={gpus: 1, layout: {tensor: 1}}; traffic.prompt=512K",
            "on a prefill GPU"},
           {"gpus=2; prefill_pool.gpus=1; traffic.prompt=512K", "on a decode GPU"},
           {"model=deepseek-v3; gpus=16; layout.expert=8; prefill_pool.gpus=8", "of a decode GPU"},
       }) {
    const std::string lone = std::string("traffic.concurrency=1; traffic.requests=1;") + settings;
    ServingSimulator simulator;
    const ServingOutcome outcome = simulator.serve(service_with(lone));
    EXPECT_EQ(outcome.limit, ServingLimit::memory);
    EXPECT_TRUE(mentions(outcome.limit_because, reason));
    int tried = 0;
    for (const std::string& remedy : outcome.remedies) {
      if (settings_of_remedy(remedy).empty()) continue;
      EXPECT_TRUE(simulator.serve(service_with(lone + settings_of_remedy(remedy))).fits()) << settings << remedy;
      ++tried;
    }
    EXPECT_EQ(tried, 2) << settings << lines_of(outcome.remedies);
  }
}

TEST(ServingLimits, EachNamedLimitIsTheOneWhoseLiftingHelps) {
  struct Limited {
    ServingLimit limit;
    std::string settings;
    const char* lifted;
    const char* idle;
  };
  const std::string apart = "gpus=16; prefill_pool.gpus=8; layout.tensor=8;";
  const char* more_places = "software.max_sequences=2048";
  const char* faster_nics = "cluster.nic_bandwidth=800Gb/s";
  for (const auto& [limit, settings, lifted, idle] : std::vector<Limited>{
           {ServingLimit::load, "traffic.concurrency=2", "traffic.concurrency=4", more_places},
           {ServingLimit::load, "traffic.rate=2/s; software.max_sequences=64", "traffic.rate=4/s", "gpus=2"},
           {ServingLimit::sequences, "traffic.concurrency=32; software.max_sequences=4", more_places,
            "software.memory_fraction=0.98"},
           {ServingLimit::sequences, "traffic.concurrency=4; software.max_sequences=4",
            "traffic.concurrency=8; software.max_sequences=8", "traffic.concurrency=8"},
           {ServingLimit::cache, "traffic.concurrency=64; software.memory_fraction=0.27; software.max_sequences=64",
            "software.memory_fraction=0.9", "traffic.concurrency=128"},
           {ServingLimit::prefill, "traffic.prompt=64K; traffic.output=8; traffic.concurrency=16", "traffic.cached=0.5",
            "software.memory_fraction=0.98"},
           {ServingLimit::decode, "traffic.prompt=32K; traffic.cached=0.95; traffic.output=1K; traffic.concurrency=12",
            "software.kv_cache=fp8", "software.memory_fraction=0.98"},
           {ServingLimit::prefill, apart + "traffic.prompt=128K; traffic.concurrency=64",
            "gpus=24; prefill_pool.gpus=16", "gpus=24"},
           {ServingLimit::prefill,
            apart + "prefill_pool.layout={tensor: 2, pipeline: 4}; traffic.prompt=128K; traffic.concurrency=64",
            "gpus=24; prefill_pool.gpus=16", faster_nics},
           {ServingLimit::front_end, "traffic={prompt: 64K, output: 2, cached: 0.999, concurrency: 8}",
            "software.prompt_token_time=1us", "traffic.concurrency=16"},
           {ServingLimit::transfers, apart + "traffic.prompt=16K; traffic.concurrency=32; cluster.nic_bandwidth=5Gb/s",
            faster_nics, "gpus=24"},
           {ServingLimit::sequences, apart + "traffic.concurrency=32; software.max_sequences=4", "gpus=24",
            "gpus=24; prefill_pool.gpus=16"},
       }) {
    SCOPED_TRACE(settings);
    const ServingOutcome outcome = served_with(settings);
    ASSERT_TRUE(outcome.is_sustained()) << outcome.limit_because;
    EXPECT_EQ(name_of(outcome.limit), name_of(limit)) << outcome.limit_because;
    const auto gain = [&](const char* change) {
      return served_with(settings + ";" + change).queue->requests_per_s / outcome.queue->requests_per_s;
    };
    EXPECT_GT(gain(lifted), 1.25);
    EXPECT_LT(gain(idle), 1.1);
  }
}

TEST(ServingLimits, ALightLoadIsToldWhatWouldRunOutFirst) {
  EXPECT_TRUE(mentions(served_with("traffic.rate=0.1/s; traffic.requests=20; software.max_sequences=2").limit_because,
                       "At full load, a scheduler runs at most 2 requests"));
}

TEST(ServingLimits, AReplayIsJudgedByWhatItSends) {
  const auto replay = [](std::int64_t requests) {
    Job job = service_with("software.max_sequences=2");
    // A burst, a straggler, and one that does not fit.
    Traffic traffic{.listed = std::vector<Request>(40, {0, 1024, 128}), .has_arrivals = true, .requests = requests};
    traffic.listed.push_back({3600, 1024, 128});
    traffic.listed.push_back({3601, 1 << 20, 128});
    job.service = std::make_shared<const Service>(Service{traffic, std::nullopt});
    return ServingSimulator().serve(job);
  };
  EXPECT_EQ(replay(42).limit, ServingLimit::memory);
  const ServingOutcome outcome = replay(41);
  EXPECT_EQ(outcome.limit, ServingLimit::sequences);
  EXPECT_TRUE(mentions(outcome.limit_because, "come in bursts"));
}

TEST(ServingLimits, RemediesForTooMuchLoadSustainItOrRaiseTheCapacity) {
  for (const std::string settings :
       {"traffic.rate=1/s; traffic.prompt=64K", "traffic.rate=100/s; software.max_sequences=4",
        "traffic.rate=3/s; traffic.prompt=32K; gpus=2; prefill_pool.gpus=1; layout.data=1",
        "traffic.rate=3/s; traffic.prompt=32K; traffic.output=2K; gpus=4; prefill_pool.gpus=3",
        ("traffic.rate=10/s; traffic.prompt=16K; gpus=16; layout.tensor=8; prefill_pool.gpus=8; "
         "cluster.nic_bandwidth=5Gb/s")}) {
    const std::string few = "traffic.requests=50; traffic.output=16; software.max_sequences=32;" + settings;
    ServingSimulator simulator;
    const ServingOutcome outcome = simulator.serve(service_with(few));
    ASSERT_FALSE(outcome.is_sustained()) << settings;
    EXPECT_GE(outcome.remedies.size(), 3U);
    for (const std::string& remedy : outcome.remedies) {
      if (settings_of_remedy(remedy).empty()) continue;
      const ServingOutcome changed = simulator.serve(service_with(few + settings_of_remedy(remedy)));
      if (remedy.starts_with("--set")) {
        EXPECT_GT(changed.queue->most_requests_per_s, 1.1 * outcome.queue->most_requests_per_s) << settings << remedy;
      } else {
        EXPECT_TRUE(changed.is_sustained()) << settings << remedy;
        EXPECT_LT(changed.queue->most_requests_per_s, 2 * changed.queue->offered_requests_per_s) << settings << remedy;
      }
    }
  }
}

TEST(ServingNotes, SayWhatAResultBeyondTheMeasuredServicesRestsOn) {
  const std::string lone = "traffic.concurrency=1; traffic.requests=1; traffic.output=2;";
  const ServingOutcome measured =
      served_with(lone + "model=gpt-oss-120b; cluster=dgx-b200; gpus=2; layout.tensor=2; traffic.prompt=8K");
  EXPECT_EQ(lines_of(measured.outside_validation), "");
  EXPECT_FALSE(mentions(lines_of(measured.notes), "rests on"));

  const ServingOutcome long_prompts =
      served_with(lone + "gpus=4; layout={tensor: 2, pipeline: 2}; traffic.prompt=512K");
  EXPECT_TRUE(mentions(lines_of(long_prompts.notes), "had prompts of over 8K tokens or a pipeline. This result rests"));
  EXPECT_EQ(lines_of(long_prompts.outside_validation),
            "decode of over 128,000 tokens\na service with prompts of over 8K tokens\na service with a pipeline");

  EXPECT_TRUE(mentions(lines_of(served_with(lone + "cluster=dgx-b200; traffic.prompt=64K").outside_validation), "GPU"));
  EXPECT_TRUE(mentions(lines_of(served_with(lone + "model=mamba2-370m").outside_validation), "Mamba layers"));
  EXPECT_TRUE(mentions(lines_of(served_with(lone + "model=gpt2").notes), "only 1,024 positions"));
  EXPECT_TRUE(mentions(
      lines_of(served_with(lone + "gpus=9; layout.tensor=8; prefill_pool={gpus: 1, layout: {tensor: 1}}").notes),
      "straddle"));
}

TEST(ServingNotes, SayWhereEqualAnswersKeepDataRanksInStep) {
  const std::string ranks =
      "model=qwen3-30b-a3b; gpus=16; layout.expert=16; traffic={prompt: 128K, output: 1K, concurrency: 16};";
  const ServingOutcome equal = served_with(ranks);
  const ServingOutcome varied = served_with(ranks + "traffic.shortest=0.8");
  EXPECT_GT(equal.queue->output_tokens_per_s, 2 * varied.queue->output_tokens_per_s);
  EXPECT_TRUE(mentions(lines_of(equal.notes), "stay in step"));
  EXPECT_FALSE(mentions(lines_of(varied.notes), "stay in step"));
}

TEST(ServingNotes, SayWhereAWorkerGetsMoreMemoryThanTheEnginesDefault) {
  const std::string lone = "software=sglang; traffic.concurrency=1; traffic.requests=1;";
  EXPECT_TRUE(mentions(lines_of(served_with(lone + "model=llama-3.1-70b; gpus=2; layout.tensor=2").notes), "0.95"));
  EXPECT_FALSE(mentions(lines_of(served_with(lone).notes), "share of the memory"));
}

TEST(ServingNotes, TheEngineJudgesEachPool) {
  const std::string apart = "traffic.concurrency=1; traffic.requests=1; gpus=8; prefill_pool.gpus=4;";
  EXPECT_EQ(lines_of(served_with(apart).refusals), "");
  const ServingOutcome experts = served_with(
      apart + "model=qwen3-30b-a3b; layout.expert=4; software.dispatcher=deepep; prefill_pool.layout={tensor: 4}");
  EXPECT_EQ(lines_of(experts.refusals), "");
  EXPECT_EQ(experts.decode.job.software.dispatcher, Dispatcher::deepep);
  EXPECT_TRUE(mentions(lines_of(served_with(apart + "prefill_pool.layout={ulysses: 4}").refusals), "ulysses"));
}

}  // namespace
}  // namespace ringsim
