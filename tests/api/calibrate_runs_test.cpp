#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "ringsim/ringsim.hpp"
#include "sim/core/files.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class CalibrateRuns : public testing::Test {
 protected:
  CalibrateRuns() {
    scratch.write("plain.yaml", job);
    measured_s = 1.2 * json("run plain.yaml").at("step_time_s").get<double>();
    scratch.write("job.yaml", fmt::format("{}measured: {{step_time: {}s, peak_memory: 70GiB}}\n", job, measured_s));
  }

  Outcome ringsim(const std::string& words) const { return shell("ringsim " + words, scratch.path()); }
  nlohmann::json json(const std::string& words) const { return nlohmann::json::parse(ringsim(words + " --json").out); }
  std::string error_of(const std::string& words) const {
    const Outcome outcome = ringsim(words);
    EXPECT_EQ(outcome.status, 2) << words;
    return outcome.err;
  }
  std::string text_of(const std::string& file) const { return read_text_file(scratch.path() / file); }

  const std::string job = "model: llama-3.1-8b\ngpus: 8\nworkload: {context: 16K, batch: 8}\nlayout: {tensor: 4}\n";
  const std::filesystem::path old_file = source_dir() / "tests/api/fixtures/calibration-0.1.0.yaml";
  Scratch scratch;
  double measured_s = 0;
};

TEST_F(CalibrateRuns, WritesAFileThatEveryCommandAppliesOnce) {
  const Outcome fitted = ringsim("calibrate runs job.yaml -o fit.yaml");
  ASSERT_EQ(fitted.status, 0) << fitted.err;
  EXPECT_THAT(fitted.out, HasSubstr("not seen in these runs"));
  EXPECT_THAT(fitted.out, HasSubstr("allocated memory is off by"));
  EXPECT_THAT(text_of("fit.yaml"), Not(HasSubstr("job.yaml")));

  const nlohmann::json step = json("run plain.yaml --calibration fit.yaml --tokens 1B");
  const double step_s = step.at("step_time_s");
  EXPECT_NEAR(step_s / measured_s, 1, 0.03);
  EXPECT_EQ(step.at("calibration").at("closeness"), 1);
  EXPECT_LT(step.at("budget").at("days_range")[1], 1.09 * step.at("budget").at("days").get<double>());

  std::filesystem::create_directory(scratch.path() / "below");
  scratch.write("below/named.yaml", job + "calibration: ../fit.yaml\n");
  scratch.write("resolved.json", step.at("scenario").dump());
  for (const char* words : {"run below/named.yaml", "run resolved.json", "run resolved.json --calibration fit.yaml",
                            "run plain.yaml --set calibration=fit.yaml --cluster dgx-h100"})
    EXPECT_EQ(json(words).at("step_time_s"), step_s) << words;
  EXPECT_EQ(json("sweep below/named.yaml --vary gpus=8,16").at("rows")[0].at("step_time_s"), step_s);
  EXPECT_EQ(json("plan below/named.yaml --gpus 8 --context 16K").at("rows")[0].at("step_time_s"), step_s);
  EXPECT_NEAR(json("run below/named.yaml --set calibration=null").at("step_time_s"), measured_s / 1.2, 1e-9);
}

TEST_F(CalibrateRuns, StartsFromTheDefaultsAgainAndAgreesWithTheLibrary) {
  scratch.write("job.yaml", text_of("job.yaml") + "calibration: fit.yaml\n");
  ASSERT_EQ(ringsim("calibrate runs job.yaml -o fit.yaml").status, 0);
  const std::string first = text_of("fit.yaml");
  ASSERT_EQ(ringsim("calibrate runs job.yaml -o fit.yaml").status, 0);
  EXPECT_EQ(text_of("fit.yaml"), first);

  const Workspace workspace;
  const RunFit fit = workspace.calibrate_runs({{"job", workspace.load(scratch.path() / "job.yaml")}});
  EXPECT_EQ(fit.yaml(), first);
  EXPECT_NEAR(workspace.predict(workspace.load_text(job, {{"calibration", fit.yaml()}})).step_time_if_it_fit_s(),
              fit.runs().front().calibrated_s, 1e-3 * measured_s);
}

TEST_F(CalibrateRuns, WritesAFileEvenForARunThatItCannotExplain) {
  const Outcome outcome = ringsim("calibrate runs job.yaml --set measured.step_time=1h -o fit.yaml");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("job.yaml took"));
  EXPECT_THAT(ringsim("run plain.yaml --calibration fit.yaml").out, HasSubstr("does not explain that run"));
}

TEST_F(CalibrateRuns, RefusesWhatIsNoMeasuredRunAndOverwritesNoInput) {
  EXPECT_THAT(error_of("calibrate runs job.yaml plain.yaml"), HasSubstr("plain.yaml: no measured.step_time"));
  EXPECT_THAT(error_of("calibrate runs job.yaml --set layout=null"), HasSubstr("job.yaml: no layout"));
  EXPECT_THAT(error_of("calibrate runs job.yaml --set software=ideal"), HasSubstr("ideal software"));
  EXPECT_THAT(error_of("calibrate runs job.yaml --set layout.tensor=3"), HasSubstr("job.yaml"));
  EXPECT_THAT(error_of("calibrate runs job.yaml ./job.yaml"), HasSubstr("given twice"));
  EXPECT_THAT(error_of("calibrate runs job.yaml -o job.yaml"), HasSubstr("already an input"));
  scratch.write("ours.yaml", "base: dgx-h100\n");
  EXPECT_THAT(error_of("calibrate runs job.yaml --set cluster=ours.yaml -o ours.yaml"), HasSubstr("not a calibration"));
  EXPECT_EQ(text_of("ours.yaml"), "base: dgx-h100\n");
}

TEST_F(CalibrateRuns, TheFirstReleasesFileOpensWhole) {
  const nlohmann::json step = json("run plain.yaml --calibration " + old_file.string());
  EXPECT_EQ(step.at("calibration").at("runs"), 3);
  EXPECT_EQ(step.at("calibration").at("time_ratios").at("kernels"), 1.096);
  EXPECT_EQ(step.at("scenario").at("calibration").at("setups")[1].at("of").at("software"), "torchtitan");
}

TEST_F(CalibrateRuns, ADamagedFileIsRefusedWithItsLine) {
  const auto error_with = [&](const std::string& right, const std::string& wrong) {
    std::string text = read_text_file(old_file);
    scratch.write("bad.yaml", text.replace(text.find(right), right.size(), wrong));
    return error_of("run plain.yaml --calibration bad.yaml");
  };
  EXPECT_THAT(error_with("format_version: 1", "format_version: 2"), HasSubstr("bad.yaml:2"));
  EXPECT_THAT(error_with("kernels: 1.096", "kernels: 0"), HasSubstr("bad.yaml:14"));
  EXPECT_THAT(error_with("products:", "product:"), HasSubstr("did you mean 'products'"));
  EXPECT_THAT(error_with("      gpu: h100\n", ""), HasSubstr("gpu"));
  EXPECT_THAT(error_of("run plain.yaml --calibration job.yaml"), HasSubstr("calibrate runs"));
  EXPECT_THAT(error_of("run plain.yaml --calibration absent.yaml"), HasSubstr("absent.yaml"));
}

}  // namespace
}  // namespace ringsim::test
