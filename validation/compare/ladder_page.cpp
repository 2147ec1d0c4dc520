#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "sim/core/units.hpp"
#include "sim/report/html/page.hpp"
#include "sim/report/nccl_calibration_report.hpp"
#include "sim/report/wording.hpp"
#include "validation/compare/ladder_report.hpp"

namespace ringsim {
namespace {

std::vector<Page::Tile> ladder_tiles(const Ladder& ladder) {
  std::vector<Page::Tile> tiles;
  if (const Rung* worst = ladder.worst_held_out()) {
    const ErrorSummary errors = *ladder.held_out_errors();
    tiles.push_back({"Median error", format_percent(errors.median), fmt::format("held-out runs: {}", errors.cases)});
    tiles.push_back({"Worst error", fmt::format("{:+.1f}%", 100 * worst->error()), worst->name});
  }
  if (const auto error = ladder.links ? median_large_row_error(*ladder.links) : std::nullopt) {
    tiles.push_back({"Median error of the links", format_percent(*error), "on their timings, from 1 MiB"});
  }
  return tiles;
}

PointChart predicted_against_measured(const Ladder& ladder) {
  PointChart::Series held_out{.name = "held out", .colour = 1, .joined = false, .is_bold = true};
  PointChart::Series calibration{.name = "calibration", .joined = false, .is_bold = true};
  std::vector<double> times_s;
  for (const Rung& rung : ladder.rungs) {
    const Figure& seconds = *rung.validation.seconds;
    (rung.is_held_out ? held_out : calibration)
        .points.push_back(
            {seconds.measured, seconds.predicted, {rung.name}, fmt::format("{:+.0f}%", 100 * rung.error())});
    times_s.push_back(seconds.measured);
  }
  const auto [least, most] = std::ranges::minmax(times_s);
  const PointChart::Series exact{.name = "no error",
                                 .colour = 7,
                                 .points = {{least / 1.2, least / 1.2}, {most * 1.2, most * 1.2}},
                                 .has_dots = false};
  return {{"measured", Measure::seconds, true}, {"predicted", Measure::seconds, true}, {held_out, calibration, exact}};
}

/// Two bars for each held-out rung, as shares of its measured time.
BarChart held_out_parts(const Ladder& ladder) {
  BarChart chart{.axis = {"time over the measured time"}, .parts = {{"compute", 0}, {"transfer not hidden", 4}}};
  for (const Rung& rung : ladder.rungs) {
    if (!rung.is_held_out) continue;
    const Validation& validation = rung.validation;
    for (const auto& [label, side] : {std::pair{"predicted", &Figure::predicted}, {"measured", &Figure::measured}}) {
      chart.bars.push_back(fmt::format("{}, {}", rung.name, label));
      chart.parts[0].values.push_back((*validation.compute_s).*side / validation.seconds->measured);
      chart.parts[1].values.push_back((*validation.transfer_s).*side / validation.seconds->measured);
    }
  }
  return chart;
}

void add_rungs(Page& page, const Ladder& ladder) {
  if (ladder.rungs.empty()) return;
  page.start_section("Predicted against measured");
  page.add_paragraph(
      "Each run is one layer's attention. The calibration has seen the calibration runs or their kernels, so only the "
      "held-out runs test it, and the verdict rests on those. The error is predicted / measured - 1.");
  std::vector<TableRow> rows = ladder_rows(ladder);
  rows.front().emplace_back("kernel times");
  for (std::size_t i = 0; i < ladder.rungs.size(); ++i) rows[i + 1].push_back(name_of(ladder.rungs[i].kernel_basis));
  page.add_table(rows, ladder_alignment);
  page.add_chart("All runs", "A run above the line is faster than predicted.", predicted_against_measured(ladder));
  if (ladder.worst_held_out() != nullptr) {
    page.add_chart("Where the held-out runs' time goes",
                   "Compute is that of the busiest device. The rest is spent waiting for transfers.",
                   held_out_parts(ladder));
  }
}

void add_links(Page& page, const NcclCalibration& links) {
  page.start_section("Links");
  page.add_paragraph("Dots are measured, and lines are the cluster's model. The rate is nccl-tests' bus bandwidth.");
  std::map<std::pair<int, int>, PointChart> charts;  // by nodes and ranks
  for (const PlacedRun& placed : links.runs) {
    const NcclRun& run = placed.run;
    const int colour = static_cast<int>(run.collective);
    PointChart::Series measured{.name = name_of(run.collective), .colour = colour, .joined = false, .is_bold = true};
    PointChart::Series modelled{.name = name_of(run.collective), .colour = colour, .has_dots = false};
    for (const NcclRow& row : run.table.rows) {
      const double sent_gb = row.size_bytes * sent_per_byte(run.collective, run.ranks()) / 1e9;
      const double predicted_s = predicted_seconds(links.cluster.nccl, placed, row.size_bytes);
      measured.points.push_back({row.size_bytes, sent_gb / row.seconds, {"measured: " + format_seconds(row.seconds)}});
      modelled.points.push_back({row.size_bytes, sent_gb / predicted_s, {"model: " + format_seconds(predicted_s)}});
    }
    PointChart& chart =
        charts.try_emplace({run.nodes(), run.ranks()}, ChartAxis{"size", Measure::bytes, true}, ChartAxis{"GB/s"})
            .first->second;
    chart.series.insert(chart.series.end(), {modelled, measured});
  }
  for (const auto& [group, chart] : charts) {
    const auto [nodes, ranks] = group;
    page.add_chart(fmt::format("{} ranks in {} node{}", ranks, nodes, nodes == 1 ? "" : "s"), "", chart,
                   charts.size() > 1 ? Page::Width::half : Page::Width::full);
  }
  page.add_list(links.notes);
}

std::string host_list_of(const Measurement& measurement) {
  constexpr std::size_t most_named = 32;
  std::vector<std::string> hosts;
  for (const MeasuredRank& rank : measurement.ranks) {
    if (std::ranges::count(hosts, rank.host) == 0) hosts.push_back(rank.host);
  }
  std::string text;
  for (std::size_t i = 0; i < std::min(hosts.size(), most_named); ++i) text += (i == 0 ? "" : ", ") + hosts[i];
  return hosts.size() > most_named ? fmt::format("{} and {} more", text, hosts.size() - most_named) : text;
}

void add_machine(Page& page, const Ladder& ladder) {
  page.start_section("What ran");
  std::vector<TableRow> facts{{"cluster", ladder.cluster.name}, {"NCCL figures", ladder.cluster.nccl.source}};
  if (!ladder.rungs.empty()) {
    const Measurement& first = ladder.rungs.front().measurement;
    facts.insert(facts.end(), {{"devices", ladder_machine(ladder)},
                               {"hosts", host_list_of(first)},
                               {"attention kernel", name_of(first.job.attention->kernel)},
                               {"versions", first.versions}});
    for (const auto& [name, value] : first.environment) facts.push_back({name, value});
  }
  std::vector<std::string> notes;
  for (const Rung& rung : ladder.rungs) {
    double worst = -1;
    for (const auto& [tensor, difference] : rung.measurement.check_differences) worst = std::max(worst, difference);
    if (worst >= 0) {
      facts.push_back({"check of " + rung.name, fmt::format("within {:.2g}% of dense attention", 100 * worst)});
    }
    for (const std::string& note : rung.validation.notes) notes.push_back(fmt::format("{}: {}", rung.name, note));
  }
  page.add_facts(facts);
  page.add_list(notes);
}

}  // namespace

std::string ladder_page(const Ladder& ladder, double tolerance, const std::string& command) {
  Page page("predicted against measured", ladder_verdict(ladder, tolerance), !ladder.is_within(tolerance));
  page.add_tiles(ladder_tiles(ladder));
  page.add_list(ladder.notes);
  add_rungs(page, ladder);
  if (ladder.links) add_links(page, *ladder.links);
  add_machine(page, ladder);
  page.add_command(command);
  return page.html();
}

}  // namespace ringsim
