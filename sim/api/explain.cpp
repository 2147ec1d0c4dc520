#include "sim/api/states.hpp"
#include "sim/report/explain/explain_report.hpp"

namespace ringsim {

struct detail::ExplanationState {
  SharedPresets presets;
  Explanation explanation;
};

namespace {

ExplanationResult::Parts named_parts(const PartSeconds& parts) {
  ExplanationResult::Parts named;
  for (const TracePart part : enum_values<TracePart>) named[name_of(part)] = parts[part];
  return named;
}

}  // namespace

bool is_profiler_trace(const std::filesystem::path& path) { return looks_like_trace(path); }

ExplanationResult Workspace::explain(const std::optional<LoadedScenario>& scenario, const ExplainRequest& request,
                                     const Control& control) const {
  const detail::SharedPresets presets = scenario ? scenario->state()->presets : state()->presets();
  const auto job = scenario ? std::optional(scenario->state()->scenario) : std::nullopt;
  return ExplanationResult(detail::shared(
      detail::ExplanationState{presets, ringsim::explain(*presets, job, request, state()->runtime(control))}));
}

bool ExplanationResult::succeeds() const { return !state()->explanation.has_unmatched_traces(); }
std::string ExplanationResult::answer() const { return explain_answer(state()->explanation); }

std::vector<ExplanationResult::Rank> ExplanationResult::ranks() const {
  const Explanation& explanation = state()->explanation;
  std::vector<Rank> ranks;
  for (std::size_t index = 0; explanation.traces && index < explanation.traces->ranks.size(); ++index) {
    const TraceSummary& trace = explanation.traces->ranks[index];
    Rank& rank = ranks.emplace_back(Rank{trace.rank, named_parts(parts_of(trace.typical())), {}});
    if (!explanation.comparison) continue;
    rank.measured_s = named_parts(explanation.comparison->ranks[index].measured);
    rank.predicted_s = named_parts(explanation.comparison->ranks[index].predicted);
  }
  return ranks;
}

std::optional<int> ExplanationResult::straggler() const {
  const std::optional<TracedJob>& traces = state()->explanation.traces;
  return traces ? traces->straggler.rank : std::nullopt;
}

std::optional<PredictionResult> ExplanationResult::prediction() const {
  const std::optional<Prediction>& prediction = state()->explanation.prediction;
  return prediction ? std::optional(detail::prediction_within(state(), *prediction)) : std::nullopt;
}

std::vector<ExplanationResult::Cause> ExplanationResult::causes() const {
  std::vector<Cause> causes;
  if (const std::optional<GapCauses>& gap = state()->explanation.gap) {
    for (const GapCause& cause : gap->causes)
      causes.push_back({cause.suspect.name, cause.variation.finding, cause.size});
  }
  return causes;
}

std::vector<ExplanationResult::Change> ExplanationResult::changes() const {
  std::vector<Change> changes;
  changes.reserve(state()->explanation.improvements.size());
  for (const Improvement& one : state()->explanation.improvements)
    changes.push_back({one.name, one.settings, one.step_s.front(), one.step_s.back()});
  return changes;
}

std::string ExplanationResult::text() const { return explain_text(state()->explanation); }
std::string ExplanationResult::json() const { return explain_json(*state()->presets, state()->explanation); }

std::string ExplanationResult::html(const std::string& command) const {
  return explain_page(*state()->presets, state()->explanation, command);
}

}  // namespace ringsim
