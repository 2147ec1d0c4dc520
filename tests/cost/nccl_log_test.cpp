#include <gmock/gmock.h>

#include <map>

#include "sim/core/files.hpp"
#include "sim/import/nccl_tests/nccl_runs.hpp"
#include "tests/cost/nccl_logs.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct ReadLog {
  std::vector<NcclRun> runs;
  std::vector<std::string> notes;
};

ReadLog read_log(const std::string& text, const NcclHints& hints = {}) {
  ReadLog log;
  log.runs = nccl_runs_of(parse_nccl_log(text, "a.log"), "a.log", hints, log.notes);
  return log;
}

std::string log_refusal(const std::string& text, const NcclHints& hints = {}) {
  return input_error_of([&] { read_log(text, hints); });
}

std::string with_replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

const std::string four_ranks = straight_log("all_reduce", 4, 2, 1.5, 40e9);

TEST(NcclLog, ReadsTheSameWhateverTheLauncherOrEditorAdded) {
  for (const std::string& text :
       {four_ranks, with_replaced(four_ranks, "\n", "\r\n"), with_replaced(four_ranks, "\n", "\r"),
        with_replaced("\n" + four_ranks, "\n", "\n 0: "), with_replaced("\n" + four_ranks, "\n", "\n[1,0]<stdout>:"),
        with_replaced(four_ranks, "-1", "-1[1,0]<stdout>:"), with_replaced(four_ranks, "#", ""),
        with_replaced(four_ranks, " ", "\t"), lower_case(four_ranks), with_replaced(four_ranks, " ", "\u00a0"),
        with_replaced(four_ranks, "\n", "\x1b[0m\x1b[K\n\x1b[1;32m"),
        with_replaced(with_replaced(four_ranks, "\n", "\n 0: "), " ", "\u00a0"),
        with_replaced(four_ranks, "\n", "\nbox0:7:7 [0] NCCL INFO comm 0x5 rank 0 nRanks 4\n\n")}) {
    const ReadLog log = read_log(text);
    ASSERT_EQ(log.runs.size(), 1) << text;
    EXPECT_EQ(log.runs[0].collective, Collective::all_reduce);
    EXPECT_THAT(log.runs[0].node_of_rank, ElementsAre(0, 0, 1, 1));
    ASSERT_EQ(log.runs[0].table.rows.size(), 12);
    EXPECT_NEAR(log.runs[0].table.rows[5].seconds, 20e-6 + 1048576 / 40e9, 1e-8);
    EXPECT_THAT(log.notes, ElementsAre());
  }
}

TEST(NcclLog, FindsColumnsByNameAndDropsRowsOfSizeZero) {
  const auto tables = parse_nccl_log(
      "# size count type redop time algbw busbw error\n"
      "0 0 float 1.5 0.00 0.00 N/A\n"
      "2000000 250000 float 100.0 20.00 10.00 N/A\n"
      "# size count type time algbw busbw error\n"
      "17000000000 4 float 1.6e+07 1.09 1.09 0e+00\n",
      "old.log");
  ASSERT_EQ(tables.size(), 2);
  ASSERT_EQ(tables[0].rows.size(), 1);
  EXPECT_DOUBLE_EQ(tables[0].rows[0].seconds, 100e-6);
  EXPECT_DOUBLE_EQ(tables[1].rows.at(0).seconds, 17 / 1.09);
}

TEST(NcclLog, AsksForWhatItDoesNotSayAndChecksTheAnswer) {
  const std::string unnamed = straight_log("", 4, 2, 1.5, 40e9);
  EXPECT_THAT(log_refusal(unnamed), AllOf(HasSubstr("a.log:7"), HasSubstr("--op")));
  EXPECT_EQ(read_log(unnamed, {Collective::all_reduce}).runs.size(), 1);
  EXPECT_THAT(log_refusal(unnamed, {Collective::sendrecv}), HasSubstr("busbw is 1.500 times algbw"));
  EXPECT_THAT(log_refusal(unnamed, {Collective::all_gather}), HasSubstr("its redop is 'sum'"));

  for (const int listed : {0, 2}) {
    const std::string shortened = straight_log("all_reduce", listed, 2, 1.5, 40e9);
    EXPECT_THAT(log_refusal(shortened), HasSubstr("--gpus and --gpus-per-node"));
    EXPECT_THAT(log_refusal(shortened, {{}, 8, 2}), HasSubstr("on 8 ranks gives 1.750"));
    EXPECT_THAT(read_log(shortened, {{}, 4, 1}).runs.at(0).node_of_rank, ElementsAre(0, 1, 2, 3));
  }
}

TEST(NcclLog, TakesANameFromABannerButNotFromTheTableBefore) {
  const std::string unnamed = straight_log("", 2, 2, 1, 40e9);
  const auto tables = parse_nccl_log("tests: alltoall_perf gather_perf\n" + unnamed + "$ ./sendrecv_perf -b 8\n" +
                                         unnamed + "# Collective test concluded: sendrecv_perf\n" + unnamed,
                                     "a.log");
  ASSERT_EQ(tables.size(), 3);
  EXPECT_THAT((std::vector{tables[0].test, tables[1].test, tables[2].test}), ElementsAre("", "sendrecv", ""));
}

TEST(NcclLog, SkipsAnAbortedOrWrongTableWithItsCause) {
  const std::string half = four_ranks.substr(0, four_ranks.find("    16777216     4194304"));
  const ReadLog log =
      read_log(half + "box0: Test NCCL failure common.cu:401\n" + half + with_replaced(four_ranks, "0 OK", "4 FAILED") +
               straight_log("broadcast", 4, 2, 1, 40e9) + four_ranks);
  EXPECT_EQ(log.runs.size(), 1);
  EXPECT_THAT(log.notes, ElementsAre(HasSubstr("aborted with a failure"), HasSubstr("aborted before its last size"),
                                     HasSubstr("wrong values"), HasSubstr("does not model: broadcast (1)")));
}

TEST(NcclLog, LeavesOutARowThatOtherOutputBroke) {
  const ReadLog log =
      read_log(with_replaced(four_ranks, " 256 float sum -1", " 256 float sum -1box0:7:7 [0] NCCL INFO\n"));
  EXPECT_EQ(log.runs.at(0).table.rows.size(), 11);
  EXPECT_THAT(log.notes, ElementsAre(HasSubstr("left out 1 of its rows")));
}

TEST(NcclLog, SaysWhereRowsHaveLostTheirHeader) {
  const ReadLog log = read_log(four_ranks + with_replaced(four_ranks, " size ", " s1ze "));
  EXPECT_EQ(log.runs.size(), 1);
  EXPECT_THAT(log.notes, ElementsAre(AllOf(HasSubstr("a.log:33"), HasSubstr("no readable header"))));
}

TEST(NcclLog, TwoOneNodeJobsAreNotOneRunOnTwoNodes) {
  const auto seconds_of = [](double size) { return 20e-6 + size / 200e9; };
  const std::string first = log_preamble("all_reduce", 8, 8);
  const std::string second = with_replaced(first, "box0", "box1");
  const std::string rows = log_rows(1.75, seconds_of, 2) + log_footer + log_footer;
  const auto names_the_cause = AllOf(HasSubstr("separate jobs"), HasSubstr("MPI=1"));
  EXPECT_THAT(log_refusal(first + second + log_header + log_header + rows), names_the_cause);
  EXPECT_THAT(log_refusal(first + log_header + second + log_header + rows), names_the_cause);
  EXPECT_THAT(log_refusal(log_header + rows), names_the_cause);
  const std::string sweep = log_rows(1.75, seconds_of);
  EXPECT_THAT(log_refusal(first + second + log_header + sweep + sweep + log_footer), names_the_cause);
  EXPECT_EQ(read_log(first + log_header + sweep + sweep + log_footer).runs.at(0).table.rows.size(), 24);  // -N 2
}

TEST(NcclLog, ReadsJsonAndNeverQuotesIt) {
  const std::string json = R"({"args": ["./build/all_gather_perf", "-J", "a.json"], "env": ["TOKEN=hunter2"],
    "config": {"nthreads": 1, "ngpus": 1, "devices": [{"rank": 0, "hostname": "a"}, {"rank": 1, "hostname": "b"}]},
    "results": [{"size": 0}, {"size": 2000000, "redop": "none",
                 "out_of_place": {"time": 100.0, "alg_bw": 20.0, "bus_bw": 10.0, "nwrong": 0}}]})";
  const NcclRun run = read_log(json).runs.at(0);
  EXPECT_EQ(run.collective, Collective::all_gather);
  EXPECT_THAT(run.node_of_rank, ElementsAre(0, 1));
  EXPECT_DOUBLE_EQ(run.table.rows.at(0).seconds, 100e-6);
  EXPECT_THAT(log_refusal(json.substr(0, json.find("2\"]"))), AllOf(HasSubstr("breaks off"), Not(HasSubstr("hunter"))));
  EXPECT_THAT(log_refusal("{\"a\": 1}"), HasSubstr("not what nccl-tests writes"));
  EXPECT_THAT(log_refusal("{\"a\":" + std::string(100'000, '[')), HasSubstr("levels deep"));
}

TEST(NcclLog, RefusesOtherText) { EXPECT_THAT(log_refusal("size,time\n1,2\n"), HasSubstr("no nccl-tests table")); }

/// A table with quotes only round whole cells.
std::vector<std::map<std::string, std::string>> shared_csv(const std::filesystem::path& file) {
  std::vector<std::vector<std::string>> lines{{""}};
  bool is_quoted = false;
  for (const char letter : read_text_file(file)) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (letter == '\n') {
      lines.push_back({""});
    } else if (letter == ',' && !is_quoted) {
      lines.back().emplace_back();
    } else if (letter != '\r') {
      lines.back().back() += letter;
    }
  }
  std::vector<std::map<std::string, std::string>> rows(lines.size() - 2);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < lines[0].size(); ++column)
      rows[row][lines[0][column]] = lines[row + 1].at(column);
  }
  return rows;
}

TEST(NcclLog, EveryPublicLogAgreesWithAnIndependentSummary) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto folder = shared_data() / "nccl" / "logs";
  std::map<std::string, std::vector<NcclTable>> unmatched;
  for (const auto& log : shared_csv(folder / "index.csv")) {
    auto& tables = unmatched[log.at("file")] = parse_nccl_log(read_text_file(folder / log.at("file")), log.at("file"));
    std::erase_if(tables, [](const NcclTable& table) { return table.rows.empty() || table.test == "hypercube"; });
  }
  for (const auto& summary : shared_csv(folder / "summary.csv")) {
    if (summary.at("collective") == "hypercube") continue;  // its algbw is not size over time
    SCOPED_TRACE(summary.at("file") + " " + summary.at("collective"));
    std::vector<NcclTable>& tables = unmatched.at(summary.at("file"));
    ASSERT_FALSE(tables.empty());
    const NcclTable& table = tables.front();
    EXPECT_THAT(table.test, ::testing::AnyOf("", summary.at("collective")));
    EXPECT_EQ(table.broken_rows, 0);
    EXPECT_EQ(table.rows.front().size_bytes, std::stod(summary.at("first_size_B")));
    EXPECT_EQ(table.rows.back().size_bytes, std::stod(summary.at("last_size_B")));
    const double last_us = std::stod(summary.at("last_time_us"));
    EXPECT_NEAR(table.rows.back().seconds * 1e6, last_us, last_us < 1e7 ? 1e-6 : 0.05 * last_us);
    tables.erase(tables.begin());
  }
  EXPECT_EQ(unmatched.extract("odd/h800_one_size_per_run.log").mapped().size(), 27);  // the summary leaves it out
  for (const auto& [file, tables] : unmatched) EXPECT_EQ(tables.size(), 0) << file;
}

TEST(NcclLog, EveryPublicLogHasTheRanksThatItsIndexStates) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto folder = shared_data() / "nccl" / "logs";
  for (const auto& log : shared_csv(folder / "index.csv")) {
    SCOPED_TRACE(log.at("file"));
    const int nodes = std::stoi(log.at("nodes"));
    const int per_node = std::stoi(log.at("gpus_per_node"));
    const std::string text = read_text_file(folder / log.at("file"));
    const ReadLog read = read_log(text, {collective_named(log.at("collective")), nodes * per_node, per_node});
    if (read.runs.empty()) {
      const bool is_rooted = log.at("collective") == "broadcast" || log.at("collective") == "reduce";
      EXPECT_TRUE(is_rooted || text.find(" FAILED") != std::string::npos);
      EXPECT_THAT(read.notes, ElementsAre(HasSubstr(is_rooted ? "with a root" : "wrong values")));
    }
    for (const NcclRun& run : read.runs) {
      EXPECT_EQ(run.nodes(), nodes);
      if (log.at("gpus_per_node") != "2 to 8") {
        EXPECT_EQ(run.ranks(), nodes * per_node);
      }
    }
  }
}

}  // namespace
}  // namespace ringsim::test
