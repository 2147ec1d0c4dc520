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

double cost_of(const Quote& quote) { return *quote.totals.cost; }
double days_of(const Quote& quote) { return quote.days(); }

/// No rival is clearly lower. One on the same cluster can be, where the lowest of all is on another and is not.
bool is_unbeaten(const Quote& quote, const std::vector<const Quote*>& rivals, double (*figure)(const Quote&)) {
  return std::ranges::all_of(rivals, [&](const Quote* rival) {
    const double tie = quote.case_index == rival->case_index ? tie_on_one_cluster : tie_between_clusters;
    return figure(quote) <= figure(*rival) * (1 + tie);
  });
}

/// The quotes come cheapest first, so a dearer one wins only by being clearly sooner.
const Quote& soonest_of_cheapest(std::vector<const Quote*> quotes, const PlanRequest& request) {
  std::erase_if(quotes, [](const Quote* quote) { return quote->rank > 1 && !quote->ties_with_best; });
  const auto may_miss = [&](const Quote* quote) {
    return !slow_end_shares_of(*quote, request).value_or(LimitShares{}).are_met();
  };
  if (!std::ranges::all_of(quotes, may_miss)) std::erase_if(quotes, may_miss);
  // A larger batch is another recipe, so it is proposed only as far as the time calls for it.
  const std::vector<const Quote*> ties = quotes;
  std::erase_if(quotes, [&](const Quote* quote) {
    return quote->rank > 1 && std::ranges::any_of(ties, [&](const Quote* other) {
             return other->days() <= default_horizon_days && quote->has_larger_batch_than(*other);
           });
  });
  return **std::ranges::find_if(quotes, [&](const Quote* quote) { return is_unbeaten(*quote, quotes, days_of); });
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

bool Quote::has_larger_batch_than(const Quote& other) const {
  const Workload& workload = longest().job.workload;
  return workload.kind == WorkloadKind::train && !workload.batch_tokens &&
         workload.batch > other.longest().job.workload.batch;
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
  std::vector<const Quote*> rivals;
  rivals.reserve(ranking.quotes.size());
  for (const Quote& quote : ranking.quotes) rivals.push_back(&quote);
  int rank = 0;
  for (Quote& quote : ranking.quotes) {
    quote.rank = ++rank;
    quote.ties_with_best = ranking.is_priced && &quote != best && is_unbeaten(quote, rivals, cost_of);
    quote.ties_with_fastest = &quote != fastest && is_unbeaten(quote, rivals, days_of);
  }
  if (best != nullptr) ranking.recommended_rank = soonest_of_cheapest(rivals, request).rank;
  return ranking;
}

}  // namespace ringsim
