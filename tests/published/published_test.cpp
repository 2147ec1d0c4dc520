#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "sim/core/files.hpp"
#include "sim/core/quantile.hpp"
#include "tests/plan/jobs.hpp"
#include "tests/support/support.hpp"
#include "validation/compare/published_calibration.hpp"
#include "validation/compare/published_results.hpp"

namespace ringsim::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::vector<CaseResult> cases_of(const std::string& name, const std::string& table_start) {
  std::vector<PublishedSource> sources = published_sources(test::shipped(), {name});
  std::erase_if(sources.front().cases, [&](const PublishedCase& one) { return !one.table.starts_with(table_start); });
  return run_published(test::shipped(), sources, {}).sources.front().cases;
}

/// Expects every two layouts of a job that were measured over `margin` apart to be predicted in that order.
int expect_measured_order(const std::vector<CaseResult>& cases, double margin) {
  int pairs = 0;
  for (const CaseResult& quick : cases) {
    for (const CaseResult& slow : cases) {
      const Figure& quick_time = quick.figures.at(Reading::time);
      const Figure& slow_time = slow.figures.at(Reading::time);
      if (quick.published.job != slow.published.job || slow_time.measured <= (1 + margin) * quick_time.measured)
        continue;
      EXPECT_LT(quick_time.predicted, slow_time.predicted) << quick.published.origin << " " << slow.published.origin;
      ++pairs;
    }
  }
  return pairs;
}

double share_of(const Score& score) { return 1.0 * score.right / score.all; }

// Two quick sources; all of them take minutes.
TEST(PublishedRuns, ThreeRunsImproveThePredictionsOfTheirSourcesOthers) {
  const CalibratedSources results = calibrate_on_published(
      shipped(), published_sources(shipped(), {"longvila", "olmo_core", "sglang_pp_h20"}), {}, 3);
  ASSERT_EQ(results.sources.size(), 2);  // olmo_core has one run
  EXPECT_TRUE(results.beats_the_others());
  EXPECT_LT(results.mean.all.calibrated.range_width, results.mean.all.uncalibrated.range_width);
  EXPECT_GT(results.mean.all.calibrated.in_range, 0.7);
}

// One test, since each runs in a process of its own and the whole suite takes a quarter of a minute.
TEST(PublishedRuns, NoSourceIsWorseThanRecordedAndTheStatedRangesHold) {
  const PublishedResults results = run_published(test::shipped(), published_sources(test::shipped(), {}), {});
  EXPECT_THAT(results.regressions, IsEmpty());
  for (const SourceResult& source : results.sources) {
    for (const auto& [quantity, summary] : source.errors) {
      EXPECT_TRUE(source.source.recorded.contains(name_of(quantity))) << source.source.name;
    }
    for (const CaseResult& one : source.cases) {
      if (source.source.first_error || !one.figures.contains(Reading::time)) continue;
      EXPECT_THAT(beyond_validation(one.prediction.job), IsEmpty()) << one.published.origin;
    }
  }
  for (const auto& [kind, result] : results.classes) {
    EXPECT_LE(error_range(kind).low, result.drawn.low + recorded_slack) << name_of(kind);
    EXPECT_GE(error_range(kind).high, result.drawn.high - recorded_slack) << name_of(kind);
  }
  for (const Score& score : {results.in_stated_range, results.in_others_range})
    EXPECT_NEAR(share_of(score), 0.83, 0.05);
  EXPECT_GE(share_of(results.rankings), 0.9);
}

// The H800s' forward zigzag misses the target of 15%, as docs/validation.md says.
TEST(PublishedRuns, RingFlashAttentionComesOutInOrderAndAllButOneWithinFifteenPercent) {
  const std::vector<CaseResult> cases = cases_of("ring_flash_attention", "batch api");
  EXPECT_EQ(expect_measured_order(cases, 0), 12);
  const auto count_over = [&](double error) {
    return std::ranges::count_if(
        cases, [&](const CaseResult& one) { return std::abs(one.figures.at(Reading::time).error()) > error; });
  };
  EXPECT_LE(count_over(0.15), 1);
  EXPECT_EQ(count_over(0.2), 0);
}

TEST(PublishedRuns, PrefillPicksTheExchangeThatMetaMeasuredFaster) {
  const std::vector<CaseResult> cases = cases_of("meta_cp_inference", "Table 4");
  EXPECT_EQ(expect_measured_order(cases, 0.05), 11);
  std::vector<double> errors;
  errors.reserve(cases.size());
  for (const CaseResult& one : cases) errors.push_back(std::abs(one.figures.at(Reading::time).error()));
  EXPECT_LE(quantile(errors, 0.5), 0.1);
}

TEST(PublishedRuns, PrefillOnH20sIsWithinFifteenPercentAndCountsAsValidated) {
  const std::vector<CaseResult> cases = cases_of("sglang_pp_h20", "");
  EXPECT_EQ(cases.size(), 7);
  for (const CaseResult& one : cases) {
    EXPECT_NEAR(one.figures.at(Reading::time).error(), 0, 0.15) << one.published.origin;
    EXPECT_THAT(beyond_validation(one.prediction.job), IsEmpty()) << one.published.origin;
  }
}

TEST(PublishedRuns, StripingGainsMoreOnLongerSequencesAndLargerRings) {
  const std::vector<CaseResult> cases = cases_of("striped_attention", "1B on A100");
  const auto gain = [](const CaseResult& one) { return one.figures.at(Reading::speedup).predicted; };
  int pairs = 0;
  for (const CaseResult& small : cases) {
    for (const CaseResult& large : cases) {
      const Job& from = small.prediction.job;
      const Job& to = large.prediction.job;
      const bool is_longer = from.layout.ring == to.layout.ring && from.workload.context < to.workload.context;
      const bool is_wider = from.layout.ring < to.layout.ring &&
                            from.workload.context / from.layout.ring == to.workload.context / to.layout.ring;
      // At 4K tokens a GPU the paper's own gain does not rise with the ring.
      const bool rises =
          large.figures.at(Reading::speedup).measured > small.figures.at(Reading::speedup).measured + 0.02;
      if (from.layout.tensor != to.layout.tensor || !(is_longer || is_wider) || !rises) continue;
      EXPECT_LT(gain(small), gain(large)) << small.published.origin << " " << large.published.origin;
      ++pairs;
    }
  }
  EXPECT_GT(pairs, 50);
}

// Table 2 of arXiv 2310.01889, with the paper's own one-way bandwidths. It rounds to a hundred tokens.
TEST(PublishedRuns, RingAttentionsMinimalBlocksHideTheTransfer) {
  for (const auto& [gpu, bandwidth, block] : {std::tuple{"a100", "300GB/s", 1000.0},
                                              {"a100", "12.5GB/s", 24'500.0},
                                              {"tpu-v3", "112GB/s", 1100.0},
                                              {"tpu-v4", "268GB/s", 1000.0},
                                              {"tpu-v5e", "186GB/s", 1100.0}}) {
    const Job job =
        job_with(std::string("model={heads: 32, head_dim: 128}; software=ideal; gpus=8; layout.ring=8; ") +
                 "workload={kind: attention, mask: none, context: 64K}; cluster=dgx-a100; cluster.gpu=" + gpu +
                 "; cluster.nvlink_bandwidth=" + bandwidth);
    EXPECT_NEAR(predict(job).ring_hidden_from_tokens.value_or(0), block, 0.06 * block) << gpu << " " << bandwidth;
  }
}

TEST(PublishedRuns, NaturalRoutingCostsQwen3NineToTwentyFivePercentAndLessAtLongerContext) {
  const auto cost_at = [](const std::string& settings) {
    const std::string job =
        "model=qwen3-235b-a22b; gpus=256; layout={tensor: 2, pipeline: 8, virtual_stages: 4, expert: 32}; " + settings;
    return seconds_with(job) / seconds_with(job + "; workload.routing=balanced") - 1;
  };
  const double at_4k = cost_at("workload={context: 4K, batch: 2048}");
  const double at_128k = cost_at("workload={context: 128K, batch: 64}; layout.tensor=4; layout.ring=8");
  EXPECT_LE(at_4k, 0.25);
  EXPECT_LT(at_128k, at_4k);
  EXPECT_GE(at_128k, 0.09);
}

// Eight heads of 128 over 8,192 tokens without a mask are 4 x 8 x 128 x 8192^2 FLOPs, or 1 ms at this peak.
constexpr const char* handmade_source = R"(format_version: 1
citation: made by hand
recorded: {time: 0.1}
set:
  model: {heads: 8, head_dim: 128}
  cluster: {base: dgx-h100, gpu: {base: h100, peak_flops: 274.877906944TFLOP/s}}
  gpus: 1
  workload: {kind: attention, context: 8K, mask: none, backward: false}
  layout.ring: 1
  software: ideal
tables:
  - title: one job
    same_job: [gpus]
    columns: [gpus, workload.batch, time]
    rows:
      - [1, 1, 2ms]
      - [1, 2, 1.6ms]
      - [1, 4, 4ms]
  - title: a mean
    mean_over: [{workload.batch: 1}, {workload.batch: 5}]
    columns: [time, allocated]
    rows: [[3ms, ~]]
  - title: a gain
    baseline: {workload.batch: 3}
    columns: [speedup]
    rows: [[2]]
)";

TEST(PublishedSuite, SumsUpErrorsAsWorkedOutByHand) {
  const Scratch scratch;
  const PublishedResults results =
      run_published(test::shipped(), {read_published_source(scratch.write("own.yaml", handmade_source))}, {});
  // The errors are -50%, +25%, 0 and 0.
  const ErrorSummary& time = results.sources.front().errors.at(Quantity::time);
  EXPECT_EQ(time.cases, 4);
  EXPECT_NEAR(time.median, 0.125, 1e-9);
  EXPECT_NEAR(time.percentile_90, 0.425, 1e-9);
  EXPECT_NEAR(time.bias, 0, 1e-9);
  EXPECT_NEAR(results.means.of_rule, 1 / 0.45 - 1, 1e-9);
  EXPECT_NEAR(results.pooled.at(Quantity::speedup).bias, 0.5, 1e-9);
  EXPECT_EQ(results.rankings.all, 1);
  EXPECT_EQ(results.rankings.right, 0);
  EXPECT_THAT(results.regressions, testing::ElementsAre(HasSubstr("12.5%, against a recorded 10.0%")));
}

TEST(PublishedSuite, PredictsASourceAgainWithTheConstantsThatTheOthersGive) {
  const Scratch scratch;
  // Twice the peak halves each time, so the errors become -75%, -37.5%, -50% and -50%.
  const std::string refit = "refit: {h100: {cluster.gpu.peak_flops: 549.755813888TFLOP/s}, megatron: {gpus: many}}\n";
  const PublishedResults results =
      run_published(test::shipped(), {read_published_source(scratch.write("own.yaml", handmade_source + refit))}, {});
  EXPECT_NEAR(results.means.of.at(Quantity::time), 0.125, 1e-9);
  EXPECT_NEAR(results.means.of_left_out_time, 0.5, 1e-9);
  EXPECT_NEAR(results.means.left_out_bias, -0.5, 1e-9);
  EXPECT_EQ(results.in_others_range.all, 0);
}

TEST(PublishedSuite, JudgesARunByTheRangeOfTheOtherPublishers) {
  std::vector<UnseenRun> runs;
  const auto add = [&](const char* source, const char* publisher, JobClass kind, double ratio) {
    runs.push_back({source, publisher, kind, {1, ratio}});
  };
  add("a", "a", JobClass::ring_training, 1);
  add("b", "b", JobClass::ring_training, 1.1);
  add("c", "c", JobClass::ring_training, 1.2);
  add("d", "d", JobClass::ring_training, 2);
  add("d2", "d", JobClass::ring_training, 2);
  add("e", "e", JobClass::decode, 1.15);
  runs.push_back({"f", "f", JobClass::prefill, {1, 9}, false});  // outside validation, so it widens nothing
  const std::map<JobClass, ClassResult> classes = class_results(runs);
  const ClassResult& rings = classes.at(JobClass::ring_training);
  EXPECT_THAT(rings.drawn, testing::FieldsAre(1, 2));
  EXPECT_THAT(rings.in_others_range, testing::FieldsAre(3, 5));  // d's sources cannot vouch for each other
  EXPECT_NEAR(rings.mean_median, (0 + 0.1 / 1.1 + 0.2 / 1.2 + 0.5 + 0.5) / 5, 1e-12);
  EXPECT_THAT(classes.at(JobClass::decode).drawn, testing::FieldsAre(1, 2));  // one source is too few for its own
}

// Llama 8B whole on each GPU holds 18 bytes a parameter, or 134.6 GiB, and 16 tokens add next to nothing.
constexpr const char* handmade_memory = R"(format_version: 1
citation: made by hand
recorded: {wrong_verdicts: 1}
set:
  model: llama-3.1-8b
  gpus: 2
  workload.context: 16
  software: {base: ideal, zero: 0, headroom: 0.1, runtime_reserve: 10GiB}
tables:
  - title: verdicts
    columns: [cluster.gpu, fits]
    rows:
      - [{base: h100, memory: 200GiB}, true]
      - [{base: h100, memory: 150GiB}, true]
      - [{base: h100, memory: 100GiB}, true]
      - [{base: h100, memory: 200GiB}, false]
      - [{base: h100, memory: 150GiB}, false]
      - [{base: h100, memory: 100GiB}, false]
  - title: peaks
    set: {cluster.gpu: {base: h100, memory: 400GiB}}
    columns: [workload.context, first_step, allocated, used]
    rows:
      - [16, false, 100GiB, 100GiB]
      - [16, true, 100GiB, ~]
      - [32K, false, 100GiB, ~]
      - [32K, true, 100GiB, ~]
)";

TEST(PublishedSuite, CountsVerdictsAndComparesEachPeakWithItsOwnKind) {
  const Scratch scratch;
  const PublishedResults results =
      run_published(test::shipped(), {read_published_source(scratch.write("own.yaml", handmade_memory))}, {});
  EXPECT_THAT(results.verdicts.at(Fate::ran), testing::ElementsAre(5, 1, 1));
  EXPECT_THAT(results.verdicts.at(Fate::out_of_memory), testing::ElementsAre(1, 1, 1));
  EXPECT_EQ(results.fitted.right, 6);
  EXPECT_THAT(results.regressions, testing::ElementsAre("own: 2 verdicts are wrong, against a recorded 1"));
  EXPECT_EQ(results.out_of_memory.right, 2);
  EXPECT_EQ(results.peaks.at(Reading::allocated).cases, 4);
  const auto predicted = [&](int row, Reading reading) {
    return results.sources.front().cases[6 + row].figures.at(reading).predicted;
  };
  EXPECT_NEAR(predicted(0, Reading::allocated) / (18 * llama_parameters), 1, 0.02);
  EXPECT_NEAR(predicted(0, Reading::used) / (18 * llama_parameters + 10.0 * (1 << 30)), 1, 0.02);
  // A first step peaks in its update, unless its activations outweigh the moments.
  EXPECT_NEAR(predicted(1, Reading::allocated) / (18 * llama_parameters), 1, 0.02);
  EXPECT_NEAR(predicted(2, Reading::allocated) - predicted(3, Reading::allocated), 8 * llama_parameters, 1e3);
}

TEST(PublishedSuite, NamesTheLineOfABadRow) {
  const Scratch scratch;
  const auto error_with = [&](const std::string& row) {
    const auto file =
        scratch.write("own.yaml", handmade_source + ("  - {title: bad, columns: [gpus, time], rows: [" + row + "]}\n"));
    return input_error_of([&] { run_published(test::shipped(), {read_published_source(file)}, {}); });
  };
  for (const char* row : {"[1]", "[1, 5]", "[1, 0s]", "[many, 5s]"})
    EXPECT_THAT(error_with(row), HasSubstr("own.yaml:27")) << row;
}

TEST(PublishedSuite, RunsFromAnInstalledTreeAndFailsWhenASourceWorsens) {
  const Scratch scratch;
  const std::string bin = bin_dir().string();
  ASSERT_EQ(
      shell("mkdir bin && cp '" + bin + "/ringsim' bin && cp -rL '" + bin + "/../share' .", scratch.path()).status, 0);
  const std::string command = "bin/ringsim validate --published --source llama3_paper";
  const Outcome fine = shell(command + " --html page.html --plot plot.svg", scratch.path());
  EXPECT_EQ(fine.status, 0) << fine.err;
  EXPECT_THAT(fine.out, HasSubstr("45% rule"));
  EXPECT_THAT(read_text_file(scratch.path() / "page.html"),
              testing::AllOf(HasSubstr("Predicted against measured"), HasSubstr("2407.21783")));
  EXPECT_THAT(read_text_file(scratch.path() / "plot.svg"), HasSubstr(">llama3_paper</text>"));
  const Outcome worse = shell(command + " --set software.recompute=full", scratch.path());
  EXPECT_EQ(worse.status, 1);
  EXPECT_THAT(worse.out, HasSubstr("Worse: llama3_paper"));
  EXPECT_THAT(shell(command + "s", scratch.path()).err, HasSubstr("did you mean 'llama3_paper'"));
  EXPECT_EQ(shell(command + " --gpus 8", scratch.path()).status, 2);
}

TEST(Trust, RunGivesARangeAndSaysWhatWasNeverValidated) {
  const std::string run = "ringsim run --gpus 8 --context 8K --set layout.tensor=8 --model ";
  const std::string usual = shell(run + "llama-3.1-8b").out;
  EXPECT_THAT(usual, HasSubstr("Expect "));
  EXPECT_THAT(usual, Not(HasSubstr("Outside what was validated")));
  EXPECT_THAT(shell(run + "mamba2-370m --cluster pcie-l40s").out, HasSubstr("validated: the GPU l40s, Mamba layers."));
  EXPECT_THAT(shell(run + "llama-3.1-8b --cluster mi355x --set workload.precision=fp4").out,
              HasSubstr("validated: a node without NVSwitches, RCCL, fp4 products."));
  EXPECT_THAT(shell(run + "llama-3.1-8b --set software=ideal").out, Not(HasSubstr("Expect ")));
}

}  // namespace
}  // namespace ringsim::test
