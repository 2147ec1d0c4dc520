#include "sim/plan/study/ranking.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "sim/predict/advice/validated.hpp"

namespace ringsim {
namespace {

bool has_totals(const PlanRow& row) {
  return row.prediction && row.prediction->budget && row.prediction->budget->totals;
}

int booked_gpus(const std::vector<Plan>& stages, std::size_t row) {
  int gpus = 0;
  for (const Plan& stage : stages) {
    if (const auto& prediction = stage.rows[row].prediction) gpus = std::max(gpus, prediction->job.gpus);
  }
  return gpus;
}

void add_amount(std::optional<double>& sum, const std::optional<double>& amount) {
  if (amount) sum = sum.value_or(0) + *amount;
}

/// The stages share their hardware and software, so their errors are taken to add up, not to cancel.
void add_range(std::optional<std::array<double, 2>>& sum, const Job& job, const std::optional<double>& amount) {
  const auto range = amount ? likely_seconds(job, *amount) : std::nullopt;
  if (!range) return;
  const std::array<double, 2> before = sum.value_or(std::array{0.0, 0.0});
  sum = {before[0] + range->front(), before[1] + range->back()};
}

bool is_tie(const Quote& quote, double figure, const Quote& leader, double leading_figure) {
  const double tie = quote.case_index == leader.case_index ? tie_on_one_cluster : tie_between_clusters;
  return &quote != &leader && figure <= leading_figure * (1 + tie);
}

}  // namespace

const Prediction& Quote::longest() const {
  return *std::ranges::max_element(stages, {}, [](const PlanRow& row) {
            return row.prediction->job.workload.context;
          })->prediction;
}

std::vector<std::string> Quote::outside_validation() const {
  std::vector<std::string> doubts;
  for (const PlanRow& stage : stages) {
    for (const std::string& doubt : stage.prediction->outside_validation) {
      if (std::ranges::count(doubts, doubt) == 0) doubts.push_back(doubt);
    }
  }
  return doubts;
}

double LimitShares::largest() const { return std::max({days, cost, step}); }

LimitShares shares_of(const Quote& quote, const PlanRequest& request) {
  // The search has already held each step to its limit.
  return {quote.days() / request.max_days, quote.totals.cost.value_or(0) / request.max_cost};
}

std::optional<LimitShares> slow_end_shares_of(const Quote& quote, const PlanRequest& request) {
  if (!quote.days_range || std::isinf(std::min({request.max_days, request.max_cost, request.max_step_s})))
    return std::nullopt;
  LimitShares shares{quote.days_range->back() / request.max_days};
  if (quote.cost_range) shares.cost = quote.cost_range->back() / request.max_cost;
  for (const PlanRow& stage : quote.stages) {
    const double slow_s = likely_seconds(stage.prediction->job, stage.prediction->step_s)->back();
    shares.step = std::max(shares.step, slow_s / request.max_step_s);
  }
  return shares;
}

void charge_for_booked_gpus(std::vector<Plan>& stages) {
  for (Plan& stage : stages) {
    for (std::size_t row = 0; row < stage.rows.size(); ++row) {
      if (!has_totals(stage.rows[row])) continue;
      Prediction& prediction = *stage.rows[row].prediction;
      Totals& totals = *prediction.budget->totals;
      const double idle_hours = (booked_gpus(stages, row) - prediction.job.gpus) * totals.seconds / 3600;
      totals.gpu_hours += idle_hours;
      if (totals.cost) *totals.cost += idle_hours * prediction.budget->terms.gpu_hour_price.value_or(0);
    }
  }
}

std::optional<Quote> quote_of(const std::vector<Plan>& stages, std::size_t row) {
  Quote quote{.gpus = booked_gpus(stages, row)};
  for (const Plan& stage : stages) {
    if (!has_totals(stage.rows[row])) return std::nullopt;
    const Prediction& prediction = *quote.stages.emplace_back(stage.rows[row]).prediction;
    const Totals& totals = *prediction.budget->totals;
    quote.totals.steps += totals.steps;
    quote.totals.seconds += totals.seconds;
    quote.totals.gpu_hours += totals.gpu_hours;
    quote.totals.gpu_power_w = totals.gpu_power_w;
    add_amount(quote.totals.energy_kwh, totals.energy_kwh);
    add_amount(quote.totals.cost, totals.cost);
    add_range(quote.days_range, prediction.job, totals.seconds / seconds_a_day);
    add_range(quote.cost_range, prediction.job, totals.cost);
  }
  return quote;
}

const Quote* Ranking::fastest() const {
  return quotes.empty() ? nullptr : &*std::ranges::min_element(quotes, {}, &Quote::days);
}

const Quote* Ranking::soonest_tie() const {
  const Quote* soonest = nullptr;
  for (const Quote& quote : quotes) {
    if (quote.ties_with_best && (soonest == nullptr || quote.days() < soonest->days())) soonest = &quote;
  }
  return soonest;
}

Ranking rank_quotes(std::string model, std::vector<Quote> quotes, const PlanRequest& request) {
  Ranking ranking{std::move(model)};
  ranking.is_priced = std::ranges::all_of(quotes, [](const Quote& quote) { return quote.totals.cost.has_value(); });
  for (Quote& quote : quotes)
    (shares_of(quote, request).are_met() ? ranking.quotes : ranking.missed).push_back(std::move(quote));
  std::ranges::stable_sort(ranking.quotes, {}, [&](const Quote& quote) {
    return std::pair(ranking.is_priced ? *quote.totals.cost : quote.gpus, quote.days());
  });
  std::ranges::stable_sort(ranking.missed, {}, [&](const Quote& quote) { return shares_of(quote, request).largest(); });
  const Quote* best = ranking.best();
  const Quote* fastest = ranking.fastest();
  int rank = 0;
  for (Quote& quote : ranking.quotes) {
    quote.rank = ++rank;
    quote.ties_with_best = ranking.is_priced && is_tie(quote, *quote.totals.cost, *best, *best->totals.cost);
    quote.ties_with_fastest = is_tie(quote, quote.days(), *fastest, fastest->days());
  }
  return ranking;
}

}  // namespace ringsim
