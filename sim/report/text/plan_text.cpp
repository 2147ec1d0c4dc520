#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/launch/launch_settings.hpp"
#include "sim/report/plan_report.hpp"
#include "sim/report/text/table.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

std::string why_empty(const PlanRow& row) {
  if (!row.reason.empty()) return row.reason;
  if (row.limit == Limit::step_time) return "nothing is quick enough";
  std::string text = row.verdict == Verdict::tight ? "tight: nothing fits with the margin" : "nothing fits";
  for (const std::string& remedy : row.remedies) text += "; it would with " + remedy;
  return text;
}

TableRow cells_of(const PlanRow& row) {
  if (!row.prediction) return {format_count(row.gpus), "-", "-", "-", "-", "-", label_of(row.limit), why_empty(row)};
  const Prediction& prediction = *row.prediction;
  const Job& job = prediction.job;
  const std::string choices = job.workload.kind == WorkloadKind::train ? "; " + describe_choices(job) : "";
  const std::string idle = row.idle_gpus() > 0 ? fmt::format("; {} idle", format_count(row.idle_gpus())) : "";
  return {format_count(row.gpus),
          format_count(job.workload.context),
          format_count(*job.workload.batch),
          format_seconds(prediction.step_s),
          format_token_rate(prediction.tokens_per_s()),
          format_percent(prediction.mfu()),
          row.limit == Limit::none ? label_of(prediction.largest_part()) : label_of(row.limit),
          describe_layout(job) + choices + idle};
}

std::string fewest_phrase(int gpus) {
  return gpus == 1 ? "1 GPU holds" : format_count(gpus) + " GPUs are the fewest that hold";
}

std::string within_limit(const Plan& plan) {
  if (!std::isfinite(plan.request.max_step_s)) return "";
  return fmt::format(" within a {} of {}", step_name(plan.job.workload.kind), format_seconds(plan.request.max_step_s));
}

/// Of rows that do the same work at the user's prices; null if that says no more than the fewest GPUs do.
const PlanRow* cheapest_row(const Plan& plan) {
  const auto cost_of = [](const PlanRow& row) {
    const bool is_priced = row.prediction && row.prediction->budget && row.prediction->budget->totals;
    return is_priced ? row.prediction->budget->totals->cost.value_or(HUGE_VAL) : HUGE_VAL;
  };
  const PlanRow& cheapest = *std::ranges::min_element(plan.rows, {}, cost_of);
  const bool stands_out = plan.request.context && std::isfinite(cost_of(cheapest)) && &cheapest != plan.answer();
  return stands_out ? &cheapest : nullptr;
}

std::string plan_range_line(const Plan& plan, const std::array<double, 2>& range) {
  std::string validated;
  std::string others;
  for (const PlanRow& row : plan.rows) {
    if (!row.prediction) continue;
    std::string& counts = row.prediction->outside_validation.empty() ? validated : others;
    counts += fmt::format("{}{}", counts.empty() ? "" : ", ", row.gpus);
  }
  const std::string factors = fmt::format("{:.2f} to {:.2f} times", range.front(), range.back());
  if (validated.empty()) {
    return fmt::format(
        "These jobs are outside what was validated, so their error is not known. Validated jobs take {} the "
        "prediction.",
        factors);
  }
  if (others.empty())
    return fmt::format("Expect {} these times, as in four of five published runs of this kind.", factors);
  return fmt::format("Expect {} the times on {} GPUs, as in published runs of this kind. On {} the error is not known.",
                     factors, validated, others);
}

}  // namespace

std::vector<const Prediction*> predictions_of(const Plan& plan) {
  std::vector<const Prediction*> predictions;
  for (const PlanRow& row : plan.rows) {
    if (row.prediction) predictions.push_back(&*row.prediction);
  }
  return predictions;
}

std::vector<const Prediction*> predictions_of(const std::vector<NamedPlan>& plans) {
  std::vector<const Prediction*> predictions;
  for (const NamedPlan& named : plans) std::ranges::copy(predictions_of(named.plan), std::back_inserter(predictions));
  return predictions;
}

std::vector<std::string> plan_notes(const Plan& plan) {
  std::vector<std::pair<std::string, std::vector<int>>> notes;
  for (const PlanRow& row : plan.rows) {
    if (!row.prediction) continue;
    for (const std::string& note : row.prediction->notes) {
      auto known = std::ranges::find(notes, note, [](const auto& entry) { return entry.first; });
      if (known == notes.end()) known = notes.insert(known, {note, {}});
      known->second.push_back(row.gpus);
    }
  }
  std::vector<std::string> lines;
  if (batches_differ(predictions_of(plan))) lines.emplace_back(batches_sentence);
  if (std::ranges::any_of(plan.rows, &PlanRow::idle_gpus)) {
    lines.emplace_back("Where GPUs are idle, fewer do better than all. MFU and cost count only those in use.");
  }
  if (const auto range = likely_seconds(plan.job, 1); range && plan.fewest_gpus()) {
    lines.push_back(plan_range_line(plan, *range));
  }
  if (!plan.request.context && !plan.job.software.ideal &&
      std::ranges::any_of(plan.rows, [](const PlanRow& row) { return row.prediction && row.limit == Limit::memory; })) {
    lines.emplace_back(
        "A context that memory limits is less certain than a time, and more often too long than too short: "
        "half of the published ones are within about 30%, and one in ten is off by about 50%.");
  }
  for (const auto& [note, counts] : notes) {
    std::string where;
    for (const int gpus : counts) where += fmt::format("{}{}", where.empty() ? " (" : ", ", gpus);
    lines.push_back(fmt::format("Note{}: {}", counts.size() == plan.rows.size() ? "" : where + " GPUs)", note));
  }
  return lines;
}

std::string plan_answer(const Plan& plan) {
  const PlanRequest& request = plan.request;
  const std::string within = within_limit(plan);
  const std::string job = describe_job(plan.job);
  const std::optional<int> fewest = plan.fewest_gpus();
  if (request.context) {
    const std::string tokens = format_count(*request.context);
    if (!fewest && std::ranges::count(plan.rows, Limit::step_time, &PlanRow::limit) > 0) {
      return fmt::format(
          "{}: {} tokens fit, but on no count that was tried{}. Without the limit, a plan shows the times.", job,
          tokens, within);
    }
    const PlanRow* cheapest = cheapest_row(plan);
    const std::string cheaper =
        cheapest != nullptr ? fmt::format(" {} GPUs cost the least.", format_count(cheapest->gpus)) : "";
    if (request.gpu_counts.empty() && !fewest) {
      return fmt::format("{}: even {} GPUs do not hold {} tokens{}.", job, format_count(plan.rows.back().gpus), tokens,
                         within);
    }
    if (request.gpu_counts.empty()) {
      return fmt::format("{}: in whole nodes, {} {} tokens{}.{}", job, fewest_phrase(*fewest), tokens, within, cheaper);
    }
    if (!fewest) return fmt::format("{}: none of these GPU counts holds {} tokens{}.", job, tokens, within);
    return fmt::format("{}: of these counts, {} {} tokens{}.{}", job, fewest_phrase(*fewest), tokens, within, cheaper);
  }
  if (!fewest) return fmt::format("{}: no context fits on these GPU counts{}.", job, within);
  const PlanRow& longest = *plan.answer();
  const std::string idle = longest.idle_gpus() > 0 ? fmt::format(", {} of them idle", longest.idle_gpus()) : "";
  return fmt::format("{}: up to {} tokens fit on {} GPUs{}{}.", job,
                     format_count(longest.prediction->job.workload.context), format_count(longest.gpus), within, idle);
}

std::vector<TableRow> plan_table(const Plan& plan) {
  std::vector<TableRow> rows{{"GPUs", plan.request.context ? "context" : "longest context", "batch",
                              step_name(plan.job.workload.kind), "tokens/s", "MFU", "limit", "fastest layout"}};
  for (const PlanRow& row : plan.rows) rows.push_back(cells_of(row));
  return rows;
}

std::string plan_text(const Presets& presets, const Plan& plan) {
  std::string notes;
  for (const std::string& note : plan_notes(plan)) notes += note + "\n";
  const PlanRow* chosen = cheapest_row(plan) != nullptr ? cheapest_row(plan) : plan.answer();
  const std::string launch = chosen == nullptr ? "" : launch_text(presets, *chosen->prediction);
  return fmt::format("{}\n\n{}{}{}", plan_answer(plan), format_table(plan_table(plan), "rrrrrr"),
                     notes.empty() ? "" : "\n", notes) +
         budget_text(predictions_of(plan)) + launch;
}

std::vector<const NamedPlan*> ranked_plans(const std::vector<NamedPlan>& plans) {
  std::vector<const NamedPlan*> ranked;
  ranked.reserve(plans.size());
  for (const NamedPlan& named : plans) ranked.push_back(&named);
  std::ranges::stable_sort(ranked, std::greater(), [](const NamedPlan* named) {
    const PlanRow* row = named->plan.answer();
    if (row == nullptr) return std::tuple(std::int64_t{0}, 0, 0.0);
    return std::tuple(row->prediction->job.workload.context, -row->gpus, row->prediction->tokens_per_s());
  });
  return ranked;
}

std::string plans_answer(const std::vector<NamedPlan>& plans) {
  const Plan& first = plans.front().plan;
  if (plans.size() == 1) return plan_answer(first);
  Job common = first.job;
  std::string answers;
  for (const NamedPlan* named : ranked_plans(plans)) {
    if (named->plan.job.model.name != first.job.model.name) common.model.name = "each model";
    if (named->plan.job.cluster.name != first.job.cluster.name) common.cluster.name = "each cluster";
    std::string answer = first.request.context ? "fits on none of these counts" : "holds none";
    if (const PlanRow* row = named->plan.answer(); row != nullptr && first.request.context) {
      answer = fmt::format("needs {} GPUs", format_count(row->gpus));
    } else if (row != nullptr) {
      answer = fmt::format("holds {} tokens on {} GPUs", format_count(row->prediction->job.workload.context),
                           format_count(row->gpus));
    }
    answers += fmt::format("{}{} {}", answers.empty() ? "" : "; ", named->name, answer);
  }
  const std::string tokens =
      first.request.context ? fmt::format(", at {} tokens", format_count(*first.request.context)) : "";
  return fmt::format("{}{}{}: {}.", describe_job(common), tokens, within_limit(first), answers);
}

std::string plans_text(const Presets& presets, const std::vector<NamedPlan>& plans) {
  if (plans.size() == 1) return plan_text(presets, plans.front().plan);
  std::string text = plans_answer(plans) + "\n";
  if (batches_differ(predictions_of(plans))) text += fmt::format("{}\n", batches_sentence);
  for (const NamedPlan& named : plans)
    text += fmt::format("\n== {} ==\n{}", named.name, plan_text(presets, named.plan));
  return text;
}

}  // namespace ringsim
