#include "sim/plan/study/study.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "sim/core/parallel.hpp"
#include "sim/plan/study/further_counts.hpp"
#include "sim/plan/study/usable_pace.hpp"

namespace ringsim {
namespace {

/// Only runs of the same context and tokens do the same work.
bool is_ranked(const PlanRequest& request) { return request.context && request.budget.tokens; }

std::vector<PlanRequest> stage_requests(const PlanRequest& request) {
  if (request.stages.empty()) return {request};
  std::vector<PlanRequest> requests;
  for (const PlanStage& stage : request.stages) {
    requests.push_back(request);
    requests.back().context = stage.context;
    requests.back().budget.tokens = stage.tokens;
  }
  return requests;
}

/// With no counts, the longest stage chooses them for all.
std::vector<Plan> plan_stages(const Scenario& scenario, const PlanRequest& request, const Runtime& runtime) {
  std::vector<PlanRequest> requests = stage_requests(request);
  std::vector<Plan> plans(requests.size());
  const int longest = std::ranges::max_element(requests, {}, &PlanRequest::context) - requests.begin();
  const double share = 1.0 / requests.size();
  plans[longest] = make_plan(scenario, requests[longest], runtime.for_span(0, share));
  run_in_parallel(runtime.for_span(share, 1), requests.size(), [&](int stage, const Runtime& part) {
    if (stage == longest) return;
    requests[stage].gpu_counts.clear();
    for (const PlanRow& row : plans[longest].rows) requests[stage].gpu_counts.push_back(row.gpus);
    plans[stage] = make_plan(scenario, requests[stage], part);
  });
  charge_for_booked_gpus(plans);
  return plans;
}

CasePlans plan_case(const StudyCase& one, const Runtime& runtime) {
  const PlanRequest& request = one.request;
  const bool wants_usable =
      !request.context && std::isinf(request.max_step_s) && usable_pace_s(one.scenario->job.workload.kind);
  const double share = wants_usable ? 0.4 : 1;
  CasePlans plans{one.name, plan_stages(*one.scenario, request, runtime.for_span(0, share))};
  if (wants_usable) plans.usable = at_usable_pace(*one.scenario, plans.longest(), runtime.for_span(share, 1));
  return plans;
}

void add_counts(const StudyCase& one, const std::vector<int>& counts, std::vector<Plan>& stages,
                const Runtime& runtime) {
  PlanRequest request = one.request;
  request.gpu_counts = counts;
  try {
    const std::vector<Plan> further = plan_stages(*one.scenario, request, runtime);
    for (std::size_t row = 0; row < counts.size(); ++row) {
      // Nobody asked for this count, so it is news only if it stops the doubling.
      const auto is_illegal = [&](const Plan& stage) { return stage.rows[row].limit == Limit::layout; };
      if (row + 1 < counts.size() && std::ranges::any_of(further, is_illegal)) continue;
      for (std::size_t stage = 0; stage < stages.size(); ++stage)
        stages[stage].rows.push_back(further[stage].rows[row]);
    }
  } catch (const KeyError& error) {
    // As where the cluster ends. The row says why, and stops the doubling.
    for (Plan& stage : stages) stage.rows.push_back({counts.front(), std::nullopt, Limit::layout, error.what()});
  }
}

void add_further_counts(const std::vector<StudyCase>& cases, std::vector<CasePlans>& plans, const Runtime& runtime) {
  std::vector<int> open;
  std::vector<const std::vector<Plan>*> stages;
  for (int index = 0; index < std::ssize(cases); ++index) {
    if (!cases[index].request.gpu_counts.empty()) continue;
    open.push_back(index);
    stages.push_back(&plans[index].stages);
  }
  // The number of rounds shows only at the end, so each takes half of what is left.
  for (double left = 1;; left /= 2) {
    const std::vector<std::vector<int>> counts = further_counts(stages);
    if (std::ranges::all_of(counts, std::ranges::empty)) return;
    run_in_parallel(runtime.for_span(1 - left, 1 - left / 2), open.size(), [&](int turn, const Runtime& part) {
      if (!counts[turn].empty()) add_counts(cases[open[turn]], counts[turn], plans[open[turn]].stages, part);
    });
  }
}

/// Takes the counts that miss a limit out of the plans.
std::vector<Quote> take_quotes(CasePlans& plans, int case_index, const PlanRequest& request) {
  std::vector<Quote> quotes;
  for (std::size_t row = plans.stages.front().rows.size(); row-- > 0;) {
    std::optional<Quote> quote = quote_of(plans.stages, row);
    if (!quote) continue;
    if (!shares_of(*quote, request).are_met()) {
      for (Plan& stage : plans.stages) stage.rows.erase(stage.rows.begin() + row);
    }
    quote->case_index = case_index;
    quote->plan = plans.name;
    quotes.push_back(std::move(*quote));
  }
  // A count that leaves GPUs idle repeats a smaller one.
  std::ranges::sort(quotes, {},
                    [](const Quote& quote) { return std::tuple(quote.gpus, quote.days(), quote.stages.front().gpus); });
  const auto repeats = std::ranges::unique(quotes, {}, &Quote::gpus);
  quotes.erase(repeats.begin(), repeats.end());
  return quotes;
}

std::vector<Ranking> rank_by_model(std::vector<CasePlans>& cases, const PlanRequest& request) {
  std::vector<const Model*> models;
  std::vector<std::vector<Quote>> quotes;
  for (int index = 0; index < std::ssize(cases); ++index) {
    const Model& model = cases[index].stages.front().job.model;
    const std::size_t known =
        std::ranges::find_if(models, [&](const Model* other) { return *other == model; }) - models.begin();
    if (known == models.size()) {
      models.push_back(&model);
      quotes.emplace_back();
    }
    std::ranges::move(take_quotes(cases[index], index, request), std::back_inserter(quotes[known]));
  }
  std::vector<Ranking> rankings;
  if (std::ranges::all_of(quotes, std::ranges::empty)) return rankings;
  for (std::size_t index = 0; index < models.size(); ++index)
    rankings.push_back(rank_quotes(models[index]->name, std::move(quotes[index]), request));
  return rankings;
}

}  // namespace

const Plan& CasePlans::longest() const {
  return *std::ranges::max_element(stages, {}, [](const Plan& stage) { return stage.request.context; });
}

const Plan* CasePlans::within_pace() const {
  if (usable) return &*usable;
  const Plan& plan = longest();
  return !plan.request.context && std::isfinite(plan.request.max_step_s) ? &plan : nullptr;
}

const Quote* Study::best_quote_of(const CasePlans& one) const {
  for (const Ranking& ranking : rankings) {
    const auto quote = std::ranges::find(ranking.quotes, &one - cases.data(), &Quote::case_index);
    if (quote == ranking.quotes.end()) continue;
    return ranking.recommended()->case_index == quote->case_index ? ranking.recommended() : &*quote;
  }
  return nullptr;
}

const PlanRow* Study::answer_of(const CasePlans& one) const {
  if (rankings.empty()) return one.leading().answer();
  const Quote* quote = best_quote_of(one);
  return quote == nullptr ? nullptr : &quote->stages[&one.longest() - one.stages.data()];
}

std::vector<const CasePlans*> Study::cases_in_order() const {
  std::vector<const CasePlans*> ordered;
  ordered.reserve(cases.size());
  for (const CasePlans& one : cases) ordered.push_back(&one);
  std::ranges::stable_sort(ordered, std::greater(), [&](const CasePlans* one) {
    const PlanRow* row = answer_of(*one);
    if (row == nullptr) return std::tuple(false, std::int64_t{0}, 0, 0.0);
    int place = row->gpus;
    if (const Quote* quote = best_quote_of(*one))
      place = std::ranges::count(rankings, quote, &Ranking::recommended) > 0 ? 0 : quote->rank;
    const bool is_usable = !one->usable || one->usable->answer() != nullptr;
    return std::tuple(is_usable, row->prediction->job.workload.context, -place, row->prediction->tokens_per_s());
  });
  return ordered;
}

bool Study::succeeds() const {
  if (!rankings.empty()) return std::ranges::any_of(rankings, [](const Ranking& one) { return one.best() != nullptr; });
  if (std::isfinite(request.max_days) || std::isfinite(request.max_cost)) return false;
  return std::ranges::any_of(cases, [](const CasePlans& one) {
    return std::ranges::all_of(one.stages, [](const Plan& stage) { return stage.answer() != nullptr; });
  });
}

Study make_study(const std::vector<StudyCase>& cases, const Runtime& runtime) {
  Study study{cases.front().request, std::vector<CasePlans>(cases.size())};
  const double share = is_ranked(study.request) && study.request.gpu_counts.empty() ? 0.3 : 1;
  run_in_parallel(runtime.for_span(0, share), cases.size(), [&](int index, const Runtime& part) {
    study.cases[index] = cases[index].scenario->locating_errors([&] { return plan_case(cases[index], part); });
  });
  if (is_ranked(study.request)) {
    add_further_counts(cases, study.cases, runtime.for_span(share, 1));
    study.rankings = rank_by_model(study.cases, study.request);
  }
  runtime.for_span(0, 1).report(1, 1);
  return study;
}

}  // namespace ringsim
