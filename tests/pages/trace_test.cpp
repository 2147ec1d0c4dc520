#include <fmt/core.h>
#include <gmock/gmock.h>

#include "sim/core/files.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/trace/trace.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

struct ReadTrack {
  double busy_s = 0;
  double end_s = 0;
  int slices = 0;
};

/// Reads a trace as a viewer does, and fails the test where slices of one track overlap.
struct ReadTrace {
  explicit ReadTrace(const std::string& text) {
    std::map<int, std::string> names;
    const Json trace = Json::parse(text);
    for (const Json& event : trace.at("traceEvents")) {
      if (event["name"] == "process_name") ranks.emplace_back().first = event["args"]["name"];
      if (event["name"] == "thread_name") names[event["tid"]] = event["args"]["name"];
      if (event["ph"] == "C") memory_bytes.push_back(event["args"]["bytes"]);
      if (event["ph"] != "X") continue;
      ReadTrack& track = ranks.at(event["pid"].get<int>() - 1).second[names.at(event["tid"])];
      const double start_s = event["ts"].get<double>() / 1e6;
      const double seconds = event["dur"].get<double>() / 1e6;
      EXPECT_GE(start_s, track.end_s - 1e-10);
      track = {track.busy_s + seconds, start_s + seconds, track.slices + 1};
      end_s = std::max(end_s, track.end_s);
    }
  }

  std::vector<std::pair<std::string, std::map<std::string, ReadTrack>>> ranks;
  std::vector<double> memory_bytes;
  double end_s = 0;
};

/// The result of the run, and the text of its trace.
std::pair<Json, std::string> traced_run(const std::string& options) {
  const test::Scratch scratch;
  const test::Outcome outcome = test::shell("ringsim run --json --trace trace.json " + options, scratch.path());
  EXPECT_EQ(outcome.err, "");
  return {Json::parse(outcome.out), read_text_file(scratch.path() / "trace.json")};
}

TEST(Trace, OfAnIdealRingHasEachRanksFlopsAndHops) {
  const auto [result, text] = traced_run(
      "--model llama-3.1-8b --gpus 4 --context 64K --set software=ideal --set 'layout={ring: 4, tokens: contiguous}' "
      "--set workload.kind=attention --set workload.backward=false --set 'cluster.gpu={base: h100, peak_flops: "
      "100TFLOP/s}'");
  ReadTrace trace(text);
  ASSERT_EQ(trace.ranks.size(), 4);
  constexpr double tokens = 16'384;
  for (int rank = 0; rank < 4; ++rank) {
    const double pairs = rank * tokens * tokens + tokens * (tokens + 1) / 2;
    EXPECT_NEAR(trace.ranks[rank].second["compute"].busy_s, 4 * pairs * 32 * 128 / 100e12, 1e-8);
    EXPECT_EQ(trace.ranks[rank].second["communication"].slices, 3);
  }
  EXPECT_NEAR(trace.end_s, result["step_time_s"], 1e-8);
}

TEST(Trace, OfAPipelineEndsWithTheStepAndItsMemoryRisesByWhatIsKept) {
  const auto [result, text] = traced_run(
      "--model llama-3.1-8b --gpus 16 --context 32K --set 'layout={tensor: 2, ring: 2, pipeline: 4}' "
      "--set workload.batch=8 --set software.recompute=full --set software.chunked_loss=true");
  const ReadTrace trace(text);
  EXPECT_NEAR(trace.end_s, result["step_time_s"], 1e-8);
  EXPECT_NEAR(std::ranges::max(trace.memory_bytes), result["peak_memory_bytes"], 1);
  // The first of four stages has four micro-batches in flight, and each of its eight layers keeps its 16-bit input.
  ASSERT_EQ(result["fullest_stage"], 0);
  const double kept_bytes = 4.0 * 8 * 2 * (32'768 / 2.0) * (4096 / 2.0);
  const double resting_bytes = trace.memory_bytes.back();
  const auto rests_with_all_kept = [&](double bytes) { return std::abs(bytes - resting_bytes - kept_bytes) < 1; };
  EXPECT_TRUE(std::ranges::any_of(trace.memory_bytes, rests_with_all_kept));
  // The peak comes later, with the first layer that is recomputed on top of them.
  const auto peak = std::ranges::max_element(trace.memory_bytes);
  EXPECT_GT(*peak, resting_bytes + kept_bytes);
  EXPECT_LT(std::ranges::find_if(trace.memory_bytes, rests_with_all_kept), peak);
}

TEST(Trace, StaysSmallForALongRingAndForManyMicroBatches) {
  for (const char* options : {"--gpus 1024 --context 4M --set 'layout={ring: 1024, tokens: contiguous}'",
                              "--gpus 8 --context 1K --set layout.pipeline=8 --set workload.batch=16K"}) {
    const std::string text = traced_run(fmt::format("--model llama-3.1-8b {}", options)).second;
    EXPECT_LT(text.size(), 20'000'000);
    EXPECT_THAT(text, testing::HasSubstr("not shown"));
  }
}

TEST(Trace, OfAMeasurementHasTheSameTracks) {
  Measurement measurement;
  measurement.ranks.resize(2, {.host = "a\"b", .device = "H100"});
  measurement.ranks[1].spans = {{.name = "attention", .start_s = 0.003, .end_s = 0.004},
                                {.name = "K and V", .stream = RingStream::transfer, .end_s = 0.003},
                                {.name = "attention", .end_s = 0.001}};
  ReadTrace trace(trace_json(measured_tracks(measurement)));
  ASSERT_EQ(trace.ranks.size(), 1);
  EXPECT_EQ(trace.ranks[0].first, "measured: GPU 1 (H100 on a\"b)");
  EXPECT_NEAR(trace.ranks[0].second["compute"].busy_s, 0.002, 1e-12);
  EXPECT_NEAR(trace.ranks[0].second["communication"].busy_s, 0.003, 1e-12);
}

}  // namespace
}  // namespace ringsim
