#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "sim/core/units.hpp"
#include "sim/plan/ties.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/compare_report.hpp"
#include "sim/report/text/table.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

/// Differences below this share of the step are not listed by part.
constexpr double least_listed_share = 5e-5;

/// `ratio`: of a figure of the one to the other's.
bool cases_tie(const ComparedCase& one, const ComparedCase& other, double ratio) {
  const Cluster& first = one.prediction.job.cluster;
  const Cluster& second = other.prediction.job.cluster;
  const bool are_alike = first.preset == second.preset && first.gpu.name == second.gpu.name;
  return std::max(ratio, 1 / ratio) <= 1 + (are_alike ? tie_on_one_cluster : tie_between_clusters);
}

std::string verdict_on(const Comparison& comparison, const ComparedCase& other) {
  const ComparedCase& baseline = comparison.baseline();
  if (!other.prediction.fits) {
    return fmt::format("{} does not fit: {}.", other.name, describe_shortfall(other.prediction.memory));
  }
  if (!baseline.prediction.fits) return other.prediction.verdict() == Verdict::fits ? other.name + " fits." : "";
  const double speedup = comparison.speedup(other);
  if (std::abs(speedup - 1) < 5e-4) return fmt::format("{} is as fast as {}.", other.name, baseline.name);
  if (speedup > 2)
    return fmt::format("{} does {:.2f} times as many tokens a second as {}.", other.name, speedup, baseline.name);
  return fmt::format("{} does {} {} tokens a second than {}{}.", other.name, format_percent(std::abs(speedup - 1)),
                     speedup > 1 ? "more" : "fewer", baseline.name,
                     cases_tie(baseline, other, speedup) ? ", which is a tie" : "");
}

/// The cheapest case that its framework runs or, without prices, the quickest.
std::string compared_budget_answer(const Comparison& comparison) {
  std::vector<const ComparedCase*> cases;
  for (const ComparedCase& one : comparison.cases) {
    if (one.prediction.budget && one.prediction.budget->totals && one.prediction.refusals.empty())
      cases.push_back(&one);
  }
  if (cases.empty()) return "";
  const auto amount = [](const ComparedCase* one) {
    const Totals& totals = *one->prediction.budget->totals;
    return totals.cost.value_or(totals.seconds);
  };
  std::ranges::stable_sort(cases, {}, amount);
  const Prediction& best = cases.front()->prediction;
  const std::optional<double> cost = best.budget->totals->cost;
  const double days = best.budget->totals->seconds / seconds_a_day;
  std::string ties;
  for (const ComparedCase* other : cases) {
    if (other != cases.front() && cases_tie(*other, *cases.front(), amount(other) / amount(cases.front())))
      ties += (ties.empty() ? ", in a tie with " : " and ") + other->name;
  }
  return fmt::format("For {} tokens the {} is {}{}: it takes {}{}.", format_token_budget(*best.budget->terms.tokens),
                     cost ? "cheapest" : "quickest", cases.front()->name, ties,
                     format_days(days, likely_seconds(best.job, days)),
                     cost ? " and costs " + format_estimate(*cost, likely_seconds(best.job, *cost)) : "");
}

std::string compared_budgets(const Comparison& comparison) {
  std::vector<TableRow> rows{{""}};
  std::string title;
  std::string notes;
  for (const ComparedCase& one : comparison.cases) {
    if (!one.prediction.budget) continue;
    title = budget_title(one.prediction);
    if (const std::string note = energy_note(one.prediction); notes.find(note) == std::string::npos) notes += note;
    rows.front().push_back(one.name);
    std::size_t row = 0;
    for (const auto& [label, cell] : budget_cells(one.prediction)) {
      if (label == "GPUs" || label == "context") continue;
      if (++row == rows.size()) rows.push_back({label});
      rows[row].push_back(cell);
    }
  }
  if (title.empty()) return "";
  return fmt::format("\n{}\n{}{}", title, format_table(rows, "l" + std::string(comparison.cases.size(), 'r'), 2),
                     notes);
}

std::string side_by_side(const Comparison& comparison) {
  std::vector<TableRow> rows{{""}};
  for (const ComparedCase& one : comparison.cases) rows.front().push_back(one.name);
  const auto add = [&](const std::string& label, const std::function<std::string(const Prediction&)>& cell) {
    rows.push_back({label});
    for (const ComparedCase& one : comparison.cases) rows.back().push_back(cell(one.prediction));
  };
  const auto add_timed = [&](const std::string& label, const std::function<std::string(const Prediction&)>& cell) {
    add(label, [&](const Prediction& one) { return one.fits ? cell(one) : "(" + cell(one) + ")"; });
  };
  add("verdict", [](const Prediction& one) { return label_of(one.verdict()); });
  add("GPUs", [](const Prediction& one) { return format_count(one.job.gpus); });
  add("context", [](const Prediction& one) { return format_count(one.job.workload.context); });
  add("batch", [](const Prediction& one) { return format_count(*one.job.workload.batch); });
  add("layout", [](const Prediction& one) { return layout_shorthand(one.job.layout); });
  add("memory allocated", [](const Prediction& one) { return format_bytes(one.memory.tensor_bytes()); });
  add("memory reserved", [](const Prediction& one) { return format_bytes(one.memory.reserved_bytes()); });
  add("memory needed", [](const Prediction& one) { return format_bytes(one.memory.needed_bytes()); });
  add_timed("tokens/s", [](const Prediction& one) { return format_token_rate(one.tokens_per_s()); });
  add_timed("tokens/s a GPU",
            [](const Prediction& one) { return format_token_rate(one.tokens_per_s() / one.job.gpus); });
  add_timed("TFLOP/s a GPU", [](const Prediction& one) { return format_tflops(flops_per_s_per_gpu(one)); });
  add_timed("MFU", [](const Prediction& one) { return format_percent(one.mfu()); });
  add_timed("step time", [&](const Prediction& one) {
    return format_step(one.step_s, *one.job.workload.batch, batches_differ(comparison));
  });
  for (std::size_t part = 0; part < enum_names<TimePart>.size(); ++part) {
    const auto takes_time = [&](const ComparedCase& one) { return one.prediction.time.seconds[part] > 0; };
    if (std::ranges::none_of(comparison.cases, takes_time)) continue;
    add_timed("  " + label_of(static_cast<TimePart>(part)), [&](const Prediction& one) {
      return one.time.seconds[part] > 0 ? format_seconds(one.time.seconds[part]) : "-";
    });
  }
  const bool all_fit = std::ranges::all_of(comparison.cases, [](const auto& one) { return one.prediction.fits; });
  return format_table(rows, "l" + std::string(comparison.cases.size(), 'r')) +
         (all_fit ? "" : "Figures in brackets are those if it did fit.\n");
}

std::string layouts_text(const Comparison& comparison) {
  std::vector<TableRow> rows;
  for (const ComparedCase& one : comparison.cases) {
    const Job& job = one.prediction.job;
    const std::string choices = describe_choices(job);
    rows.push_back({one.name, describe_job(job)});
    rows.push_back({"", describe_layout(job) + (choices.empty() ? "" : "; " + choices)});
  }
  return format_table(rows);
}

std::string difference_text(const ComparedCase& baseline, const ComparedCase& other) {
  const Difference& difference = other.difference;
  if (difference.causes.empty()) return fmt::format("{} and {} are the same job.\n", baseline.name, other.name);
  const double least_s = least_listed_share * baseline.prediction.step_s;
  const auto change = [](double seconds) {
    return seconds == 0 ? "0" : (seconds > 0 ? "+" : "-") + format_seconds(std::abs(seconds));
  };
  std::vector<TableRow> rows{{"by input"}};
  for (const InputEffect& cause : difference.causes) {
    for (const ChangedInput& input : cause.inputs) {
      const bool is_first = &input == &cause.inputs.front();
      rows.push_back(
          {is_first ? "  " + cause.name : "", is_first ? change(cause.seconds) : "",
           fmt::format("{}{} -> {}", input.key == cause.name ? "" : input.key + ": ", input.from, input.to)});
    }
  }
  rows.push_back({"by part of the step"});
  for (std::size_t part = 0; part < difference.parts.seconds.size(); ++part) {
    const double seconds = difference.parts.seconds[part];
    if (std::abs(seconds) > least_s) rows.push_back({"  " + label_of(static_cast<TimePart>(part)), change(seconds)});
  }
  if (rows.back().size() == 1) rows.pop_back();
  const std::string scale =
      other.steps == 1 ? "a step"
                       : fmt::format("for {} tokens", format_count(std::llround(baseline.prediction.step_tokens)));
  return fmt::format("From {} to {}: {} {}{}\n{}", baseline.name, other.name, change(difference.seconds), scale,
                     baseline.prediction.fits && other.prediction.fits ? "" : ", if both did fit",
                     format_table(rows, "lr", 2));
}

}  // namespace

bool batches_differ(const Comparison& comparison) {
  std::vector<const Prediction*> predictions;
  predictions.reserve(comparison.cases.size());
  for (const ComparedCase& one : comparison.cases) predictions.push_back(&one.prediction);
  return batches_differ(predictions);
}

std::string compare_answer(const Comparison& comparison) {
  const ComparedCase& baseline = comparison.baseline();
  std::string text = baseline.prediction.fits ? "" : verdict_on(comparison, baseline);
  const auto add = [&](const std::string& sentence) {
    text += (text.empty() || sentence.empty() ? "" : " ") + sentence;
  };
  for (std::size_t i = 1; i < comparison.cases.size(); ++i) {
    add(verdict_on(comparison, comparison.cases[i]));
  }
  for (const ComparedCase& one : comparison.cases) {
    if (one.prediction.verdict() == Verdict::tight)
      add(fmt::format("{} is tight: {}.", one.name, describe_tightness(one.prediction)));
    if (!one.prediction.refusals.empty()) add(fmt::format("The framework refuses {}.", one.name));
  }
  if (batches_differ(comparison)) add(batches_sentence);
  add(compared_budget_answer(comparison));
  return text;
}

std::string compare_text(const Comparison& comparison) {
  std::string text = fmt::format("{}\n\n{}{}\n{}", compare_answer(comparison), side_by_side(comparison),
                                 compared_budgets(comparison), layouts_text(comparison));
  for (std::size_t i = 1; i < comparison.cases.size(); ++i) {
    text += "\n" + difference_text(comparison.baseline(), comparison.cases[i]);
  }
  std::string notes;
  for (const ComparedCase& one : comparison.cases) {
    for (const std::string& note : one.prediction.notes) {
      const bool is_common = std::ranges::all_of(comparison.cases, [&](const ComparedCase& other) {
        return std::ranges::count(other.prediction.notes, note) > 0;
      });
      if (is_common && &one != &comparison.baseline()) continue;
      notes += fmt::format("Note{}: {}\n", is_common ? "" : " (" + one.name + ")", note);
    }
  }
  return notes.empty() ? text : text + "\n" + notes;
}

}  // namespace ringsim
