#include <gmock/gmock.h>

#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Texts = std::vector<std::string>;

auto run_on_racks(int gpus, const std::string& more = "") {
  return json_output(
      "run --model qwen3-30b-a3b --cluster gb200-nvl72 --context 4K --set model.layers=2 "
      "--set layout.expert=64 --set software.dispatcher=hybridep --gpus " +
      std::to_string(gpus) + " " + more);
}

TEST(Racks, AJobRunsAsIfPlacedOnSixteenNodesOfEach) {
  const auto stock = run_on_racks(128);
  const auto placed = run_on_racks(128, "--set cluster.placement=0-15,18-33");
  for (const char* key : {"step_time_s", "peak_memory_bytes"}) EXPECT_EQ(stock.at(key), placed.at(key)) << key;
  EXPECT_EQ(stock["launch"]["environment"], placed["launch"]["environment"]);
  EXPECT_THAT(stock["launch"]["environment"].get<Texts>(), Contains("NUM_OF_HYBRID_EP_RANKS_PER_NVLINK_DOMAIN=64"));
  EXPECT_THAT(stock["launch"]["slurm"].get<Texts>(), ElementsAre("--nodes=32", "--segment=16"));
  EXPECT_THAT(placed["launch"]["slurm"].get<Texts>(), IsEmpty());
  EXPECT_THAT(stock["notes"].get<Texts>(), Contains(HasSubstr("2 racks")));
  EXPECT_THAT(stock["notes"].get<Texts>(), Not(Contains(HasSubstr("straddle"))));
}

TEST(Racks, ANoteNamesTheSegmentThatKeepsGroupsWhole) {
  const auto filled = run_on_racks(128, "--set cluster.nodes_per_segment=1");
  EXPECT_GT(filled.at("step_time_s"), run_on_racks(128).at("step_time_s"));
  EXPECT_THAT(filled["notes"].get<Texts>(), Contains(HasSubstr("nodes_per_segment=16 keeps each in one")));
  EXPECT_THAT(filled["launch"]["environment"].get<Texts>(), Contains("NUM_OF_HYBRID_EP_RANKS_PER_NVLINK_DOMAIN=8"));
  EXPECT_THAT(run_on_racks(128, "--set cluster.nodes=32")["notes"].get<Texts>(), Contains(HasSubstr("too few nodes")));
}

TEST(Racks, SlurmIsNotAskedForSegmentsThatDoNotDivideTheJob) {
  const auto launch = run_on_racks(128, "--set cluster.nodes_per_segment=12")["launch"];
  EXPECT_THAT(launch["slurm"].get<Texts>(), IsEmpty());
  EXPECT_THAT(launch["unmatched"].get<Texts>(), Contains(HasSubstr("segments of 12 nodes")));
}

}  // namespace
}  // namespace ringsim::test
