#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "sim/core/units.hpp"
#include "sim/report/compare_report.hpp"
#include "sim/report/html/page_sections.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

std::string signed_seconds(double seconds) {
  return seconds == 0 ? "0" : (seconds > 0 ? "+" : "-") + format_seconds(std::abs(seconds));
}

Page::Tile case_tile(const ComparedCase& one, bool with_batch) {
  const Prediction& prediction = one.prediction;
  if (!prediction.fits) return {one.name, "does not fit", describe_shortfall(prediction.memory)};
  return {one.name, format_token_rate(prediction.tokens_per_s()) + " tokens/s",
          fmt::format("{} {}; {}, MFU {}; {}{}", step_name(prediction.job.workload.kind),
                      format_step(prediction.step_s, *prediction.job.workload.batch, with_batch),
                      describe_gpu_rates(prediction), format_percent(prediction.mfu()),
                      layout_shorthand(prediction.job.layout),
                      prediction.verdict() == Verdict::tight ? "; memory is tight" : "")};
}

std::string changes_phrase(const InputEffect& cause) {
  constexpr std::size_t most_named = 4;
  const std::size_t named = std::min(cause.inputs.size(), most_named);
  std::string text;
  for (const ChangedInput& input : std::span(cause.inputs).first(named)) {
    text += fmt::format("{}{} from {} to {}", text.empty() ? "" : "; ", input.key, input.from, input.to);
  }
  return named == cause.inputs.size() ? text : fmt::format("{}; and {} more", text, cause.inputs.size() - named);
}

void add_causes(Page& page, const Comparison& comparison) {
  std::vector<TableRow> rows{{"case", "cause", "adds", "what changes"}};
  for (const ComparedCase& one : comparison.cases) {
    const bool both_fit = one.prediction.fits && comparison.baseline().prediction.fits;
    std::string name = one.name + (both_fit ? "" : " (if both did fit)");
    for (const InputEffect& cause : one.difference.causes) {
      rows.push_back({std::exchange(name, ""), cause.name, signed_seconds(cause.seconds), changes_phrase(cause)});
    }
  }
  if (rows.size() == 1) return;
  page.start_section("What accounts for the difference");
  page.add_paragraph(
      fmt::format("Starting from {}, the inputs change one cause at a time, in this order, and each adds this "
                  "much to the time for the same tokens.",
                  comparison.baseline().name));
  page.add_table(rows, "llr");
}

}  // namespace

std::string compare_page(const Presets& presets, const Comparison& comparison, const std::string& command) {
  Page page("comparison", compare_answer(comparison));
  std::vector<Page::Tile> tiles;
  std::vector<LabelledPrediction> cases;
  std::vector<double> steps;
  std::vector<std::string> notes;
  for (const ComparedCase& one : comparison.cases) {
    tiles.push_back(case_tile(one, batches_differ(comparison)));
    cases.push_back({one.name + (one.prediction.fits ? "" : " (does not fit)"), &one.prediction});
    steps.push_back(one.steps);
    for (const std::string& note : one.prediction.notes) notes.push_back(fmt::format("Note ({}): {}", one.name, note));
  }
  page.add_tiles(tiles);
  add_budgets(page, cases);

  page.start_section("Where time and memory go");
  page.add_chart(
      "Time",
      fmt::format("For {} tokens: one step of {}. Exposed traffic is what the GPUs wait for.",
                  format_count(std::llround(comparison.baseline().prediction.step_tokens)), comparison.baseline().name),
      time_bars(cases, steps, {"", Measure::seconds}), Page::Width::half);
  add_memory_chart(page, cases, Page::Width::half);
  add_causes(page, comparison);
  page.start_section("One layer, GPU by GPU");
  for (const LabelledPrediction& one : cases) add_layer_timelines(page, one, false);
  add_assumptions(page, cases);
  page.add_list(notes);
  add_reproduction(presets, page, command, cases);
  return page.html();
}

}  // namespace ringsim
