#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <random>

#include "sim/scenario/scenario.hpp"
#include "sim/workload/service.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

class TrafficKeys : public testing::Test {
 protected:
  /// The first line of `text` is line 2.
  Job read(const std::string& text, const std::vector<Setting>& settings = {}) const {
    const auto file = scratch.write("job.yaml", "model: qwen3-30b-a3b\n" + text);
    return read_scenario(test::shipped(), {.file = file, .overrides = settings}).job;
  }

  Traffic traffic(const std::string& keys, const std::vector<Setting>& settings = {}) const {
    return read("traffic: {" + keys + "}", settings).service->traffic;
  }

  /// As a result holds it, and read in another folder.
  static Job resolved(const Job& job) {
    const nlohmann::ordered_json result{{"scenario", scenario_json(test::shipped(), job)}};
    EXPECT_LT(result.dump(2).size(), max_document_bytes);
    return read_scenario(test::shipped(), {.text = result["scenario"].dump()}).job;
  }

  test::Scratch scratch;
};

TEST_F(TrafficKeys, MakeItAJobOfInference) {
  const Job job = read(
      "traffic: {prompt: 8K, output: 100, shortest: 0.8, concurrency: 64, requests: 640, cached: 0.5, acceptance: 0.7, "
      "seed: 3}");
  EXPECT_EQ(job.service->traffic, (Traffic{.prompt = {{8192}},
                                           .output = {{100}},
                                           .shortest = 0.8,
                                           .concurrency = 64,
                                           .requests = 640,
                                           .cached_share = 0.5,
                                           .acceptance = 0.7,
                                           .seed = 3}));
  EXPECT_EQ(std::tuple(job.workload.kind, job.software.preset), std::tuple(WorkloadKind::decode, "vllm"));
  EXPECT_EQ(resolved(job).service->traffic, job.service->traffic);
  EXPECT_EQ(read("software: {base: SGLang}").workload.kind, WorkloadKind::decode);
  EXPECT_EQ(read("software: vllm\nworkload: {kind: prefill}").workload.kind, WorkloadKind::prefill);
  EXPECT_EQ(read("traffic: {prompt: 1, output: 1}", {{"traffic", ""}}).workload.kind, WorkloadKind::train);
}

TEST_F(TrafficKeys, TakeARateInAnyPeriod) {
  for (const char* rate :
       {"0.5", "0.5/s", "30/min", "30 req/min", "30 requests per minute", "1800/h", "43_200 requests / day"})
    EXPECT_EQ(traffic(fmt::format("prompt: 1, output: 1, rate: {}", rate)).rate_per_s, 0.5) << rate;
}

TEST_F(TrafficKeys, GiveWayToASettingOfTheirAlternative) {
  const std::string file = scratch.write("r.csv", "prompt,output\n9,4\n").string();
  const Traffic open = traffic("prompt: 1, output: 1, concurrency: 4", {{"traffic.rate", "2/s"}});
  EXPECT_EQ(std::pair(open.concurrency, open.rate_per_s), std::pair(0, 2.0));
  const Traffic closed = traffic("prompt: 1, output: 1, rate: 2", {{"traffic.concurrency", "4"}});
  EXPECT_EQ(std::pair(closed.concurrency, closed.rate_per_s), std::pair(4, 0.0));
  EXPECT_EQ(traffic("prompt: 1, output: 1, shortest: 0.5", {{"traffic.file", file}}), (Traffic{.listed = {{0, 9, 4}}}));
  EXPECT_EQ(traffic("file: r.csv", {{"traffic.prompt", "2"}, {"traffic.output", "3"}}),
            (Traffic{.prompt = {{2}}, .output = {{3}}}));
}

TEST_F(TrafficKeys, GiveAPrefillPoolTheDefaultsOfALayout) {
  const std::string text =
      "traffic: {prompt: 1, output: 1}\nprefill_pool: {gpus: 8, layout: {tensor: 4, expert: 2}, token_budget: 16K}";
  const Job job = read(text);
  EXPECT_EQ(job.service->prefill_pool, (PrefillPool{8, Layout{.tensor = 4, .expert = 2, .expert_tensor = 2}, 16384}));
  EXPECT_EQ(resolved(job).service->prefill_pool, job.service->prefill_pool);
  EXPECT_FALSE(read(text, {{"prefill_pool.gpus", "0"}}).service->prefill_pool);
  EXPECT_FALSE(read(text, {{"search", "true"}}).service->prefill_pool);
}

TEST_F(TrafficKeys, FromFilesOfAnySizeResolveToTheSameTraffic) {
  std::mt19937_64 random(5);
  for (const int rows : {3, 8192, 8193}) {
    std::string requests = "arrival_us,prompt_tokens,output_tokens,cached_tokens\n";
    std::string lengths;
    for (int row = 0; row < rows; ++row) {
      const std::uint64_t prompt = 1 + random() % 9'000'000;
      requests +=
          fmt::format("{},{},{},{}\n", random() % 86'400'000'000, prompt, 1 + random() % 90'000, random() % prompt);
      lengths += fmt::format("{0}\n{0}\n", prompt);
    }
    scratch.write("r.csv", requests);
    scratch.write("8k.txt", lengths);
    const Job listed = read("traffic: {file: r.csv}");
    EXPECT_EQ(std::ssize(listed.service->traffic.listed), rows);
    EXPECT_TRUE(resolved(listed).service->traffic == listed.service->traffic) << rows;
    const Job drawn = read("traffic: {prompt: 8k.txt, output: 8k.txt}");
    EXPECT_TRUE(resolved(drawn).service->traffic == drawn.service->traffic) << rows;
  }
}

TEST_F(TrafficKeys, AreRefusedWithTheirPlace) {
  scratch.write("r.csv", "arrival_s,prompt_tokens,output_tokens,cached\n0,9,4,2\n");
  scratch.write("two.csv", "input_length,output_tokens\n9,4\n9,4\n");
  for (const auto& [text, message] : std::vector<std::pair<std::string, const char*>>{
           {"traffic: {output: 1}", "job.yaml:2: traffic: needs the key 'prompt'"},
           {"traffic: {prompt: 1}", "needs the key 'output'"},
           {"traffic: {prompt: 0, output: 1}", "traffic.prompt: '0' is out of range"},
           {"traffic: {prompt: 8 tokens, output: 1}", "is not a whole number"},
           {"traffic: {prompt: two.csv, output: 1}", "the column 'output_tokens'"},
           {"traffic:\n  prompt: 1\n  output: 1\n  concurrency: 1\n  rate: 1",
            "job.yaml:6: traffic.rate: stands in place"},
           {"traffic: {prompt: 1, output: 1, rate: 2/m}", "such as 2/s"},
           {"traffic: {prompt: 1, output: 1, rate: 120 requests an hour}", "such as 2/s"},
           {"traffic: {prompt: 1, output: 1}\nsoftware: {token_budget: 0}",
            "job.yaml:3: software.token_budget: a service"},
           {"traffic: {prompt: 1, output: 1, rate: 0}", "out of range"},
           {"traffic: {prompt: 1, output: 1, cached: 4096}", "from 0 to 1"},
           {"traffic: {prompt: 1, output: 1}\nworkload: {kind: train}", "workload.kind is train"},
           {"traffic: {file: r.csv, output: 1}", "traffic.output: the listed requests have their own"},
           {"traffic: {file: r.csv, cached: 0.5}", "their own cached tokens"},
           {"traffic: {file: r.csv, requests: 2}", "only 1 are listed"},
           {"traffic: {file: absent.csv}", "traffic.file: "},
           {"traffic: {listed: {prompt: [1, 2], output: [1]}}", "traffic.listed: output has 1 values"},
           {"prefill_pool: {gpus: 8}", "give the scenario its 'traffic'"},
           {"traffic: {prompt: 1, output: 1}\nprefill_pool: {layout: {tensor: 2}}", "needs the key 'gpus'"},
       }) {
    EXPECT_THAT(test::input_error_of([&] { read(text); }), testing::HasSubstr(message)) << text;
  }
}

TEST(TrafficExamples, AreServedAndAreNotTakenForAStep) {
  for (const char* name : {"chat", "replay", "separate-pools"}) {
    const test::Outcome served = test::shell(fmt::format("ringsim serving scenarios/serving/{}.yaml", name));
    EXPECT_THAT(served.out, testing::StartsWith("Sustained.")) << name << served.err;
  }
  const std::string chat = " scenarios/serving/chat.yaml ";
  EXPECT_THAT(test::shell("ringsim run" + chat).err, testing::HasSubstr("`ringsim serving`"));
  EXPECT_THAT(test::shell("ringsim run" + chat + "--context 8K").out, testing::HasSubstr("without the traffic"));
  EXPECT_THAT(test::shell("ringsim sweep" + chat + "--context 8K --vary traffic.rate=1,2").err,
              testing::HasSubstr("does not depend on that key"));
}

}  // namespace
}  // namespace ringsim
