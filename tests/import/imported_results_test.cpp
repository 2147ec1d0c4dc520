// What results say of a cluster that was imported.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/import/import_fixture.hpp"

namespace ringsim::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class ImportedResults : public Import {
 protected:
  nlohmann::json result(const std::string& words) const {
    return nlohmann::json::parse(ringsim(words + " --json").out);
  }

  nlohmann::json doubts(const std::string& words) const { return result("run " + words).at("outside_validation"); }

  const std::string job = " --model llama-3.1-8b --gpus 8 --context 8K --set layout.tensor=4 --cluster out.yaml ";
  const nlohmann::json guessed = nlohmann::json::array({"a GPU that the import assumed (h100)"});
  const nlohmann::json none = nlohmann::json::array();
};

TEST_F(ImportedResults, EveryCommandMarksAGuessedGpu) {
  imported("topo-h100-four-nics.txt");
  for (const auto& [command, place] : {std::pair{"run" + job, ""},
                                       {"plan" + job, "/rows/0"},
                                       {"compare" + job + "--vary workload.seed=1,2", "/cases/1"},
                                       {"sweep" + job + "--vary workload.seed=1,2 -j 1", "/rows/1"}}) {
    EXPECT_EQ(result(command).at(nlohmann::json::json_pointer(place)).at("outside_validation"), guessed) << command;
    const std::string text = ringsim(command).out;
    EXPECT_THAT(text, HasSubstr("a GPU that the import assumed")) << command;
    EXPECT_THAT(text, Not(HasSubstr(" five "))) << command;
  }
}

TEST_F(ImportedResults, TheMarkStaysUntilTheUserNamesTheGpu) {
  imported("topo-h100-four-nics.txt");
  scratch.write("stored.json", result("run" + job).at("scenario").dump());
  EXPECT_EQ(doubts("stored.json"), guessed);
  EXPECT_EQ(doubts(job + "--set cluster.gpu.memory=70GiB"), guessed);
  EXPECT_EQ(doubts(job + "--set cluster.gpu=h100"), none);

  scratch.write("node.yaml", written());
  imported("slurm-topology.yaml --cluster node.yaml");
  EXPECT_EQ(doubts(job), guessed);
  imported("topo-h100-four-nics.txt --cluster h100");
  EXPECT_EQ(doubts(job), none);
}

TEST_F(ImportedResults, APageGivesTheSizeOfEachRack) {
  imported("slurm-uneven-blocks.conf --cluster gb200-nvl72");
  ASSERT_EQ(ringsim("run" + job + "--html page.html").status, 0);
  EXPECT_THAT(read_text_file(scratch.path() / "page.html"), HasSubstr("in domains of 16, 13 and 18 nodes"));
}

}  // namespace
}  // namespace ringsim::test
