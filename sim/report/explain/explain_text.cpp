#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/printable.hpp"
#include "sim/core/units.hpp"
#include "sim/explain/trace_findings.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/explain/explain_report.hpp"
#include "sim/report/explain/passages.hpp"
#include "sim/report/wording.hpp"
#include "sim/workload/import_marks.hpp"

namespace ringsim {
namespace {

std::string traces_answer(const TracedJob& traces) {
  const TraceSummary& trace = leading_trace(traces);
  const PartSeconds parts = parts_of(trace.typical());
  auto ranked = enum_values<TracePart>;
  std::ranges::stable_sort(ranked, std::greater(), [&](TracePart part) { return parts[part]; });
  const auto share = [&](TracePart part) {
    return fmt::format("{:.0f}% is {}", parts.total_s() > 0 ? 100 * parts[part] / parts.total_s() : 0, label_of(part));
  };
  return fmt::format("{} {}, of which {} and {}.{}", trace.typical_step ? "A step takes" : "The trace lasts",
                     format_seconds(parts.total_s()), share(ranked[0]), share(ranked[1]),
                     traces.straggler.rank ? fmt::format(" The others wait for rank {}.", *traces.straggler.rank) : "");
}

std::string gap_sentences(const Explanation& explanation) {
  const Prediction& prediction = *explanation.prediction;
  const double measured_s = *explanation.measured.step_s;
  const double ratio = measured_s / prediction.step_s;
  const std::string opening = fmt::format("The {} {} is {}", explanation.comparison ? "traced" : "measured",
                                          step_name(prediction.job.workload.kind), format_seconds(measured_s));
  if (std::abs(ratio - 1) < least_gap)
    return fmt::format("{}, as predicted ({}).", opening, format_seconds(prediction.step_s));
  const std::string gap = ratio >= 2
                              ? fmt::format("{:.1f} times", ratio)
                              : fmt::format("{:.0f}% {}", 100 * std::abs(ratio - 1), ratio > 1 ? "above" : "below");
  const std::string range = format_step_range(*likely_seconds(prediction.job, prediction.step_s));
  const char* doubt = prediction.outside_validation.empty() ? "" : " The range was not validated for such a job.";
  return fmt::format("{}, {} the predicted {}. That is {} ringsim's own range of {}{}.{}", opening, gap,
                     format_seconds(prediction.step_s), is_within_range(explanation) ? "within" : "outside", range,
                     is_within_range(explanation) && !explanation.comparison ? ", so nothing need be wrong" : "",
                     doubt);
}

/// It comes before the causes, since none of those can be it.
std::string not_modelled_sentence(const Explanation& explanation) {
  const auto& marks = explanation.prediction->job.import_marks;
  if (!marks || marks->not_modelled.empty() || is_within_range(explanation)) return "";
  std::string settings;
  for (const std::string& setting : marks->not_modelled) settings += (settings.empty() ? "" : "; ") + one_line(setting);
  return fmt::format(" Look first at what the job has and ringsim does not model: {}.", printable(settings));
}

std::string finding_sentence(const Explanation& explanation) {
  if (explanation.gap) {
    const std::vector<GapCause>& causes = explanation.gap->causes;
    if (causes.empty() || is_within_range(explanation)) return "";
    return fmt::format(" A step would take about that long if {}{}.", causes.front().variation.finding,
                       causes.size() > 1 ? ", or for another cause below" : "");
  }
  const TraceComparison& comparison = *explanation.comparison;
  if (comparison.look_alike) return fmt::format(" The trace looks as if {}.", comparison.look_alike->finding);
  if (const std::optional<SlowRank>& slow = comparison.slow_rank) {
    return fmt::format(" The others wait for rank {}, whose slower kernels cost {} a step.", slow->rank,
                       format_seconds(slow->gain_s));
  }
  const PartDifference& largest = comparison.differences.front();
  if (largest.advice.empty()) return "";
  return fmt::format(" The largest difference is in {}, at {}.", label_of(largest.part),
                     format_added(largest.added_s()));
}

std::string passage_text(const Passage& passage) {
  std::string text = "\n" + one_line(passage.title) + "\n";
  if (!passage.lead.empty()) text += "  " + one_line(passage.lead) + "\n";
  text += format_table(passage.table, passage.alignment, 2);
  if (!passage.table.empty() && !passage.items.empty()) text += "\n";
  for (const Passage::Item& item : passage.items) {
    text += "  - " + item.sentence + "\n";
    for (const std::string& detail : item.details) text += "      " + detail + "\n";
  }
  return text;
}

}  // namespace

std::string explain_answer(const Explanation& explanation) {
  if (!explanation.prediction) return traces_answer(*explanation.traces);
  const std::string unmatched = explanation.has_unmatched_traces()
                                    ? "The trace is not compared with the scenario. " + explanation.match + " "
                                    : "";
  if (!explanation.measured.step_s) return unmatched + traces_answer(*explanation.traces);
  std::string answer =
      unmatched + gap_sentences(explanation) + not_modelled_sentence(explanation) + finding_sentence(explanation);
  if (!explanation.improvements.empty()) {
    const Improvement& best = explanation.improvements.front();
    answer += fmt::format(" With {} it would take {}{}.",
                          best.name == best_improvement ? "the best layout and options" : best.name,
                          format_step_range(best.step_s), best.slower_if.empty() ? "" : ", by which cause holds");
  }
  return answer;
}

std::string explain_text(const Explanation& explanation) {
  std::string text = explain_answer(explanation) + "\n";
  if (explanation.prediction) text += "\n" + format_table(scenario_facts(*explanation.prediction), "", 2);
  for (const Passage& passage : job_passages(explanation)) text += passage_text(passage);
  for (const Passage& passage : trace_passages(explanation)) text += passage_text(passage);
  const std::vector<std::string> notes = explain_notes(explanation);
  if (!notes.empty()) text += "\n";
  for (const std::string& note : notes) text += "Note: " + note + "\n";
  return text;
}

}  // namespace ringsim
