#include <gmock/gmock.h>

#include <csignal>
#include <set>

#include <rapidcheck/gtest.h>

#include "sim/cli/workers.hpp"
#include "sim/core/files.hpp"
#include "sim/plan/sweep/journal.hpp"
#include "sim/plan/sweep/sweep_points.hpp"
#include "tests/cli/json_output.hpp"

namespace ringsim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string small_sweep =
    "sweep --model llama-3.1-8b --gpus 8 --vary layout.tensor=3,4,8 --vary context=8K,16K,4M";

std::string csv_of(const Scratch& scratch, const std::string& arguments) {
  const Outcome outcome = shell("ringsim " + arguments + " --csv table.csv", scratch.path());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return read_text_file(scratch.path() / "table.csv");
}

std::vector<std::filesystem::path> journals_in(const Scratch& scratch) {
  std::vector<std::filesystem::path> found;
  for (const auto& entry : std::filesystem::directory_iterator(scratch.path())) {
    if (entry.path().extension() == ".partial") found.push_back(entry.path());
  }
  return found;
}

TEST(Sweep, EachRowIsWhatRunGives) {
  const std::string job = " --model llama-3.1-8b --set workload.batch=4";
  const auto rows = json_output(
      "sweep -j1 --vary cluster=dgx-h100,dgx-a100 --vary gpus=8,16 --vary context=8K,32K "
      "--vary 'layout=null,{tensor: 4, ring: 2}'" +
      job)["rows"];
  ASSERT_EQ(rows.size(), 16);
  for (const auto& row : rows) {
    std::string run = "run" + job;
    for (const auto& [key, value] : row["values"].items())
      run += " --set '" + key + "=" + value.get<std::string>() + "'";
    const auto alone = json_output(run);
    EXPECT_NEAR(row["step_time_s"].get<double>() / alone["step_time_s"].get<double>(), 1, 1e-9) << run;
    EXPECT_EQ(row["peak_memory_bytes"], alone["peak_memory_bytes"]) << run;
  }
}

TEST(Sweep, KeepsTheReasonOfEachPointWithoutATime) {
  const auto rows = json_output(small_sweep)["rows"];
  EXPECT_EQ(rows[0]["status"], "illegal");
  EXPECT_THAT(rows[0]["reason"].get<std::string>(), HasSubstr("layout"));
  EXPECT_EQ(rows[3]["status"], "fits");
  EXPECT_EQ(rows[5]["status"], "does_not_fit");
  EXPECT_THAT(rows[5]["reason"].get<std::string>(), HasSubstr("short"));
  EXPECT_TRUE(rows[5]["step_time_s"].is_null());
}

TEST(Sweep, AKeyBelowAVariedOneStillApplies) {
  const SweepPoints points{.presets = shipped(),
                           .settings = {{"model.hidden", "2048", "--set"}},
                           .axes = parse_axes({"model.layers=2,3", "model=llama-3.1-8b,llama-3.1-70b"})};
  const Model model = points.scenario_at(3).job.model;
  EXPECT_EQ(model.layers.size(), 3);
  EXPECT_EQ(model.hidden, 2048);
}

TEST(Sweep, SplitsValuesOnlyOutsideBracketsAndQuotes) {
  EXPECT_THAT(parse_axes({"k=[a, b], {c: 1, d: 2},'e,f',it's"}).front().values,
              ElementsAre("[a, b]", "{c: 1, d: 2}", "'e,f'", "it's"));
  EXPECT_THAT(parse_axes({R"(k="a\",b","c\\",d)"}).front().values, ElementsAre(R"("a\",b")", R"("c\\")", "d"));
}

TEST(Sweep, RefusesWhatCannotBeMeant) {
  const std::string sweep = "sweep --model llama-3.1-8b --context 8K ";
  EXPECT_THAT(refusal(sweep + "--gpus 8 --vary layout.rnig=1,2"), HasSubstr("did you mean 'ring'"));
  EXPECT_THAT(refusal(sweep + "--vary gpus=512,1,024"), HasSubstr("not 1,024"));
  EXPECT_THAT(refusal(sweep + "--vary gpus=8 --vary gpus=16"), HasSubstr("already varied"));
  EXPECT_THAT(refusal(sweep + "--vary gpus=8 --shard 0/4"), HasSubstr("numbered from 1"));
  EXPECT_THAT(refusal(sweep + "--vary gpus=8 --csv absent/table.csv"), HasSubstr("folder"));
  EXPECT_THAT(refusal(sweep + "--vary layout.ring=1,2"), HasSubstr("no point is legal"));
  EXPECT_THAT(refusal(sweep + "--vary gpus=$(seq -s, 400) --vary model.layers=$(seq -s, 400)"), HasSubstr("100,000"));
}

TEST(Sweep, AFormulaStaysTextInTheCsv) {
  EXPECT_THAT(csv_of(Scratch(), "sweep --model gpt2 --gpus 1 --context 1K --vary 'cluster.name==1+2,+SUM(A1)'"),
              testing::AllOf(HasSubstr("\n'=1+2,fits,"), HasSubstr("\n'+SUM(A1),fits,")));
}

RC_GTEST_PROP(Sweep, ShardsHoldEachPointOnce, ()) {
  const int points = *rc::gen::inRange(1, 200);
  const int count = *rc::gen::inRange(1, 40);
  std::multiset<int> seen;
  for (int number = 1; number <= count; ++number) {
    for (const int point : points_of({number, count}, points)) seen.insert(point);
  }
  RC_ASSERT(std::ssize(seen) == points);
  for (int point = 0; point < points; ++point) RC_ASSERT(seen.contains(point));
}

TEST(Sweep, TheJobScriptsShardsMergeIntoTheWholeTable) {
  const Scratch scratch;
  const std::string script = (source_dir() / "scripts/sweep.sbatch").string();
  const Outcome tasks = shell(
      "for task in 1 2 3 4; do SLURM_ARRAY_TASK_ID=$task SLURM_ARRAY_TASK_MAX=4 "
      "SLURM_ARRAY_TASK_COUNT=4 '" +
          script + "' 'my shards' " + small_sweep.substr(6) + " || exit; done",
      scratch.path());
  ASSERT_EQ(tasks.status, 0) << tasks.err;
  const std::string whole = csv_of(scratch, small_sweep);
  EXPECT_EQ(csv_of(scratch, "merge my*/*.json"), whole);

  EXPECT_THAT(refusal("merge my*/*[13].json", scratch.path()), HasSubstr("missing: 2,4"));
  EXPECT_THAT(refusal("merge my*/*.json my*/*1.json", scratch.path()), HasSubstr("same shard"));
  EXPECT_THAT(refusal("merge table.csv", scratch.path()), HasSubstr("not the whole JSON"));
  csv_of(scratch, small_sweep + " --set software.zero=3 --shard 4/4 -o other.json");
  EXPECT_THAT(refusal("merge my*/*[123].json other.json", scratch.path()), HasSubstr("different sweeps"));
}

TEST(Sweep, ResumesAfterAKillButOnlyTheSameSweep) {
  const Scratch scratch;
  scratch.write("cluster.yaml", "base: dgx-h100\n");
  const std::string sweep =
      "sweep --model llama-3.1-8b --cluster cluster.yaml --gpus 16 --context 8K -j1 --vary model.layers=$(seq -s, 40)";
  // Stopping it first keeps it from finishing between the count and the kill.
  shell("ringsim " + sweep +
            " --csv table.csv & pid=$!; while kill -STOP $pid && "
            "[ $(cat *.partial | wc -l) -lt 3 ]; do kill -CONT $pid; sleep 0.005; done; kill -KILL $pid; wait",
        scratch.path());
  ASSERT_EQ(journals_in(scratch).size(), 1);
  EXPECT_FALSE(std::filesystem::exists(scratch.path() / "table.csv"));
  // A mark in the first row shows whether it is reused, and the last line is cut short.
  const std::filesystem::path journal = journals_in(scratch).front();
  std::string lines = read_text_file(journal);
  lines.replace(lines.find("ZeRO"), 4, "MARK");
  write_file(journal, lines + R"({"point":39,"sta)");

  scratch.write("cluster.yaml", "base: dgx-h100\nnic_bandwidth: 100Gb/s\n");
  EXPECT_THAT(csv_of(scratch, sweep), Not(HasSubstr("MARK")));
  scratch.write("cluster.yaml", "base: dgx-h100\n");
  std::string resumed = csv_of(scratch, sweep);
  ASSERT_THAT(resumed, HasSubstr("MARK"));
  EXPECT_THAT(journals_in(scratch), testing::IsEmpty());
  EXPECT_EQ(resumed.replace(resumed.find("MARK"), 4, "ZeRO"), csv_of(scratch, sweep));
}

TEST(Journal, HasOneHolderAndOneHeader) {
  const Scratch scratch;
  const auto file = scratch.path() / "journal";
  {
    Journal first(file, "header");
    first.append("row");
    EXPECT_THAT(input_error_of([&] { const Journal second(file, "header"); }), HasSubstr("already running"));
  }
  EXPECT_THAT(input_error_of([&] { const Journal other(file, "other"); }), HasSubstr("other than this sweep"));
  EXPECT_THAT(Journal(file, "header").take_earlier_lines(), ElementsAre("row"));
}

TEST(Workers, ADeathCostsOnlyItsOwnTask) {
  std::map<int, std::string> results;
  const auto record = [&](int task, const std::string& text) { results[task] = text; };
  const auto work = [](int task) {
    if (task == 2) raise(SIGKILL);
    return std::string(task * std::size_t{100'000}, 'x');
  };
  run_in_workers({{1, 2, 3, 4, 5}, work, record, record}, 2);
  EXPECT_EQ(results[2], "Killed");
  for (const int task : {1, 3, 4, 5}) EXPECT_EQ(results[task].size(), task * 100'000);
}

}  // namespace
}  // namespace ringsim::test
