#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "tests/plan/jobs.hpp"
#include "tests/support/support.hpp"
#include "validation/compare/oracle_results.hpp"

namespace ringsim::test {
namespace {

const OracleResults& against_the_record() {
  static const OracleResults results = run_oracle(shipped(), oracle_records(shipped(), {}), {});
  return results;
}

void expect_within_targets(OracleQuantity quantity) {
  EXPECT_LE(against_the_record().pooled.at(quantity).errors.median, 0.015);
  for (const FrameworkResult& framework : against_the_record().frameworks) {
    for (const OracleCaseResult& one : framework.cases) {
      if (!one.figures.contains(quantity)) continue;
      // docs/validation.md explains these two misses, which must stay on the safe side.
      const std::string& id = one.recorded.id;
      const bool misses = quantity == OracleQuantity::allocated && (id == "tt-qwen235b-128k-full-3layers-drawn" ||
                                                                    id == "tt-deepseek-lite-4k-full-4layers-drawn");
      EXPECT_NEAR(one.error(quantity), misses ? 0.05 : 0, 0.05) << id;
    }
  }
}

TEST(OracleRecord, AllocatedMemoryIsWithinTheTargets) { expect_within_targets(OracleQuantity::allocated); }

TEST(OracleRecord, TheCollectivesSendWhatTheFrameworksSend) { expect_within_targets(OracleQuantity::collectives); }

TEST(OracleRecord, CoversEveryFrameworkAxisAndRecomputation) {
  std::vector<Job> jobs;
  for (const OracleRecord& record : oracle_records(shipped(), {})) {
    for (const OracleCase& one : record.cases) jobs.push_back(scenario_from_document(shipped(), one.scenario, {}).job);
  }
  const auto has = [&](const auto& is_wanted) { return std::ranges::any_of(jobs, is_wanted); };
  EXPECT_GE(jobs.size(), 60);
  for (const char* name : {"torchtitan", "huggingface", "megatron"})
    EXPECT_TRUE(has([&](const Job& job) { return job.software.name == name; })) << name;
  for (const auto& [axis, degree] : {std::pair("tensor", &Layout::tensor),
                                     {"ulysses", &Layout::ulysses},
                                     {"ring", &Layout::ring},
                                     {"pipeline", &Layout::pipeline},
                                     {"virtual stages", &Layout::virtual_stages},
                                     {"expert", &Layout::expert}}) {
    EXPECT_TRUE(has([member = degree](const Job& job) { return job.layout.*member > 1; })) << axis;
  }
  for (const Recompute recompute : {Recompute::none, Recompute::selective, Recompute::full})
    EXPECT_TRUE(has([&](const Job& job) { return job.software.recompute == recompute; })) << name_of(recompute);
  EXPECT_TRUE(has([](const Job& job) { return partition_of(job).data > 1; }));
  EXPECT_TRUE(has([](const Job& job) { return job.software.lora_rank > 0; }));
  EXPECT_TRUE(has([](const Job& job) { return job.workload.context >= 4 << 20; }));
}

TEST(OracleRecord, NoCaseSetsWhatAPresetShouldKnow) {
  for (const OracleRecord& record : oracle_records(shipped(), {})) {
    for (const OracleCase& one : record.cases) {
      // This one checks the figure that the manual gives for Megatron's fused loss, which is off by default.
      if (one.id == "megatron-8b-32k-tp4-fused-loss") continue;
      for (const char* key : {"logit_bytes", "per_operator_recompute", "fused_activation", "transposes_attention",
                              "regathers_inputs", "gathers_from_master", "keeps_ring_blocks", "fragmentation"}) {
        EXPECT_EQ(one.scenario.at("software").find(key), nullptr) << one.id << ": " << key;
      }
    }
  }
}

SentBytes sent_by(const std::string& settings, int stage) {
  const Job job = job_with(settings);
  const Partition partition = partition_of(job);
  Machine machine(job);
  return sent_bytes_of(build_step(job, partition, machine), stage);
}

TEST(OracleSuite, CountsAStagesSendsAndItsReductionsOnceAStep) {
  // Each stage has one layer. Its neighbour gets four micro-batches' activations, or their gradients.
  const std::string job =
      "model={base: llama-3.1-8b, layers: 3}; gpus=6; layout.pipeline=3; workload={context: 1K, batch: 8}; "
      "software={base: ideal, zero: 0}";
  constexpr double boundary_bytes = 2.0 * 1024 * 4096;
  constexpr double layer_parameters = 4096.0 * (2 * 4096 + 2 * 1024 + 3 * 14'336 + 2);
  const SentBytes middle = sent_by(job, 1);
  EXPECT_DOUBLE_EQ(sent_by(job, 0)[static_cast<int>(Collective::sendrecv)], 4 * boundary_bytes);
  EXPECT_DOUBLE_EQ(middle[static_cast<int>(Collective::sendrecv)], 8 * boundary_bytes);
  EXPECT_DOUBLE_EQ(middle[static_cast<int>(Collective::all_reduce)], 4 * layer_parameters);
  EXPECT_EQ(middle[static_cast<int>(Collective::all_gather)], 0);
}

// A forward ring of 4 makes 3 hops, each of K and V for 1,024 tokens and 8 heads of 128: 4 MiB.
std::string record_with(const std::string& collectives) {
  return fmt::format(R"({{"versions": {{"torch": "1"}}, "cases": [{{"id": "ring", "stage": 0, "scenario": {{
    "model": {{"heads": 8, "head_dim": 128}}, "gpus": 4, "layout": {{"ring": 4}}, "software": "ideal",
    "workload": {{"kind": "attention", "context": 4096, "backward": false}}}},
    "allocated_bytes": 1e12, "reserved_bytes": 1e12, "least_bytes": 1e12, "collectives": [{}]}}]}})",
                     collectives);
}

TEST(OracleSuite, OneKindOfCollectiveDoesNotHideAnother) {
  const Scratch scratch;
  const auto results_with = [&](const std::string& collectives) {
    return run_oracle(shipped(), {read_oracle_record(scratch.write("own.json", record_with(collectives)))}, {});
  };
  const OracleResults same = results_with(R"({"collective": "send", "ranks": 4, "bytes": 4194304, "calls": 3})");
  EXPECT_EQ(same.pooled.at(OracleQuantity::collectives).worst, 0);
  EXPECT_THAT(same.misses, testing::ElementsAre(testing::StartsWith("allocated: the median error is 100.0%"),
                                                "allocated: over 5% off in ring"));
  // Gathering the same K and V sends as many bytes.
  const OracleResults other =
      results_with(R"({"collective": "all_gather", "ranks": 4, "bytes": 16777216, "calls": 1})");
  EXPECT_EQ(other.frameworks.front().cases.front().figures.at(OracleQuantity::collectives).error(), 0);
  EXPECT_EQ(other.pooled.at(OracleQuantity::collectives).worst, 2);
  EXPECT_THAT(input_error_of([&] { results_with(R"({"collective": "shout"})"); }), testing::HasSubstr("own.json:4"));
}

TEST(OracleSuite, TheCommandListsEachCaseAndFailsPastTheTargets) {
  const std::string command = "ringsim validate --oracle --source huggingface";
  const Outcome worse = shell(command + " --set software.recompute=none --json");
  EXPECT_EQ(worse.status, 1) << worse.err;
  const std::vector<OracleCase> cases = oracle_records(shipped(), {"huggingface"}).front().cases;
  EXPECT_EQ(nlohmann::json::parse(worse.out)["all_cases"]["allocated"]["cases"], cases.size());
  const std::string text = shell(command).out;
  for (const OracleCase& one : cases) EXPECT_THAT(text, testing::HasSubstr(one.id));
  EXPECT_THAT(shell(command + "s").err, testing::HasSubstr("did you mean 'huggingface'"));
  EXPECT_EQ(shell(command + " --gpus 8").status, 2);
}

}  // namespace
}  // namespace ringsim::test
