#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "sim/predict/advice/validated.hpp"
#include "sim/records/delimited_text.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/plan_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

/// One line, as (header, cell). Every line has the same columns.
class PlanCsvLine {
 public:
  void add(const std::string& header, const std::string& text) { cells.emplace_back(header, delimited_cell(text)); }
  void add_figure(const std::string& header, std::optional<double> value) {
    add(header, value ? fmt::format("{:.12g}", *value) : "");
  }
  void add_estimate(const std::string& name, const std::string& unit, std::optional<double> value,
                    const LikelyRange& range) {
    add_figure(name + unit, value);
    add_figure(name + "_low" + unit, value && range ? std::optional(range->front()) : std::nullopt);
    add_figure(name + "_high" + unit, value && range ? std::optional(range->back()) : std::nullopt);
  }

  std::vector<std::pair<std::string, std::string>> cells;
};

void add_row_cells(PlanCsvLine& line, const std::string& prefix, const PlanRow& row) {
  const Prediction blank;
  const Prediction& step = row.prediction ? *row.prediction : blank;
  const Job& job = step.job;
  const auto known = [&](double value) { return row.prediction ? std::optional(value) : std::nullopt; };
  const auto add_estimate = [&](const char* name, const char* unit, std::optional<double> value) {
    line.add_estimate(prefix + name, unit, value, value ? likely_seconds(job, *value) : std::nullopt);
  };
  line.add_figure(prefix + "context", known(job.workload.context));
  line.add(prefix + "limit", name_of(row.limit));
  line.add_figure(prefix + "idle_gpus", known(row.idle_gpus()));
  line.add_figure(prefix + "batch", known(job.workload.batch.value_or(0)));
  add_estimate("step_time", "_s", known(step.step_s));
  line.add_figure(prefix + "tokens_per_s", known(step.tokens_per_s()));
  line.add_figure(prefix + "tokens_per_s_per_gpu", known(step.tokens_per_s() / job.gpus));
  line.add_figure(prefix + "tflops_per_gpu", known(flops_per_s_per_gpu(step) / 1e12));
  line.add_figure(prefix + "mfu", known(step.mfu()));
  line.add_figure(prefix + "needed_memory_bytes", known(std::round(step.memory.needed_bytes())));
  const std::optional<Totals> totals = step.budget ? step.budget->totals : std::nullopt;
  add_estimate("days", "", totals ? std::optional(totals->seconds / seconds_a_day) : std::nullopt);
  add_estimate("cost", "", totals ? totals->cost : std::nullopt);
  line.add_figure(prefix + "gpu_hours", totals ? std::optional(totals->gpu_hours) : std::nullopt);
  line.add_figure(prefix + "energy_kwh", totals ? totals->energy_kwh : std::nullopt);
  line.add(prefix + "layout_shorthand", row.prediction ? layout_shorthand(job.layout) : "");
  line.add(prefix + "layout", row.prediction ? describe_layout(job) : "");
  line.add(prefix + "software_choices", row.prediction ? describe_choices(job) : "");
  line.add(prefix + "outside_validation", fmt::format("{}", fmt::join(step.outside_validation, "; ")));
  line.add(prefix + "reason", row.prediction ? "" : why_empty(row));
}

/// Null for a row that does not fit, or that repeats a smaller count.
const Quote* quote_of_row(const Study& study, const CasePlans& one, int gpus) {
  for (const Ranking& ranking : study.rankings) {
    for (const Quote& quote : ranking.quotes) {
      if (&study.cases[quote.case_index] == &one && quote.stages.front().gpus == gpus) return &quote;
    }
  }
  return nullptr;
}

void add_quote_cells(PlanCsvLine& line, const Study& study, const Quote* quote) {
  const Quote blank;
  const Quote& shown = quote != nullptr ? *quote : blank;
  const auto add_truth = [&](const char* header, bool is_known, bool value) {
    line.add(header, is_known ? fmt::to_string(value) : "");
  };
  const std::optional<LimitShares> slow = slow_end_shares_of(shown, study.request);
  line.add("rank", quote != nullptr ? fmt::to_string(quote->rank) : "");
  add_truth("recommended", quote != nullptr, std::ranges::count(study.rankings, quote, &Ranking::recommended) > 0);
  add_truth("ties_with_best", quote != nullptr, shown.ties_with_best);
  add_truth("ties_with_fastest", quote != nullptr, shown.ties_with_fastest);
  add_truth("meets_limits_at_slow_end", slow.has_value(), slow && slow->are_met());
  if (study.request.stages.empty()) return;
  line.add_estimate("total_days", "", quote != nullptr ? std::optional(shown.days()) : std::nullopt, shown.days_range);
  line.add_estimate("total_cost", "", shown.totals.cost, shown.cost_range);
}

PlanCsvLine plan_csv_line(const Study& study, const CasePlans& one, std::size_t stage, const PlanRow& row) {
  const Job& job = one.stages[stage].job;
  PlanCsvLine line;
  line.add("plan", one.name);
  line.add("model", job.model.name);
  line.add("cluster", job.cluster.name);
  line.add_figure("gpus", row.gpus);
  if (!study.request.stages.empty()) line.add_figure("stage", stage + 1);
  if (!study.rankings.empty()) add_quote_cells(line, study, quote_of_row(study, one, row.gpus));
  add_row_cells(line, "", row);
  if (one.usable) {
    const auto usable = std::ranges::find(one.usable->rows, row.gpus, &PlanRow::gpus);
    add_row_cells(line, "usable_", usable == one.usable->rows.end() ? row : *usable);
  }
  return line;
}

}  // namespace

std::string study_csv(const Study& study) {
  std::string text;
  for (const auto& [header, cell] : plan_csv_line(study, study.cases.front(), 0, {}).cells) text += header + ",";
  text.back() = '\n';
  for (const CasePlans& one : study.cases) {
    for (std::size_t row = 0; row < one.stages.front().rows.size(); ++row) {
      for (std::size_t stage = 0; stage < one.stages.size(); ++stage) {
        for (const auto& [header, cell] : plan_csv_line(study, one, stage, one.stages[stage].rows[row]).cells)
          text += cell + ",";
        text.back() = '\n';
      }
    }
  }
  return text;
}

}  // namespace ringsim
