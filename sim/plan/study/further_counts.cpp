#include "sim/plan/study/further_counts.hpp"

#include <algorithm>
#include <optional>

#include "sim/plan/fewest_gpus.hpp"
#include "sim/plan/study/ranking.hpp"

namespace ringsim {
namespace {

/// The counts that one case wants next.
struct Wish {
  int first = 0;    // the doublings below it would not be in time
  int last = 0;     // less than `first` if it has enough
  int between = 0;  // three quarters of `first`, if that could be in time
};

std::optional<Quote> quote_on(const std::vector<Plan>& stages, int gpus) {
  const std::vector<PlanRow>& rows = stages.front().rows;
  const auto row = std::ranges::find(rows, gpus, &PlanRow::gpus);
  return row == rows.end() ? std::nullopt : quote_of(stages, row - rows.begin());
}

int doubling_that_reaches(int gpus, double needed) {
  while (gpus < needed && 2 * gpus <= most_searched_gpus) gpus *= 2;
  return gpus;
}

/// More memory lets a job recompute less, which can outweigh the traffic among more GPUs.
bool may_get_cheaper(const Quote& top, const std::optional<Quote>& half, const Pinned& pinned) {
  if (half && top.totals.gpu_hours * (1 + tie_on_one_cluster) < half->totals.gpu_hours) return true;
  return !pinned.recompute && top.longest().job.software.recompute == Recompute::full;
}

/// Nothing where more GPUs have stopped helping.
std::optional<Wish> wish_of(const std::vector<Plan>& stages) {
  const Plan& plan = stages.front();
  const PlanRequest& request = plan.request;
  const int gpus = plan.rows.back().gpus;
  const std::optional<Quote> top = quote_on(stages, gpus);
  const std::optional<Quote> half = quote_on(stages, gpus / 2);
  if (!top || 2 * gpus > most_searched_gpus || 2 * top->gpus < gpus) return std::nullopt;
  if (half && half->days() <= top->days() * (1 + tie_on_one_cluster)) return std::nullopt;

  Wish wish{2 * gpus};
  int fewest = 0;
  for (const Plan& stage : stages) fewest = std::max(fewest, *stage.fewest_gpus());
  if (gpus < 4 * fewest || may_get_cheaper(*top, half, plan.pinned)) {
    wish.last = doubling_that_reaches(wish.first, 4 * fewest);
  } else if (std::isfinite(request.max_days)) {
    // From here on, twice the GPUs at best halve the time.
    const double needed = gpus * top->days() / request.max_days;
    const double slow_days = top->days_range ? top->days_range->back() : top->days();
    wish.first = doubling_that_reaches(wish.first, needed * (1 - tie_on_one_cluster));
    if (slow_days > request.max_days) wish.last = doubling_that_reaches(wish.first, needed * slow_days / top->days());
    const int between = wish.first / 4 * 3;
    if (needed > gpus && between >= needed && between % plan.job.cluster.fabric.gpus_per_node == 0)
      wish.between = between;
  } else if (std::isfinite(request.max_cost)) {
    if (shares_of(*top, request).are_met()) wish.last = wish.first;
  } else if (top->days() > default_horizon_days) {
    const double needed = gpus * top->days() / default_horizon_days;
    wish.last = doubling_that_reaches(wish.first, needed);
    wish.first = std::max(wish.first, wish.last / 2);
  }
  return wish;
}

}  // namespace

std::vector<std::vector<int>> further_counts(const std::vector<const std::vector<Plan>*>& cases) {
  // All go equally far, or the fastest would be whichever was given the most GPUs.
  std::vector<std::optional<Wish>> wishes;
  int last = 0;
  for (const std::vector<Plan>* stages : cases) {
    const std::optional<Wish>& wish = wishes.emplace_back(wish_of(*stages));
    if (wish) last = std::max(last, wish->last);
    if (quote_on(*stages, stages->front().rows.back().gpus)) last = std::max(last, stages->front().rows.back().gpus);
  }
  std::vector<std::vector<int>> counts;
  for (const std::optional<Wish>& wish : wishes) {
    std::vector<int>& own = counts.emplace_back();
    if (!wish || wish->first > last) continue;
    if (wish->between > 0) own.push_back(wish->between);
    for (int gpus = wish->first; gpus <= last; gpus *= 2) own.push_back(gpus);
  }
  return counts;
}

}  // namespace ringsim
