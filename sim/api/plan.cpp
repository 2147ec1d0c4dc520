#include <fmt/core.h>

#include "sim/api/states.hpp"
#include "sim/plan/plan_request.hpp"
#include "sim/predict/step_timeline.hpp"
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

void add_what_a_page_draws(detail::PlanState& result, const Runtime& runtime) {
  result.trade_offs = trade_offs_of(result.plans, runtime);
  for (NamedPlan& named : result.plans) {
    for (PlanRow& row : named.plan.rows) {
      if (&row == named.plan.answer()) add_page_timeline(*row.prediction, runtime);
    }
  }
}

PlanResult::Row public_plan_row(const PlanResult& result, const NamedPlan& named, const PlanRow& row) {
  PlanResult::Row found{named.name, row.gpus,   std::nullopt, row.prediction ? row.prediction->verdict() : row.verdict,
                        row.limit,  row.reason, row.remedies};
  if (row.prediction) found.prediction = detail::prediction_within(result.state(), *row.prediction);
  return found;
}

}  // namespace

PlanResult Workspace::plan(const LoadedScenario& scenario, const PlanRequest& request, const Control& control) const {
  return plan(std::vector{PlanCase{"", scenario}}, request, control);
}

PlanResult Workspace::plan(const std::vector<PlanCase>& cases, const PlanRequest& request,
                           const Control& control) const {
  const std::vector<PlanRequest> requests = requests_of(cases, request);
  const Runtime runtime = state()->runtime(control);
  const bool is_alone = cases.size() == 1;
  detail::PlanState result{cases.front().scenario.state()->presets};
  if (!is_alone) runtime.report(0, cases.size());
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const Scenario& scenario = cases[index].scenario.state()->scenario;
    const auto make = [&] { return make_plan(scenario, requests[index], is_alone ? runtime : runtime.for_part()); };
    result.plans.push_back({cases[index].name, scenario.locating_errors(make)});
    if (!is_alone) runtime.report(index + 1, cases.size());
  }
  if (request.html) add_what_a_page_draws(result, runtime);
  return PlanResult(detail::shared(std::move(result)));
}

std::vector<PlanResult::Row> PlanResult::rows() const {
  std::vector<Row> rows;
  for (const NamedPlan& named : state()->plans) {
    for (const PlanRow& row : named.plan.rows) rows.push_back(public_plan_row(*this, named, row));
  }
  return rows;
}

std::optional<PlanResult::Row> PlanResult::best() const {
  const NamedPlan& named = *ranked_plans(state()->plans).front();
  if (named.plan.answer() == nullptr) return std::nullopt;
  return public_plan_row(*this, named, *named.plan.answer());
}

std::string PlanResult::answer() const { return plans_answer(state()->plans); }
std::string PlanResult::text() const { return plans_text(*state()->presets, state()->plans); }
std::string PlanResult::json() const { return json_document(plans_json(*state()->presets, state()->plans)); }

std::string PlanResult::html(const std::string& command) const {
  detail::require_requested(state()->trade_offs.has_value(), "PlanRequest::html");
  return plan_page(*state()->presets, state()->plans, *state()->trade_offs, command);
}

}  // namespace ringsim
