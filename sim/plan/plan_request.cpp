#include "sim/plan/plan_request.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/predict/budget.hpp"

namespace ringsim {
namespace {

std::vector<int> distinct_gpu_counts(const std::vector<int>& given) {
  constexpr std::size_t max_gpu_counts = 256;
  const auto refuse = [&](const std::string& problem) {
    return InputError(fmt::format("--gpus {:.200}: {}", fmt::to_string(fmt::join(given, ",")), problem));
  };
  std::vector<int> counts;
  for (const int gpus : given) {
    if (gpus < 1 || gpus > max_gpus) throw refuse(fmt::format("a count must be from 1 to {}", format_count(max_gpus)));
    if (counts.size() == max_gpu_counts) throw refuse(fmt::format("give at most {} counts", max_gpu_counts));
    if (std::ranges::count(counts, gpus) == 0) counts.push_back(gpus);
  }
  return counts;
}

/// The run as a whole has the longest of their contexts, and all of their tokens.
void add_up_stages(const Scenario& scenario, PlanRequest& request) {
  constexpr std::size_t max_stages = 16;
  if (request.stages.size() > max_stages) throw InputError(fmt::format("give at most {} of --stage", max_stages));
  if (request.context || scenario.overridden.contains("workload.context") || request.budget.tokens)
    throw InputError("each --stage has its own context and tokens; leave out --context and --tokens");
  if (has_fixed_length(scenario.job.workload))
    throw InputError("--stage cannot change a context that workload.documents fixes");
  for (const PlanStage& stage : request.stages) {
    if (stage.context < 1 || stage.context > max_context)
      throw InputError(fmt::format("the context of a --stage must be from 1 to {}", format_count(max_context)));
    check_budget_terms({.tokens = stage.tokens});
    request.context = std::max(request.context.value_or(0), stage.context);
    request.budget.tokens = request.budget.tokens.value_or(0) + stage.tokens;
  }
}

/// Runs at different contexts do different work, so a limit needs one.
void complete_run_limits(const Job& job, PlanRequest& request) {
  for (const auto& [option, limit] : {std::pair{"--max-days", request.max_days}, {"--max-cost", request.max_cost}}) {
    if (!(limit > 0)) throw InputError(fmt::format("{} must be above 0", option));
    if (std::isinf(limit)) continue;
    if (!request.budget.tokens) throw InputError(fmt::format("{} needs --tokens or --stage", option));
    if (!request.context && job.workload.context == 0)
      throw InputError(fmt::format("{} needs the run's --context", option));
    if (!request.context) request.context = job.workload.context;
  }
  if (std::isfinite(request.max_cost) && !request.budget.gpu_hour_price && !request.budget.kwh_price)
    throw InputError("--max-cost needs --gpu-hour-price");
}

}  // namespace

PlanRequest completed_request(const Scenario& scenario, PlanRequest request) {
  const Job& job = scenario.job;
  request.gpu_counts = distinct_gpu_counts(request.gpu_counts);
  if (request.context && (*request.context < 1 || *request.context > max_context)) {
    throw InputError(fmt::format("--context must be from 1 to {}", format_count(max_context)));
  }
  if (!request.stages.empty()) add_up_stages(scenario, request);
  complete_run_limits(job, request);
  // A file's context is the one that `run` uses; a plan keeps only one that is asked of it.
  const bool asks_context = request.context || scenario.overridden.contains("workload.context");
  if (!request.context && (asks_context || has_fixed_length(job.workload))) request.context = job.workload.context;
  if (request.gpu_counts.empty() && job.gpus > 0 && (scenario.overridden.contains("gpus") || !asks_context)) {
    request.gpu_counts = {job.gpus};
  }
  if (request.gpu_counts.empty() && !request.context) {
    throw InputError("give the GPU counts to plan for, as in --gpus 8,64,512, or only a --context to find the fewest");
  }
  if (!(request.max_step_s > 0)) throw InputError("--max-step-time must be above 0");
  check_budget_terms(request.budget);
  return request;
}

}  // namespace ringsim
