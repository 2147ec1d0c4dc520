#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "sim/cli/outputs.hpp"
#include "sim/cli/progress_line.hpp"
#include "sim/cli/scenario_options.hpp"
#include "sim/cli/sweep_outputs.hpp"
#include "sim/core/units.hpp"
#include "sim/plan/planner.hpp"
#include "sim/plan/sweep/journal.hpp"
#include "sim/plan/sweep/sweep_points.hpp"
#include "sim/plan/sweep/workers.hpp"
#include "sim/report/json/sweep_file.hpp"
#include "sim/report/sweep_report.hpp"

namespace ringsim {
namespace {

constexpr int max_workers = 512;

int parse_workers(const std::string& text) {
  const std::int64_t workers = parse_count(text);
  if (workers < 1 || workers > max_workers) throw InputError(fmt::format("must be from 1 to {}", max_workers));
  return workers;
}

SweepRow predict_point(const SweepPoints& points, int point) {
  try {
    return sweep_row_of(point, predict_scenario(points.scenario_at(point)));
  } catch (const InputError& error) {
    return {point, PointStatus::illegal, error.what()};
  } catch (const std::exception& error) {
    return {point, PointStatus::failed, fmt::format("a bug in ringsim, please report it: {}", error.what())};
  }
}

/// The journal's name holds the sweep's identity, so a changed sweep starts afresh and leaves the old rows alone.
std::filesystem::path journal_file(const std::filesystem::path& output, const Sweep& sweep) {
  return fmt::format("{}.{}-{}of{}.partial", output.string(), sweep.identity, sweep.shard.number, sweep.shard.count);
}

std::map<int, SweepRow> resumed_rows(Journal& journal, const std::vector<int>& points) {
  std::map<int, SweepRow> rows;
  for (const std::string& line : journal.take_earlier_lines()) {
    const std::optional<SweepRow> row = parse_sweep_row(line);
    if (row && std::ranges::binary_search(points, row->point)) rows.emplace(row->point, *row);
  }
  if (!rows.empty()) {
    fmt::print(stderr, "Resuming with {} of {} points from {}\n", format_count(rows.size()),
               format_count(points.size()), journal.file().string());
  }
  return rows;
}

/// Failed points stay out of the journal, so that they are tried again.
void fill_rows(Sweep& sweep, const SweepPoints& points, std::optional<Journal>& journal, int workers) {
  const std::vector<int> own_points = points_of(sweep.shard, point_count(sweep.axes));
  std::map<int, SweepRow> rows = journal ? resumed_rows(*journal, own_points) : std::map<int, SweepRow>{};
  ProgressLine progress(rows.size(), own_points.size());
  WorkerTasks tasks{.tasks = own_points};
  std::erase_if(tasks.tasks, [&](int point) { return rows.contains(point); });
  tasks.work = [&](int point) { return sweep_row_line(sweep.axes, predict_point(points, point)); };
  tasks.on_done = [&](int point, const std::string& line) {
    rows[point] = parse_sweep_row(line).value_or(SweepRow{point, PointStatus::failed, "its result is not finite"});
    if (journal && rows[point].status != PointStatus::failed) journal->append(line);
    progress.advance();
  };
  tasks.on_worker_death = [&](int point, const std::string& how) {
    rows[point] = {point, PointStatus::failed, fmt::format("its worker ended ({}); memory may have run out", how)};
    progress.advance();
  };
  run_in_workers(tasks, workers);
  for (auto& [point, row] : rows) sweep.rows.push_back(std::move(row));
}

ExitStatus sweep_scenario(const Arguments& arguments) {
  SweepPoints points{.settings = settings_of(arguments), .axes = parse_axes(arguments.all("--vary"))};
  if (const auto file = arguments.one("SCENARIO")) points.document = load_document(*file);
  const int workers = arguments.parsed("--jobs", parse_workers).value_or(std::min(available_cores(), max_workers));
  const Shard shard = arguments.parsed("--shard", parse_shard).value_or(Shard{});
  const auto outputs = checked_outputs(arguments);
  Sweep sweep{points.identity(), points.axes, shard};
  std::optional<Journal> journal;
  if (!outputs.empty()) journal.emplace(journal_file(outputs.front(), sweep), sweep_header_line(sweep));

  fill_rows(sweep, points, journal, workers);
  const auto discard = [&](const std::string& why) {
    if (journal) journal->remove();
    return InputError(why);
  };
  if (points.identity() != sweep.identity) throw discard("an input file changed during the sweep; run it again");
  const auto is_illegal = [](const SweepRow& row) { return row.status == PointStatus::illegal; };
  if (shard.count == 1 && std::ranges::all_of(sweep.rows, is_illegal)) {
    throw discard("no point is legal; the first: " + sweep.rows.front().reason);
  }
  const ExitStatus status = deliver_sweep(sweep, arguments);
  if (journal && status == ExitStatus::done) journal->remove();
  return status;
}

}  // namespace

Command sweep_command() {
  std::vector<Option> options = scenario_options();
  options.push_back({"--vary", "KEY=a,b,c with a dotted key; repeat it for every combination", Arity::many, true});
  for (const Option& option : sweep_output_options()) options.push_back(option);
  options.push_back({"--shard", "do one share of the points, such as 3/16; numbered from 1"});
  options.push_back({"-j,--jobs", "worker processes (default: one for each core)"});
  return {{"sweep"},
          "predict every combination of some values; with a file to write, it resumes after a kill",
          "ringsim sweep --model llama-3.1-8b --vary gpus=8,16,32 --vary context=32K,128K --csv sweep.csv",
          options,
          sweep_scenario};
}

}  // namespace ringsim
