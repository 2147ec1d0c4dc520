#include "sim/explain/explanation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/explain/job_settings.hpp"
#include "sim/explain/trace_match.hpp"
#include "sim/plan/planner.hpp"
#include "sim/workload/import_marks.hpp"

namespace ringsim {
namespace {

void check_request(const ExplainRequest& request, bool has_scenario) {
  for (const auto& [name, figure] :
       {std::pair("step time", request.step_time_s), std::pair("peak memory", request.peak_memory_bytes),
        std::pair("reserved memory", request.reserved_memory_bytes), std::pair("count of steps", request.steps)}) {
    if (figure && (*figure <= 0 || !std::isfinite(*figure)))
      throw InputError(fmt::format("the {} must be above 0", name));
    if (figure && !has_scenario) throw InputError(fmt::format("a {} needs a scenario to compare it with", name));
  }
  if (request.traces.empty() && !has_scenario)
    throw InputError("give profiler traces, a scenario with its measured step time, or both");
  if (request.traces.empty() && request.steps) throw InputError("a count of steps needs a trace");
}

std::vector<std::string> notes_on_scenario(const Scenario& scenario, const Prediction& prediction) {
  std::vector<std::string> notes;
  if (!scenario.pinned.layout && prediction.job.gpus > 1)
    notes.emplace_back(
        "The scenario gives no layout, so ringsim chose the fastest. Yours may be the whole difference: give it.");
  if (!prediction.fits) {
    notes.emplace_back(
        "ringsim predicts that this job does not fit. As yours ran, check software.recompute, zero and chunked_loss.");
  }
  const Measured& measured = scenario.measured;
  constexpr double notable = 1.25;
  const double ratio = memory_ratio(prediction.memory, measured).value_or(1);
  if (prediction.job.workload.kind == WorkloadKind::train && (ratio > notable || ratio < 1 / notable)) {
    const double bytes = measured.peak_bytes ? *measured.peak_bytes : *measured.reserved_bytes;
    notes.push_back(
        fmt::format("The measured peak memory is {} and the predicted {}, so the scenario may not be the job that ran.",
                    format_bytes(bytes), format_bytes(bytes / ratio)));
  }
  notes.insert(notes.end(), prediction.notes.begin(), prediction.notes.end());
  return notes;
}

void add_comparison(Explanation& explanation, const Presets& presets, WhatIfs& what_ifs, std::optional<double> steps) {
  TracedJob traces = *explanation.traces;
  double closed_s = 0;
  for (TraceSummary& trace : traces.ranks) closed_s = std::max(closed_s, close_edge_gap(trace));
  explanation.match = other_job_reason(presets, what_ifs.job(), traces);
  if (!explanation.match.empty()) return;
  const std::optional<ProfiledStep> predicted = what_ifs.profile(what_ifs.job());
  if (!predicted) {
    explanation.match =
        "ringsim has no timeline of a decode pipeline, of context_by_sample or of so many micro-batches. Give "
        "--step-time in place of the traces.";
    return;
  }
  const StepMatch match = match_steps(traces, what_ifs.job(), *predicted, explanation.measured, steps);
  explanation.match = match.account;
  if (!match.steps) return;
  if (closed_s > 0) {
    explanation.match +=
        fmt::format(" A gap of {} at its edge, with next to no kernels beyond, is left out.", format_seconds(closed_s));
  }
  explanation.comparison = compare_traces(what_ifs, *predicted, traces, *match.steps);
  const double traced_s = explanation.comparison->step_s();
  const std::optional<double> untraced_s = std::exchange(explanation.measured.step_s, traced_s);
  if (constexpr double notable = 0.05; untraced_s && std::abs(traced_s / *untraced_s - 1) > notable) {
    explanation.notes.insert(
        explanation.notes.begin(),
        fmt::format(
            "The measured step time is {}, and the traced step, which all figures here are of, takes {}.{}",
            format_seconds(*untraced_s), format_seconds(traced_s),
            traced_s > *untraced_s ? " The difference may be the profiler's own, and shows as idle time." : ""));
  }
  if (what_ifs.job().layout.pipeline > 1) {
    explanation.notes.emplace_back(
        "A trace shows a pipeline's bubble as exposed communication, so the prediction counts it there too.");
    if (!traces.ranks.front().rank)
      explanation.notes.emplace_back("The trace does not give its rank, so it is compared with the first stage.");
  }
}

void complete_settings(Explanation& explanation, const Scenario& scenario) {
  const auto complete = [&](std::vector<std::string>& settings) {
    settings = with_open_keys(std::move(settings), scenario, explanation.prediction->job);
  };
  for (Improvement& improvement : explanation.improvements) complete(improvement.settings);
  if (explanation.comparison && explanation.comparison->look_alike)
    complete(explanation.comparison->look_alike->settings);
  if (!explanation.gap) return;
  for (std::vector<GapCause>* causes : {&explanation.gap->causes, &explanation.gap->less_likely}) {
    for (GapCause& cause : *causes) complete(cause.variation.settings);
  }
}

/// The first decides what is worth trying. Without a trace, it is that all of the prediction is off in proportion.
std::vector<Account> accounts_of(const Explanation& explanation) {
  std::vector<Account> accounts(1);
  if (const std::optional<TraceComparison>& comparison = explanation.comparison) {
    accounts.front().slowdowns = comparison->slowdowns;
    if (comparison->with_sound_links)
      accounts.push_back({"the links are sound, and the ranks wait for each other", *comparison->with_sound_links});
    return accounts;
  }
  for (const GapCause& cause : explanation.gap->causes) {
    if (cause.outlasts_changes) accounts.push_back({cause.variation.finding, cause.variation.slowdowns});
  }
  return accounts;
}

}  // namespace

Measured measured_of(Measured measured, const ExplainRequest& request) {
  if (request.step_time_s) measured.step_s = request.step_time_s;
  if (request.peak_memory_bytes) measured.peak_bytes = request.peak_memory_bytes;
  if (request.reserved_memory_bytes) measured.reserved_bytes = request.reserved_memory_bytes;
  return measured;
}

Explanation explain(const Presets& presets, std::optional<Scenario> scenario, const ExplainRequest& request,
                    const Runtime& runtime) {
  check_request(request, scenario.has_value());
  Explanation explanation;
  if (scenario) {
    // The peak of a first step is no evidence for or against a cause.
    const ImportMarks* marks = scenario->job.import_marks.get();
    if (is_marked_assumed(marks, "measured.peak_memory")) scenario->measured.peak_bytes.reset();
    if (is_marked_assumed(marks, "measured.reserved_memory")) scenario->measured.reserved_bytes.reset();
    explanation.measured = scenario->measured = measured_of(scenario->measured, request);
  }
  if (request.traces.empty() && !explanation.measured.step_s)
    throw InputError(
        "give what the job took: --step-time, `measured: {step_time: 12.4s}` in the scenario, or profiler traces");

  const double read = request.traces.empty() ? 0 : scenario ? 0.7 : 1;
  if (!request.traces.empty()) explanation.traces = summarise_traces(request.traces, runtime.for_span(0, read));
  if (!scenario) return explanation;

  if (scenario->job.gpus == 0 && explanation.traces)
    scenario->job.gpus = std::clamp(explanation.traces->ranks.front().world_size.value_or(0), 0, max_gpus);
  const Prediction& prediction = explanation.prediction.emplace(
      scenario->locating_errors([&] { return predict_scenario(*scenario, {}, runtime.for_part()); }));
  if (prediction.job.software.ideal)
    throw scenario->locate(
        KeyError("software", "'ideal' is a bound that no job runs at; name the job's own framework"));
  explanation.notes = notes_on_scenario(*scenario, prediction);
  WhatIfs what_ifs(prediction, runtime);
  if (explanation.traces) add_comparison(explanation, presets, what_ifs, request.steps);
  if (!explanation.measured.step_s) return explanation;

  const double weighed = std::lerp(read, 1, 0.6);
  if (!explanation.comparison)
    explanation.gap = causes_of_gap(what_ifs, explanation.measured, runtime.for_span(read, weighed));
  explanation.improvements = improvements_of(presets, what_ifs, *scenario, *explanation.measured.step_s,
                                             accounts_of(explanation), runtime.for_span(weighed, 1));
  complete_settings(explanation, *scenario);
  runtime.report(1000, 1000);
  return explanation;
}

}  // namespace ringsim
