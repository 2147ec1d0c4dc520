#include "sim/report/html/plan_page_opening.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/html/page_sections.hpp"
#include "sim/report/plan_report.hpp"
#include "sim/report/ranking_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

std::string counted_gpus(int gpus) { return fmt::format("{} {}", format_count(gpus), gpus == 1 ? "GPU" : "GPUs"); }

void add_total_tiles(std::vector<Page::Tile>& tiles, const Totals& totals, const LikelyRange& days,
                     const LikelyRange& cost, bool is_validated) {
  const auto likely = [&](const LikelyRange& range, const auto& format) {
    if (!range) return std::string("a lower bound, under ideal software");
    return fmt::format("{} {} to {}", is_validated ? "likely" : "error not known; a validated job's gives",
                       format(range->front()), format(range->back()));
  };
  tiles.push_back({"time", format_days(totals.seconds / seconds_a_day),
                   likely(days, [](double amount) { return format_days(amount); })});
  if (totals.cost) {
    tiles.push_back(
        {"cost", format_estimate(*totals.cost), likely(cost, [](double amount) { return format_estimate(amount); })});
  } else {
    tiles.push_back({"GPU-hours", format_estimate(totals.gpu_hours), "give --gpu-hour-price for the cost"});
  }
}

Page::Tile quote_tile(const std::string& label, const Quote& quote) {
  const std::string cost = quote.totals.cost ? ", at a cost of " + format_estimate(*quote.totals.cost) : "";
  return {label, format_days(quote.days()),
          fmt::format("on {} of {}{}", counted_gpus(quote.gpus), quote.cluster(), cost)};
}

std::vector<Page::Tile> ranking_tiles(const Study& study, const Ranking& ranking) {
  const Quote* quote = ranking.best() != nullptr ? ranking.recommended() : ranking.closest();
  if (quote == nullptr) return {};
  const std::string whose = study.rankings.size() > 1 ? ranking.model + ": " : "";
  const std::string layout = quote->stages.size() > 1 ? "" : "; " + layout_shorthand(quote->longest().job.layout);
  std::vector<Page::Tile> tiles{
      {whose + (quote->rank > 0 ? "the " + recommended_name(ranking) : "the closest, over a limit"),
       counted_gpus(quote->gpus), "of " + quote->cluster() + layout}};
  add_total_tiles(tiles, quote->totals, quote->days_range, quote->cost_range, quote->outside_validation().empty());
  if (quote->rank == 0) return tiles;
  if (quote != ranking.best()) tiles.push_back(quote_tile("the cheapest, in a tie on cost", *ranking.best()));
  if (ranking.fastest() != quote && ranking.fastest() != ranking.best())
    tiles.push_back(quote_tile("the fastest plan", *ranking.fastest()));
  return tiles;
}

void add_rankings(Page& page, const Study& study) {
  for (const Ranking& ranking : study.rankings) {
    const AlignedTable table = ranking_table(study, ranking);
    if (table.rows.empty()) continue;
    const std::string title = ranking.best() != nullptr ? "The plans, ranked" : "The closest plans";
    page.start_section(study.rankings.size() > 1 ? ranking.model + ". " + title : title);
    page.add_table(table.rows, table.alignment);
    if (ranking.best() == nullptr || ranking.best()->stages.size() == 1) continue;
    const AlignedTable stages = stage_table(*ranking.recommended());
    page.add_paragraph(fmt::format("The stages on {}:", quote_name(study, *ranking.recommended())));
    page.add_table(stages.rows, stages.alignment);
  }
  page.add_list(ranking_notes(study));
}

Page::Tile context_tile(const std::string& label, const PlanRow& row, bool with_batch) {
  const Prediction& prediction = *row.prediction;
  const Workload& workload = prediction.job.workload;
  const std::string tokens = format_count(workload.context);
  const std::string step =
      fmt::format("{} {}", step_name(workload.kind), format_step(prediction.step_s, *workload.batch, with_batch));
  if (row.limit == Limit::none) return {label, counted_gpus(row.gpus), fmt::format("for {} tokens; {}", tokens, step)};
  return {label, tokens,
          fmt::format("tokens on {}, limited by {}; {}", counted_gpus(row.gpus), label_of(row.limit), step)};
}

std::vector<Page::Tile> case_tiles(const Study& study, const CasePlans& one) {
  const PlanRow* row = study.answer_of(one);
  if (row == nullptr) return {};
  const Prediction& prediction = *row->prediction;
  std::vector<Page::Tile> tiles;
  if (row != one.longest().answer()) tiles.push_back(context_tile("longest context at a usable pace", *row, false));
  tiles.push_back(context_tile(study.request.context ? "fewest GPUs" : "longest context that fits",
                               *one.longest().answer(), false));
  add_budget_tiles(tiles, prediction);
  std::ranges::copy(prediction_tiles(prediction), std::back_inserter(tiles));
  // The other figures are of the usable context, so the longest goes last.
  if (row != one.longest().answer()) std::rotate(tiles.begin() + 1, tiles.begin() + 2, tiles.end());
  return tiles;
}

std::vector<Page::Tile> tiles_by_case(const Study& study) {
  std::vector<const Prediction*> answers;
  for (const CasePlans& one : study.cases) {
    if (const PlanRow* row = study.answer_of(one)) answers.push_back(&*row->prediction);
  }
  std::vector<Page::Tile> tiles;
  if (answers.empty()) return tiles;
  for (const CasePlans* one : study.cases_in_order()) {
    const PlanRow* row = study.answer_of(*one);
    tiles.push_back(row != nullptr ? context_tile(one->name, *row, batches_differ(answers))
                                   : Page::Tile{one->name, "none", "no GPU count will do"});
  }
  return tiles;
}

}  // namespace

void add_budget_tiles(std::vector<Page::Tile>& tiles, const Prediction& prediction) {
  if (prediction.budget && prediction.budget->totals) {
    const Totals& totals = *prediction.budget->totals;
    add_total_tiles(tiles, totals, likely_seconds(prediction.job, totals.seconds / seconds_a_day),
                    likely_seconds(prediction.job, totals.cost.value_or(0)), prediction.outside_validation.empty());
  }
}

void add_plan_opening(Page& page, const Study& study) {
  const auto add_tiles = [&](const std::vector<Page::Tile>& tiles) {
    if (!tiles.empty()) page.add_tiles(tiles);
  };
  if (!study.rankings.empty()) page.set_question(rankings_question(study));
  for (const Ranking& ranking : study.rankings) add_tiles(ranking_tiles(study, ranking));
  if (study.rankings.empty())
    add_tiles(study.cases.size() == 1 ? case_tiles(study, study.cases.front()) : tiles_by_case(study));
  const std::vector<std::string> answer = study_answer(study);
  page.add_list({answer.begin() + 1, answer.end()});
  if (!study.rankings.empty()) add_rankings(page, study);
}

}  // namespace ringsim
