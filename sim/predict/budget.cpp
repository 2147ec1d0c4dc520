#include "sim/predict/budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/predict/prediction.hpp"

namespace ringsim {
namespace {

constexpr double seconds_an_hour = 3600;

/// With failures M apart on average, also during checkpoints and restarts, work T and its checkpoint C take
/// M exp(R / M) (exp((T + C) / M) - 1) (Daly 2006, "A higher order estimate of the optimum checkpoint interval").
Checkpointing checkpointing_every(double steps, double step_s, double mtbf_s, const FailureTerms& failures) {
  const double work_s = steps * step_s;
  const double expected_s =
      mtbf_s * std::exp(failures.restart_s / mtbf_s) * std::expm1((work_s + failures.checkpoint_s) / mtbf_s);
  return {steps, work_s / expected_s};
}

/// Goodput peaks where T / M = 1 - exp(-(T + C) / M), which has one root below M.
double best_work_seconds(double mtbf_s, double checkpoint_s) {
  double low = 0;
  double high = 1;
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = (low + high) / 2;
    (middle < -std::expm1(-middle - checkpoint_s / mtbf_s) ? low : high) = middle;
  }
  return low * mtbf_s;
}

Totals totals_of(const Prediction& prediction, const BudgetTerms& terms, double goodput) {
  const Job& job = prediction.job;
  Totals totals;
  totals.steps = std::ceil(*terms.tokens * (1 - terms.fewer_steps) / prediction.step_tokens);
  totals.seconds = totals.steps * prediction.step_s / goodput;
  totals.gpu_hours = job.gpus * totals.seconds / seconds_an_hour;
  if (terms.gpu_power_w || job.cluster.gpu.power_w > 0) {
    totals.gpu_power_w = terms.gpu_power_w.value_or(job.cluster.gpu.power_w);
    totals.energy_kwh = totals.gpu_hours * *totals.gpu_power_w / 1000;
  } else if (terms.kwh_price) {
    throw InputError("--kwh-price needs --gpu-power, since the power of " + job.cluster.gpu.name + " is not known");
  }
  if (terms.gpu_hour_price || terms.kwh_price) {
    totals.cost = totals.gpu_hours * terms.gpu_hour_price.value_or(0) +
                  totals.energy_kwh.value_or(0) * terms.kwh_price.value_or(0);
  }
  return totals;
}

}  // namespace

void check_budget_terms(const BudgetTerms& terms) {
  const auto check = [](const char* name, std::optional<double> value, double least, double most) {
    if (!value || (*value >= least && *value <= most)) return;
    throw InputError(fmt::format("budget.{}: {} is out of range; it must be from {} to {}", name, *value, least, most));
  };
  check("tokens", terms.tokens, 1, 1e18);
  check("fewer_steps", terms.fewer_steps, 0, 0.99);
  check("gpu_hour_price", terms.gpu_hour_price, 0, 1e12);
  check("gpu_power_w", terms.gpu_power_w, 1, 2e4);
  check("kwh_price", terms.kwh_price, 0, 1e12);
  if (!terms.failures) return;
  check("failures.gpu_mtbf_s", terms.failures->gpu_mtbf_s, 1, 1e13);
  check("failures.checkpoint_s", terms.failures->checkpoint_s, 0, 1e9);
  check("failures.restart_s", terms.failures->restart_s, 0, 1e9);
  check("failures.interval_s", terms.failures->interval_s, 1, 1e13);
}

Goodput goodput_of(double step_s, int gpus, const FailureTerms& failures) {
  const double mtbf_s = failures.gpu_mtbf_s / gpus;
  const auto every = [&](double steps) { return checkpointing_every(std::max(1.0, steps), step_s, mtbf_s, failures); };
  const double steps = best_work_seconds(mtbf_s, failures.checkpoint_s) / step_s;
  const Checkpointing best =
      std::ranges::max(every(std::floor(steps)), every(std::ceil(steps)), {}, &Checkpointing::goodput);
  return {mtbf_s, failures.interval_s ? every(std::round(*failures.interval_s / step_s)) : best, best};
}

std::optional<Budget> budget_of(const Prediction& prediction, const BudgetTerms& terms) {
  constexpr double least_goodput = 1e-6;
  if (!terms.tokens && !terms.failures) return std::nullopt;
  const WorkloadKind kind = prediction.job.workload.kind;
  if (kind == WorkloadKind::attention) throw InputError("one attention layer has no budget; set workload.kind");
  if (kind != WorkloadKind::train && (terms.failures || terms.fewer_steps > 0)) {
    throw InputError("--gpu-mtbf and --fewer-steps are for training");
  }
  if (!prediction.fits) return std::nullopt;
  Budget budget{terms};
  if (terms.failures) budget.goodput = goodput_of(prediction.step_s, prediction.job.gpus, *terms.failures);
  const double goodput = budget.goodput ? budget.goodput->used.goodput : 1;
  // Below this the job in effect never ends.
  if (terms.tokens && goodput >= least_goodput) budget.totals = totals_of(prediction, terms, goodput);
  return budget;
}

}  // namespace ringsim
