#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/serving/serving.hpp"

namespace ringsim {

/// The figure of a latency that a target bounds.
enum class LatencyFigure { mean, p50, p90, p99 };
template <>
inline constexpr auto enum_names<LatencyFigure> = std::array{"mean", "p50", "p90", "p99"};

struct LatencyTargets {
  double max_ttft_s = HUGE_VAL;
  double max_tpot_s = HUGE_VAL;
  LatencyFigure figure = LatencyFigure::p90;
};

/// `fewest_gpus` for the traffic's load, `most_load` for the scenario's GPUs, or the `best_layout` for both.
enum class ServingQuestion { fewest_gpus, most_load, best_layout };
template <>
inline constexpr auto enum_names<ServingQuestion> = std::array{"fewest_gpus", "most_load", "best_layout"};

/// One deployment at one load.
struct LoadPoint {
  int concurrency = 0;
  double rate_per_s = 0;
  QueueResult queue;
};

struct ServingChoice {
  ServingOutcome outcome;  // its job has the GPUs, the layout, the pools and the load that were found
  bool meets_targets = false;
  std::vector<LoadPoint> curve;  // by rising load
};

struct ServingPlan {
  ServingQuestion question = ServingQuestion::best_layout;
  LatencyTargets targets;
  // The best of each kind, or else the one that comes closest; nothing if none fits or the engine has none.
  std::optional<ServingChoice> pooled;
  std::optional<ServingChoice> separate;
  std::vector<ServingChoice> others;  // the next best layouts, without curves
  std::vector<std::string> notes;     // among them, why no deployment meets the targets

  /// Null if nothing fits.
  const ServingChoice* best() const;
};

/// Searches what the scenario leaves open.
ServingPlan plan_serving(const Scenario& scenario, const LatencyTargets& targets, const Runtime& runtime = {});

/// The job's own deployment, from the lightest load to all that it can take.
std::vector<LoadPoint> load_curve(const Job& job, ServingSimulator& simulator);

}  // namespace ringsim
