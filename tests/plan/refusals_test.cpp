#include "sim/workload/layout/refusals.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "sim/core/arithmetic.hpp"
#include "sim/plan/search/offer.hpp"
#include "tests/plan/framework_checks.hpp"
#include "tests/plan/random_jobs.hpp"

namespace ringsim::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

/// A training job with no layout, on nodes of 4 GPUs.
std::string job_for_a_framework(RandomJobs& random) {
  const std::string model =
      random.pick({"llama-3.1-8b", "qwen2.5-7b", "gemma-2-9b", "mistral-7b-v0.1", "gpt-oss-20b", "mixtral-8x7b",
                   "qwen3-235b-a22b", "deepseek-v2-lite", "nemotron-3-nano-30b-a3b", "vit-l-16", "qwen3-next-80b-a3b",
                   "deepseek-v3.2", "deepseek-v4-flash", "minimax-m3"});
  const int context = random.pick({4096, 32768, 262144});
  const bool packs = random.pick({false, false, true}) && model != "gpt-oss-20b";
  return InOrder{
      "model={{base: {}, layers: 9}}; cluster={{base: dgx-h100, gpus_per_node: 4, nics_per_node: 4}}; gpus={};"
      "workload={{context: {}, batch: {}, documents: [{}]}}; software={};",
      model,
      random.pick({8, 8, 16, 28}),
      context,
      random.pick({1, 2, 8, 56}),
      packs ? fmt::format("1024, {}", context - 1024) : "",
      random.pick({"megatron", "megatron", "megatron", "torchtitan", "torchtitan", "huggingface", "deepspeed",
                   "ring-flash-attn"})}
      .text;
}

/// A quarter of the choices leave their defaults, so that many jobs break one rule or none.
void draw_choices(Job& job, std::mt19937& random) {
  const auto departs = [&] { return random() % 4 == 0; };
  const auto divisor_of = [&](int whole) {
    const std::vector<int> all = divisors(whole);
    return all[random() % all.size()];
  };
  Layout& layout = job.layout;
  Software& software = job.software;
  int left = job.gpus;
  for (const auto& [degree, feature] : {std::pair(&layout.tensor, Feature::tensor),
                                        {&layout.ulysses, Feature::ulysses},
                                        {&layout.ring, Feature::ring},
                                        {&layout.pipeline, Feature::pipeline}}) {
    *degree = random() % (offers(software, feature) ? 2 : 16) == 0 ? divisor_of(left) : 1;
    left /= *degree;
  }
  job.workload.batch = left * (1 + random() % 4);
  if (random() % 2 == 0) layout.expert = divisor_of(job.gpus / layout.pipeline);
  if (departs()) layout.expert_tensor = divisor_of(layout.tensor);
  if (departs() && layout.pipeline > 1) layout.virtual_stages = 2;
  if (departs()) layout.tokens = enum_values<TokenLayout>.at(random() % 3);
  if (departs()) layout.exchange = departs() ? Exchange::pass_kv : Exchange::all_gather;
  if (departs()) std::swap(layout.order[3], layout.order[4]);
  if (departs()) std::swap(layout.order.at(random() % 5), layout.order[3]);
  if (departs()) software.zero = random() % 4;
  if (departs()) software.shard_group = divisor_of(left * layout.ulysses * layout.ring);
  if (departs()) software.recompute = enum_values<Recompute>.at(random() % 4);
  if (departs()) software.overlap_tensor = !software.overlap_tensor;
  if (departs()) software.sequence_parallel = software.compile = false;
  if (departs()) software.optimizer = Optimizer::muon;
  if (departs()) job.workload.precision = departs() ? DataType::fp4 : DataType::fp8;
  const bool may_attend_in_fp8 = departs();
  if (may_attend_in_fp8 && departs()) software.attention_type = DataType::fp8;
  if (!departs()) return;
  std::ranges::copy_if(enum_values<Offload>, std::back_inserter(software.offload),
                       [&](Offload) { return random() % 2; });
}

void draw_finer_choices(Job& job, std::mt19937& random) {
  const auto departs = [&] { return random() % 10 == 0; };
  Software& software = job.software;
  if (departs() && job.layout.pipeline > 1) job.layout.schedule = enum_values<ScheduleKind>.at(random() % 3);
  if (departs()) software.dispatcher = enum_values<Dispatcher>.at(random() % 3);
  if (departs()) software.recompute_modules = {enum_values<RecomputedModule>.at(random() % 6)};
  software.recompute_layers = departs() ? 2 : 0;
  for (bool* choice : {&software.overlap_dispatch, &software.cuda_graphs, &software.context_by_sample})
    *choice = departs();
}

TEST(Refusals, NoPlanFailsItsFrameworksChecks) {
  RandomJobs random(12);
  int planned = 0;
  for (int draw = 0; draw < 100; ++draw) {
    const std::string settings = job_for_a_framework(random);
    SCOPED_TRACE(settings);
    const Scenario scenario = scenario_with(settings);
    const auto context = draw % 2 == 0 && scenario.job.workload.documents.empty()
                             ? std::nullopt
                             : std::optional(scenario.job.workload.context);
    try {
      const PlanRow row = make_plan(scenario, {{scenario.job.gpus}, context}).rows.front();
      if (!row.prediction) continue;
      ++planned;
      EXPECT_THAT(FrameworkChecks(row.prediction->job).failed(), IsEmpty());
      EXPECT_THAT(row.prediction->refusals, IsEmpty());
    } catch (const KeyError& error) {
      EXPECT_THAT(error.what(), HasSubstr("no layout"));
    }
  }
  EXPECT_GT(planned, 60);
}

TEST(Refusals, AgreeWithTheFrameworksChecksOnAnyLayout) {
  RandomJobs jobs(3);
  std::mt19937 random(3);
  std::array<int, 2> verdicts{};
  for (int draw = 0; draw < 200; ++draw) {
    const std::string settings = job_for_a_framework(jobs);
    const Job plain = job_with(settings + "cluster.gpu.peak_fp4_flops=4PFLOP/s");
    const Refusals refusals(plain);
    for (int choice = 0; choice < 150; ++choice) {
      Job job = plain;
      draw_choices(job, random);
      if (choice % 2 == 0) draw_finer_choices(job, random);
      if (!input_error_of([&] { partition_of(job); }).empty()) continue;
      const FrameworkChecks checks(job);
      ASSERT_EQ(refusals.allows(job), checks.failed().empty())
          << scenario_json(shipped(), job).dump() << ::testing::PrintToString(checks.failed())
          << ::testing::PrintToString(refusals.reasons(job));
      ++verdicts.at(checks.failed().empty() ? 1 : 0);
    }
  }
  EXPECT_GT(std::ranges::min(verdicts), 2000);
}

constexpr const char* windowed_ring_job = "model=mistral-7b-v0.1; gpus=8; workload.context=32K; layout.ring=8;";

TEST(Refusals, AGivenLayoutIsPredictedAndItsNotesBeginWithThem) {
  const Prediction refused = predict_scenario(scenario_with(windowed_ring_job));
  ASSERT_THAT(refused.refusals, ElementsAre(HasSubstr("megatron would refuse this job: sliding windows")));
  EXPECT_EQ(refused.notes.front(), refused.refusals.front());

  const Prediction lifted =
      predict_scenario(scenario_with(windowed_ring_job + std::string("software.refusals.windowed_ring=none")));
  EXPECT_THAT(lifted.refusals, IsEmpty());
  EXPECT_EQ(lifted.step_s, refused.step_s);
  EXPECT_THAT(make_plan(scenario_with(windowed_ring_job), {{8}}).rows.front().prediction->refusals, Not(IsEmpty()));
}

TEST(Refusals, DispatchersNeedTheirHardware) {
  const auto runs = [](const char* dispatcher, const char* cluster, int expert) {
    const Job job = job_with(fmt::format(
        "model=qwen3-30b-a3b; gpus=32; workload.context=4K; software.dispatcher={}; cluster={}; layout.expert={}",
        dispatcher, cluster, expert));
    return Refusals(job).allows(job);
  };
  EXPECT_TRUE(runs("deepep", "dgx-h100", 32) && runs("hybridep", "dgx-h100", 32));
  EXPECT_TRUE(runs("deepep", "dgx-a100", 8) && runs("deepep", "aws-p5", 8) && runs("hybridep", "gb200-nvl72", 32));
  EXPECT_FALSE(runs("deepep", "dgx-a100", 16));
  EXPECT_FALSE(runs("hybridep", "dgx-a100", 8));
  EXPECT_FALSE(runs("deepep", "aws-p5", 16));
  EXPECT_FALSE(runs("deepep", "gb200-nvl72", 32));
  EXPECT_FALSE(runs("deepep", "pcie-l40s", 8));
  EXPECT_FALSE(runs("deepep", "mi300x", 8));
}

TEST(Refusals, AFileInheritsItsBasesAndAddsItsOwn) {
  const Job job = job_with(windowed_ring_job + std::string("software={base: megatron, name: ours, refusals: {rings: "
                                                           "{when: ring, unless: tensor, because: it is broken}}}"));
  EXPECT_THAT(Refusals(job).reasons(job),
              ElementsAre("ours would refuse this job: it is broken.", HasSubstr("sliding windows")));
  const Job again = read_scenario(shipped(), {.text = scenario_json(shipped(), job).dump()}).job;
  EXPECT_EQ(again.software.refusals, job.software.refusals);

  // It is written over the default base, whose own rules must not come back.
  const Job other = job_with(windowed_ring_job + std::string("software={base: deepspeed, name: ours}"));
  EXPECT_EQ(read_scenario(shipped(), {.text = scenario_json(shipped(), other).dump()}).job.software.refusals,
            other.software.refusals);
}

TEST(Refusals, BadRulesAreExplained) {
  const auto error_with = [](const std::string& rules) {
    return input_error_of([&] { job_with("model=gpt2; software.refusals=" + rules); });
  };
  EXPECT_THAT(error_with("{mine: {when: [sink], because: no}}"), HasSubstr("did you mean 'sinks'?"));
  EXPECT_THAT(error_with("{mine: {when: [sinks]}}"), HasSubstr("because"));
  EXPECT_THAT(error_with("{windowed_rings: none}"), HasSubstr("did you mean 'windowed_ring'?"));
}

TEST(Refusals, WhereNoLayoutIsLeftTheErrorSaysWhy) {
  const Scenario scenario =
      scenario_with("model=mistral-7b-v0.1; gpus=8; workload={context: 32K, batch: 1}; software=ring-flash-attn");
  EXPECT_THAT(input_error_of([&] { predict_scenario(scenario); }), HasSubstr("its rings have no windows"));
}

TEST(Refusals, WhatTheUserSetIsKeptAndReported) {
  const Prediction prediction =
      predict_scenario(scenario_with("model=mistral-7b-v0.1; gpus=16; workload={context: 32K, batch: 1};"
                                     "software={chunked_loss: true, offload: [parameters]}"));
  EXPECT_TRUE(prediction.job.software.chunked_loss);
  EXPECT_THAT(prediction.refusals, ElementsAre(HasSubstr("it lacks chunked_loss"), HasSubstr("parameters in host")));
}

TEST(Refusals, AUsersFeaturesStillAllowShardedPipelines) {
  const auto has_pipeline = [](const std::string& more) {
    const Scenario scenario = scenario_with(
        "model=llama-3.1-8b; gpus=8; workload.context=4K; software={base: megatron, "
        "zero: 3, features: [pipeline, zero_3" +
        more + "]}");
    const Offer offer(scenario.job, scenario.pinned);
    return std::ranges::any_of(offer.plain(), [](const Candidate& plain) { return plain.layout.pipeline > 1; });
  };
  EXPECT_FALSE(has_pipeline(""));
  EXPECT_TRUE(has_pipeline(", pipeline_with_zero_2_or_3"));
}

TEST(Refusals, LeaveTensorRanksBeyondTheKvHeadsWhereNoRingRuns) {
  const auto widest_tensor = [](const std::string& model) {
    const Scenario scenario = scenario_with("gpus=32; workload.context=32K; model=" + model);
    const Offer offer(scenario.job, scenario.pinned);
    return std::ranges::max(offer.plain(), {}, [](const Candidate& plain) { return plain.layout.tensor; })
        .layout.tensor;
  };
  EXPECT_EQ(widest_tensor("qwen3-235b-a22b"), 8);  // 4 KV heads, and a node of 8
  EXPECT_EQ(widest_tensor("llama-3.1-70b"), 8);
  EXPECT_EQ(widest_tensor("gpt-oss-20b"), 32);  // 8 KV heads, and sinks
}

TEST(Refusals, RemediesAddNone) {
  // The logits are most of this job's memory.
  const std::string job = "model={base: llama-3.1-8b, layers: 2}; gpus=1; layout.data=1; workload.context=96K;";
  EXPECT_THAT(predict(job_with(job + "software=deepspeed")).remedies, Contains(HasSubstr("chunked_loss")));
  const Prediction megatron = predict(job_with(job));
  ASSERT_NE(megatron.verdict(), Verdict::fits);
  EXPECT_THAT(megatron.remedies, Not(Contains(HasSubstr("chunked_loss"))));

  // FSDP offloads the optimizer only with the parameters.
  const Plan plan = make_plan(scenario_with("model=llama-3.1-8b; software=torchtitan"), {{1}, 4096});
  EXPECT_THAT(plan.rows.front().remedies, ElementsAre("--set software.offload=[optimizer,parameters]"));
}

bool overlaps_with(const std::string& settings) {
  return predict_scenario(scenario_with("model={base: llama-3.1-70b, layers: 2}; software.recompute=full;" + settings))
      .job.software.overlap_tensor;
}

TEST(TensorOverlap, IsTurnedOffWhereMegatronRefusesIt) {
  // The last of 8 pieces starts 7/8 x 2 x 8,192 bytes a token in, which passes 2^31 at 149,797 tokens.
  EXPECT_TRUE(overlaps_with("gpus=8; layout.tensor=8; workload.context=149792"));
  EXPECT_FALSE(overlaps_with("gpus=8; layout.tensor=8; workload.context=149800"));
  EXPECT_TRUE(overlaps_with("gpus=16; layout={tensor: 8, ring: 2}; workload.context=149800"));
  EXPECT_FALSE(overlaps_with("gpus=16; layout.tensor=16; workload.context=8K"));
  EXPECT_TRUE(overlaps_with("gpus=16; layout.tensor=16; workload.context=8K; cluster=gb200-nvl72"));
  EXPECT_FALSE(overlaps_with("gpus=8; layout.tensor=8; workload.context=8K; software.sequence_parallel=false"));
}

TEST(TensorOverlap, IsTurnedOffWhereItsBuffersDoNotFit) {
  const std::string job =
      "model={base: llama-3.1-70b, layers: 2}; gpus=8; workload={context: 128K, batch: 1};"
      "software={zero: 1, recompute: full, headroom: 0, features: [tensor]};";
  const double buffer_bytes = 12 * 131072.0 * 8192 * 2;
  const double lean_bytes = memory_with(job + "layout.tensor=8; software.overlap_tensor=false").needed_bytes();
  for (const char* layout : {"", "layout.tensor=8"}) {
    for (const double room : {0.5, 1.5}) {
      Scenario scenario = scenario_with(job + layout);
      scenario.job.cluster.gpu.memory_bytes = lean_bytes + room * buffer_bytes;
      const Prediction prediction = predict_scenario(scenario);
      EXPECT_EQ(prediction.verdict(), Verdict::fits);
      EXPECT_EQ(prediction.job.software.overlap_tensor, room > 1) << layout;
    }
  }
}

TEST(TensorOverlap, StaysOnWhereTheUserSetIt) {
  const std::string job =
      "model=llama-3.1-70b; gpus=64; workload={context: 8K, batch: 1}; software.overlap_tensor=true;";
  EXPECT_THAT(predict_scenario(scenario_with(job + "layout={tensor: 16, ring: 4}")).refusals,
              ElementsAre(HasSubstr("one NVLink domain")));
  const Prediction searched = predict_scenario(scenario_with(job));
  EXPECT_TRUE(searched.job.software.overlap_tensor);
  EXPECT_LE(searched.job.layout.tensor, 8);
}

TEST(PipelineSends, OverlapInMegatronOnlyWithVirtualStages) {
  for (const int virtual_stages : {1, 2}) {
    const std::string job = fmt::format(
        "model=llama-3.1-8b; gpus=32; workload={{context: 8K, batch: 128}}; cluster.nic_bandwidth=25Gb/s;"
        "layout={{pipeline: 4, virtual_stages: {}}};",
        virtual_stages);
    const double blocking_s = seconds_with(job + "software.overlap_pipeline=false");
    const double overlapped_s = seconds_with(job + "software.overlap_pipeline=true");
    EXPECT_LT(overlapped_s, blocking_s);
    EXPECT_EQ(seconds_with(job), virtual_stages == 1 ? blocking_s : overlapped_s);
  }
}

TEST(Caveats, SayWhichLayersAReleaseLacks) {
  const auto caveats_with = [](const std::string& settings) {
    const Job job = job_with("gpus=8; workload.context=32K; layout.data=8;" + settings);
    EXPECT_THAT(Refusals(job).reasons(job), IsEmpty()) << settings;
    return caveats_of(job);
  };
  const std::string ring = "layout={ring: 8};";
  EXPECT_THAT(caveats_with("model=qwen3-next-80b-a3b"), IsEmpty());
  EXPECT_THAT(caveats_with(ring + "model=qwen3-next-80b-a3b"), ElementsAre(HasSubstr("release 0.18")));
  EXPECT_THAT(caveats_with(ring + "model=deepseek-v3.2"), ElementsAre(HasSubstr("release 0.19")));
  EXPECT_THAT(caveats_with(ring + "model=deepseek-v4-flash"),
              ElementsAre(HasSubstr("no compressed"), HasSubstr("hyper-connections")));
  EXPECT_THAT(caveats_with("model=glm-5; software=huggingface"), ElementsAre(HasSubstr("masks over every score")));
  EXPECT_THAT(caveats_with(ring + "model=llama-3.1-8b; cluster=mi300x"), ElementsAre(HasSubstr("ROCm")));
}

TEST(Caveats, AreNotedAndExcludeNothing) {
  const auto caveats_with = [](const std::string& settings) {
    const Job job = job_with("model=llama-3.1-8b; gpus=8; layout.ring=8; workload.context=16M;" + settings);
    EXPECT_TRUE(Refusals(job).allows(job));
    return caveats_of(job);
  };
  EXPECT_THAT(caveats_with(""), IsEmpty());
  EXPECT_THAT(caveats_with("workload.context=16777217"), ElementsAre(HasSubstr("rotary positions")));
  EXPECT_THAT(caveats_with("software.zero=3"), ElementsAre(HasSubstr("CUDA_DEVICE_MAX_CONNECTIONS")));
  EXPECT_THAT(caveats_with("software.zero=3; cluster=dgx-b200"), IsEmpty());
  EXPECT_THAT(caveats_with("software=torchtitan"), ElementsAre(HasSubstr("FlexAttention")));
}

}  // namespace
}  // namespace ringsim::test
