#include <gmock/gmock.h>

#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string priced_job = " --model llama-3.1-8b --context 8K --batch 16 --set layout.tensor=2 --tokens 10B";
const std::string two_clusters =
    " --vary cluster=dgx-h100,dgx-b200 --vary gpus=8,16 --gpu-hour-price 1 --gpu-hour-price 9";

void expect_priced_by_cluster(const nlohmann::json& rows) {
  ASSERT_EQ(rows.size(), 4);
  for (int index = 0; index < 4; ++index) {
    const double hours = 76'294 * rows[index]["step_time_s"].get<double>() / 3600;  // 10B tokens, 128K a step
    EXPECT_NEAR(rows[index]["budget"]["days"], hours / 24, 1e-9);
    EXPECT_NEAR(rows[index]["budget"]["cost"], hours * (index % 2 == 0 ? 8 : 16) * (index < 2 ? 1 : 9), 1e-6);
  }
}

TEST(PricedCases, EachClusterHasItsOwnPrice) {
  const nlohmann::json comparison = json_output("compare" + priced_job + two_clusters);
  expect_priced_by_cluster(comparison["cases"]);
  EXPECT_THAT(comparison["answer"].get<std::string>(), HasSubstr("the cheapest is cluster=dgx-h100"));
  const nlohmann::json sweep = json_output("sweep" + priced_job + two_clusters);
  expect_priced_by_cluster(sweep["rows"]);
  EXPECT_THAT(sweep["answer"].get<std::string>(), HasSubstr("The cheapest is cluster=dgx-h100"));
  const std::string three_prices = priced_job + two_clusters + " --gpu-hour-price 3";
  for (const std::string command : {"compare", "sweep"})
    EXPECT_THAT(refusal(command + three_prices), HasSubstr("--vary cluster"));
}

TEST(PricedCases, ShardsMergeOnlyUnderTheSameTerms) {
  const Scratch scratch;
  const std::string sweep = "ringsim sweep" + priced_job + two_clusters;
  const Outcome outcome = shell(sweep + " -o whole.json --csv whole.csv && " + sweep + " --shard 1/2 -o 1.json && " +
                                    sweep + " --shard 2/2 -o 2.json && " + sweep +
                                    " --kwh-price 1 --shard 2/2 -o dearer.json && "
                                    "ringsim merge 1.json 2.json -o merged.json --csv merged.csv && "
                                    "cmp whole.json merged.json && cmp whole.csv merged.csv",
                                scratch.path());
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(refusal("merge 1.json dearer.json", scratch.path()), HasSubstr("different sweeps"));
}

TEST(PricedCases, TheHeadlineSkipsARefusedPointAndNamesATie) {
  const std::string sweep = "sweep --model llama-3.1-8b --gpus 16 --context 8K --batch 16 --set layout.tensor=4";
  const nlohmann::json refused = json_output(sweep + " --set layout.pipeline=2 --vary software.zero=3");
  ASSERT_FALSE(refused["rows"][0]["refusals"].empty());
  EXPECT_THAT(refused["answer"].get<std::string>(), Not(HasSubstr("The most tokens")));
  EXPECT_THAT(json_output(sweep + " --vary cluster.nic_latency=2us,3us")["answer"].get<std::string>(),
              HasSubstr("in a tie"));
}

}  // namespace
}  // namespace ringsim::test
