#include <fmt/core.h>

#include <algorithm>

#include "sim/api/states.hpp"
#include "sim/core/parallel.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/serving/serving_report.hpp"

namespace ringsim {

struct detail::ServingState {
  SharedPresets presets;
  ServingStudy study;
  bool has_curves = false;
};

namespace {

LatencyTargets targets_of(const ServingRequest& request) {
  for (const double target_s : {request.max_ttft_s, request.max_tpot_s}) {
    if (std::isnan(target_s) || target_s <= 0) throw InputError("a latency target must be above 0");
  }
  return {request.max_ttft_s, request.max_tpot_s, parse_enum<LatencyFigure>(request.figure)};
}

/// Whether there is nothing left to choose.
bool gives_deployment(const Scenario& scenario) {
  const Traffic& traffic = scenario.job.service->traffic;
  return scenario.pinned.layout && scenario.job.gpus > 0 &&
         (traffic.concurrency > 0 || traffic.rate_per_s > 0 || traffic.has_arrivals);
}

ServingPlan plan_of_deployment(const Job& job, bool with_curve, const Runtime& runtime) {
  ServingSimulator simulator(runtime);
  ServingChoice choice{simulator.serve(job)};
  choice.meets_targets = choice.outcome.is_sustained();
  if (with_curve && choice.outcome.fits()) choice.curve = load_curve(choice.outcome, simulator);
  ServingPlan plan;
  std::optional<ServingChoice>& kind = choice.outcome.prefill ? plan.separate : plan.pooled;
  kind = std::move(choice);
  return plan;
}

/// The search has tried the other layouts, and a change to the one that it shows means nothing in a scenario without
/// it.
void drop_layout_remedies(ServingPlan& plan, bool has_gpus) {
  for (std::optional<ServingChoice>* kind : {&plan.pooled, &plan.separate}) {
    if (!*kind || (*kind)->outcome.is_sustained()) continue;
    std::vector<std::string>& remedies = (*kind)->outcome.remedies;
    std::erase_if(remedies, [](const std::string& remedy) { return remedy.find("layout") != std::string::npos; });
    if (has_gpus) remedies.emplace_back("leaving out the GPUs, so that the search finds the fewest");
  }
}

/// Null if nothing fits.
const ServingOutcome* leading_outcome(const ServingResult& result) {
  const std::vector<const ServingChoice*> choices = leading_choices(result.state()->study.leader().plan);
  return !choices.empty() && choices.front()->outcome.fits() ? &choices.front()->outcome : nullptr;
}

}  // namespace

ServingResult Workspace::serve(const LoadedScenario& scenario, const ServingRequest& request,
                               const Control& control) const {
  return serve(std::vector{PlanCase{"", scenario}}, request, control);
}

ServingResult Workspace::serve(const std::vector<PlanCase>& cases, const ServingRequest& request,
                               const Control& control) const {
  if (cases.empty() || cases.size() > max_plan_cases)
    throw InputError(fmt::format("a plan sets from 1 to {} cases side by side", max_plan_cases));
  const LatencyTargets targets = targets_of(request);
  const auto scenario_of = [&](int index) -> const Scenario& { return cases[index].scenario.state()->scenario; };
  ServingStudy study{.is_searched = targets.any()};
  const auto count = static_cast<int>(cases.size());
  for (int index = 0; index < count; ++index) {
    if (!scenario_of(index).job.service) {
      throw InputError(
          "the scenario has no traffic; give it `traffic`, or use options such as --prompt-tokens 8K --output-tokens "
          "1K --concurrency 64");
    }
    const std::optional<double> price =
        cases[index].gpu_hour_price ? cases[index].gpu_hour_price : request.gpu_hour_price;
    check_budget_terms({.gpu_hour_price = price});
    study.answers.push_back({cases[index].name, price});
    if (price.has_value() != study.answers.front().gpu_hour_price.has_value())
      throw InputError("give a price for every case, or for none");
    study.is_searched = study.is_searched || !gives_deployment(scenario_of(index));
  }
  const Runtime runtime = state()->runtime(control);
  run_in_parallel(runtime, count, [&](int index, const Runtime& part) {
    const Scenario& scenario = scenario_of(index);
    study.answers[index].plan = scenario.locating_errors([&] {
      return study.is_searched ? plan_serving(scenario, targets, part)
                               : plan_of_deployment(scenario.job, request.curve, part);
    });
    if (!scenario.pinned.layout) drop_layout_remedies(study.answers[index].plan, scenario.job.gpus > 0);
  });
  const bool has_curves = study.is_searched || request.curve;
  return ServingResult(
      detail::shared(detail::ServingState{cases.front().scenario.state()->presets, std::move(study), has_curves}));
}

bool ServingResult::succeeds() const { return state()->study.succeeds(); }
std::string ServingResult::answer() const { return serving_answer(state()->study).front(); }

std::optional<ServingResult::Deployment> ServingResult::deployment() const {
  const ServingOutcome* outcome = leading_outcome(*this);
  if (outcome == nullptr) return std::nullopt;
  const QueueResult& queue = *outcome->queue;
  Deployment found{.cluster = outcome->job.cluster.name,
                   .gpus = outcome->job.gpus,
                   .prefill_gpus = outcome->prefill ? outcome->prefill->gpus() : 0,
                   .layout = deployment_shorthand(*outcome),
                   .limit = name_of(outcome->limit),
                   .requests_per_s = queue.requests_per_s,
                   .output_tokens_per_s = queue.output_tokens_per_s};
  if (const auto cost = serving_cost(found.gpus, queue, state()->study.leader().gpu_hour_price))
    found.cost_per_million_output_tokens = cost->per_million_output_tokens;
  if (queue.latencies) {
    const auto spread = [](const LatencySpread& own) { return Latency{own.mean, own.p50, own.p90, own.p99}; };
    found.ttft_s = spread(queue.latencies->ttft_s);
    if (tokens_per_s_per_user(queue)) found.tpot_s = spread(queue.latencies->tpot_s);
  }
  return found;
}

std::optional<std::string> ServingResult::scenario_yaml() const {
  const ServingOutcome* outcome = leading_outcome(*this);
  if (outcome == nullptr) return std::nullopt;
  return yaml_of(parse_document(json_document(scenario_json(*state()->presets, outcome->job))));
}

std::string ServingResult::text() const { return serving_text(*state()->presets, state()->study); }
std::string ServingResult::json() const { return json_document(serving_json(*state()->presets, state()->study)); }

std::string ServingResult::csv() const {
  detail::require_requested(state()->has_curves, "ServingRequest::curve");
  return serving_csv(state()->study);
}

std::string ServingResult::html(const std::string& command) const {
  detail::require_requested(state()->has_curves, "ServingRequest::curve");
  return serving_page(*state()->presets, state()->study, command);
}

}  // namespace ringsim
