#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/explain/passages.hpp"
#include "sim/report/run_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

std::string as_sentence(std::string phrase) {
  phrase.front() = std::toupper(static_cast<unsigned char>(phrase.front()));
  return phrase + ".";
}

std::string set_options(const std::vector<std::string>& settings) {
  std::string text;
  for (const std::string& setting : settings) {
    const char* quote = setting.find_first_of(" []{}") == std::string::npos ? "" : "'";
    text += fmt::format("{0}--set {1}{2}{1}", text.empty() ? "" : " ", quote, setting);
  }
  return text;
}

Passage differences_passage(const Explanation& explanation) {
  const TraceComparison& comparison = *explanation.comparison;
  const ComparedRank& subject = comparison.ranks[comparison.subject];
  Passage passage{
      "Differences", explanation.match, {{"", "traced", "predicted", "difference", "gain if as predicted"}}, "lrrrr"};
  if (explanation.prediction->job.gpus > 1) {
    passage.lead +=
        fmt::format(" This is rank {}{}{}.", subject.rank,
                    explanation.prediction->job.layout.pipeline > 1 ? fmt::format(", of stage {}", subject.stage) : "",
                    comparison.ranks.size() > 1 ? ", which waits least for the others" : "");
  }
  if (const std::optional<Variation>& like = comparison.look_alike) {
    passage.items.push_back({fmt::format("The trace looks as if {}. If so, correct the scenario: {}", like->finding,
                                         set_options(like->settings))});
  }
  if (const std::optional<SlowRank>& slow = comparison.slow_rank) {
    passage.items.push_back(
        {fmt::format("Rank {}'s kernels take {:.2f} times as long as the others', for the same work. Without that, a "
                     "step would gain {}. "
                     "Look at its GPU's clock, and at whether it gets longer documents or busier experts.",
                     slow->rank, slow->slowdown, format_seconds(slow->gain_s))});
  }
  for (const PartDifference& difference : comparison.differences) {
    passage.table.push_back({label_of(difference.part), format_seconds(difference.measured_s),
                             format_seconds(difference.predicted_s), format_added(difference.added_s()),
                             difference.gain_s ? format_seconds(*difference.gain_s) : ""});
    if (!difference.advice.empty()) {
      passage.items.push_back(
          {as_sentence(fmt::format("{}, {}", label_of(difference.part), format_added(difference.added_s()))) + " " +
           difference.advice});
    }
  }
  const double predicted_s = explanation.prediction->step_s;
  passage.table.push_back({"step", format_seconds(comparison.step_s()), format_seconds(predicted_s),
                           format_added(comparison.step_s() - predicted_s), ""});
  return passage;
}

/// The parts that it changes much.
std::string trace_sign(const PartSeconds& under_it, const PartSeconds& predicted, bool has_ranks) {
  std::string changes;
  for (const TracePart part : enum_values<TracePart>) {
    constexpr double least_share = 0.2;
    if (std::abs(under_it[part] - predicted[part]) < least_share * under_it.distance_s(predicted)) continue;
    changes += fmt::format("{}{} at {} (predicted: {})", changes.empty() ? "" : " and ", label_of(part),
                           format_seconds(under_it[part]), format_seconds(predicted[part]));
  }
  return fmt::format("A trace{} would show {}.", has_ranks ? " of rank 0" : "", changes);
}

std::vector<Passage> causes_passages(const Explanation& explanation) {
  const GapCauses& gap = *explanation.gap;
  Passage causes{"What would account for it"};
  causes.lead = gap.causes.empty()
                    ? "No one cause of a plausible size does. Check the scenario's model, context, batch and "
                      "layout, and then record a trace."
                    : "Each would alone, and the likeliest is first. Smaller ones may also add up.";
  for (const GapCause& cause : gap.causes) {
    Passage::Item& item = causes.items.emplace_back(Passage::Item{as_sentence(cause.variation.finding)});
    if (!cause.size) item.sentence += fmt::format(" A step then takes {}.", format_seconds(cause.step_s));
    item.details.push_back(cause.suspect.check);
    if (cause.parts && gap.parts)
      item.details.push_back(trace_sign(*cause.parts, *gap.parts, explanation.prediction->job.gpus > 1));
    if (!cause.memory.empty()) item.details.push_back(cause.memory);
    if (!cause.variation.settings.empty())
      item.details.push_back("As a scenario: " + set_options(cause.variation.settings));
  }
  std::string rest;
  for (const GapCause& cause : gap.less_likely)
    rest += (rest.empty() ? "Less likely: " : "; ") + cause.variation.finding;
  if (!rest.empty()) causes.items.push_back({rest + "."});
  Passage others{"What would not"};
  for (const RuledOut& ruled_out : gap.ruled_out) others.items.push_back({as_sentence(ruled_out.reason)});
  if (others.items.empty()) return gap.causes.empty() ? std::vector<Passage>{} : std::vector{causes};
  return {causes, others};
}

Passage changes_passage(const Explanation& explanation) {
  Passage passage{"What would make it faster"};
  if (explanation.improvements.empty()) {
    passage.lead = "No other layout or option that fits would gain 1%.";
    const auto gains = [](const PartDifference& difference) { return difference.gain_s > 0; };
    if (const auto& traced = explanation.comparison;
        traced && (traced->slow_rank || std::ranges::any_of(traced->differences, gains)))
      passage.lead = "Mending the differences above would. " + passage.lead;
    return passage;
  }
  passage.lead = explanation.comparison
                     ? "Each is simulated with the traced job's own kernel times, waits and stalls."
                     : "Each is simulated and scaled to the measured time. A range spans the causes above.";
  if (explanation.comparison && explanation.comparison->with_sound_links)
    passage.lead += " A range spans slow links, and waits for other ranks that no change mends.";
  const double measured_s = *explanation.measured.step_s;
  for (const Improvement& one : explanation.improvements) {
    const bool is_best = one.name == best_improvement;
    const std::string name = !is_best ? one.name
                                      : fmt::format("the best layout and options ({}; {})", describe_layout(one.job),
                                                    describe_choices(one.job));
    const std::string least = fmt::format("{:.0f}%", 100 * (1 - one.step_s.back() / measured_s));
    const std::string most = fmt::format("{:.0f}%", 100 * (1 - one.step_s.front() / measured_s));
    const std::string gain = one.step_s.back() > measured_s ? "at most " + most
                             : least == most                ? most
                                                            : fmt::format("{} to {}", least, most);
    passage.items.push_back({fmt::format("With {}: {}, or {} less.", name, format_step_range(one.step_s), gain),
                             {set_options(one.settings)}});
    for (const std::string& finding : one.slower_if)
      passage.items.back().details.push_back(fmt::format("It is a loss if {}.", finding));
  }
  return passage;
}

}  // namespace

std::string format_added(double seconds) {
  return (seconds < 0 ? "-" : seconds > 0 ? "+" : "") + format_seconds(std::abs(seconds));
}

std::string format_step_range(const std::array<double, 2>& step_s) {
  const std::string least = format_seconds(step_s.front());
  const std::string most = format_seconds(step_s.back());
  return least == most ? most : least + " to " + most;
}

bool is_within_range(const Explanation& explanation) {
  const Prediction& prediction = *explanation.prediction;
  const auto range = likely_seconds(prediction.job, prediction.step_s);
  return range && range->front() <= *explanation.measured.step_s && *explanation.measured.step_s <= range->back();
}

std::vector<TableRow> scenario_facts(const Prediction& prediction) {
  std::vector<TableRow> facts = job_facts(prediction);
  std::erase_if(facts, [](const TableRow& fact) { return fact.front() == "rate"; });
  return facts;
}

std::vector<Passage> job_passages(const Explanation& explanation) {
  if (!explanation.comparison && !explanation.gap) return {};
  std::vector<Passage> passages =
      explanation.comparison ? std::vector{differences_passage(explanation)} : causes_passages(explanation);
  passages.push_back(changes_passage(explanation));
  return passages;
}

}  // namespace ringsim
