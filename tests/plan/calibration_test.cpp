#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <random>

#include "sim/plan/compare/comparison.hpp"
#include "sim/plan/search/candidates.hpp"
#include "sim/predict/advice/run_distance.hpp"
#include "sim/predict/run_calibration.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

const std::string short_llama = "model={base: llama-3.1-8b, layers: 4}; ";
const std::string one_node_job = short_llama + "gpus=8; workload={context: 32K, batch: 16}; layout.tensor=2; ";

TimeRatios ratios_with(std::initializer_list<std::pair<Constant, double>> changed) {
  TimeRatios ratios;
  for (const auto& [constant, ratio] : changed) ratios[constant] = ratio;
  return ratios;
}

double seconds_at_ratio(const std::string& settings, Constant constant, double ratio) {
  return predict(with_ratios(job_with(settings), ratios_with({{constant, ratio}}))).step_s;
}

MeasuredJob run_taking(const std::string& settings, double times_its_prediction) {
  const Prediction prediction = predict(job_with(settings));
  return {settings, prediction, {times_its_prediction * prediction.step_s}};
}

Job calibrated_job(const std::string& settings, const RunCalibration& fit) {
  Job job = job_with(settings);
  job.calibration = fit.calibration;
  return job;
}

double correction_of(const std::string& settings, const RunCalibration& fit) {
  return predict(calibrated_job(settings, fit)).step_s / seconds_with(settings);
}

TEST(TimeRatios, ActAsTheKeysThatTheyScale) {
  const std::string hosted =
      "model=gpt2; gpus=4; workload.context=1K; layout.ring=4; software.ring_step_host_time=0s; ";
  EXPECT_NEAR(seconds_at_ratio(hosted + "software.launch_time=10us; software.call_time=100us", Constant::host, 3),
              seconds_with(hosted + "software.launch_time=30us; software.call_time=300us"), 1e-9);
  EXPECT_NEAR(seconds_at_ratio(one_node_job + "software.step_stall=30ms", Constant::stalls, 4),
              seconds_with(one_node_job + "software.step_stall=120ms"), 1e-9);
  const std::string offloaded = one_node_job + "software={base: deepspeed, zero: 3, offload: [optimizer]}; ";
  EXPECT_NEAR(seconds_at_ratio(offloaded + "cluster.host_bandwidth=20GB/s; software.host_update_bandwidth=40GB/s",
                               Constant::offload, 2),
              seconds_with(offloaded + "cluster.host_bandwidth=10GB/s; software.host_update_bandwidth=20GB/s"), 1e-9);
}

TEST(TimeRatios, ScaleTheirOwnPartOfALoneGpusStep) {
  const Job job = job_with(short_llama + "gpus=1; workload.context=32K; layout.tensor=1; software.call_time=0s");
  const TimeParts usual = predict(job).time;
  const TimeParts slowed =
      predict(with_ratios(job, ratios_with({{Constant::kernels, 1.5}, {Constant::attention, 2}}))).time;
  EXPECT_NEAR(slowed[TimePart::attention], 3 * usual[TimePart::attention], 1e-9);
  EXPECT_NEAR(slowed[TimePart::compute], 1.5 * usual[TimePart::compute], 1e-9);
}

TEST(TimeRatios, StopAtThePeakRateAndTheLinksRating) {
  TimeRatios fastest;
  fastest.values.fill(least_time_ratio);
  const Machine machine(with_ratios(job_with(short_llama + "gpus=16; workload.context=8K"), fastest));
  constexpr double side = 8192;
  EXPECT_DOUBLE_EQ(machine.kernels().time(GemmShape{8192, 8192, 8192}).seconds,
                   2 * side * side * side / h100_flops_per_s);
  for (const auto& [peer, bytes_per_s] : {std::pair(1, 450e9), std::pair(8, 50e9)}) {
    const LinkLoads flow = machine.transfers().collective(Collective::sendrecv, std::array{0, peer});
    EXPECT_NEAR(machine.transfers().unshared_seconds(flow.shape, 1e10) * bytes_per_s, 1e10, 1e7) << peer;
  }
}

TEST(TimeRatios, LeaveTheSearchsFloorsBelowEveryStep) {
  std::mt19937 random(5);
  int compared = 0;
  for (const char* settings :
       {"model=gpt2; gpus=16; workload.context=1K",
        "model={base: mixtral-8x7b, layers: 4}; gpus=16; workload.context=16K",
        "model={base: llama-3.1-8b, layers: 4}; gpus=16; workload={kind: prefill, context: 64K}"}) {
    for (int draw = 0; draw < 4; ++draw) {
      TimeRatios ratios;
      for (double& ratio : ratios.values) ratio = std::array{0.1, 0.7, 1.5, 4.0}[random() % 4];
      const Scenario scenario = scenario_with(settings);
      const std::int64_t context = scenario.job.workload.context;
      Candidates candidates(with_ratios(scenario.job, ratios), scenario.pinned);
      for (int pick = 0; pick < 8; ++pick) {
        const Candidate plain = candidates.plain()[random() % candidates.plain().size()];
        const double floor_s = candidates.layer_times().floor_seconds(plain, context);
        const std::optional<Partition> partition = candidates.select(plain, context);
        if (!partition) continue;
        const double step_s = candidates.seconds(*partition, Depth::typical_ranks) * (1 + 1e-9);
        EXPECT_LE(floor_s * partition->batch, step_s) << settings;
        EXPECT_LE(candidates.seconds(*partition, Depth::sketch) + candidates.least_stall_seconds(), step_s) << settings;
        ++compared;
      }
    }
  }
  EXPECT_GT(compared, 40);
}

TEST(TimeRatios, ChangeWhatTheSearchChooses) {
  Scenario scenario = scenario_with("model=llama-3.1-8b; gpus=8; workload={context: 64K, batch: 8}");
  const Job usual = predict_scenario(scenario).job;
  const TimeRatios slow_scale_up = ratios_with({{Constant::scale_up, 40}});
  scenario.job = with_ratios(scenario.job, slow_scale_up);
  EXPECT_LT(predict_scenario(scenario).step_s, 0.9 * predict(with_ratios(usual, slow_scale_up)).step_s);
}

TEST(RunCalibration, RecoversTheConstantsThatMadeItsRuns) {
  const TimeRatios truth =
      ratios_with({{Constant::attention, 1.15}, {Constant::network, 1.6}, {Constant::stalls, 2.5}});
  const auto true_seconds = [&](const std::string& settings) {
    return predict(with_ratios(job_with(settings), truth)).step_s;
  };
  std::vector<MeasuredJob> runs;
  for (const char* sizes : {"gpus=8; workload.batch=8", "gpus=1; workload.batch=1"}) {
    for (const char* context : {"4K", "16K", "512K", "1M"})
      runs.push_back(
          run_taking(fmt::format("{}{}; layout.tensor=1; workload.context={}", short_llama, sizes, context), 1));
  }
  for (const char* context : {"32K", "64K", "128K"}) {
    runs.push_back(run_taking(
        short_llama + "gpus=16; cluster.nic_bandwidth=25Gb/s; layout.ring=16; workload.context=" + context, 1));
  }
  for (MeasuredJob& run : runs) run.measured.step_s = true_seconds(run.name);
  const RunCalibration fit = calibrate_on_runs(runs);
  const TimeRatios& found = fit.fits.front().ratios;
  EXPECT_NEAR(found[Constant::attention] * found[Constant::kernels], 1.15, 0.03);
  EXPECT_NEAR(found[Constant::network], 1.6, 0.1);
  EXPECT_NEAR(found[Constant::stalls], 2.5, 0.4);
  for (const Constant constant : {Constant::network, Constant::stalls})
    EXPECT_LT(fit.fits.front().widths[constant], prior_width(constant) / 2);
  const std::string unseen = short_llama + "gpus=64; workload.context=2M; layout={tensor: 4, ring: 16}";
  EXPECT_NEAR(predict(calibrated_job(unseen, fit)).step_s / true_seconds(unseen), 1, 0.03);
}

TEST(RunCalibration, LeavesTheDefaultsWhereRunsAgreeWithThem) {
  const RunCalibration fit = calibrate_on_runs({run_taking(one_node_job, 1), run_taking(one_node_job + "gpus=16", 1)});
  EXPECT_EQ(fit.fits.front().ratios.values, TimeRatios().values);
}

TEST(RunCalibration, MovesOnlyWhatARunCanSee) {
  const FittedSetup fit = calibrate_on_runs({run_taking(one_node_job, 1.025)}).fits.front();
  EXPECT_GT(fit.ratios[Constant::kernels], 1.005);
  for (const Constant unseen : {Constant::network, Constant::offload}) {
    EXPECT_EQ(fit.ratios[unseen], 1);
    EXPECT_DOUBLE_EQ(fit.widths[unseen], prior_width(unseen));
  }
}

TEST(RunCalibration, TakesALoneRunsGapAsAPlainFactorWould) {
  const std::string unlike = short_llama + "gpus=16; workload={context: 256K, batch: 2}; layout={tensor: 4, ring: 4}";
  for (const double gap : {0.85, 1.1, 1.3, 2.0, 3.0, 10.0}) {
    const RunCalibration fit = calibrate_on_runs({run_taking(one_node_job, gap)});
    EXPECT_NEAR(correction_of(one_node_job, fit) / gap, 1, 0.015) << gap;
    EXPECT_NEAR(correction_of(unlike, fit) / gap, 1, 0.03) << gap;
  }
}

TEST(RunCalibration, FindsTheOneCauseThatThreeRunsShow) {
  const auto ring_of = [](int gpus, const char* context) {
    return fmt::format("{0}gpus={1}; layout.ring={1}; workload.context={2}; ", short_llama, gpus, context);
  };
  for (const auto& [truth, constant] : {std::pair("cluster.nic_bandwidth=25Gb/s", Constant::network),
                                        std::pair("software.step_stall=400ms", Constant::stalls)}) {
    std::vector<MeasuredJob> runs;
    for (const std::string& settings : {one_node_job, ring_of(16, "64K"), ring_of(16, "128K")}) {
      runs.push_back(run_taking(settings, 1));
      runs.back().measured.step_s = seconds_with(settings + truth);
    }
    const RunCalibration fit = calibrate_on_runs(runs);
    EXPECT_EQ(fit.fits.front().cause.constant, constant) << truth;
    const std::string unseen = ring_of(32, "256K");
    EXPECT_NEAR(predict(calibrated_job(unseen, fit)).step_s / seconds_with(unseen + truth), 1, 0.1) << truth;
  }
}

TEST(RunCalibration, FollowsSlowRunsThatAgreeAndNotTheOneThatIsSlowerStill) {
  const RunCalibration fit =
      calibrate_on_runs({run_taking(one_node_job, 1.6), run_taking(one_node_job + "workload.context=16K", 1.6),
                         run_taking(one_node_job + "workload.context=24K", 4)});
  EXPECT_NEAR(correction_of(one_node_job, fit), 1.6, 0.05);
  EXPECT_FALSE(is_explained(fit.runs.back().fitted));
}

TEST(RunCalibration, GivesAnOutlierLittleWeightAndARangeThatHoldsIt) {
  const std::string odd = one_node_job + "layout.tensor=4";
  const RunCalibration fit = calibrate_on_runs(
      {run_taking(one_node_job, 1), run_taking(one_node_job + "workload.context=16K", 1), run_taking(odd, 1.8)});
  EXPECT_NEAR(correction_of(one_node_job, fit), 1, 0.015);
  EXPECT_FALSE(is_explained(fit.runs.back().fitted));
  const Prediction at_outlier = predict(calibrated_job(odd, fit));
  EXPECT_THAT(at_outlier.notes, Contains(HasSubstr("does not explain that run")));
  EXPECT_GT(likely_seconds(at_outlier.job, at_outlier.step_s)->back(), 1.8 * seconds_with(odd));
  EXPECT_LT(likely_seconds(calibrated_job(one_node_job, fit), 1)->back(), 1.06);
  for (const double gap : {0.1, 1000.0}) {
    const RunCalibration lone = calibrate_on_runs({run_taking(one_node_job, gap)});
    EXPECT_FALSE(lone.explains_a_run()) << gap;
    const auto [least, most] = *likely_seconds(calibrated_job(one_node_job, lone), correction_of(one_node_job, lone));
    EXPECT_THAT(gap, testing::AllOf(testing::Gt(least), testing::Lt(most)));
  }
}

TEST(RunCalibration, CarriesLessOverToEachThingThatChangesAndKeepsPlatformsApart) {
  const std::string elsewhere = one_node_job + "cluster=dgx-b200; ";
  const std::string unlike = elsewhere + "software=torchtitan";
  const RunCalibration one = calibrate_on_runs({run_taking(one_node_job, 1.4)});
  EXPECT_LT(correction_of(elsewhere, one), 1.25);
  EXPECT_LT(correction_of(unlike, one), correction_of(elsewhere, one));
  EXPECT_GT(correction_of(unlike, one), 1);
  EXPECT_THAT(predict(calibrated_job(unlike, one)).notes, Contains(HasSubstr("carries over")));
  EXPECT_EQ(correction_of(one_node_job + "software=ideal", one), 1);

  const RunCalibration both = calibrate_on_runs({run_taking(one_node_job, 1.4), run_taking(unlike, 1)});
  EXPECT_NEAR(correction_of(one_node_job, both), 1.4, 0.045);
  EXPECT_NEAR(correction_of(unlike, both), 1, 0.03);
}

TEST(CalibratedRange, IsNarrowAtARunAndWidensToTheUncalibratedOne) {
  const RunCalibration fit = calibrate_on_runs({run_taking(one_node_job, 1)});
  std::string settings = one_node_job;
  std::array<double, 2> range = *likely_seconds(calibrated_job(settings, fit), 1);
  EXPECT_LT(range.back() / range.front(), 1.11);
  for (const char* further : {"workload.context=128K; ", "gpus=32; ", "layout.pipeline=2; ", "model=qwen3-32b; ",
                              "cluster=dgx-b200; ", "software=torchtitan; "}) {
    const std::array<double, 2> nearer =
        std::exchange(range, *likely_seconds(calibrated_job(settings += further, fit), 1));
    EXPECT_LE(range.front(), nearer.front()) << further;
    EXPECT_GE(range.back(), nearer.back()) << further;
  }
  EXPECT_THAT(range, testing::Pointwise(testing::DoubleEq(), *likely_seconds(job_with(settings), 1)));
}

TEST(CalibratedRange, SoonHoldsTheUncalibratedTimeWhereOneRunWasFarSlower) {
  const RunCalibration fit = calibrate_on_runs({run_taking(one_node_job, 2.5)});
  EXPECT_GT(likely_seconds(calibrated_job(one_node_job, fit), 1)->front(), 0.94);
  const std::string longer = one_node_job + "workload.context=256K";
  const Prediction away = predict(calibrated_job(longer, fit));
  EXPECT_LT(likely_seconds(away.job, away.step_s)->front(), seconds_with(longer));
  EXPECT_THAT(away.notes, Contains(HasSubstr("took 2.50 times its uncalibrated prediction")));
}

TEST(CalibratedRange, LiftsOnlyTheDoubtsThatANearRunHad) {
  const std::string lora = one_node_job + "software.lora_rank=8; ";
  const RunCalibration fit = calibrate_on_runs({run_taking(lora, 1)});
  EXPECT_THAT(beyond_validation(calibrated_job(lora, fit)), testing::IsEmpty());
  EXPECT_THAT(beyond_validation(calibrated_job(lora + "cluster=dgx-b200", fit)), Contains("LoRA"));
  EXPECT_THAT(beyond_validation(calibrated_job(lora + "software.optimizer=muon", fit)), Contains("Muon"));
  EXPECT_THAT(beyond_validation(calibrated_job(lora, calibrate_on_runs({run_taking(lora, 1000)}))), Contains("LoRA"));
}

TEST(CalibratedScenario, ReadsBackToTheSamePredictionWhateverChangedAfterTheFit) {
  const RunCalibration fit = calibrate_on_runs({run_taking(one_node_job, 1.2)});
  for (const char* change : {"", "cluster=dgx-b200", "cluster.name=ours", "cluster.gpu={base: h200, name: mine}",
                             "software=torchtitan", "model=gpt2", "workload.precision=fp8"}) {
    const Prediction first = predict(calibrated_job(one_node_job + change, fit));
    const Prediction again =
        predict(read_scenario(shipped(), {.text = scenario_json(shipped(), first.job).dump()}).job);
    EXPECT_EQ(again.step_s, first.step_s) << change;
    EXPECT_EQ(likely_seconds(again.job, 1), likely_seconds(first.job, 1)) << change;
    EXPECT_GT(first.step_s, seconds_with(one_node_job + change)) << change;
  }
}

TEST(CalibratedScenario, IsACauseOfItsOwnInAComparison) {
  const Scenario plain = scenario_with(one_node_job);
  Scenario calibrated = plain;
  calibrated.job.calibration = calibrate_on_runs({run_taking(one_node_job, 1.2)}).calibration;
  const Difference difference =
      compare(shipped(), {{"plain", plain}, {"calibrated", calibrated}}, {}).cases.back().difference;
  ASSERT_EQ(difference.causes.size(), 1);
  EXPECT_EQ(difference.causes.front().name, "calibration");
  EXPECT_NEAR(difference.causes.front().seconds / seconds_with(one_node_job), 0.2, 0.04);
}

}  // namespace
}  // namespace ringsim::test
