#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ringsim/inputs.hpp"
#include "sim/predict/prediction.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

template <>
inline constexpr auto enum_names<Limit> =
    std::array{"none", "memory", "host_memory", "step_time", "layout", "longest_supported"};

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

/// With no GPU counts it finds the fewest, and with no context the longest. The counts run side by side. Throws
/// KeyError if no count is legal.
Plan make_plan(const Scenario& scenario, const PlanRequest& request, const Runtime& runtime = {});

/// Under the scenario's layout; if it gives none, under the fastest that fits, or else the one that comes closest.
/// Either way, the preset's overlap_tensor is turned off where it is refused or does not fit.
Prediction predict_scenario(const Scenario& scenario, const PredictionOptions& options = {},
                            const Runtime& runtime = {});

}  // namespace ringsim
