#include "sim/plan/study/usable_pace.hpp"

#include <algorithm>
#include <utility>

#include "sim/core/parallel.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

double usable_step_s(const Workload& workload) {
  const std::int64_t sequences = workload.kind == WorkloadKind::decode ? 1 : workload.batch.value_or(1);
  return *usable_pace_s(workload.kind) * sequences;
}

/// Nobody chose this context, so a given layout takes the nearest batch that it divides, however far that is.
Scenario with_nearest_batch(Scenario scenario, Job found) {
  if (!scenario.pinned.layout) return scenario;
  found.workload.batch.reset();
  found.workload.batch_tokens = scenario.job.workload.batch_tokens;
  scenario.job.workload.batch = partition_of(found).batch;
  return scenario;
}

/// A batch in tokens has fewer sequences at each longer context, so no one limit on the step expresses the pace. The
/// context is found without the batch, and then planned with it.
std::vector<PlanRow> usable_rows_of_token_batch(const Scenario& scenario, const PlanRequest& request,
                                                const Runtime& runtime) {
  Scenario open = scenario;
  open.job.workload.batch_tokens.reset();
  std::vector<PlanRow> rows = make_plan(open, request, runtime.for_span(0, 0.5)).rows;
  run_in_parallel(runtime.for_span(0.5, 1), rows.size(), [&](int index, const Runtime& part) {
    PlanRow& row = rows[index];
    if (!row.prediction) return;
    const Limit limit = row.limit;
    const PlanRequest fixed{{row.gpus}, row.prediction->job.workload.context, HUGE_VAL, request.budget};
    try {
      row = make_plan(with_nearest_batch(scenario, row.prediction->job), fixed, part).rows.front();
    } catch (const KeyError& error) {
      row = {row.gpus, std::nullopt, Limit::layout, error.what()};
    }
    if (row.prediction) row.limit = limit;
  });
  return rows;
}

}  // namespace

std::optional<double> usable_pace_s(WorkloadKind kind) {
  if (kind == WorkloadKind::attention) return std::nullopt;
  // Ten tokens a second is about twice as fast as people read.
  return kind == WorkloadKind::decode ? 0.1 : 60;
}

Plan at_usable_pace(const Scenario& scenario, const Plan& longest, const Runtime& runtime) {
  const Workload& workload = longest.job.workload;
  const bool is_in_tokens = workload.batch_tokens && workload.kind != WorkloadKind::decode;
  PlanRequest request = longest.request;
  request.max_step_s = usable_step_s(workload);
  request.gpu_counts.clear();
  for (const PlanRow& row : longest.rows) {
    if (!row.prediction) continue;
    if (row.prediction->step_s > usable_step_s(is_in_tokens ? row.prediction->job.workload : workload))
      request.gpu_counts.push_back(row.gpus);
  }
  Plan usable = longest;
  if (!is_in_tokens) usable.request.max_step_s = request.max_step_s;
  if (request.gpu_counts.empty()) return usable;
  std::vector<PlanRow> rows = is_in_tokens ? usable_rows_of_token_batch(scenario, request, runtime)
                                           : make_plan(scenario, request, runtime).rows;
  for (PlanRow& row : rows) *std::ranges::find(usable.rows, row.gpus, &PlanRow::gpus) = std::move(row);
  return usable;
}

}  // namespace ringsim
