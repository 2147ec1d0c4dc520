#include <fmt/core.h>

#include "sim/core/units.hpp"
#include "sim/report/html/page_sections.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/html/plan_page_opening.hpp"
#include "sim/report/run_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

std::string run_answer(const Prediction& prediction) {
  const Job& job = prediction.job;
  const std::string question =
      fmt::format("{}, at {} tokens on {} {},", describe_job(job), format_count(job.workload.context),
                  format_count(job.gpus), job.gpus == 1 ? "GPU" : "GPUs");
  if (!prediction.fits) return fmt::format("{} does not fit: {}.", question, describe_shortfall(prediction.memory));
  if (prediction.verdict() == Verdict::tight) {
    return fmt::format("{} is tight: {}. The {} is {}.", question, describe_tightness(prediction),
                       step_name(job.workload.kind), format_seconds(prediction.step_s));
  }
  return fmt::format("{} fits, with a {} of {}.", question, step_name(job.workload.kind),
                     format_seconds(prediction.step_s));
}

void add_time_parts(Page& page, const Prediction& prediction) {
  BarChart chart{{"", Measure::seconds}};
  for (int part = 0; part < std::ssize(prediction.time.seconds); ++part) {
    const double seconds = prediction.time.seconds[part];
    if (seconds <= 0) continue;
    BarChart::Part& bar = chart.parts.emplace_back(BarChart::Part{label_of(static_cast<TimePart>(part)), part});
    bar.values.resize(chart.bars.size());
    bar.values.push_back(seconds);
    chart.bars.push_back(fmt::format("{} {}", bar.name, format_percent(seconds / prediction.step_s)));
  }
  for (BarChart::Part& part : chart.parts) part.values.resize(chart.bars.size());
  chart.has_legend = false;
  page.add_chart(
      prediction.fits ? "Time" : "Time, if it did fit",
      fmt::format("The parts add up to {}. Traffic counts only where it is exposed: where the GPUs wait for it.",
                  format_seconds(prediction.step_s)),
      chart);
}

}  // namespace

std::string run_page(const Presets& presets, const Prediction& prediction, const std::string& command) {
  const Job& job = prediction.job;
  const LabelledPrediction subject{fmt::format("{} {}", format_count(job.gpus), job.gpus == 1 ? "GPU" : "GPUs"),
                                   &prediction};
  Page page("one step", run_answer(prediction), !prediction.fits);
  std::vector<Page::Tile> tiles = prediction_tiles(prediction);
  add_budget_tiles(tiles, prediction);
  page.add_tiles(tiles);
  if (const std::string likely = likely_text(prediction); !likely.empty()) page.add_paragraph(likely);
  page.add_facts(job_facts(prediction));
  if (!prediction.remedies.empty()) {
    page.start_section("What would help");
    page.add_list(prediction.remedies);
  }

  page.start_section("Where time and memory go");
  if (prediction.fits) add_time_parts(page, prediction);
  add_memory_chart(page, {subject}, Page::Width::full);
  add_memory_course(page, prediction);
  if (!prediction.fits) add_time_parts(page, prediction);

  page.start_section("What limits it");
  page.add_lines(findings_text(prediction));
  add_budgets(page, {subject});

  page.start_section(prediction.fits ? "One layer, GPU by GPU" : "One layer, GPU by GPU, if it did fit");
  add_layer_timelines(page, subject, true);
  add_assumptions(page, {subject});
  add_reproduction(presets, page, command, {{"this step", &prediction}});
  return page.html();
}

}  // namespace ringsim
