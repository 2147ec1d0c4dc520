#include "sim/calibrate/kernel_calibration.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <sstream>

#include "sim/core/files.hpp"
#include "sim/core/quantile.hpp"
#include "sim/scenario/sections/gpu_section.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

using ::testing::HasSubstr;

KernelTiming h100_row(const char* implementation, const KernelShape& shape, double seconds,
                      TimedPass pass = TimedPass::forward) {
  return {"NVIDIA H100 80GB HBM3", implementation, shape, pass, seconds, true, "a test"};
}

AttentionShape timed_block(std::int64_t length) { return {1, length, length, 33, 33, 128, 128}; }

/// A GPU that is simpler than the model: 10 us, then 400 TFLOP/s forward and 300 backward.
double plain_attention_s(std::int64_t length, Pass pass) {
  return 10e-6 + 4.0 * 33 * 128 * length * length * (pass == Pass::forward ? 1 / 400e12 : 2.5 / 300e12);
}

std::vector<KernelTiming> plain_attention_rows(const char* implementation) {
  std::vector<KernelTiming> rows;
  for (const std::int64_t length : {512, 1024, 2048, 3072, 4096, 6144, 8192, 16384}) {
    rows.push_back(h100_row(implementation, timed_block(length), plain_attention_s(length, Pass::forward)));
    rows.push_back(
        h100_row(implementation, timed_block(length), plain_attention_s(length, Pass::backward), TimedPass::backward));
  }
  return rows;
}

KernelTime block_time(const Gpu& gpu, std::int64_t length, Pass pass, AttentionKernel kernel = AttentionKernel::cudnn) {
  const AttentionShape shape = timed_block(length);
  return KernelCosts(gpu, kernel, false).packed_attention({&shape, 1}, pass);
}

Gpu preset_gpu(const char* name) { return read_gpu(test::shipped(), Node::string(name)); }

Gpu calibrated_h100(const std::vector<KernelTiming>& rows, ProfileKind kind = ProfileKind::exact) {
  return calibrate_kernels(preset_gpu("h100"), rows, kind).gpu;
}

TEST(KernelCalibration, IsPhysicalBetweenAndFarBeyondTheMeasuredShapes) {
  for (const ProfileKind kind : {ProfileKind::exact, ProfileKind::model_only}) {
    const Gpu gpu = calibrated_h100(plain_attention_rows("cudnn"), kind);
    for (const Pass pass : {Pass::forward, Pass::backward}) {
      for (const auto& [length, basis] : {std::pair{12288, Basis::interpolated}, {1 << 20, Basis::extrapolated}}) {
        EXPECT_NEAR(block_time(gpu, length, pass).seconds / plain_attention_s(length, pass), 1, 0.03);
        EXPECT_EQ(block_time(gpu, length, pass).basis, basis);
      }
    }
  }
}

TEST(KernelCalibration, OneWildRowDoesNotBendTheModel) {
  std::vector<KernelTiming> rows = plain_attention_rows("cudnn");
  rows[8].seconds *= 5;
  EXPECT_NEAR(
      block_time(calibrated_h100(rows), 1 << 20, Pass::forward).seconds / plain_attention_s(1 << 20, Pass::forward), 1,
      0.03);
}

TEST(KernelCalibration, OnlyAModelOnlyProfileSlowsBursts) {
  std::vector<KernelTiming> rows = plain_attention_rows("cudnn");
  for (KernelTiming& row : rows) row.sustained = false;
  Gpu base = preset_gpu("h100");
  base.sustained_clock = 0.8;
  const auto slowdown = [&](ProfileKind kind) {
    return block_time(calibrate_kernels(base, rows, kind).gpu, 65536, Pass::forward).seconds /
           plain_attention_s(65536, Pass::forward);
  };
  EXPECT_NEAR(slowdown(ProfileKind::exact), 1, 0.03);
  EXPECT_NEAR(slowdown(ProfileKind::model_only), 1.25, 0.04);
}

TEST(KernelCalibration, BackwardIsWhatForwardLeavesOfAJointTiming) {
  const Gpu gpu = calibrated_h100({h100_row("cudnn", timed_block(8192), 2e-3),
                                   h100_row("cudnn", timed_block(8192), 9e-3, TimedPass::forward_and_backward),
                                   h100_row("cudnn", timed_block(4096), 3e-3, TimedPass::forward_and_backward)});
  EXPECT_NEAR(block_time(gpu, 8192, Pass::backward).seconds, 7e-3, 1e-8);
  EXPECT_NEAR(block_time(gpu, 4096, Pass::forward).seconds + block_time(gpu, 4096, Pass::backward).seconds, 3e-3, 1e-8);
}

TEST(KernelCalibration, AnUnnamedAttentionKernelStandsForAllUnlessOneIsNamed) {
  std::vector<KernelTiming> rows = plain_attention_rows("sdpa");
  EXPECT_EQ(block_time(calibrated_h100(rows), 4096, Pass::forward, AttentionKernel::fa2).basis, Basis::measured);
  rows.push_back(h100_row("cudnn", timed_block(4096), 1e-3));
  const KernelCalibration calibration = calibrate_kernels(preset_gpu("h100"), rows, ProfileKind::exact);
  EXPECT_THAT(calibration.left_out, ::testing::ElementsAre(::testing::Pair(HasSubstr("sdpa"), 16)));
  EXPECT_EQ(block_time(calibration.gpu, 4096, Pass::forward, AttentionKernel::fa2).seconds,
            block_time(preset_gpu("h100"), 4096, Pass::forward, AttentionKernel::fa2).seconds);
}

TEST(KernelCalibration, AVariantOfOneAttentionKernelLeavesTheOthersAlone) {
  const Gpu gpu = calibrated_h100(plain_attention_rows("FA2-varlen"));
  EXPECT_EQ(block_time(gpu, 4096, Pass::forward, AttentionKernel::fa2).basis, Basis::measured);
  EXPECT_EQ(block_time(gpu, 4096, Pass::forward, AttentionKernel::fa3).seconds,
            block_time(preset_gpu("h100"), 4096, Pass::forward, AttentionKernel::fa3).seconds);
}

std::vector<KernelTiming> with_slower_rows(std::vector<KernelTiming> rows, const char* implementation, double factor) {
  for (KernelTiming row : plain_attention_rows(implementation)) {
    row.seconds *= factor;
    rows.push_back(row);
  }
  return rows;
}

void expect_measured(const Gpu& gpu, AttentionKernel kernel, double factor) {
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    const KernelTime time = block_time(gpu, 4096, pass, kernel);
    EXPECT_NEAR(time.seconds / plain_attention_s(4096, pass) / factor, 1, 1e-5) << name_of(kernel);
    EXPECT_EQ(time.basis, Basis::measured) << name_of(kernel);
  }
}

TEST(KernelCalibration, EachNamedAttentionKernelKeepsItsOwnTimes) {
  std::vector<KernelTiming> rows;
  const auto factor_of = [](AttentionKernel kernel) { return 1 + 0.1 * static_cast<int>(kernel); };
  for (const AttentionKernel kernel : enum_values<AttentionKernel>) {
    rows = with_slower_rows(std::move(rows), name_of(kernel).c_str(), factor_of(kernel));
  }
  const Gpu gpu = calibrated_h100(rows);
  for (const AttentionKernel kernel : enum_values<AttentionKernel>) expect_measured(gpu, kernel, factor_of(kernel));
}

TEST(KernelCalibration, PytorchsOwnAttentionAndFlashAttention2StandForEachOther) {
  const Gpu by_torch = calibrated_h100(plain_attention_rows("torch"));
  expect_measured(by_torch, AttentionKernel::torch, 1);
  expect_measured(by_torch, AttentionKernel::fa2, 1);
  EXPECT_EQ(block_time(by_torch, 4096, Pass::forward).seconds,
            block_time(preset_gpu("h100"), 4096, Pass::forward).seconds);

  const KernelTime time =
      block_time(calibrated_h100(plain_attention_rows("fa2")), 4096, Pass::forward, AttentionKernel::torch);
  EXPECT_NEAR(time.seconds / plain_attention_s(4096, Pass::forward), 1, 1e-5);
  EXPECT_EQ(time.basis, Basis::extrapolated);
}

TEST(KernelCalibration, ACpusRowsStandForEveryAttentionKernel) {
  std::vector<KernelTiming> rows = with_slower_rows({}, "torch", 1000);
  for (KernelTiming& row : rows) row.device = "cpu (PyTorch)";
  const Gpu core = calibrate_kernels(preset_gpu("cpu"), rows, ProfileKind::exact).gpu;
  for (const AttentionKernel kernel : enum_values<AttentionKernel>) expect_measured(core, kernel, 1000);
}

TEST(KernelCalibration, RowsThatServeSeveralKernelsAreCountedOnce) {
  for (const auto& [kept, other] : {std::pair{"torch", "torch-varlen"}, {"first", "second"}}) {
    std::vector<KernelTiming> rows = plain_attention_rows(kept);
    rows.push_back(h100_row(other, timed_block(4096), 1e-3));
    EXPECT_THAT(calibrate_kernels(preset_gpu("h100"), rows, ProfileKind::exact).left_out,
                ::testing::ElementsAre(::testing::Pair(HasSubstr(other), 1)));
  }
}

TEST(KernelCalibration, ALibraryMayNameItsTwoPassesDifferently) {
  std::vector<KernelTiming> rows = plain_attention_rows("aiter-asm");
  for (KernelTiming& row : rows) {
    if (row.pass == TimedPass::backward) row.implementation = "aiter-asm-a32";
  }
  const Gpu gpu = calibrated_h100(rows);
  for (const AttentionKernel kernel : enum_values<AttentionKernel>) expect_measured(gpu, kernel, 1);
}

TEST(KernelCalibration, UntimedFlashAttention4TakesTheNearestKernelAndSaysSo) {
  using enum AttentionKernel;
  for (const auto& [name, nearest] : {std::pair{"a100", fa2}, {"h100", fa3}, {"b200", fa3}}) {
    const Gpu gpu = preset_gpu(name);
    const KernelTime time = block_time(gpu, 16384, Pass::forward, fa4);
    EXPECT_EQ(time.seconds, block_time(gpu, 16384, Pass::forward, nearest).seconds) << name;
    EXPECT_EQ(time.basis, Basis::extrapolated) << name;
  }
}

TEST(KernelCalibration, AddsTheQuantisingThatARowLeavesOut) {
  const GemmShape shape{8192, 8192, 8192, 1, DataType::fp8};
  KernelTiming row = h100_row("deepgemm", shape, 1e-3);
  row.op = "product";
  const Gpu gpu = calibrated_h100({row});
  const double at_full_bandwidth_s = 3.0 * 8192 * 8192 / 3350e9;
  EXPECT_NEAR(KernelCosts(gpu, {}, false).time(shape).seconds - 1e-3, 1.2 * at_full_bandwidth_s,
              0.2 * at_full_bandwidth_s);
}

TEST(CalibrateKernelsCommand, WritesAProfileThatIsExactAtEveryMeasuredShape) {
  const GemmShape gemm{4096, 3000, 5000};
  const GemmShape fp8_gemm{4096, 3000, 5000, 1, DataType::fp8};
  const DecodeShape decode{4, 30000, 32, 8, 128, 128};
  const DecodeShape latent_decode{4, 30000, 16, 1, 576, 512, true};
  const ExpertsShape experts{5000, 8, 2048, 768};
  const ScanShape scan{2, 1, 9000, 4096, 128};
  const test::Scratch scratch;
  const std::vector rows{h100_row("cudnn", timed_block(5000), 777e-6),
                         h100_row("cublaslt", gemm, 250e-6),
                         h100_row("cublaslt", gemm, 260e-6),
                         h100_row("cublaslt", gemm, 900e-6),
                         h100_row("cublaslt", fp8_gemm, 150e-6),
                         h100_row("cudnn", decode, 210e-6),
                         h100_row("cudnn", latent_decode, 90e-6),
                         h100_row("cublaslt", experts, 140e-6),
                         h100_row("mamba-ssm", scan, 3e-3, TimedPass::backward),
                         h100_row("cuda", MemoryShape{1 << 30}, 4e-4)};
  scratch.write("timings.csv", format_kernel_timings(rows));
  const test::Outcome outcome =
      test::shell("ringsim calibrate kernels timings.csv -o mine.yaml --json", scratch.path());
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(parse_document(outcome.out).at("base").text, "h100");

  const Gpu gpu = read_gpu(test::shipped(), Node::string(scratch.path() / "mine.yaml"));
  const KernelCosts costs(gpu, AttentionKernel::cudnn, false);
  EXPECT_EQ(gpu.device, "NVIDIA H100 80GB HBM3");
  for (const auto& [time, measured_s] : {std::pair{block_time(gpu, 5000, Pass::forward), 777e-6},
                                         {costs.time(gemm), 260e-6},  // the median
                                         {costs.time(fp8_gemm), 150e-6},
                                         {costs.time(decode), 210e-6},
                                         {costs.time(latent_decode), 90e-6},
                                         {costs.time(experts), 140e-6},
                                         {costs.time(scan, Pass::backward), 3e-3},
                                         {costs.time(MemoryShape{1 << 30}), 4e-4}}) {
    EXPECT_NEAR(time.seconds / measured_s, 1, 1e-6);
    EXPECT_EQ(time.basis, Basis::measured);
  }
}

TEST(CalibrateKernelsCommand, ReadsASpreadsheetsCsvAsThePlainOne) {
  const test::Scratch scratch;
  const auto profile_of = [&](const std::string& csv) {
    scratch.write("t.csv", csv);
    const test::Outcome outcome = test::shell("ringsim calibrate kernels t.csv -o gpu.yaml", scratch.path());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return read_text_file(scratch.path() / "gpu.yaml");
  };
  EXPECT_EQ(
      profile_of("device,dtype,m,n,k,time_us\nH100,bf16,4096,4096,4096,201.5\n"),
      profile_of(
          "\xEF\xBB\xBFMy timings\r\n\r\nDevice;DTYPE;M;N;K;Time_us\r\nH100;BF16;4096;4096;4096;201,5\r\n;;;;;\r\n"));
}

TEST(CalibrateKernelsCommand, RefusesWhatWouldGiveAWrongProfile) {
  const test::Scratch scratch;
  const auto refusal = [&](const std::string& rows, const std::string& options = "-o gpu.yaml") {
    scratch.write("t.csv", "device,dtype,m,n,k,time_us\n" + rows);
    const test::Outcome outcome = test::shell("ringsim calibrate kernels t.csv " + options, scratch.path());
    EXPECT_EQ(outcome.status, 2);
    EXPECT_FALSE(std::filesystem::exists(scratch.path() / "gpu.yaml"));
    return outcome.err;
  };
  const std::string good = "H100,bf16,4096,4096,4096,200\n";
  EXPECT_THAT(refusal(""), HasSubstr("t.csv"));
  EXPECT_THAT(refusal(good + "H100,bf16,4096,4096,4096,nan\n"), HasSubstr("t.csv:3: time_us"));
  EXPECT_THAT(refusal("H100,bf16,4096,4096,4096,0.2\n"), HasSubstr("microseconds"));
  EXPECT_THAT(refusal(good + "A100,bf16,4096,4096,4096,600\n"), HasSubstr("'A100', 'H100'; choose with --device"));
  EXPECT_THAT(refusal(good, "-o gpu.yaml --device B200"), HasSubstr("there are 'H100'"));
  EXPECT_THAT(refusal("Gaudi3,bf16,4096,4096,4096,200\n"), HasSubstr("--base"));
  EXPECT_THAT(refusal(good, "-o t.csv"), HasSubstr("holds the timings"));
}

/// Not to the last digit, which depends on the CPU's exp and log.
void expect_same_fits(const Gpu& first, const Gpu& second) {
  for (const KernelFamily family : kernel_families()) {
    const KernelFit& expected = kernel_fits(first)[family];
    const KernelFit& found = kernel_fits(second)[family];
    EXPECT_EQ(found.source, expected.source);
    for (const CoefficientSpec& spec : coefficient_specs(family)) {
      const double value = expected.coefficients.*spec.member;
      EXPECT_NEAR(found.coefficients.*spec.member, value, 0.01 * (value + spec.typical))
          << name_of(family) << spec.name;
    }
  }
}

TEST(FittedProfiles, AreWhatTheScriptGivesAndPredictRowsLeftOut) {
  SKIP_WITHOUT_SHARED_DATA();
  const test::Scratch scratch;
  std::filesystem::copy(test::source_dir() / "kernels/profiles/datasheets", scratch.path() / "datasheets");
  const test::Outcome outcome =
      test::shell("RINGSIM=ringsim scripts/fit-profiles.sh '" + (test::shared_data() / "kernels").string() + "' '" +
                  (scratch.path() / "fitted").string() + "'");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  for (const auto& file : std::filesystem::directory_iterator(test::source_dir() / "kernels/profiles/fitted")) {
    SCOPED_TRACE(file.path());
    expect_same_fits(read_gpu(test::shipped(), Node::string(file.path())),
                     read_gpu(test::shipped(), Node::string(scratch.path() / "fitted" / file.path().filename())));
  }

  // The script prints, for each family: its name, rows, time against the base, median error...
  std::istringstream lines(outcome.out);
  std::vector<double> medians;
  for (std::string line; std::getline(lines, line);) {
    std::string family, rows, against_base;
    double median_percent = 0;
    if (!(std::istringstream(line) >> family >> rows >> against_base >> median_percent)) continue;
    medians.push_back(median_percent);
    if (family.starts_with("gemm") || family.ends_with("forward") || family == "decode") {
      EXPECT_LE(median_percent, 10) << line;
    }
    // Known misses: the B200 has five cuDNN rows a pass, and TensorRT-LLM's kernel is slow on a few heads.
    const bool is_dense_16_bit = family == "gemm" || ((family.starts_with("cudnn") || family.starts_with("fa")) &&
                                                      family.find("fp8") == std::string::npos);
    if (is_dense_16_bit && line.find("trtllm-gen") == std::string::npos) {
      EXPECT_LE(median_percent, family.starts_with("cudnn") && rows == "5" ? 8 : 6) << line;
    }
  }
  ASSERT_GT(medians.size(), 100);
  EXPECT_LT(quantile(medians, 0.5), 5);
}

}  // namespace
}  // namespace ringsim
