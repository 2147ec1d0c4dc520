#include "sim/report/budget_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/text/table.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

std::string amount_text(double amount) {
  return amount < 100 || amount > 1e18 ? fmt::format("{:.3g}", amount) : format_count(std::llround(amount));
}

std::string duration_text(double seconds) {
  if (seconds < 120) return format_seconds(seconds);
  return seconds < 7200 ? amount_text(seconds / 60) + " min" : amount_text(seconds / 3600) + " h";
}

std::string checkpointing_text(const Checkpointing& checkpointing, double step_s) {
  return fmt::format("{} {} ({})", amount_text(checkpointing.steps), checkpointing.steps == 1 ? "step" : "steps",
                     duration_text(checkpointing.steps * step_s));
}

std::string range_suffix(const LikelyRange& range, double scale) {
  if (!range) return "";
  return fmt::format(" ({} to {})", format_estimate(scale * range->front()), format_estimate(scale * range->back()));
}

}  // namespace

std::string format_estimate(double amount) {
  const double rounded = parse_number(fmt::format("{:.1e}", amount));
  if (rounded >= 10 && rounded <= 1e18) return format_count(std::llround(rounded));
  return rounded >= 1 && rounded < 10 ? fmt::format("{:.1f}", rounded) : fmt::format("{:.2g}", rounded);
}

std::string format_estimate(double amount, const LikelyRange& range) {
  return format_estimate(amount) + range_suffix(range, 1);
}

std::string format_days(double days, const LikelyRange& range) {
  const auto in = [&](const char* unit, double a_day) {
    return fmt::format("{} {}{}", format_estimate(days * a_day), unit, range_suffix(range, a_day));
  };
  if (days >= 1) return in("days", 1);
  return days * 24 >= 1 ? in("hours", 24) : in("minutes", 24 * 60);
}

std::string format_token_budget(double tokens) {
  if (tokens >= 1e12) return fmt::format("{:g}T", tokens / 1e12);
  return tokens >= 1e9 ? fmt::format("{:g}B", tokens / 1e9) : format_count(std::llround(tokens));
}

std::vector<std::pair<std::string, std::string>> budget_cells(const Prediction& prediction) {
  const Budget& budget = *prediction.budget;
  std::vector<std::pair<std::string, std::string>> cells{{"GPUs", format_count(prediction.job.gpus)},
                                                         {"context", format_count(prediction.job.workload.context)}};
  if (const auto& goodput = budget.goodput) {
    cells.emplace_back("mean time between failures", duration_text(goodput->job_mtbf_s));
    if (budget.terms.failures->interval_s) {
      cells.emplace_back("your checkpoint interval", checkpointing_text(goodput->used, prediction.step_s));
      cells.emplace_back("goodput", format_percent(goodput->used.goodput));
    }
    cells.emplace_back("best checkpoint interval", checkpointing_text(goodput->best, prediction.step_s));
    cells.emplace_back("goodput at the best", format_percent(goodput->best.goodput));
  }
  if (!budget.terms.tokens) return cells;
  const Totals totals = budget.totals.value_or(Totals{});
  const auto add = [&](const std::string& label, std::optional<double> amount, bool with_range) {
    const LikelyRange range = amount && with_range ? likely_seconds(prediction.job, *amount) : std::nullopt;
    cells.emplace_back(label, budget.totals && amount ? format_estimate(*amount, range) : "-");
  };
  cells.emplace_back("steps", budget.totals ? amount_text(totals.steps) : "-");
  add("days", totals.seconds / seconds_a_day, true);
  add("GPU-hours", totals.gpu_hours, false);
  add("energy in kWh", totals.energy_kwh, false);
  if (budget.terms.gpu_hour_price) {
    cells.emplace_back("price of a GPU-hour", fmt::format("{:g}", *budget.terms.gpu_hour_price));
    add("cost", totals.cost, true);
  } else if (budget.terms.kwh_price) {
    add("cost of the energy", totals.cost, true);
  }
  return cells;
}

std::string budget_title(const Prediction& prediction) {
  const BudgetTerms& terms = prediction.budget->terms;
  if (!terms.tokens) return "Goodput";
  std::string title = fmt::format("Budget for {} tokens", format_token_budget(*terms.tokens));
  if (terms.fewer_steps > 0) title += fmt::format(", in {:g}% fewer steps", 100 * terms.fewer_steps);
  return title + (terms.failures ? ", with checkpoints and failures" : ", with no checkpoints or failures");
}

std::string energy_note(const Prediction& prediction) {
  const BudgetTerms& terms = prediction.budget->terms;
  if (!terms.tokens || terms.gpu_power_w) return "";
  const double power_w = prediction.job.cluster.gpu.power_w;
  if (power_w == 0) return "  Give --gpu-power for the energy.\n";
  return fmt::format(
      "  Energy is of the GPUs alone, at their TDP of {:g} W; --gpu-power can count hosts and cooling.\n", power_w);
}

std::string budget_text(const std::vector<const Prediction*>& predictions) {
  const Prediction* any = nullptr;
  std::vector<TableRow> rows;
  for (const Prediction* prediction : predictions) {
    if (!prediction->budget) continue;
    any = prediction;
    const auto cells = budget_cells(*prediction);
    rows.resize(cells.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (rows[row].empty()) rows[row].push_back(cells[row].first);
      rows[row].push_back(cells[row].second);
    }
  }
  if (any == nullptr) return "";
  return fmt::format("\n{}\n{}{}", budget_title(*any),
                     format_table(rows, "l" + std::string(predictions.size(), 'r'), 2), energy_note(*any));
}

Json budget_json(const Prediction& prediction) {
  const Budget& budget = *prediction.budget;
  Json json = Json::object();
  if (const auto& goodput = budget.goodput) {
    json["job_mtbf_s"] = goodput->job_mtbf_s;
    for (const auto& [prefix, checkpointing] : {std::pair{std::string(), goodput->used}, {"best_", goodput->best}}) {
      json[prefix + "checkpoint_interval_steps"] = std::llround(checkpointing.steps);
      json[prefix + "checkpoint_interval_s"] = checkpointing.steps * prediction.step_s;
      json[prefix + "goodput"] = checkpointing.goodput;
    }
  }
  if (!budget.terms.tokens) return json;
  const bool ends = budget.totals.has_value();
  const Totals totals = budget.totals.value_or(Totals{});
  json["tokens"] = std::llround(*budget.terms.tokens);
  json["fewer_steps"] = budget.terms.fewer_steps;
  json["steps"] = value_if(ends, std::llround(totals.steps));
  json["days"] = value_if(ends, totals.seconds / seconds_a_day);
  json["days_range"] = value_if(ends, or_null(likely_seconds(prediction.job, totals.seconds / seconds_a_day)));
  json["gpu_hours"] = value_if(ends, totals.gpu_hours);
  json["gpu_power_w"] = or_null(totals.gpu_power_w);
  json["energy_kwh"] = or_null(totals.energy_kwh);
  json["cost"] = or_null(totals.cost);
  json["cost_range"] = totals.cost ? or_null(likely_seconds(prediction.job, *totals.cost)) : Json();
  return json;
}

}  // namespace ringsim
