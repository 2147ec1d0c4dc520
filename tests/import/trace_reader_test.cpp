#include <gmock/gmock.h>

#include <random>

#include "sim/core/file_seal.hpp"
#include "sim/core/files.hpp"
#include "sim/import/traces/trace_json.hpp"
#include "sim/import/traces/trace_summary.hpp"
#include "sim/scenario/document/document.hpp"
#include "tests/import/trace_text.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class TraceReader : public ::testing::Test {
 protected:
  TraceSummary summary_of(const std::string& text) const {
    return summarise_traces({scratch.write("t.json", text)}, {}).ranks.front();
  }
  std::string error_of(const std::string& text) const {
    return input_error_of([&] { summary_of(text); });
  }
  /// Of what the command writes.
  std::string error_of_output(const std::string& command) const {
    shell("(" + command + ") > made", scratch.path());
    return input_error_of([&] { summarise_traces({scratch.path() / "made"}, {}); });
  }

  Scratch scratch;
  const std::string two_kernels = TraceText().kernel("gemm", 0, 10, 5).kernel("flash_fwd", 2, 20, 7).text();
};

TEST_F(TraceReader, SharedTracesGiveTheFiguresOfTheirIndex) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::filesystem::path folder = shared_data() / "traces";
  const Node index = parse_document(read_text_file(folder / "index.yaml"), "index.yaml");
  const auto number = [](const Node& node, const std::string& key) { return std::stod(node.find(key)->text); };
  ASSERT_GE(index.find("traces")->children.size(), 10);
  for (const Node& entry : index.find("traces")->children) {
    SCOPED_TRACE(entry.find("file")->text);
    const Outcome outcome = shell("ringsim explain --json " + entry.find("file")->text, folder);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Node result = parse_document(outcome.out, "result.json");
    constexpr double rounding_ms = 0.001;
    for (const char* key : {"rank", "world_size"}) EXPECT_EQ(number(result, key), number(entry, key));
    EXPECT_EQ(number(result, "kernel_count"), number(entry, "gpu_kernels"));
    for (const auto& [key, in_index] :
         {std::pair("span_s", "span_ms"), std::pair("busy_s", "busy_ms"), std::pair("idle_s", "idle_ms"),
          std::pair("exposed_communication_s", "exposed_comm_ms")})
      EXPECT_NEAR(1e3 * number(result, key), number(entry, in_index), rounding_ms) << key;
    for (const char* kind : enum_names<KernelClass>)
      EXPECT_NEAR(1e3 * number(*result.find("kernel_s"), kind), number(*entry.find("kernel_ms"), kind), rounding_ms);
    const auto& steps = result.find("steps")->children;
    ASSERT_EQ(steps.size(), number(entry, "steps"));
    for (std::size_t i = 0; i < steps.size(); ++i)
      EXPECT_NEAR(1e3 * number(steps[i], "marker_s"), std::stod(entry.find("step_ms")->children[i].text), rounding_ms);
  }
}

TEST_F(TraceReader, TimesKeepTheirNanoseconds) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 1000; ++i) {
    const auto ns = static_cast<std::int64_t>(random() % 3'000'000'000'000'000'000 >> random() % 60);
    ASSERT_EQ(nanoseconds_of(fmt::format("{}.{:03}", ns / 1000, ns % 1000)), ns);
    ASSERT_EQ(nanoseconds_of(fmt::format("-{}e-3", ns)), -ns);
  }
  EXPECT_EQ(nanoseconds_of("1.682725898E+15"), 1'682'725'898'000'000'000);
  EXPECT_EQ(nanoseconds_of("2.0799999999"), 2080);
  EXPECT_EQ(nanoseconds_of("1e-9"), 0);
  for (const char* text : {"", "-", "NaN", "1e99", "12 us", "4000000000000000", "1,5", "1.0000 s", "x1e-9", "."})
    EXPECT_EQ(nanoseconds_of(text), std::nullopt) << text;
}

TEST_F(TraceReader, ReadsOlderCategoriesAndABareList) {
  const TraceSummary summary = summary_of(R"([
    {"ph": "X", "cat": "Operator", "name": "ProfilerStep#3", "pid": 9, "tid": "9", "ts": 1623142623636318, "dur": 50},
    {"ph": "X", "cat": "Runtime", "name": "l", "ts": 1623142623636319, "dur": 2, "args": {"correlation": 4}},
    {"args": {"correlation": 4, "name": "x"}, "ph": "X", "cat": "Kernel", "name": "volta_sgemm", "pid": 0,
     "tid": "stream 7", "ts": 1623142623636330.001, "dur": 10},
    {"ph": "X", "cat": "Memcpy", "name": "c", "pid": 0, "ts": 1623142623636350, "dur": 3},
    {"ph": "X", "cat": "gpu_user_annotation", "name": "ProfilerStep#4", "ts": 1623142623636370, "dur": 9},
    {"ph": "f", "cat": "Kernel", "name": "launch", "ts": 1623142623636330},
  ])");
  ASSERT_EQ(summary.steps.size(), 1);
  EXPECT_EQ(summary.rank, std::nullopt);
  EXPECT_EQ(summary.typical().kernel_count, 1);
  EXPECT_DOUBLE_EQ(summary.typical().products_s, 10e-6);
  EXPECT_DOUBLE_EQ(summary.typical().idle.waiting_s, 9.001e-6);
  EXPECT_DOUBLE_EQ(summary.typical().idle.copies_s, 3e-6);
}

TEST_F(TraceReader, GoesOnAfterWhatProfilersWriteWrongly) {
  TraceText trace;
  trace.event("python_function", "<built-in \"x\" of \xFF\t>", 1, 0, 1)
      .event("gpu_memcpy", "Memcpy", 7, 16, 2, "\"memory bandwidth (GB/s)\": inf")
      .kernel("gemm\xFF", 0, 10, 5)
      .kernel("ncclDevKernel_AllReduce", 2, 20, 7, ", \"Process Group Description\": , \"Group size\": 8")
      .event("cpu_op", "last", 1, 0, 1, "\"a\": N/A");
  std::string text = trace.text();
  text.replace(text.find("\"x\"\n}"), 3, "\"a \"log\"\"");
  const TraceSummary summary = summary_of(text);
  EXPECT_DOUBLE_EQ(summary.whole.busy_s(), 12e-6);
  EXPECT_DOUBLE_EQ(summary.whole.idle.copies_s, 2e-6);
  EXPECT_EQ(summary.top_kernels.back().name, "gemm\\u00ff");
  EXPECT_THAT(summary.notes, Contains(HasSubstr("up to the fault: 4")));
  EXPECT_THAT(error_of(TraceText().kernel("a \"b\"", 0, 1, 1).text()), HasSubstr("line 7: a kernel's event is not"));
}

TEST_F(TraceReader, NamesKernelsThatItLeavesOut) {
  TraceText trace;
  trace.event("kernel", "lost", 7, 0, 0).event("kernel", "of another GPU", 7, 5e12, 1, "", 3);
  const TraceSummary summary = summary_of(trace.kernel("a", 5e12, 5e12, 4).kernel("b", 5e12, 5e12 + 6, 4).text());
  EXPECT_DOUBLE_EQ(summary.whole.span_s, 10e-6);
  EXPECT_THAT(summary.notes, Contains(HasSubstr("kernels of 2 GPUs")));
  EXPECT_THAT(summary.notes, Contains(HasSubstr("without a usable time were left out: 1")));
}

TEST_F(TraceReader, EveryTruncationIsRefused) {
  for (std::size_t length = 1; length < two_kernels.size(); ++length) {
    const FileSeal in_memory({{"t.json", two_kernels.substr(0, length)}});
    ASSERT_THAT(input_error_of([] { summarise_traces({"t.json"}, {}); }), HasSubstr("truncated")) << length;
  }
  EXPECT_THAT(error_of(R"([{"a": true}, {"a": tr)"), HasSubstr("truncated"));
}

TEST_F(TraceReader, AFileCutOffBeforeItsKeysIsStillATrace) {
  for (const char* start : {"", "{", "{\n  \"schemaVer", "[{\"args\": {}, \"cat", R"({"baseTimeNanoseconds": 17)"})
    EXPECT_TRUE(looks_like_trace(scratch.write("cut.json", start))) << start;
  EXPECT_THAT(input_error_of([&] { summarise_traces({scratch.path()}, {}); }), HasSubstr("truncated"));
  EXPECT_FALSE(looks_like_trace(scratch.write("job.json", R"({"model": "llama-3.1-8b", "gpus)")));
  EXPECT_FALSE(looks_like_trace(scratch.write("job.yaml", "{gpus: 8")));
}

TEST_F(TraceReader, GzipIsKnownByItsContent) {
  scratch.write("plain", two_kernels);
  EXPECT_EQ(error_of_output("gzip < plain"), "");
  EXPECT_TRUE(looks_like_trace(scratch.path() / "made"));
  EXPECT_EQ(error_of_output("head -c 99 plain | gzip; tail -c +100 plain | gzip"), "");
  EXPECT_THAT(error_of_output("gzip < plain | head -c -3"), HasSubstr("made: the gzip stream is truncated"));
  EXPECT_THAT(error_of_output("gzip < plain | head -c -8; echo checksum"), HasSubstr("gzip stream is damaged"));
  EXPECT_THAT(error_of_output("(echo [; yes '' | head -c 40000000) | gzip"), HasSubstr("expands past the limit"));
  EXPECT_TRUE(looks_like_trace(scratch.path() / "plain"));
  EXPECT_FALSE(looks_like_trace(scratch.write("job.json", R"({"model": "llama-3.1-8b"})")));
}

TEST_F(TraceReader, OtherInputGetsItsCause) {
  EXPECT_THAT(error_of(""), HasSubstr("t.json: not a trace of PyTorch's profiler: the file is empty"));
  EXPECT_THAT(error_of("model: x"), HasSubstr("neither JSON nor"));
  EXPECT_THAT(error_of(R"({"hidden_size": 4096})"), HasSubstr("no traceEvents"));
  EXPECT_THAT(error_of(std::string(two_kernels).replace(two_kernels.find("correlation"), 300, 300, '\0')),
              HasSubstr("not valid JSON"));
  EXPECT_THAT(error_of(R"([{"cat": "cpu_op", "name": "ProfilerStep#1", "ts": null}])"), HasSubstr("a step's ts"));
  EXPECT_THAT(error_of("\x28\xB5\x2F\xFD"), HasSubstr("unzstd"));
  EXPECT_THAT(error_of("[1, 2]"), HasSubstr("more than events"));
  EXPECT_THAT(error_of(two_kernels + two_kernels), HasSubstr("more text follows"));
  EXPECT_THAT(error_of(TraceText().step(1, 0, 5).text()), HasSubstr("no GPU kernels"));
  EXPECT_THAT(error_of("[\n{\"cat\": \"kernel\", \"ts\": \"x\", \"dur\": 1}]"), HasSubstr("line 2: a kernel's ts"));
  EXPECT_THAT(error_of("{\"a\": " + std::string(100'000, '[')), HasSubstr("nested deeper"));
  EXPECT_THAT(error_of("[{\"a\": \"" + std::string(max_trace_value_bytes, 'x')), HasSubstr("one value is longer"));
  EXPECT_THAT(error_of("[" + std::string(max_trace_value_bytes + 1, ' ')), HasSubstr("run of blanks"));
  EXPECT_THAT(error_of_output("truncate -s 17G made"), HasSubstr("larger than the limit of 16 GB"));
}

TEST_F(TraceReader, AFolderGivesItsTracesByRank) {
  scratch.write("a.JSON", TraceText().kernel("k", 0, 1, 1).text(1, 2));
  const std::filesystem::path first = scratch.write("b.pt.trace.json", TraceText().kernel("k", 0, 1, 1).text(0, 2));
  scratch.write("config.json", "{}");
  scratch.write("front_end.json", TraceText().step(0, 0, 1).text());
  const TracedJob job = summarise_traces({scratch.path(), first}, {});
  ASSERT_EQ(job.ranks.size(), 2);
  EXPECT_EQ(job.ranks.front().file, first);
  EXPECT_THAT(job.ranks.front().notes, Contains(HasSubstr("passed over: front_end.json")));
}

TEST_F(TraceReader, ReportsProgressAndCanBeCancelled) {
  const std::filesystem::path file = scratch.write("t.json", two_kernels + std::string(1 << 20, '\n'));
  std::stop_source stop;
  int last = 0;
  const auto on_progress = [&](const Progress& progress) {
    last = progress.done;
    if (last > 0) stop.request_stop();
  };
  EXPECT_THROW(summarise_traces({file}, {.control = {stop.get_token(), on_progress}}), Cancelled);
  EXPECT_LT(last, 500);
}

TEST_F(TraceReader, ASealKeepsItFromTheDisk) {
  const std::filesystem::path file = scratch.write("t.json", two_kernels);
  const FileSeal seal(FileSeal::Files{});
  EXPECT_THAT(input_error_of([&] { summarise_traces({file}, {}); }), HasSubstr("reads no files"));
}

}  // namespace
}  // namespace ringsim::test
