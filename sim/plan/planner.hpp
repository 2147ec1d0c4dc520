#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "sim/predict/prediction.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

/// What stops a longer context, or why a row is empty. `none`: the context that was asked for is met.
enum class Limit { none, memory, host_memory, step_time, layout, longest_supported };
template <>
inline constexpr auto enum_names<Limit> =
    std::array{"none", "memory", "host_memory", "step_time", "layout", "longest_supported"};

struct PlanRequest {
  std::vector<int> gpu_counts;          // empty, with a context: find the fewest
  std::optional<std::int64_t> context;  // nothing: find the longest
  double max_step_s = HUGE_VAL;
  BudgetTerms budget;
};

struct PlanRow {
  int gpus = 0;
  std::optional<Prediction> prediction;  // of the fastest layout, which may leave some of the GPUs idle
  Limit limit = Limit::none;
  std::string reason;  // under Limit::layout, why that count is not legal

  // Where memory leaves the row empty: how the leanest layout stands, and what would let one fit.
  std::optional<Verdict> verdict;
  std::vector<std::string> remedies;

  int idle_gpus() const { return prediction ? gpus - prediction->job.gpus : 0; }
};

struct Plan {
  Job job;  // as it was asked
  PlanRequest request;
  Pinned pinned;
  std::vector<PlanRow> rows;

  std::optional<int> fewest_gpus() const;
  /// The row that answers the question: with the fewest GPUs, or else the longest context. Null if nothing fits.
  const PlanRow* answer() const;
};

/// One of several plans that stand side by side.
struct NamedPlan {
  std::string name;
  Plan plan;
};

/// Throws KeyError if no count is legal.
Plan make_plan(const Scenario& scenario, const PlanRequest& request);

/// Under the scenario's layout; if it gives none, under the fastest that fits, or else the one that comes closest.
Prediction predict_scenario(const Scenario& scenario, const PredictionOptions& options = {});

}  // namespace ringsim
