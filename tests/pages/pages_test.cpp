#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <bit>
#include <set>

#include "sim/core/files.hpp"
#include "sim/core/units.hpp"
#include "sim/plan/trade_offs.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/json/json_values.hpp"
#include "tests/cli/synthetic_trace.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

using testing::HasSubstr;

constexpr const char* marked_up = "<img src=x onerror=console.error(1)><marquee>\"&amp;";

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '%';
    decoded += is_escape ? static_cast<char>(std::stoi(std::string(text.substr(i + 1, 2)), nullptr, 16)) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

class Browser : public testing::Test {
 protected:
  void SetUp() override {
    if (test::shell("command -v chromium-headless-shell").status != 0) GTEST_SKIP() << "needs chromium-headless-shell";
  }

  /// Runs the command, opens its page at a phone's width with no network, and checks what holds for every page.
  void open(const std::string& command, int status = 0) {
    const test::Outcome made = test::shell(command + " --json --html page.html", scratch.path());
    ASSERT_EQ(made.status, status) << made.err;
    result = Json::parse(made.out);
    scratch.write("probed.html", read_text_file(scratch.path() / "page.html") +
                                     read_text_file(test::source_dir() / "tests/pages/probe.html"));
    const test::Outcome opened = test::shell(
        "chromium-headless-shell --no-sandbox --disable-gpu --user-data-dir=profile --window-size=390,800 "
        "--host-resolver-rules='MAP * ~NOTFOUND' --enable-logging=stderr --dump-dom \"file://$PWD/probed.html\"",
        scratch.path());
    EXPECT_THAT(opened.err, testing::Not(HasSubstr("CONSOLE")));
    const std::string key = "data-probe=\"";
    const std::size_t found = opened.out.find(key);
    ASSERT_NE(found, std::string::npos) << opened.err;
    const std::size_t start = found + key.size();
    seen = Json::parse(percent_decoded(opened.out.substr(start, opened.out.find('"', start) - start)));
    EXPECT_EQ(seen["requests"], 0);
    EXPECT_EQ(seen["foreign_elements"], 0);
    EXPECT_EQ(seen["overflows"], false);
    for (const Json& drawn : seen["charts"]) EXPECT_GT(drawn["coloured"], 20) << drawn["title"];
  }

  Json chart(const std::string& title) {
    for (const Json& drawn : seen["charts"]) {
      if (drawn["title"].get<std::string>().starts_with(title)) return drawn["data"];
    }
    throw std::runtime_error("no chart is called " + title);
  }

  std::string text() { return seen["text"]; }

  test::Scratch scratch;
  Json result;
  Json seen;
};

double bar_total(const Json& chart, int bar) {
  double total = 0;
  for (const Json& part : chart["parts"]) total += part["values"][bar].get<double>();
  return total;
}

TEST_F(Browser, AnExplanationDrawsBothTimelinesOnOneScale) {
  scratch.write("trace.json", test::SyntheticTrace{.parts = {0.2, 0.4, 0.1, 0, 0.3}, .other_name = marked_up}.text());
  ASSERT_NO_FATAL_FAILURE(
      open("ringsim explain trace.json --model llama-3.1-8b --set model.layers=4 --context 8K --batch 4"));
  EXPECT_EQ(seen["answer"], result["answer"]);
  EXPECT_THAT(text(), HasSubstr(marked_up));
  EXPECT_NEAR(bar_total(chart("A step by part"), 1), result["predicted_s"], 1e-6);
  const Json timelines = chart("Timelines");
  EXPECT_NEAR(timelines["end"], 1, 1e-6);
  std::map<std::string, double> drawn_s;
  for (const Json& kind : timelines["kinds"]) {
    for (const Json& span : kind["spans"])
      drawn_s[timelines["lanes"][span[0].get<int>()]["name"]] += span[3].get<double>() - span[2].get<double>();
  }
  EXPECT_NEAR(drawn_s["traced: products"], 0.4, 1e-4);
  EXPECT_NEAR(drawn_s["predicted: attention"], result["comparison"]["ranks"][0]["predicted"]["attention_s"], 1e-4);
}

TEST_F(Browser, APlanDrawsTheFiguresOfItsJson) {
  ASSERT_NO_FATAL_FAILURE(open("ringsim plan --model llama-3.1-8b --gpus 1,8,16"));
  EXPECT_EQ(seen["answer"], result["answer"]);
  const Json usable = result["usable_rows"];
  const Json range_s = usable[2]["step_time_range_s"];
  EXPECT_THAT(text(),
              HasSubstr(fmt::format("likely {} to {}", format_seconds(range_s[0]), format_seconds(range_s[1]))));
  const Json longest = chart("Longest context")["series"][1]["points"];
  ASSERT_EQ(longest.size(), 2);  // one GPU cannot hold 8 billion parameters with their optimizer
  for (int point = 0; point < 2; ++point) {
    const Json& row = result["rows"][point + 1];
    EXPECT_EQ(longest[point]["x"], row["gpus"]);
    EXPECT_EQ(longest[point]["y"], row["context"]);
    EXPECT_THAT(longest[point]["tag"], HasSubstr("memory"));
    EXPECT_NEAR(bar_total(chart("Time"), point), 1, 1e-6);
    EXPECT_NEAR(bar_total(chart("Memory"), point), usable[point + 1]["needed_memory_bytes"], 1);
    EXPECT_EQ(chart("Longest context")["series"][0]["points"][point]["y"], row["usable_context"]);
  }

  const Json times = chart("step time against context")["series"][0]["points"];
  ASSERT_GE(times.size(), 6);
  const auto run = [&](const Json& gpus, const Json& context) {
    return Json::parse(test::shell(fmt::format("ringsim run --model llama-3.1-8b --gpus {} --context {} --json",
                                               gpus.get<int>(), context.get<int>()))
                           .out);
  };
  const Json searched = chart("MFU")["series"][1]["points"][0];
  EXPECT_NEAR(searched["y"], run(16, searched["x"])["mfu"], 1e-9);
  scratch.write("answer.json", usable[2]["scenario"].dump());
  const test::Outcome shorter = test::shell(
      "ringsim run answer.json --json --context " + std::to_string(times[1]["x"].get<int>()), scratch.path());
  EXPECT_NEAR(times[1]["y"], Json::parse(shorter.out)["step_time_s"], 1e-9);

  // The quickest layout is the fastest of the most GPUs.
  const Json quickest = chart("Layouts at")["series"][0]["points"][0];
  const int context = std::bit_floor(usable[1]["context"].get<unsigned>());
  const double hours = 1e9 / run(16, context)["tokens_per_s"].get<double>() / 3600;
  EXPECT_NEAR(quickest["x"], hours, 1e-6);
  EXPECT_NEAR(quickest["y"], 16 * hours, 1e-6);
}

TEST_F(Browser, PlansSideBySideKeepMarkupAsTextAndGiveACommandThatReproducesThem) {
  scratch.write(fmt::format("{}'s.yaml", marked_up), "{base: dgx-h100, description: </script>}");
  ASSERT_NO_FATAL_FAILURE(
      open("ringsim plan --model llama-3.1-8b --gpus 4,8 --context 64K --cluster *.yaml --cluster dgx-b200"));
  EXPECT_THAT(seen["answer"], HasSubstr(marked_up));
  EXPECT_THAT(chart("Throughput")["series"][0]["name"], HasSubstr(marked_up));
  EXPECT_EQ(chart("Throughput")["series"][1]["name"], "dgx-b200");
  const test::Outcome again = test::shell(
      fmt::format("mv page.html first.html && {} && cmp first.html page.html", seen["command"].get<std::string>()),
      scratch.path());
  EXPECT_EQ(again.status, 0) << again.err;
}

TEST_F(Browser, APlanWhereNothingFitsSaysSo) {
  ASSERT_NO_FATAL_FAILURE(open("ringsim plan --model llama-3.1-405b --gpus 8", 1));
  EXPECT_THAT(seen["answer"], HasSubstr("no context fits"));
  EXPECT_THAT(text(), HasSubstr("nothing fits"));
}

TEST_F(Browser, ARunShowsTheImbalanceOfAContiguousRing) {
  ASSERT_NO_FATAL_FAILURE(
      open("ringsim run --model llama-3.1-8b --gpus 4 --context 256K --set software=ideal "
           "--set 'layout={ring: 4, tokens: contiguous}' --set workload.kind=attention"));
  const Json lanes = seen["charts"].back()["data"];
  std::map<int, double> busy_s;
  for (const Json& span : lanes["kinds"][0]["spans"]) busy_s[span[0]] += span[3].get<double>() - span[2].get<double>();
  ASSERT_EQ(busy_s.size(), 4);
  // Under a causal mask the first rank attends to half a block, and the last to three and a half.
  EXPECT_NEAR(busy_s.rbegin()->second / busy_s.begin()->second, 7, 1e-3);
}

TEST_F(Browser, ARunThatDoesNotFitSaysSoFirstAndShowsNoThroughput) {
  ASSERT_NO_FATAL_FAILURE(open("ringsim run --model llama-3.1-70b --gpus 8 --context 8K --set layout.tensor=8", 1));
  EXPECT_THAT(seen["answer"], HasSubstr("does not fit"));
  EXPECT_THAT(text(), HasSubstr("What would help"));
  EXPECT_THAT(text(), testing::Not(HasSubstr("tokens a second")));
  EXPECT_GT(bar_total(chart("Memory"), 0), chart("Memory")["limits"][0]);
}

TEST_F(Browser, APlanWithABudgetShowsItsDaysAndCost) {
  ASSERT_NO_FATAL_FAILURE(
      open("ringsim plan --model llama-3.1-8b --gpus 8 --context 32K --tokens 1e11 --gpu-hour-price 2"));
  const double hours = 1e11 / result["rows"][0]["tokens_per_s"].get<double>() / 3600;
  const Json best = chart("Layouts at")["series"][0]["points"][0];
  EXPECT_NEAR(best["x"], hours / 24, 1e-4 * hours / 24);
  EXPECT_NEAR(best["y"], 2 * 8 * hours, 1e-4 * 2 * 8 * hours);
  EXPECT_THAT(text(), HasSubstr("Budget for 100B tokens"));
  EXPECT_THAT(seen["answer"], HasSubstr(format_days(hours / 24)));
  EXPECT_THAT(seen["answer"], HasSubstr("costs " + format_estimate(2 * 8 * hours)));
}

TEST_F(Browser, APlanOfStagesThatIsLateOpensWithTheClosest) {
  ASSERT_NO_FATAL_FAILURE(
      open("ringsim plan --model qwen2.5-7b --gpus 8 --stage 8K:100B --stage 64K:10B --max-days 0.01", 1));
  EXPECT_THAT(seen["answer"], HasSubstr("The closest is 8 GPUs of dgx-h100"));
  EXPECT_THAT(text(), HasSubstr(format_days(result["closest"]["days"])));
}

TEST_F(Browser, EveryFigureOfPricedClustersEqualsItsRow) {
  // The faster cluster is so dear that it costs more, which one price for both would reverse.
  ASSERT_NO_FATAL_FAILURE(
      open("ringsim plan --model llama-3.1-8b --gpus 8,16 --context 32K --set workload.batch=16 --tokens 1e11 "
           "--cluster dgx-h100 --cluster dgx-b200 --gpu-hour-price 2 --gpu-hour-price 9"));
  const auto has_point = [&](const char* title, const std::string& plan, double x, double y) {
    for (const Json& series : chart(title).value("series", Json())) {
      if (!series["name"].get<std::string>().starts_with(plan)) continue;
      for (const Json& point : series["points"]) {
        if (std::abs(point["x"].get<double>() / x - 1) + std::abs(point["y"].get<double>() / y - 1) < 1e-6) return true;
      }
    }
    return false;
  };
  ASSERT_EQ(result["rows"].size(), 4);
  for (int index = 0; index < 4; ++index) {
    const Json& row = result["rows"][index];
    const Json& budget = row["budget"];
    SCOPED_TRACE(index);
    EXPECT_NEAR(budget["cost"].get<double>() / budget["gpu_hours"].get<double>(), index < 2 ? 2 : 9, 1e-9);
    EXPECT_TRUE(has_point("Layouts at", row["plan"], budget["days"], budget["cost"]));
    EXPECT_TRUE(has_point("step time against GPU count", row["plan"], row["gpus"], row["step_time_s"]));
    EXPECT_TRUE(has_point("Throughput", row["plan"], row["gpus"], row["tokens_per_s"]));
    // The curves are of the recommended plan, and of the other cluster's cheapest.
    if (index < 2 ? row["gpus"] == result["recommended"]["gpus"]
                  : budget["cost"] <= result["rows"][index ^ 1]["budget"]["cost"]) {
      EXPECT_TRUE(has_point("step time against context", row["plan"], row["context"], row["step_time_s"]));
      EXPECT_TRUE(has_point("MFU", row["plan"], row["context"], row["mfu"]));
    }
    // The bars are in the order of the GPU counts.
    EXPECT_NEAR(bar_total(chart("Memory"), index % 2 * 2 + index / 2), row["needed_memory_bytes"], 1);
    EXPECT_THAT(text(), HasSubstr(format_seconds(row["step_time_s"])));
    EXPECT_THAT(text(), HasSubstr(format_estimate(budget["cost"])));
  }
}

TEST_F(Browser, AComparisonDrawsTimesForEqualTokens) {
  scratch.write(fmt::format("{}.yaml", marked_up), "{model: llama-3.1-8b, gpus: 8, workload: {context: 8K, batch: 8}}");
  scratch.write("twice.yml", "{model: llama-3.1-8b, gpus: 16, workload: {context: 8K, batch: 16}}");
  ASSERT_NO_FATAL_FAILURE(open("ringsim compare *.yaml twice.yml"));
  EXPECT_THAT(seen["answer"], HasSubstr(marked_up));
  const Json twice = Json::parse(test::shell("ringsim run twice.yml --json", scratch.path()).out);
  EXPECT_NEAR(bar_total(chart("Time"), 1), twice["step_time_s"].get<double>() / 2, 1e-6);
}

TEST_F(Browser, ASweepDrawsThePointsThatFitAndListsTheRest) {
  ASSERT_NO_FATAL_FAILURE(
      open("ringsim sweep --model llama-3.1-8b --context 8K --vary gpus=1,8,16 --vary 'cluster=dgx-h100,<marquee>'"));
  const Json throughput = chart("Throughput");
  EXPECT_EQ(throughput["x"]["categories"], Json({"1", "8", "16"}));
  ASSERT_EQ(throughput["series"].size(), 1);
  const Json points = throughput["series"][0]["points"];
  ASSERT_EQ(points.size(), 2);
  EXPECT_EQ(points[1]["x"], 2);
  EXPECT_EQ(points[1]["y"], result["rows"][4]["tokens_per_s"]);
  EXPECT_THAT(text(), HasSubstr("does not fit"));
  EXPECT_THAT(text(), HasSubstr("'<marquee>' is not a cluster"));
}

constexpr const char* small_service = "ringsim serving --model gpt2 --prompt-tokens 512 --output-tokens 8 ";

TEST_F(Browser, AServicesPlanDrawsBothKindsOfDeploymentAsItsJsonHasThem) {
  scratch.write(fmt::format("{}.yaml", marked_up), "{base: dgx-h100}");
  ASSERT_NO_FATAL_FAILURE(
      open(std::string(small_service) +
           "--cluster *.yaml --gpus 2 --concurrency 4 --max-ttft 2s --max-tpot 40ms --percentile 99"));
  EXPECT_EQ(seen["answer"], result["answer"]);
  EXPECT_THAT(seen["answer"], HasSubstr(marked_up));
  EXPECT_THAT(text(), HasSubstr("vllm serve"));
  for (const auto& [title, key, target_s] :
       {std::tuple{"time to first token", "ttft_s", 2.0}, {"time per token", "tpot_s", 0.04}}) {
    const Json drawn = chart(title);
    EXPECT_DOUBLE_EQ(drawn["limit"], target_s);
    ASSERT_EQ(drawn["series"].size(), 4);
    for (const Json& series : drawn["series"]) {
      const Json& deployment =
          result[series["name"].get<std::string>().starts_with("one pool") ? "pooled" : "separate"];
      const Json loads = series["ringed"] == true ? Json::array({deployment}) : deployment["curve"];
      ASSERT_EQ(series["points"].size(), loads.size());
      for (std::size_t load = 0; load < loads.size(); ++load) {
        EXPECT_DOUBLE_EQ(series["points"][load]["x"], loads[load]["output_tokens_per_s_per_gpu"]);
        EXPECT_DOUBLE_EQ(series["points"][load]["y"], loads[load][key]["p99"]);
      }
    }
  }
  EXPECT_NEAR(bar_total(chart("The way to the first token"), 0), result["ttft_s"]["mean"], 1e-6);
  EXPECT_NEAR(bar_total(chart("Time of a worker"), 0), 1, 1e-6);
  EXPECT_DOUBLE_EQ(chart("Cache")["parts"][0]["values"].back(), result["mean_cache_share"]);
}

TEST_F(Browser, AnUnsustainedServiceGetsABoundAndNoLatency) {
  ASSERT_NO_FATAL_FAILURE(
      open(std::string(small_service) + "--gpus 1 --set layout.tensor=1 --rate 1e5 --requests 300", 1));
  EXPECT_THAT(text(), HasSubstr("not sustained"));
  EXPECT_THAT(text(), testing::Not(HasSubstr("whole request")));
  const Json series = chart("time per token")["series"];
  ASSERT_EQ(series.size(), 1);  // and so no ring
  const double most_tokens_per_s = 8 * result["most_requests_per_s"].get<double>();
  EXPECT_NEAR(series[0]["limit"], most_tokens_per_s, 0.02 * most_tokens_per_s);
  for (const Json& point : series[0]["points"]) EXPECT_LT(point["x"], series[0]["limit"]);
}

TEST_F(Browser, PricedServicesAreDrawnAgainstTheirOwnCost) {
  ASSERT_NO_FATAL_FAILURE(open(std::string(small_service) +
                               "--gpus 1 --set layout.tensor=1 --concurrency 2 --cluster dgx-h100 --cluster dgx-b200 "
                               "--gpu-hour-price 2 --gpu-hour-price 9"));
  const Json series = chart("time per token against cost")["series"];
  for (const auto& [cluster, price] : {std::pair{0, 2.0}, {1, 9.0}}) {
    const double tokens_per_hour = 3600 * result["clusters"][cluster]["output_tokens_per_s"].get<double>();
    EXPECT_NEAR(series[2 * cluster + 1]["points"][0]["x"], 1e6 * price / tokens_per_hour, 1e-9);
  }
}

TEST_F(Browser, AServiceThatDoesNotFitShowsItsMemoryAlone) {
  ASSERT_NO_FATAL_FAILURE(
      open("ringsim serving --model llama-3.1-70b --gpus 1 --set layout.tensor=1 "
           "--prompt-tokens 1K --output-tokens 8 --concurrency 1",
           1));
  EXPECT_THAT(seen["answer"], HasSubstr("not fit"));
  ASSERT_EQ(seen["charts"].size(), 1);
  EXPECT_GT(bar_total(chart("Memory"), 0), chart("Memory")["limits"][0]);
}

TEST(Plans, SideBySideAreThePlansAlone) {
  const std::string plan = "ringsim plan --gpus 8 --json --set workload.kind=prefill --context 32K ";
  const Json both = Json::parse(
      test::shell(plan + "--model llama-3.1-8b --model qwen2.5-7b --cluster dgx-a100 --cluster dgx-h100").out);
  ASSERT_EQ(both["rows"].size(), 4);
  Json row = both["rows"][2];
  EXPECT_EQ(row["plan"], "qwen2.5-7b on dgx-a100");
  row.erase("plan");
  EXPECT_EQ(row, Json::parse(test::shell(plan + "--model qwen2.5-7b --cluster dgx-a100").out)["rows"][0]);
}

TEST(Outputs, ThatCannotBeWrittenOrWouldReplaceAnInputAreRefused) {
  const test::Scratch scratch;
  const std::string scenario = "{model: gpt2, gpus: 1, workload: {context: 1K}}";
  scratch.write("job.yaml", scenario);
  for (const char* options :
       {"--html ./job.yaml", "--trace job.yaml", "--html no/page.html", "--html .", "--html a --trace a"}) {
    const test::Outcome outcome = test::shell(fmt::format("ringsim run job.yaml {}", options), scratch.path());
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.err, testing::ContainsRegex("error: --(html|trace) "));
  }
  EXPECT_EQ(test::shell("ls; cat job.yaml", scratch.path()).out, "job.yaml\n" + scenario);
}

TEST(Frontier, HoldsExactlyThePointsThatNoneBeats) {
  EXPECT_TRUE(rc::check([](const std::set<std::pair<std::int8_t, std::int8_t>>& pairs) {
    std::vector<TimeAndCost> points;
    points.reserve(pairs.size());
    for (const auto& [cost, time] : pairs) points.push_back({1.0 * time, 1.0 * cost});
    const std::vector<int> frontier = frontier_of(points);
    for (int index = 0; index < std::ssize(points); ++index) {
      const auto is_as_good = [&](const TimeAndCost& other) {
        return other.time <= points[index].time && other.cost <= points[index].cost;
      };
      RC_ASSERT((std::ranges::count_if(points, is_as_good) == 1) == (std::ranges::count(frontier, index) == 1));
    }
  }));
}

}  // namespace
}  // namespace ringsim
