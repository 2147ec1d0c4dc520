#include <gmock/gmock.h>

#include <map>
#include <sstream>

#include <fmt/core.h>

#include "sim/core/files.hpp"
#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

// A given layout keeps the searches short.
const std::string eight_ways = " --model llama-3.1-8b --set layout.tensor=8 ";
const std::string priced_run = "plan" + eight_ways + "--context 8K --batch 256 --tokens 100B ";

double days_of(const json& row, double tokens) {
  const double step_tokens = row["batch"].get<double>() * row["context"].get<double>();
  return std::ceil(tokens / step_tokens) * row["step_time_s"].get<double>() / 86'400;
}

TEST(UsableContext, IsThatOfThePaceAsALimit) {
  for (const auto& [job, limit] :
       {std::pair{"--gpus 2,8 --cluster dgx-h200", "60s"},
        {"--gpus 8 --cluster dgx-h200 --batch 3", "180s"},
        {"--gpus 8 --kind prefill", "60s"},
        {"--gpus 8 --kind decode --batch 4 --cluster dgx-h200 --set cluster.gpu.memory_bandwidth=1TB/s", "0.1s"}}) {
    const std::string plan = std::string("plan --model llama-3.1-8b ") + job;
    const json both = json_output(plan);
    const json limited = json_output(plan + " --max-step-time " + limit);
    const json& row = both["rows"].back();
    EXPECT_EQ(row["usable_context"], limited["rows"].back()["context"]) << job;
    EXPECT_EQ(row["usable_context"], both["usable_rows"].back()["context"]) << job;
    EXPECT_EQ(row["usable_limit"], "step_time") << job;
    EXPECT_EQ(row["limit"], "memory") << job;
    EXPECT_GT(row["context"], row["usable_context"]) << job;
    EXPECT_THAT(both["answer"], HasSubstr("usable pace")) << job;
  }
}

TEST(UsableContext, KeepsABatchThatIsGivenInTokens) {
  const json row =
      json_output("plan --model llama-3.1-8b --cluster dgx-h200 --gpus 8 --batch-tokens 16M")["usable_rows"][0];
  EXPECT_NEAR(row["batch"], 16.0 * 1024 * 1024 / row["context"].get<double>(), 1);
  EXPECT_NEAR(row["step_time_s"].get<double>() / row["batch"].get<double>(), 60, 3);
}

TEST(Ranking, PutsTheCheapestOfAllClustersAndCountsFirst) {
  const json plan = json_output(priced_run +
                                "--gpus 8,16,64 --cluster dgx-h100 --cluster dgx-b200 --gpu-hour-price 2 "
                                "--gpu-hour-price 9");
  std::map<double, json> by_cost;
  for (const json& row : plan["rows"])
    by_cost[days_of(row, 1e11) * 24 * row["gpus"].get<int>() * (row["plan"] == "dgx-h100" ? 2 : 9)] = row;
  ASSERT_EQ(plan["ranking"].size(), 6);
  int index = 0;
  for (const auto& [cost, row] : by_cost) {
    const json& quote = plan["ranking"][index++];
    EXPECT_EQ(quote["cluster"], row["plan"]);
    EXPECT_EQ(quote["gpus"], row["gpus"]);
    EXPECT_NEAR(quote["cost"], cost, 1e-6);
    EXPECT_NEAR(quote["cost_range"][1],
                cost * row["step_time_range_s"][1].get<double>() / row["step_time_s"].get<double>(), 1e-6);
  }
  EXPECT_EQ(plan["best"], plan["ranking"][0]);
  EXPECT_EQ(plan["best"]["cluster"], "dgx-h100");
  EXPECT_EQ(plan["fastest"]["cluster"], "dgx-b200");
  EXPECT_EQ(plan["fastest"]["gpus"], 64);
}

TEST(Ranking, CallsATieWithinWhatTheModelCanTell) {
  // One cluster under two names takes the same time, so the costs are as the prices.
  const Scratch scratch;
  const std::string twin = scratch.write("twin.yaml", "base: dgx-h100").string();
  for (const auto& [price, is_tie] : {std::pair{1.07, true}, {1.09, false}}) {
    const json plan = json_output(fmt::format(
        "{} --gpus 8 --cluster dgx-h100 --cluster {} --gpu-hour-price 1 --gpu-hour-price {}", priced_run, twin, price));
    EXPECT_EQ(plan["ranking"][1]["ties_with_best"], is_tie);
    EXPECT_EQ(plan["ranking"][1]["ties_with_fastest"], true);
  }
  const json plan = json_output(priced_run + "--gpus 8,16,256,512,1024,2048 --gpu-hour-price 1");
  std::map<bool, int> seen;
  for (std::size_t index = 1; index < plan["ranking"].size(); ++index) {
    const json& quote = plan["ranking"][index];
    EXPECT_EQ(quote["ties_with_best"], quote["cost"] <= 1.03 * plan["best"]["cost"].get<double>());
    ++seen[quote["ties_with_best"]];
  }
  EXPECT_EQ(seen.size(), 2);
}

TEST(Ranking, RecommendsTheSoonestOfThoseThatTieOnCost) {
  const Scratch scratch;
  const std::filesystem::path page = scratch.path() / "plan.html";
  const std::string question = priced_run + "--gpus 8,16,2048 --gpu-hour-price 2 ";
  const json plan = json_output(question + "--html " + page.string());
  EXPECT_EQ(plan["best"]["gpus"], 8);
  EXPECT_EQ(plan["recommended"]["gpus"], 16);
  EXPECT_EQ(plan["fastest"]["gpus"], 2048);
  for (const std::string& report : {shell("ringsim " + question).out, read_text_file(page)})
    EXPECT_THAT(report, HasSubstr("he recommended plan is 16 GPUs"));
  EXPECT_THAT(shell("ringsim " + question).out, HasSubstr("llama-3.1-8b on 16 GPUs of dgx-h100\n"));

  // Between the two slow ends, only the cheapest is sure to be affordable.
  const double limit =
      (plan["best"]["cost_range"][1].get<double>() + plan["recommended"]["cost_range"][1].get<double>()) / 2;
  EXPECT_EQ(json_output(fmt::format("{} --max-cost {}", question, limit))["recommended"]["gpus"], 8);
}

TEST(Ranking, RecommendsALargerBatchOnlyUntilTheRunTakesAMonth) {
  const json plan =
      json_output("plan" + eight_ways + "--context 8K --tokens 500B --gpus 16,32,64,128 --gpu-hour-price 2");
  std::map<int, double> days;
  for (const json& quote : plan["ranking"]) {
    ASSERT_TRUE(quote["rank"] == 1 || quote["ties_with_best"]) << quote;
    days[quote["gpus"]] = quote["days"];
  }
  const auto enough = std::ranges::find_if(days, [](const auto& count) { return count.second <= 30; });
  ASSERT_LT(enough->first, 128);
  EXPECT_EQ(plan["recommended"]["gpus"], enough->first);
  EXPECT_THAT(plan["answer"], HasSubstr("if your recipe fixes that"));
}

TEST(Ranking, PaysNoMoreForWhatIsNotClearlyAsGood) {
  const Scratch scratch;
  const std::string twins = fmt::format("{} --cluster dgx-h100 --cluster {} --gpu-hour-price 1 --gpu-hour-price 1.001 ",
                                        priced_run, scratch.write("twin.yaml", "base: dgx-h100").string());
  const json plan = json_output(twins + "--gpus 8,128,256,512,1024");
  // Some count is 3 to 8% dearer than the cheapest. Its twin cannot tie, since its own cluster has a clearly cheaper
  // one.
  int between = 0;
  for (const json& quote : plan["ranking"]) {
    const double share = quote["cost"].get<double>() / plan["best"]["cost"].get<double>();
    between += share > 1.032 && share < 1.08 ? 1 : 0;
    if (share > 1.032) {
      EXPECT_EQ(quote["ties_with_best"], false);
    }
  }
  EXPECT_GT(between, 0);
  EXPECT_EQ(plan["recommended"]["cluster"], "dgx-h100");
}

TEST(Ranking, SaysWhatBecameOfACountThatLeavesGpusIdle) {
  EXPECT_THAT(shell("ringsim plan --model llama-3.1-8b --context 8K --batch 1 --tokens 1B --gpus 9").out,
              HasSubstr("On 9 GPUs the best plan uses 8"));
}

TEST(Ranking, KeepsModelsApart) {
  const json plan = json_output(priced_run + "--model qwen3-8b --gpus 8,16 --gpu-hour-price 2");
  EXPECT_TRUE(plan["best"].is_null());
  ASSERT_EQ(plan["by_model"].size(), 2);
  for (const json& own : plan["by_model"]) {
    EXPECT_EQ(own["best"]["model"], own["model"]);
    EXPECT_EQ(own["best"]["rank"], 1);
  }
}

TEST(RunLimits, FindCountsThatFinishInTime) {
  const json plan = json_output(priced_run + "--gpu-hour-price 2 --max-days 1");
  const json listed = json_output(priced_run + "--gpu-hour-price 2 --max-days 1 --gpus 8,16,32,64,128,256,512,1024");
  EXPECT_LE(plan["best"]["cost"], listed["best"]["cost"]);
  for (const json& row : plan["rows"]) EXPECT_LE(days_of(row, 1e11), 1);
  EXPECT_EQ(plan["fastest"]["meets_limits_at_slow_end"], true);
  for (const json& quote : listed["missed"]) EXPECT_GT(quote["days"], 1);
  EXPECT_EQ(listed["missed"].size() + listed["ranking"].size(), 8);
}

TEST(RunLimits, SayWhetherTheSlowEndKeepsThem) {
  const std::string plan = priced_run + "--gpus 8 --gpu-hour-price 2 ";
  const json row = json_output(plan)["rows"][0];
  const double slow_s = row["step_time_range_s"][1];
  const double slow_days = days_of(row, 1e11) * slow_s / row["step_time_s"].get<double>();
  for (const double share : {0.99, 1.01}) {
    for (const std::string& limit :
         {fmt::format("--max-days {}", share * slow_days), fmt::format("--max-cost {}", share * slow_days * 24 * 8 * 2),
          fmt::format("--max-step-time {}s", share * slow_s)}) {
      const json limited = json_output(plan + limit);
      EXPECT_EQ(limited["best"]["meets_limits_at_slow_end"], share > 1) << limit;
      EXPECT_THAT(limited["answer"], HasSubstr(share > 1 ? "slow end of its range too" : "1% over the limit")) << limit;
    }
  }
}

TEST(RunLimits, NameTheClosestPlanWhereNoneWillDo) {
  const json late = json_output(priced_run + "--gpus 8,16 --max-days 0.1", 1);
  EXPECT_TRUE(late["best"].is_null());
  EXPECT_EQ(late["closest"]["gpus"], 16);
  const json dear = json_output(priced_run + "--gpus 8,2048 --gpu-hour-price 2 --max-cost 1k", 1);
  EXPECT_EQ(dear["closest"]["gpus"], 8);
  EXPECT_THAT(dear["answer"], HasSubstr("times the limit on cost"));
}

TEST(Stages, AddUpThePlansOfEachAlone) {
  const std::string plan = "plan --model qwen2.5-7b --gpus 8 --batch-tokens 1M --gpu-hour-price 2 ";
  const json staged = json_output(plan + "--stage 8K:30B --stage 128K:2B");
  const json first = json_output(plan + "--context 8K --tokens 30B")["rows"][0];
  const json second = json_output(plan + "--context 128K --tokens 2B")["rows"][0];
  EXPECT_EQ(staged["rows"][0]["scenario"], first["scenario"]);
  EXPECT_EQ(staged["rows"][1]["scenario"], second["scenario"]);
  EXPECT_NE(first["scenario"]["layout"], second["scenario"]["layout"]);
  const double days = days_of(first, 3e10) + days_of(second, 2e9);
  EXPECT_NEAR(staged["best"]["days"], days, 1e-9);
  EXPECT_NEAR(staged["best"]["cost"], days * 24 * 8 * 2, 1e-6);
}

TEST(Stages, PayForTheGpusThatOneOfThemLeavesIdle) {
  const json plan =
      json_output("plan --model qwen2.5-7b --gpus 16 --kind prefill --gpu-hour-price 2 --stage 64:1B --stage 256K:1B");
  ASSERT_GT(plan["rows"][0]["idle_gpus"], 0);
  EXPECT_NEAR(plan["best"]["cost"], plan["best"]["days"].get<double>() * 24 * 16 * 2, 1e-6);
}

TEST(Stages, FailWhereOneDoesNotFit) {
  const json plan = json_output("plan --model llama-3.1-8b --gpus 8 --stage 8K:1B --stage 32M:1B", 1);
  EXPECT_THAT(plan["answer"], HasSubstr("none of these GPU counts holds 33,554,432 tokens"));
}

TEST(PlanCsv, HasTheFiguresOfTheJson) {
  const Scratch scratch;
  const std::filesystem::path file = scratch.path() / "plan.csv";
  const json plan = json_output(priced_run + "--gpus 8,16 --gpu-hour-price 2 --csv " + file.string());
  std::istringstream lines(read_text_file(file));
  std::string header;
  std::getline(lines, header);
  for (const json& row : plan["rows"]) {
    std::string line;
    ASSERT_TRUE(std::getline(lines, line));
    std::istringstream names(header);
    std::istringstream values(line);
    std::map<std::string, std::string> cells;
    for (std::string name; std::getline(names, name, ',');) std::getline(values, cells[name], ',');
    EXPECT_EQ(std::stoi(cells["gpus"]), row["gpus"]);
    EXPECT_NEAR(std::stod(cells["days"]), days_of(row, 1e11), 1e-9);
    EXPECT_NEAR(std::stod(cells["cost_high"]), row["budget"]["cost_range"][1], 1e-5);
  }
}

TEST(RunLimits, RefuseHalfAQuestion) {
  for (const auto& [options, message] : {std::pair{"--context 8K --max-days 3", "needs --tokens"},
                                         {"--gpus 8 --tokens 1B --max-days 3", "needs the run's --context"},
                                         {"--context 8K --tokens 1B --max-cost 3", "needs --gpu-hour-price"},
                                         {"--context 8K --tokens 1B --max-days 0", "days above 0"},
                                         {"--stage 8K", "CONTEXT:TOKENS"},
                                         {"--stage 0:1B", "must be from 1"},
                                         {"--stage 8K:1B --tokens 1B", "leave out --context and --tokens"}})
    EXPECT_THAT(refusal("plan" + eight_ways + options), HasSubstr(message));
}

}  // namespace
}  // namespace ringsim::test
