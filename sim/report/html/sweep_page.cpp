#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "sim/core/units.hpp"
#include "sim/plan/sweep/sweep_points.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/html/page_sections.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/sweep_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

constexpr std::size_t most_sweep_lines = 8;
constexpr std::size_t most_sweep_bars = 10;
constexpr std::size_t most_sweep_rows = 2000;

/// Rows by the index of their value on one axis.
struct SweepLine {
  std::string name;
  std::map<int, const SweepRow*> rows;
};

/// With `split`, a line for each combination of the other axes; otherwise one line of each value's fastest point.
std::vector<SweepLine> lines_along(const Sweep& sweep, std::size_t axis, bool split) {
  std::vector<SweepLine> lines;
  for (const SweepRow& row : sweep.rows) {
    if (row.status != PointStatus::fits || (!split && !row.refusals.empty())) continue;
    const std::vector<std::string> values = values_at(sweep.axes, row.point);
    std::string name;
    for (std::size_t other = 0; split && other < values.size(); ++other) {
      if (other != axis) name += fmt::format("{}{}={}", name.empty() ? "" : " ", sweep.axes[other].key, values[other]);
    }
    auto line = std::ranges::find(lines, name, &SweepLine::name);
    if (line == lines.end()) line = lines.insert(line, {name});
    const SweepRow*& best = line->rows[value_index(sweep.axes, axis, row.point)];
    if (best == nullptr || row.tokens_per_s > best->tokens_per_s) best = &row;
  }
  return lines;
}

PointChart chart_along(const Sweep& sweep, std::size_t axis, bool split, ChartAxis y, double SweepRow::* figure) {
  PointChart chart{{.title = sweep.axes[axis].key, .categories = sweep.axes[axis].values}, std::move(y)};
  for (const SweepLine& line : lines_along(sweep, axis, split)) {
    PointChart::Series series{line.name, static_cast<int>(chart.series.size())};
    for (const auto& [index, row] : line.rows) {
      series.points.push_back(
          {1.0 * index,
           row->*figure,
           {describe_point(sweep.axes, row->point), "batch " + format_count(row->batch), row->layout, row->choices}});
    }
    chart.series.push_back(std::move(series));
  }
  return chart;
}

void add_sweep_lines(Page& page, const Sweep& sweep) {
  const ChartAxis throughput{"tokens a second"};
  const auto widest =
      std::ranges::max_element(sweep.axes, {}, [](const SweepAxis& axis) { return axis.values.size(); });
  if (point_count(sweep.axes) / widest->values.size() > most_sweep_lines) {
    page.start_section("What each setting does");
    for (std::size_t axis = 0; axis < sweep.axes.size(); ++axis) {
      if (sweep.axes[axis].values.size() == 1) continue;
      page.add_chart("Throughput against " + sweep.axes[axis].key,
                     "The fastest point with each value that fits and that its framework runs.",
                     chart_along(sweep, axis, false, throughput, &SweepRow::tokens_per_s), Page::Width::half);
    }
    return;
  }
  const auto add = [&](const char* title, const char* caption, const ChartAxis& y, double SweepRow::* figure) {
    page.add_chart(title, caption, chart_along(sweep, widest - sweep.axes.begin(), true, y, figure), Page::Width::half);
  };
  page.start_section("Against " + widest->key);
  add("Throughput", "Points that do not fit are left out.", throughput, &SweepRow::tokens_per_s);
  add("Step time", batches_differ(sweep) ? batches_sentence : "Every point has the same batch.",
      {"step time", Measure::seconds, true}, &SweepRow::step_s);
  add("MFU", "The share of the GPUs' peak compute that does the model's own work.", {"MFU", Measure::share},
      &SweepRow::mfu);
  add("Memory", "What the fullest GPU needs at its peak.", {"memory", Measure::bytes}, &SweepRow::needed_memory_bytes);
}

void add_fastest_points(Page& page, const Sweep& sweep, const std::vector<const SweepRow*>& fastest) {
  BarChart chart{{"", Measure::share}};
  for (int part = 0; part < std::ssize(enum_names<TimePart>); ++part) {
    BarChart::Part& shares = chart.parts.emplace_back(BarChart::Part{label_of(static_cast<TimePart>(part)), part});
    for (const SweepRow* row : fastest) shares.values.push_back(row->time.seconds[part] / row->step_s);
  }
  for (const SweepRow* row : fastest) {
    std::string& label = chart.bars.emplace_back();
    for (const std::string& value : values_at(sweep.axes, row->point)) label += (label.empty() ? "" : ", ") + value;
  }
  page.start_section("Where the time goes");
  page.add_chart("The fastest points",
                 "Shares of each step, with the most tokens a second first. Exposed traffic is what the GPUs wait for.",
                 chart);
}

/// A sweep's rows do not record their kind of workload.
std::vector<TableRow> error_ranges() {
  std::vector<TableRow> rows;
  for (int kind = 0; kind < std::ssize(enum_names<JobClass>); ++kind) {
    constexpr std::array labels{"dense training",      "MoE training", "training over a plain ring",
                                "one attention layer", "prefill",      "decode"};
    static_assert(labels.size() == enum_names<JobClass>.size());
    const ErrorRange range = error_range(static_cast<JobClass>(kind));
    rows.push_back({labels[kind], fmt::format("a validated job likely takes {:.2f} to {:.2f} times the predicted time",
                                              range.low, range.high)});
  }
  return rows;
}

}  // namespace

std::string sweep_page(const Sweep& sweep, const std::string& command) {
  std::vector<const SweepRow*> fastest;
  for (const SweepRow& row : sweep.rows) {
    if (row.status == PointStatus::fits && row.refusals.empty()) fastest.push_back(&row);
  }
  std::ranges::stable_sort(fastest, std::greater(), &SweepRow::tokens_per_s);
  fastest.resize(std::min(fastest.size(), most_sweep_bars));

  Page page("sweep", sweep_answer(sweep), fastest.empty());
  if (std::ranges::count(sweep.rows, PointStatus::fits, &SweepRow::status) > 0) add_sweep_lines(page, sweep);
  if (!fastest.empty()) add_fastest_points(page, sweep, fastest);
  page.start_section("The points");
  if (sweep.rows.size() > most_sweep_rows)
    page.add_paragraph(fmt::format("These are the first {}; --csv writes them all.", format_count(most_sweep_rows)));
  const std::vector<TableRow> table = sweep_table(sweep, most_sweep_rows);
  page.add_table(table, sweep_alignment(sweep, table.front()));
  start_assumptions(page);
  page.add_facts(error_ranges());
  page.add_lines(sweep_notes(sweep));
  page.add_command(command);
  return page.html();
}

}  // namespace ringsim
