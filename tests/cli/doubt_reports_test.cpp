#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>

#include "sim/core/files.hpp"
#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string two_node_options = " --model llama-3.1-8b --gpus 16 --context 8K --set layout.tensor=8 ";

TEST(DoubtInReports, EveryCommandMarksAJobAndClaimsNoPublishedRunForIt) {
  const Scratch scratch;
  const std::string slow = two_node_options + "--set cluster.nic_latency=10ms ";
  const std::string file = scratch.write("job.json", json_output("run" + slow)["scenario"].dump()).string();
  const nlohmann::json mark{"a NIC latency of 10.0 ms"};
  for (const auto& [command, place] : {std::pair{"run " + file, ""},
                                       {"plan" + slow, "/rows/0"},
                                       {fmt::format("compare {0} {0}", file), "/cases/1"},
                                       {"sweep" + slow + "--vary workload.seed=1,2", "/rows/1"}}) {
    EXPECT_EQ(json_output(command).at(nlohmann::json::json_pointer(place)).at("outside_validation"), mark) << command;
    const std::string text = shell("ringsim " + command + " --html page.html", scratch.path()).out;
    for (const std::string& shown : {text, read_text_file(scratch.path() / "page.html")}) {
      EXPECT_THAT(shown, AllOf(HasSubstr("a NIC latency of 10.0 ms"), Not(HasSubstr("four in five")),
                               Not(HasSubstr("four of five"))))
          << command;
    }
  }
}

TEST(DoubtInReports, APlanGivesItsRangeOnlyForTheCountsThatWereValidated) {
  EXPECT_THAT(shell("ringsim plan --model llama-3.1-8b --context 8K --gpus 8,16 --set cluster.oversubscription=4").out,
              HasSubstr("times on 8 GPUs, as in published runs of this kind. On 16 the error is not known."));
}

TEST(DocumentsInReports, AHistogramGivesTheResultOfItsListAndSaysWhatWasRead) {
  const Scratch scratch;
  std::string list;
  for (int row = 0; row < 1000; ++row) list += row % 10 == 3 ? "8192\n" : "512\n";
  const std::string run = "run" + two_node_options + "--set workload.documents=";
  const nlohmann::json listed = json_output(run + scratch.write("list.txt", list).string());
  const std::string histogram = scratch.write("histogram.csv", "seq_len,count\n512,900\n8192,100\n").string();
  const nlohmann::json counted = json_output(run + histogram);
  EXPECT_EQ(counted["step_time_s"], listed["step_time_s"]);
  EXPECT_EQ(counted["documents"],
            (nlohmann::json{{"column", "seq_len"}, {"count_column", "count"}, {"count", 1000}, {"mean_tokens", 1280}}));
  EXPECT_THAT(shell("ringsim " + run + histogram).out,
              HasSubstr("the column 'seq_len' with counts in 'count': 1,000 lengths with a mean of 1,280 tokens"));
  EXPECT_EQ(json_output("run " + scratch.write("again.json", counted["scenario"].dump()).string()), counted);
}

TEST(History, ACaseOfAComparisonEqualsItsRunAlone) {
  const Scratch scratch;
  std::mt19937 random(7);
  std::vector<std::string> files;
  for (int index = 0; index < 8; ++index) {
    const char* lengths = index % 2 == 0 ? "200000, 1000, 3000, 60000" : "200000, 100000, 500, 9000";
    // The first two differ in their lengths alone.
    const auto either = [&](const char* first, const char* second) {
      return index < 2 || random() % 2 == 0 ? first : second;
    };
    const std::string text = fmt::format(
        "model: {{base: mixtral-8x7b, layers: 2}}\ngpus: 8\nlayout: {{ring: 8, expert: 8}}\n"
        "workload: {{context: 128K, batch: 2, seed: {}, routing: {}, documents: {{sample: [{}]}}}}\ncluster: {}\n",
        either("1", "2"), either("natural", "0.5"), lengths, either("dgx-h100", "{base: dgx-h100, gpu: {sms: 100}}"));
    files.push_back(scratch.write(fmt::format("case{}.yaml", index), text).string());
  }
  const nlohmann::json cases = json_output(fmt::format("compare {}", fmt::join(files, " ")))["cases"];
  for (std::size_t index = 0; index < files.size(); ++index) {
    const double alone_s = json_output("run " + files[index])["step_time_s"];
    EXPECT_NEAR(cases[index]["step_time_s"].get<double>() / alone_s, 1, 1e-6) << files[index];
  }
}

}  // namespace
}  // namespace ringsim::test
