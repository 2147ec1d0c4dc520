#include <fmt/core.h>

#include <cmath>

#include "sim/records/delimited_text.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/launch/serving_launch.hpp"
#include "sim/report/run_report.hpp"
#include "sim/report/serving/serving_report.hpp"

namespace ringsim {
namespace {

Json spread_json(const LatencySpread& spread) {
  Json json;
  for (const LatencyFigure figure : enum_values<LatencyFigure>) json[name_of(figure)] = figure_of(spread, figure);
  return json;
}

/// Every key is there, and null where it has no value.
void add_load_figures(Json& json, int gpus, const LoadPoint& point, bool fits, std::optional<double> price) {
  const QueueResult& queue = point.queue;
  const bool is_sustained = queue.latencies.has_value();
  const auto add = [&](const char* key, double value, bool is_known = true) {
    json[key] = value_if(fits && is_known, value);
  };
  json["concurrency"] = value_if(point.concurrency > 0, point.concurrency);
  json["rate_per_s"] = value_if(point.rate_per_s > 0, point.rate_per_s);
  json["sustained"] = is_sustained;
  const RequestLatencies latencies = queue.latencies.value_or(RequestLatencies{});
  json["ttft_s"] = value_if(is_sustained, spread_json(latencies.ttft_s));
  const bool has_further_tokens = tokens_per_s_per_user(queue).has_value();
  json["tpot_s"] = value_if(has_further_tokens, spread_json(latencies.tpot_s));
  json["itl_s"] = value_if(has_further_tokens, spread_json(latencies.itl_s));
  json["latency_s"] = value_if(is_sustained, spread_json(latencies.latency_s));
  add("mean_wait_s", latencies.mean_wait_s, is_sustained);
  add("mean_prefill_s", latencies.mean_prefill_s, is_sustained);
  add("mean_transfer_s", latencies.mean_transfer_s, is_sustained);
  add("requests_per_s", queue.requests_per_s);
  add("most_requests_per_s", queue.most_requests_per_s, queue.most_requests_per_s > 0);
  add("output_tokens_per_s", queue.output_tokens_per_s);
  add("prompt_tokens_per_s", queue.prompt_tokens_per_s);
  add("output_tokens_per_s_per_gpu", queue.output_tokens_per_s / gpus);
  add("total_tokens_per_s_per_gpu", (queue.prompt_tokens_per_s + queue.output_tokens_per_s) / gpus);
  json["output_tokens_per_s_per_user"] = or_null(tokens_per_s_per_user(queue));
  add("mean_cache_share", queue.decode.mean_cache_share);
  add("most_cache_share", queue.decode.most_cache_share);
  json["preemptions"] = value_if(fits, queue.decode.preemptions + (queue.prefill ? queue.prefill->preemptions : 0));
  const ServingCost cost = serving_cost(gpus, queue, price).value_or(ServingCost{});
  add("cost_per_hour", cost.per_hour, price.has_value());
  add("cost_per_million_output_tokens", cost.per_million_output_tokens, price.has_value());
  add("cost_per_million_tokens", cost.per_million_tokens, price.has_value());
  json["requests"] = value_if(fits, queue.requests);
  add("duration_s", queue.duration_s);
}

Json server_json(const std::optional<LaunchSettings>& launch) {
  Json json;
  if (!launch) return json;
  json["framework"] = launch->framework;
  json["usage"] = launch->usage;
  json["environment"] = launch->environment;
  json["settings"] = launch->settings;
  json["unmatched"] = launch->unmatched;
  return json;
}

Json serving_pool_json(const Presets& presets, const ServingOutcome& outcome, WorkerRole role) {
  const bool only_prefills = role == WorkerRole::prefill;
  const ServingPool& pool = only_prefills ? *outcome.prefill : outcome.decode;
  const QueueResult queue = outcome.queue.value_or(QueueResult{});
  const PoolUse use = only_prefills ? queue.prefill.value_or(PoolUse{}) : queue.decode;
  const auto if_it_fits = [&](Json value) { return value_if(outcome.fits(), std::move(value)); };
  Json json;
  json["role"] = only_prefills ? "prefill" : role == WorkerRole::decode ? "decode" : "both";
  json["gpus"] = pool.gpus();
  json["workers"] = pool.workers;
  json["layout_shorthand"] = worker_shorthand(pool);
  json["schedulers"] = pool.shape.schedulers;
  json["token_budget"] = pool.shape.token_budget;
  json["max_sequences"] = pool.shape.max_sequences;
  json["weight_bytes"] = pool.memory[MemoryItem::weights];
  json["cache_bytes"] = std::max(0.0, pool.shape.cache_bytes);
  json["cache_tokens"] = pool.cache_tokens;
  json["busy_share"] = if_it_fits(use.busy_share);
  json["prefill_share"] = if_it_fits(use.prefill_share);
  json["mean_running"] = if_it_fits(use.mean_running);
  json["most_running"] = if_it_fits(use.most_running);
  json["mean_cache_share"] = if_it_fits(use.mean_cache_share);
  json["most_cache_share"] = if_it_fits(use.most_cache_share);
  json["cache_bound_share"] = if_it_fits(use.cache_bound_share);
  json["budget_bound_share"] = if_it_fits(use.budget_bound_share);
  json["sequence_bound_share"] = if_it_fits(use.sequence_bound_share);
  json["preemptions"] = if_it_fits(use.preemptions);
  json["time"] = if_it_fits(time_parts_json(use.time));
  json["launch"] = if_it_fits(server_json(serving_launch_settings(presets, outcome, role)));
  return json;
}

Json load_point_json(const ServingChoice& choice, const LoadPoint& point, std::optional<double> price) {
  Json json;
  add_load_figures(json, choice.outcome.job.gpus, point, true, price);
  return json;
}

/// With no choice, the same keys with no values.
void add_deployment(Json& json, const Presets& presets, const ServingChoice* choice, std::optional<double> price) {
  const ServingChoice none{.outcome = {.limit = ServingLimit::memory}};
  const ServingOutcome& outcome = (choice != nullptr ? *choice : none).outcome;
  for (const char* key : {"cluster", "gpus", "prefill_gpus", "layout", "fits", "meets_targets"}) json[key] = nullptr;
  json["fits"] = outcome.fits();
  json["meets_targets"] = choice != nullptr && choice->meets_targets;
  LoadPoint point{.queue = outcome.queue.value_or(QueueResult{})};
  if (choice != nullptr) {
    point.concurrency = outcome.job.service->traffic.concurrency;
    point.rate_per_s = outcome.job.service->traffic.rate_per_s;
  }
  add_load_figures(json, std::max(1, outcome.job.gpus), point, outcome.fits(), price);
  json["link_busy_share"] = value_if(outcome.fits() && outcome.prefill, point.queue.link_busy_share);
  json["limit"] = name_of(outcome.limit);
  json["limit_because"] = outcome.limit_because;
  json["pools"] = Json::array();
  json["router"] = outcome.fits() ? server_json(serving_router_settings(presets, outcome)) : Json();
  json["curve"] = Json::array();
  json["remedies"] = outcome.remedies;
  json["refusals"] = outcome.refusals;
  json["outside_validation"] = outcome.outside_validation;
  json["notes"] = outcome.notes;
  json["scenario"] = nullptr;
  if (choice == nullptr) return;
  json["cluster"] = outcome.job.cluster.name;
  json["gpus"] = outcome.job.gpus;
  json["prefill_gpus"] = outcome.prefill ? outcome.prefill->gpus() : 0;
  json["layout"] = deployment_shorthand(outcome);
  if (outcome.prefill) json["pools"].push_back(serving_pool_json(presets, outcome, WorkerRole::prefill));
  json["pools"].push_back(serving_pool_json(presets, outcome, outcome.prefill ? WorkerRole::decode : WorkerRole::both));
  for (const LoadPoint& load : choice->curve) json["curve"].push_back(load_point_json(*choice, load, price));
  json["scenario"] = scenario_json(presets, outcome.job);
}

/// Its best deployment, and what that was chosen from.
void add_serving_answer(Json& json, const Presets& presets, const ServingAnswer& answer, bool is_searched) {
  const ServingPlan& plan = answer.plan;
  const std::vector<const ServingChoice*> choices = leading_choices(plan);
  json["gpu_hour_price"] = or_null(answer.gpu_hour_price);
  add_deployment(json, presets, choices.empty() ? nullptr : choices.front(), answer.gpu_hour_price);
  for (const std::string& note : plan.notes) json["notes"].push_back(note);
  if (!is_searched) return;
  const auto choice_json = [&](const ServingChoice& choice) {
    Json own;
    add_deployment(own, presets, &choice, answer.gpu_hour_price);
    return own;
  };
  json["pooled"] = plan.pooled ? choice_json(*plan.pooled) : Json();
  json["separate"] = plan.separate ? choice_json(*plan.separate) : Json();
  json["fewest_gpus"] = plan.fewest_gpus ? choice_json(*plan.fewest_gpus) : Json();
  json["most_load"] = plan.most_load ? choice_json(*plan.most_load) : Json();
  json["others"] = Json::array();
  for (const ServingChoice& other : plan.others) json["others"].push_back(choice_json(other));
}

/// As (header, cell), with a column for each figure of a latency.
std::vector<std::pair<std::string, std::string>> load_cells(const Json& point) {
  std::vector<std::pair<std::string, std::string>> cells;
  const auto add = [&](const std::string& header, const Json& value) {
    cells.emplace_back(header, value.is_number() ? fmt::format("{:.12g}", value.get<double>())
                               : value.is_null() ? ""
                                                 : value.dump());
  };
  for (auto entry = point.begin(); entry != point.end(); ++entry) {
    const std::string& key = entry.key();
    if (key != "ttft_s" && key != "tpot_s" && key != "itl_s" && key != "latency_s") {
      add(key, *entry);
      continue;
    }
    for (const char* figure : enum_names<LatencyFigure>)
      add(fmt::format("{}{}_s", key.substr(0, key.size() - 1), figure), entry->is_null() ? Json() : entry->at(figure));
  }
  return cells;
}

}  // namespace

Json serving_json(const Presets& presets, const ServingStudy& study) {
  const ServingAnswer& leader = study.leader();
  const LatencyTargets& targets = leader.plan.targets;
  Json json;
  json["format_version"] = result_format_version;
  json["answer"] = serving_answer(study).front();
  json["question"] = value_if(study.is_searched, name_of(leader.plan.question));
  json["max_ttft_s"] = value_if(std::isfinite(targets.max_ttft_s), targets.max_ttft_s);
  json["max_tpot_s"] = value_if(std::isfinite(targets.max_tpot_s), targets.max_tpot_s);
  json["percentile"] = value_if(targets.any(), name_of(targets.figure));
  add_serving_answer(json, presets, leader, study.is_searched);
  if (study.answers.size() == 1) return json;
  for (const ServingAnswer& answer : study.answers) {
    Json own;
    own["name"] = answer.name;
    add_serving_answer(own, presets, answer, study.is_searched);
    json["clusters"].push_back(std::move(own));
  }
  return json;
}

std::string serving_csv(const ServingStudy& study) {
  std::string csv = "cluster,gpus,prefill_gpus,layout";
  Json blank;
  add_load_figures(blank, 1, {}, false, {});
  for (const auto& [header, cell] : load_cells(blank)) csv += "," + header;
  for (const ServingAnswer& answer : study.answers) {
    for (const ServingChoice* choice : leading_choices(answer.plan)) {
      const ServingOutcome& outcome = choice->outcome;
      for (const LoadPoint& point : choice->curve) {
        csv +=
            fmt::format("\n{},{},{},{}", delimited_cell(answer.name.empty() ? outcome.job.cluster.name : answer.name),
                        outcome.job.gpus, outcome.prefill ? outcome.prefill->gpus() : 0,
                        delimited_cell(deployment_shorthand(outcome)));
        for (const auto& [header, cell] : load_cells(load_point_json(*choice, point, answer.gpu_hour_price)))
          csv += "," + cell;
      }
    }
  }
  return csv + "\n";
}

}  // namespace ringsim
