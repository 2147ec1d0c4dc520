#include "sim/report/json/json_values.hpp"
#include "sim/report/plan_report.hpp"
#include "sim/report/run_report.hpp"

namespace ringsim {

Json plan_json(const Presets& presets, const Plan& plan) {
  Json rows = Json::array();
  for (const PlanRow& row : plan.rows) {
    Json json{{"gpus", row.gpus}, {"context", nullptr}, {"step_time_s", nullptr}, {"limit", name_of(row.limit)}};
    if (row.prediction) {
      json["context"] = row.prediction->job.workload.context;
      json["idle_gpus"] = row.idle_gpus();
      json.update(run_json(presets, *row.prediction));
      json.erase("format_version");
    } else {
      json["verdict"] = row.verdict ? Json(name_of(*row.verdict)) : Json();
      if (row.verdict == Verdict::does_not_fit) json["fits"] = false;
      for (const char* key : {"tokens_per_s_per_gpu", "peak_memory_bytes", "reserved_memory_bytes"})
        json[key] = nullptr;
      json["remedies"] = row.remedies;
      json["scenario"] = nullptr;
      if (!row.reason.empty()) json["reason"] = row.reason;
    }
    rows.push_back(std::move(json));
  }
  return {{"format_version", result_format_version},
          {"answer", plan_answer(plan)},
          {"max_step_time_s", value_if(std::isfinite(plan.request.max_step_s), plan.request.max_step_s)},
          {"fewest_gpus", or_null(plan.fewest_gpus())},
          {"rows", rows}};
}

Json plans_json(const Presets& presets, const std::vector<NamedPlan>& plans) {
  if (plans.size() == 1) return plan_json(presets, plans.front().plan);
  Json json{{"format_version", result_format_version}, {"answer", plans_answer(plans)}, {"plans", Json::array()}};
  for (const auto& [name, plan] : plans) {
    Json summary{{"name", name}};
    summary.update(plan_json(presets, plan));
    for (const Json& row : summary["rows"]) json["rows"].emplace_back(Json{{"plan", name}}).update(row);
    summary.erase("rows");
    summary.erase("format_version");
    json["plans"].push_back(std::move(summary));
  }
  return json;
}

}  // namespace ringsim
