#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/explain/trace_findings.hpp"
#include "sim/report/explain/explain_report.hpp"
#include "sim/report/explain/passages.hpp"
#include "sim/report/html/page_sections.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

/// Those of the like parts on the other pages.
int colour_of(TracePart part) {
  constexpr std::array like{TimePart::attention, TimePart::compute, TimePart::imbalance, TimePart::ring,
                            TimePart::host};
  return static_cast<int>(like.at(static_cast<int>(part)));
}

class SplitBars {
 public:
  SplitBars() {
    for (const TracePart part : enum_values<TracePart>) chart_.parts.push_back({label_of(part), colour_of(part)});
  }

  void add(std::string name, const PartSeconds& parts) {
    chart_.bars.push_back(std::move(name));
    for (std::size_t part = 0; part < parts.seconds.size(); ++part)
      chart_.parts[part].values.push_back(parts.seconds[part]);
  }
  const BarChart& chart() const { return chart_; }

 private:
  BarChart chart_{{"", Measure::seconds}};
};

/// A lane for each part but the idle time. Each slice is filled for as long as the part ran in it.
void add_lanes(LaneChart& chart, const std::string& whose, const Activity& activity) {
  chart.end_s = std::max(chart.end_s, activity.span_s());
  chart.kinds.resize(enum_names<TracePart>.size() - 1);
  for (int index = 0; index < std::ssize(chart.kinds); ++index) {
    const TracePart part = enum_values<TracePart>[index];
    LaneChart::Kind& kind = chart.kinds[index];
    kind.name = part == TracePart::exposed_communication ? "communication" : label_of(part);
    kind.colour = colour_of(part);
    const int lane = chart.lanes.size();
    chart.lanes.push_back({whose.empty() ? kind.name : fmt::format("{}: {}", whose, kind.name)});
    for (int slice = 0; slice < std::ssize(activity.slices()); ++slice) {
      const double start_s = slice * activity.slice_s();
      const double seconds = std::min(activity.slices()[slice][part], activity.slice_s());
      if (seconds <= 0) continue;
      const bool continues = !kind.spans.empty() && kind.spans.back().lane == lane &&
                             start_s - kind.spans.back().end_s < 1e-6 * activity.slice_s();
      if (!continues) kind.spans.push_back({lane, kind.name, start_s});
      kind.spans.back().end_s = start_s + seconds;
    }
  }
}

constexpr const char* lanes_caption =
    "Each slice of time is filled for as long as that kind of kernel ran in it. Communication includes what is hidden, "
    "and "
    "the GPU is idle where all of its lanes are empty.";

void add_comparison_charts(Page& page, const TraceComparison& comparison) {
  const ComparedRank& subject = comparison.ranks[comparison.subject];
  SplitBars bars;
  bars.add("traced", subject.measured);
  bars.add("predicted", subject.predicted);
  page.add_chart("A step by part", fmt::format("Of rank {}. Each instant counts once.", subject.rank), bars.chart());
  LaneChart lanes;
  add_lanes(lanes, "traced", comparison.measured_activity);
  lanes.lanes.push_back({""});
  add_lanes(lanes, "predicted", comparison.predicted_activity);
  page.add_chart("Timelines, traced and predicted", lanes_caption, lanes);
}

void add_trace_charts(Page& page, const TracedJob& traces) {
  constexpr std::size_t most_bars = 16;
  const TraceSummary& shown = leading_trace(traces);
  SplitBars bars;
  for (const TraceSummary& trace : traces.ranks) {
    if (bars.chart().bars.size() < most_bars || &trace == &shown)
      bars.add(trace_label(trace), parts_of(trace.typical()));
  }
  page.add_chart(shown.typical_step ? "A step by part" : "The trace by part", "Each instant counts once.",
                 bars.chart());
  LaneChart lanes;
  add_lanes(lanes, "", activity_of(shown));
  page.add_chart("Timeline of " + trace_label(shown), lanes_caption, lanes);
}

void add_cause_chart(Page& page, const GapCauses& gap) {
  if (!gap.parts || gap.causes.empty()) return;
  SplitBars bars;
  bars.add("predicted", *gap.parts);
  for (const GapCause& cause : gap.causes) {
    std::string name = cause.suspect.name;
    std::ranges::replace(name, '_', ' ');
    if (cause.parts) bars.add(name, *cause.parts);
  }
  page.add_chart("What a trace would show", "A step of rank 0, as predicted and under each cause.", bars.chart());
}

std::vector<Page::Tile> explanation_tiles(const Explanation& explanation) {
  std::vector<Page::Tile> tiles;
  if (!explanation.measured.step_s) {
    const PartSeconds parts = parts_of(leading_trace(*explanation.traces).typical());
    for (const TracePart part : enum_values<TracePart>) {
      tiles.push_back({label_of(part), format_seconds(parts[part]),
                       format_percent(parts.total_s() > 0 ? parts[part] / parts.total_s() : 0)});
    }
    return tiles;
  }
  const Prediction& prediction = *explanation.prediction;
  const auto add = [&](const std::string& label, double step_s) {
    tiles.push_back(
        {label, format_seconds(step_s), "MFU " + format_percent(prediction.mfu() * prediction.step_s / step_s)});
  };
  add(explanation.comparison ? "traced" : "measured", *explanation.measured.step_s);
  add("predicted", prediction.step_s);
  if (!explanation.improvements.empty()) {
    const Improvement& best = explanation.improvements.front();
    tiles.push_back({"after the best change", format_step_range(best.step_s), layout_shorthand(best.job.layout)});
  }
  return tiles;
}

void add_passages(Page& page, const std::vector<Passage>& passages) {
  for (const Passage& passage : passages) {
    page.start_section(passage.title);
    if (!passage.lead.empty()) page.add_paragraph(passage.lead);
    if (!passage.table.empty()) page.add_table(passage.table, passage.alignment);
    std::vector<std::string> items;
    for (const Passage::Item& item : passage.items) {
      items.push_back(item.sentence);
      for (const std::string& detail : item.details) items.back() += " " + detail;
    }
    page.add_list(items);
  }
}

}  // namespace

std::string explain_page(const Presets& presets, const Explanation& explanation, const std::string& command) {
  Page page("a real job", explain_answer(explanation), explanation.has_unmatched_traces());
  page.add_tiles(explanation_tiles(explanation));
  if (explanation.prediction) page.add_facts(scenario_facts(*explanation.prediction));
  if (explanation.comparison) {
    add_comparison_charts(page, *explanation.comparison);
  } else if (explanation.traces) {
    add_trace_charts(page, *explanation.traces);
  }
  if (explanation.gap) add_cause_chart(page, *explanation.gap);
  add_passages(page, job_passages(explanation));
  add_passages(page, trace_passages(explanation));
  if (const std::vector<std::string> notes = explain_notes(explanation); !notes.empty()) {
    page.start_section("Notes");
    page.add_list(notes);
  }
  std::vector<LabelledPrediction> cases;
  if (explanation.prediction) cases.push_back({"this job", &*explanation.prediction});
  add_reproduction(presets, page, command, cases);
  return page.html();
}

}  // namespace ringsim
