#include <fmt/ranges.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/plan/study/usable_pace.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/launch/launch_settings.hpp"
#include "sim/report/plan_report.hpp"
#include "sim/report/ranking_report.hpp"
#include "sim/report/text/table.hpp"
#include "sim/report/wording.hpp"
#include "sim/workload/calibration/calibration.hpp"

namespace ringsim {
namespace {

constexpr const char* memory_doubt_sentence =
    "A context that memory limits is less certain than a time, and more often too long than too short: "
    "half of the published ones are within about 30%, and one in ten is off by about 50%.";

TableRow cells_of(const PlanRow& row) {
  if (!row.prediction)
    return {format_count(row.gpus), "-", label_of(row.limit), "-", "-", "-", "-", "-", "-", "-", why_empty(row)};
  const Prediction& prediction = *row.prediction;
  const Job& job = prediction.job;
  const std::string choices = job.workload.kind == WorkloadKind::train ? "; " + describe_choices(job) : "";
  const std::string idle = row.idle_gpus() > 0 ? fmt::format("; {} idle", format_count(row.idle_gpus())) : "";
  return {format_count(row.gpus),
          format_count(job.workload.context),
          row.limit == Limit::none ? describe_bottleneck(prediction) : label_of(row.limit),
          format_count(*job.workload.batch),
          format_seconds(prediction.step_s),
          format_token_rate(prediction.tokens_per_s()),
          format_token_rate(prediction.tokens_per_s() / job.gpus),
          format_tflops(flops_per_s_per_gpu(prediction)),
          format_percent(prediction.mfu()),
          layout_shorthand(job.layout),
          describe_layout(job) + choices + idle};
}

std::string fewest_phrase(int gpus) {
  return gpus == 1 ? "1 GPU holds" : format_count(gpus) + " GPUs are the fewest that hold";
}

std::string within_limit(const Plan& plan) {
  if (!std::isfinite(plan.request.max_step_s)) return "";
  return fmt::format(" within a {} of {}", step_name(plan.job.workload.kind), format_seconds(plan.request.max_step_s));
}

/// A plain ring has a range of its own, so this spans those of the rows. Nothing if no row has one.
LikelyRange factors_of(const Plan& plan) {
  LikelyRange factors;
  for (const Prediction* prediction : predictions_of(plan)) {
    const LikelyRange own = likely_seconds(prediction->job, 1);
    if (own && factors) {
      factors = {std::min(own->front(), factors->front()), std::max(own->back(), factors->back())};
    } else {
      factors = own;
    }
  }
  return factors;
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
  if (is_calibrated(plan.job)) {
    return fmt::format("With the calibration, expect {} these times.{}", factors,
                       others.empty() ? "" : fmt::format(" On {} GPUs the error is not known.", others));
  }
  if (others.empty())
    return fmt::format("Expect {} these times, as in four of five published runs of this kind.", factors);
  return fmt::format("Expect {} the times on {} GPUs, as in published runs of this kind. On {} the error is not known.",
                     factors, validated, others);
}

std::string plan_slow_end_sentence(const Plan& plan) {
  if (plan.answer() == nullptr) return "";
  const Prediction& prediction = *plan.answer()->prediction;
  const std::optional<bool> keeps = keeps_step_at_slow_end(prediction, plan.request.max_step_s);
  if (!keeps) return "";
  return fmt::format(" At the slow end of its range it takes {}, {} the limit.",
                     format_seconds(likely_seconds(prediction.job, prediction.step_s)->back()),
                     *keeps ? "also within" : "over");
}

std::string idle_phrase(const PlanRow& row) {
  return row.idle_gpus() > 0 ? fmt::format(", {} of them idle", format_count(row.idle_gpus())) : "";
}

std::string context_of_row(const PlanRow& row) { return format_count(row.prediction->job.workload.context); }

std::string fewest_answer(const Plan& plan) {
  const PlanRequest& request = plan.request;
  const std::string within = within_limit(plan);
  const std::string tokens = format_count(*request.context);
  if (const std::optional<int> fewest = plan.fewest_gpus()) {
    return fmt::format("{}, {} {} tokens{}.", request.gpu_counts.empty() ? "in whole nodes" : "of these counts",
                       fewest_phrase(*fewest), tokens, within);
  }
  if (std::ranges::count(plan.rows, Limit::step_time, &PlanRow::limit) > 0) {
    return fmt::format("{} tokens fit, but on no count that was tried{}. Without the limit, a plan shows the times.",
                       tokens, within);
  }
  if (!request.gpu_counts.empty()) return fmt::format("none of these GPU counts holds {} tokens{}.", tokens, within);
  return fmt::format("even {} GPUs do not hold {} tokens{}.", format_count(plan.rows.back().gpus), tokens, within);
}

std::string longest_answer(const Plan& plan) {
  const PlanRow* row = plan.answer();
  if (row == nullptr) return fmt::format("no context fits on these GPU counts{}.", within_limit(plan));
  return fmt::format("up to {} tokens fit on {} GPUs{}{}.", context_of_row(*row), format_count(row->gpus),
                     within_limit(plan), idle_phrase(*row));
}

std::string usable_answer(const Plan& usable, const Plan& longest) {
  const PlanRow& most = *longest.answer();
  const PlanRow* row = usable.answer();
  const WorkloadKind kind = usable.job.workload.kind;
  const std::string pace = usable_pace_phrase(kind);
  const std::string fitting =
      fmt::format("Up to {} fit{}, at a {} of {}", context_of_row(most),
                  row != nullptr && row->gpus == most.gpus ? "" : " on " + format_count(most.gpus) + " GPUs",
                  step_name(kind), format_seconds(most.prediction->step_s));
  if (row == nullptr) return fmt::format("no context runs at a usable pace of {}. {}.", pace, fitting);
  const std::string headline = fmt::format("up to {} tokens run at a usable pace of {} on {} GPUs{}.",
                                           context_of_row(*row), pace, format_count(row->gpus), idle_phrase(*row));
  if (context_of_row(*row) != context_of_row(most)) return fmt::format("{} {}.", headline, fitting);
  return headline +
         (most.limit == Limit::longest_supported ? " That is the most that ringsim tries." : " No more fit.");
}

/// Where the first stage that nothing holds is the answer.
const Plan& telling_stage(const CasePlans& one) {
  const auto empty = std::ranges::find(one.stages, nullptr, &Plan::answer);
  return empty == one.stages.end() || one.longest().answer() == nullptr ? one.longest() : *empty;
}

std::vector<const Prediction*> leading_predictions(const Study& study) {
  std::vector<const Prediction*> predictions;
  for (const CasePlans& one : study.cases)
    std::ranges::copy(predictions_of(one.leading()), std::back_inserter(predictions));
  return predictions;
}

std::string cases_answer(const Study& study) {
  const Plan& first = study.cases.front().longest();
  const std::optional<std::int64_t>& context = study.request.context;
  Job common = first.job;
  std::vector<std::string> answers;
  for (const CasePlans* one : study.cases_in_order()) {
    const Job& job = one->longest().job;
    if (job.model.name != first.job.model.name) common.model.name = "each model";
    if (job.cluster.name != first.job.cluster.name) common.cluster.name = "each cluster";
    const PlanRow* row = one->usable ? one->usable->answer() : telling_stage(*one).answer();
    std::string answer = context ? "fits on none of these counts" : "holds none";
    if (row != nullptr && context) {
      answer = fmt::format("needs {} GPUs", format_count(row->gpus));
    } else if (row != nullptr) {
      answer = fmt::format("holds {} tokens on {} GPUs", context_of_row(*row), format_count(row->gpus));
    }
    answers.push_back(one->name + " " + answer);
  }
  std::string terms = context ? fmt::format(", at {} tokens", format_count(*context)) : "";
  if (study.cases.front().usable) terms = ", at a usable pace of " + usable_pace_phrase(common.workload.kind);
  return fmt::format("{}{}{}: {}.", describe_job(common), terms, within_limit(first), fmt::join(answers, "; "));
}

std::vector<std::string> unranked_answer(const Study& study) {
  std::vector<std::string> sentences{study.cases.size() == 1 ? case_answer(study.cases.front()) : cases_answer(study)};
  const std::vector<const Prediction*> predictions = leading_predictions(study);
  if (!study.request.budget.tokens || predictions.empty()) return sentences;
  if (!study.request.context) {
    sentences.emplace_back("Each row is priced at its own context; give --context to rank them by cost.");
  } else if (std::ranges::none_of(predictions, [](const Prediction* row) { return row->budget->totals.has_value(); })) {
    sentences.emplace_back("Failures come too often for the run to end.");
  }
  return sentences;
}

/// The table, and under it each layout in full.
std::string leading_table_text(const Plan& plan, const std::string& context_header) {
  std::vector<TableRow> table = plan_table(plan, context_header);
  std::vector<TableRow> layouts;
  for (TableRow& row : table) {
    layouts.push_back({row.front(), row.back()});
    row.pop_back();
  }
  return format_table(table, plan_table_alignment) + "\n" + format_table(layouts, "rl");
}

std::string longest_table_text(const Plan& plan) {
  std::vector<TableRow> table = plan_table(plan, context_header_of(plan));
  for (TableRow& row : table) row = {row[0], row[1], row[2], row[3], row[4], row.back()};
  return "\nThe longest contexts that fit, whatever the pace:\n" + format_table(table, "rrlrr");
}

std::string case_text(const Presets& presets, const CasePlans& one) {
  const Plan& plan = one.usable ? one.leading() : telling_stage(one);
  const bool is_usable = one.usable && &plan == &*one.usable;
  std::string text =
      case_answer(one) + "\n\n" + leading_table_text(plan, is_usable ? "usable context" : context_header_of(plan));
  if (is_usable && plan_table(plan, "") != plan_table(one.longest(), "")) text += longest_table_text(one.longest());
  const std::vector<std::string> notes = case_notes(one);
  if (!notes.empty()) text += fmt::format("\n{}\n", fmt::join(notes, "\n"));
  text += budget_text(predictions_of(plan));
  return plan.answer() == nullptr ? text : text + launch_text(presets, *plan.answer()->prediction);
}

}  // namespace

std::string why_empty(const PlanRow& row) {
  if (!row.reason.empty()) return row.reason;
  if (row.limit == Limit::step_time) return "nothing is quick enough";
  std::string text = row.verdict == Verdict::tight ? "tight: nothing fits with the margin" : "nothing fits";
  for (const std::string& remedy : row.remedies) text += "; it would with " + remedy;
  return text;
}

std::string usable_pace_phrase(WorkloadKind kind) {
  return fmt::format("{:g} s a {}", *usable_pace_s(kind), kind == WorkloadKind::decode ? "token" : "sequence");
}

std::optional<bool> keeps_step_at_slow_end(const Prediction& prediction, double max_step_s) {
  const LikelyRange range = likely_seconds(prediction.job, prediction.step_s);
  return range && std::isfinite(max_step_s) ? std::optional(range->back() <= max_step_s) : std::nullopt;
}

std::vector<const Prediction*> predictions_of(const Plan& plan) {
  std::vector<const Prediction*> predictions;
  for (const PlanRow& row : plan.rows) {
    if (row.prediction) predictions.push_back(&*row.prediction);
  }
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
  if (const LikelyRange factors = factors_of(plan)) lines.push_back(plan_range_line(plan, *factors));
  if (!plan.request.context && !plan.job.software.ideal &&
      std::ranges::any_of(plan.rows, [](const PlanRow& row) { return row.prediction && row.limit == Limit::memory; })) {
    lines.emplace_back(memory_doubt_sentence);
  }
  for (const auto& [note, counts] : notes) {
    std::string where;
    for (const int gpus : counts) where += fmt::format("{}{}", where.empty() ? " (" : ", ", gpus);
    lines.push_back(fmt::format("Note{}: {}", counts.size() == plan.rows.size() ? "" : where + " GPUs)", note));
  }
  return lines;
}

std::vector<std::string> case_notes(const CasePlans& one) {
  if (!one.usable) {
    std::vector<std::string> notes = plan_notes(telling_stage(one));
    const Plan& plan = one.longest();
    std::vector<int> counts;
    for (const PlanRow& row : plan.rows) {
      if (row.prediction && keeps_step_at_slow_end(*row.prediction, plan.request.max_step_s) == false)
        counts.push_back(row.gpus);
    }
    if (!counts.empty() && plan.rows.size() > 1) {
      notes.insert(notes.begin(), fmt::format("At the slow end of its range, the {} is over the limit on {} GPUs.",
                                              step_name(plan.job.workload.kind), fmt::join(counts, ", ")));
    }
    return notes;
  }
  std::vector<std::string> notes = plan_notes(one.leading());
  const std::vector<std::string> known = notes;
  for (const std::string& note : plan_notes(one.longest())) {
    if (std::ranges::count(known, note) > 0) continue;
    notes.push_back(note == memory_doubt_sentence ? note : "Longest that fit. " + note);
  }
  return notes;
}

std::string case_answer(const CasePlans& one) {
  const Plan& plan = telling_stage(one);
  const std::string job = describe_job(plan.job) + ": ";
  if (one.usable && plan.answer() != nullptr) return job + usable_answer(*one.usable, plan);
  return job + (plan.request.context ? fewest_answer(plan) : longest_answer(plan)) + plan_slow_end_sentence(plan);
}

std::vector<std::string> study_answer(const Study& study) {
  std::vector<std::string> sentences = study.rankings.empty() ? unranked_answer(study) : rankings_answer(study);
  if (study.cases.front().longest().pinned.layout_in_file)
    sentences.emplace_back("That is in the scenario's own layout; with --search, ringsim chooses one.");
  return sentences;
}

std::string study_answer_line(const Study& study) { return fmt::format("{}", fmt::join(study_answer(study), " ")); }

std::string context_header_of(const Plan& plan) { return plan.request.context ? "context" : "longest context"; }

std::vector<TableRow> plan_table(const Plan& plan, const std::string& context_header) {
  std::vector<TableRow> rows{{"GPUs", context_header, "limit", "batch", step_name(plan.job.workload.kind), "tokens/s",
                              "tokens/s a GPU", "TFLOP/s a GPU", "MFU", "layout", "fastest layout, in full"}};
  for (const PlanRow& row : plan.rows) rows.push_back(cells_of(row));
  return rows;
}

std::string study_text(const Presets& presets, const Study& study) {
  if (!study.rankings.empty()) return rankings_text(presets, study);
  const std::vector<std::string> answer = study_answer(study);
  if (study.cases.size() == 1) {
    std::string text = case_text(presets, study.cases.front());
    return text.replace(0, answer.front().size(), fmt::format("{}", fmt::join(answer, "\n")));
  }
  std::string text = fmt::format("{}\n", fmt::join(answer, "\n"));
  if (batches_differ(leading_predictions(study))) text += fmt::format("{}\n", batches_sentence);
  for (const CasePlans& one : study.cases) text += fmt::format("\n== {} ==\n{}", one.name, case_text(presets, one));
  return text;
}

}  // namespace ringsim
