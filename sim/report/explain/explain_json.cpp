#include "sim/explain/trace_findings.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/explain/explain_report.hpp"
#include "sim/report/explain/passages.hpp"
#include "sim/report/json/json_values.hpp"

namespace ringsim {
namespace {

template <typename Values, typename Write>
Json array_of(const Values& values, Write write) {
  Json array = Json::array();
  for (const auto& value : values) array.push_back(write(value));
  return array;
}

Json trace_parts_json(const PartSeconds& parts) {
  Json json;
  for (const TracePart part : enum_values<TracePart>) json[name_of(part) + "_s"] = parts[part];
  return json;
}

Json split_json(const TimeSplit& split) {
  Json json{{"kernel_count", split.kernel_count}, {"span_s", split.span_s}, {"busy_s", split.busy_s()}};
  json.update(trace_parts_json(parts_of(split)));
  json["hidden_communication_s"] = split.hidden_communication_s;
  json["idle"] = {{"host_s", split.idle.host_s},
                  {"copies_s", split.idle.copies_s},
                  {"waiting_s", split.idle.waiting_s},
                  {"unknown_s", split.idle.unknown_s}};
  for (const KernelClass kind : enum_values<KernelClass>) json["kernel_s"][name_of(kind)] = split.kernel_s_of(kind);
  return json;
}

Json step_json(const TracedStep& step) {
  Json json{{"step", step.number}, {"marker_s", step.host_s}, {"steady", step.is_steady}};
  json.update(split_json(step.time));
  return json;
}

/// The keys that the top level has too.
Json file_json(const TraceSummary& trace) {
  Json json{{"rank", or_null(trace.rank)},
            {"world_size", or_null(trace.world_size)},
            {"gpu", value_if(!trace.gpu.empty(), trace.gpu)}};
  json.update(split_json(trace.whole));
  json["steps"] = array_of(trace.steps, step_json);
  json["typical_step"] = trace.typical_step ? Json(trace.steps[*trace.typical_step].number) : Json();
  json["top_kernels"] = array_of(trace.top_kernels, [](const KernelTotal& one) {
    return Json{{"name", one.name}, {"class", name_of(one.kind)}, {"count", one.count}, {"total_s", one.total_s}};
  });
  json["collectives"] = array_of(trace.collectives, [](const CollectiveTotal& one) {
    return Json{{"name", one.name},
                {"group", value_if(!one.group.empty(), one.group)},
                {"ranks", value_if(one.ranks > 0, one.ranks)},
                {"bytes", value_if(one.bytes > 0, one.bytes)},
                {"count", one.count},
                {"total_s", one.total_s},
                {"shortest_s", one.shortest_s}};
  });
  json["findings"] = trace_findings(trace);
  return json;
}

void add_traces(Json& json, const TracedJob& traces) {
  json.update(file_json(traces.ranks.front()));
  json["ranks"] = array_of(traces.ranks, [](const TraceSummary& trace) {
    Json rank{{"file", trace.file.string()}};
    rank.update(file_json(trace));
    rank["notes"] = trace.notes;
    return rank;
  });
  const Straggler& straggler = traces.straggler;
  json["straggler"] = {{"verdict", name_of(straggler.verdict)},
                       {"rank", or_null(straggler.rank)},
                       {"wait_s", value_if(straggler.rank.has_value(), straggler.wait_s)},
                       {"matched_collectives", straggler.matched_collectives},
                       {"finding", straggler.finding},
                       {"ranks", array_of(straggler.ranks, [](const RankWait& one) {
                          return Json{{"rank", one.rank},
                                      {"waited_s", one.waited_s},
                                      {"caused_wait_s", one.caused_wait_s},
                                      {"times_last", one.times_last}};
                        })}};
}

Json comparison_json(const TraceComparison& comparison) {
  const auto& slow = comparison.slow_rank;
  const auto& like = comparison.look_alike;
  return {
      {"rank", comparison.ranks[comparison.subject].rank},
      {"differences",
       array_of(comparison.differences,
                [](const PartDifference& one) {
                  return Json{{"part", name_of(one.part)},      {"measured_s", one.measured_s},

                              {"predicted_s", one.predicted_s}, {"added_s", one.added_s()},
                              {"gain_s", or_null(one.gain_s)},  {"advice", value_if(!one.advice.empty(), one.advice)}};
                })},
      {"slow_rank", slow ? Json{{"rank", slow->rank}, {"slowdown", slow->slowdown}, {"gain_s", slow->gain_s}} : Json()},
      {"looks_like", like ? Json{{"finding", like->finding}, {"settings", like->settings}} : Json()},
      {"ranks", array_of(comparison.ranks, [](const ComparedRank& one) {
         return Json{{"rank", one.rank},
                     {"stage", one.stage},
                     {"measured", trace_parts_json(one.measured)},
                     {"predicted", trace_parts_json(one.predicted)}};
       })}};
}

Json cause_json(const GapCause& cause) {
  return {{"name", cause.suspect.name},
          {"finding", cause.variation.finding},
          {"size", or_null(cause.size)},
          {"step_time_s", cause.step_s},
          {"settings", cause.variation.settings},
          {"check", cause.suspect.check},
          {"trace", cause.parts ? trace_parts_json(*cause.parts) : Json()},
          {"memory", value_if(!cause.memory.empty(), cause.memory)}};
}

void add_job(Json& json, const Presets& presets, const Explanation& explanation) {
  const Prediction& prediction = *explanation.prediction;
  const std::optional<double>& measured_s = explanation.measured.step_s;
  json["measured_s"] = or_null(measured_s);
  json["predicted_s"] = prediction.step_s;
  json["step_time_range_s"] = or_null(likely_seconds(prediction.job, prediction.step_s));
  json["within_range"] = measured_s ? Json(is_within_range(explanation)) : Json();
  json["outside_validation"] = prediction.outside_validation;
  json["match"] = value_if(explanation.traces.has_value(), explanation.match);
  json["comparison"] = explanation.comparison ? comparison_json(*explanation.comparison) : Json();
  const GapCauses none;
  const GapCauses& gap = explanation.gap ? *explanation.gap : none;
  json["causes"] = array_of(gap.causes, cause_json);
  json["less_likely_causes"] = array_of(gap.less_likely, cause_json);
  json["ruled_out"] =
      array_of(gap.ruled_out, [](const RuledOut& one) { return Json{{"name", one.name}, {"reason", one.reason}}; });
  json["changes"] = array_of(explanation.improvements, [&](const Improvement& one) {
    return Json{
        {"name", one.name},           {"settings", one.settings},       {"step_time_range_s", one.step_s},
        {"slower_if", one.slower_if}, {"predicted_s", one.predicted_s}, {"scenario", scenario_json(presets, one.job)}};
  });
  json["scenario"] = scenario_json(presets, prediction.job);
}

}  // namespace

std::string explain_json(const Presets& presets, const Explanation& explanation) {
  Json json{{"format_version", result_format_version}, {"answer", explain_answer(explanation)}};
  if (explanation.traces) add_traces(json, *explanation.traces);
  if (explanation.prediction) add_job(json, presets, explanation);
  json["notes"] = explain_notes(explanation);
  return json_document(json);
}

}  // namespace ringsim
