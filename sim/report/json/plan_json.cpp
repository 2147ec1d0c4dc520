#include "sim/report/json/json_values.hpp"
#include "sim/report/plan_report.hpp"
#include "sim/report/ranking_report.hpp"
#include "sim/report/run_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

Json finite_or_null(double value) { return value_if(std::isfinite(value), value); }

Json context_or_null(const PlanRow& row) {
  return row.prediction ? Json(row.prediction->job.workload.context) : Json();
}

Json plan_row_json(const Presets& presets, const Study& study, const CasePlans& one, const PlanRow& row) {
  Json json = study.cases.size() > 1 ? Json{{"plan", one.name}} : Json::object();
  json.update(
      {{"gpus", row.gpus}, {"context", context_or_null(row)}, {"step_time_s", nullptr}, {"limit", name_of(row.limit)}});
  if (row.prediction) {
    json["idle_gpus"] = row.idle_gpus();
    json.update(run_json(presets, *row.prediction));
    json.erase("format_version");
    if (const auto keeps = keeps_step_at_slow_end(*row.prediction, study.request.max_step_s))
      json["meets_max_step_time_at_slow_end"] = *keeps;
    return json;
  }
  json["verdict"] = row.verdict ? Json(name_of(*row.verdict)) : Json();
  if (row.verdict == Verdict::does_not_fit) json["fits"] = false;
  for (const char* key : {"tokens_per_s_per_gpu", "tflops_per_gpu", "peak_memory_bytes", "reserved_memory_bytes"})
    json[key] = nullptr;
  json["remedies"] = row.remedies;
  json["scenario"] = nullptr;
  if (!row.reason.empty()) json["reason"] = row.reason;
  return json;
}

void add_case_rows(const Presets& presets, const Study& study, const CasePlans& one, Json& json) {
  const Plan* usable = one.within_pace();
  for (std::size_t index = 0; index < one.stages.front().rows.size(); ++index) {
    for (std::size_t stage = 0; stage < one.stages.size(); ++stage) {
      Json row = plan_row_json(presets, study, one, one.stages[stage].rows[index]);
      if (!study.request.stages.empty()) row["stage"] = stage + 1;
      if (usable != nullptr) {
        json["usable_rows"].push_back(one.usable ? plan_row_json(presets, study, one, usable->rows[index]) : row);
        row["usable_context"] = context_or_null(usable->rows[index]);
        row["usable_limit"] = name_of(usable->rows[index].limit);
      }
      json["rows"].push_back(std::move(row));
    }
  }
}

Json case_summary_json(const Study& study, const CasePlans& one) {
  Json json{{"max_step_time_s", finite_or_null(study.request.max_step_s)},
            {"fewest_gpus", or_null(one.longest().fewest_gpus())}};
  if (const Plan* usable = one.within_pace()) json["usable_step_time_s"] = finite_or_null(usable->request.max_step_s);
  return json;
}

Json stage_json(const Prediction& prediction) {
  const Budget& budget = *prediction.budget;
  return {{"context", prediction.job.workload.context},       {"tokens", std::llround(*budget.terms.tokens)},
          {"batch", *prediction.job.workload.batch},          {"step_time_s", prediction.step_s},
          {"days", budget.totals->seconds / seconds_a_day},   {"cost", or_null(budget.totals->cost)},
          {"layout", layout_shorthand(prediction.job.layout)}};
}

Json quote_json(const Study& study, const Quote* quote) {
  if (quote == nullptr) return nullptr;
  const std::optional<LimitShares> slow = slow_end_shares_of(*quote, study.request);
  Json json{{"plan", quote->plan},
            {"model", quote->longest().job.model.name},
            {"cluster", quote->cluster()},
            {"gpus", quote->gpus},
            {"rank", value_if(quote->rank > 0, quote->rank)},
            {"cost", or_null(quote->totals.cost)},
            {"cost_range", or_null(quote->cost_range)},
            {"days", quote->days()},
            {"days_range", or_null(quote->days_range)},
            {"gpu_hours", quote->totals.gpu_hours},
            {"energy_kwh", or_null(quote->totals.energy_kwh)},
            {"ties_with_best", quote->ties_with_best},
            {"ties_with_fastest", quote->ties_with_fastest},
            {"meets_limits", quote->rank > 0},
            {"meets_limits_at_slow_end", slow ? Json(slow->are_met()) : Json()},
            {"outside_validation", quote->outside_validation()}};
  for (const PlanRow& stage : quote->stages) json["stages"].push_back(stage_json(*stage.prediction));
  return json;
}

Json leaders_json(const Study& study, const Ranking& ranking) {
  return {{"best", quote_json(study, ranking.best())},
          {"recommended", quote_json(study, ranking.recommended())},
          {"fastest", quote_json(study, ranking.fastest())},
          {"closest", quote_json(study, ranking.closest())}};
}

Json rankings_json(const Study& study) {
  const Ranking none;
  Json json = leaders_json(study, study.only_ranking() != nullptr ? *study.only_ranking() : none);
  json["max_days"] = finite_or_null(study.request.max_days);
  json["max_cost"] = finite_or_null(study.request.max_cost);
  json["ranking"] = Json::array();
  json["missed"] = Json::array();
  for (const Ranking& ranking : study.rankings) {
    for (const Quote& quote : ranking.quotes) json["ranking"].push_back(quote_json(study, &quote));
    for (const Quote& quote : ranking.missed) json["missed"].push_back(quote_json(study, &quote));
    if (study.rankings.size() > 1)
      json["by_model"].emplace_back(Json{{"model", ranking.model}}).update(leaders_json(study, ranking));
  }
  return json;
}

}  // namespace

Json study_json(const Presets& presets, const Study& study) {
  Json json{{"format_version", result_format_version}, {"answer", study_answer_line(study)}};
  if (study.request.budget.tokens) json.update(rankings_json(study));
  if (study.cases.size() == 1) {
    json.update(case_summary_json(study, study.cases.front()));
  } else {
    for (const CasePlans& one : study.cases) {
      const std::string answer = study.rankings.empty() ? case_answer(one) : ranked_case_answer(study, one);
      json["plans"].emplace_back(Json{{"name", one.name}, {"answer", answer}}).update(case_summary_json(study, one));
    }
  }
  json["rows"] = Json::array();
  for (const CasePlans& one : study.cases) add_case_rows(presets, study, one, json);
  return json;
}

}  // namespace ringsim
