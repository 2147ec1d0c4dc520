#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "sim/api/states.hpp"
#include "sim/plan/plan_request.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/plan_report.hpp"

namespace ringsim {
namespace {

/// One for each case. Reports set the plans against each other, so they must all answer the same question.
std::vector<PlanRequest> requests_of(const std::vector<PlanCase>& cases, const PlanRequest& request) {
  if (cases.empty() || cases.size() > max_plan_cases) {
    throw InputError(fmt::format("a plan sets from 1 to {} cases side by side", max_plan_cases));
  }
  const auto kind_of = [](const PlanCase& one) { return one.scenario.state()->scenario.job.workload.kind; };
  std::vector<PlanRequest> requests;
  for (const PlanCase& one : cases) {
    PlanRequest own = request;
    if (one.gpu_hour_price) own.budget.gpu_hour_price = one.gpu_hour_price;
    requests.push_back(completed_request(one.scenario.state()->scenario, std::move(own)));
    if (requests.back().context != requests.front().context || kind_of(one) != kind_of(cases.front())) {
      throw InputError(
          fmt::format("{:.200}: plans side by side need the same kind of workload and the same context as "
                      "the first; use compare for others",
                      one.name));
    }
  }
  return requests;
}

PlanResult::Row public_plan_row(const PlanResult& result, const CasePlans& one, const PlanRow& row) {
  PlanResult::Row found{one.name,  row.gpus,   std::nullopt, row.prediction ? row.prediction->verdict() : row.verdict,
                        row.limit, row.reason, row.remedies};
  if (row.prediction) found.prediction = detail::prediction_within(result.state(), *row.prediction);
  return found;
}

PlanResult::Quote public_quote(const PlanResult& result, const Quote& quote) {
  const auto as_pair = [](const std::optional<std::array<double, 2>>& range) {
    return range ? std::optional(std::pair(range->front(), range->back())) : std::nullopt;
  };
  PlanResult::Quote found{quote.plan,
                          quote.longest().job.model.name,
                          quote.cluster(),
                          quote.gpus,
                          quote.rank,
                          quote.totals,
                          as_pair(quote.days_range),
                          as_pair(quote.cost_range),
                          quote.ties_with_best,
                          quote.ties_with_fastest};
  if (const auto slow = slow_end_shares_of(quote, result.state()->study.request))
    found.meets_limits_at_slow_end = slow->are_met();
  for (const PlanRow& stage : quote.stages)
    found.stages.push_back(detail::prediction_within(result.state(), *stage.prediction));
  return found;
}

std::optional<PlanResult::Quote> leading_quote(const PlanResult& result, const Quote* (Ranking::*leader)() const) {
  const Ranking* ranking = result.state()->study.only_ranking();
  const Quote* quote = ranking != nullptr ? (ranking->*leader)() : nullptr;
  return quote != nullptr ? std::optional(public_quote(result, *quote)) : std::nullopt;
}

}  // namespace

PlanResult Workspace::plan(const LoadedScenario& scenario, const PlanRequest& request, const Control& control) const {
  return plan(std::vector{PlanCase{"", scenario}}, request, control);
}

PlanResult Workspace::plan(const std::vector<PlanCase>& cases, const PlanRequest& request,
                           const Control& control) const {
  const std::vector<PlanRequest> requests = requests_of(cases, request);
  const Runtime runtime = state()->runtime(control);
  std::vector<StudyCase> questions;
  questions.reserve(cases.size());
  for (std::size_t index = 0; index < cases.size(); ++index)
    questions.push_back({cases[index].name, &cases[index].scenario.state()->scenario, requests[index]});
  const double share = request.html && !request.brief_page ? 0.5 : 1;
  detail::PlanState result{cases.front().scenario.state()->presets, make_study(questions, runtime.for_span(0, share))};
  if (request.html)
    result.trade_offs = request.brief_page ? TradeOffs{} : trade_offs_of(result.study, runtime.for_span(share, 1));
  return PlanResult(detail::shared(std::move(result)));
}

std::vector<PlanResult::Row> PlanResult::rows() const {
  std::vector<Row> rows;
  for (const CasePlans& one : state()->study.cases) {
    for (std::size_t index = 0; index < one.stages.front().rows.size(); ++index) {
      for (const Plan& stage : one.stages) rows.push_back(public_plan_row(*this, one, stage.rows[index]));
    }
  }
  return rows;
}

std::vector<PlanResult::Row> PlanResult::usable_rows() const {
  std::vector<Row> rows;
  for (const CasePlans& one : state()->study.cases) {
    const Plan* usable = one.within_pace();
    if (usable == nullptr) continue;
    for (const PlanRow& row : usable->rows) rows.push_back(public_plan_row(*this, one, row));
  }
  return rows;
}

std::optional<PlanResult::Row> PlanResult::best() const {
  const auto merit = [](const CasePlans& one) {
    const PlanRow* row = one.longest().answer();
    if (row == nullptr) return std::tuple(std::int64_t{0}, 0, 0.0);
    return std::tuple(row->prediction->job.workload.context, -row->gpus, row->prediction->tokens_per_s());
  };
  const CasePlans& one = *std::ranges::max_element(state()->study.cases, {}, merit);
  if (one.longest().answer() == nullptr) return std::nullopt;
  return public_plan_row(*this, one, *one.longest().answer());
}

std::vector<PlanResult::Quote> PlanResult::ranking() const {
  std::vector<Quote> quotes;
  for (const Ranking& ranking : state()->study.rankings) {
    for (const auto& quote : ranking.quotes) quotes.push_back(public_quote(*this, quote));
  }
  return quotes;
}

std::optional<PlanResult::Quote> PlanResult::recommended() const { return leading_quote(*this, &Ranking::recommended); }
std::optional<PlanResult::Quote> PlanResult::fastest() const { return leading_quote(*this, &Ranking::fastest); }
std::optional<PlanResult::Quote> PlanResult::closest() const { return leading_quote(*this, &Ranking::closest); }

bool PlanResult::succeeds() const { return state()->study.succeeds(); }
std::string PlanResult::answer() const { return study_answer_line(state()->study); }
std::string PlanResult::text() const { return study_text(*state()->presets, state()->study); }
std::string PlanResult::json() const { return json_document(study_json(*state()->presets, state()->study)); }
std::string PlanResult::csv() const { return study_csv(state()->study); }

std::string PlanResult::html(const std::string& command) const {
  detail::require_requested(state()->trade_offs.has_value(), "PlanRequest::html");
  return plan_page(*state()->presets, state()->study, *state()->trade_offs, command);
}

}  // namespace ringsim
