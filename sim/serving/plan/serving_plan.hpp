#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/serving/plan/targets.hpp"
#include "sim/serving/serving.hpp"

namespace ringsim {

/// One deployment at one load.
struct LoadPoint {
  int concurrency = 0;
  double rate_per_s = 0;
  QueueResult queue;
};

struct ServingChoice {
  ServingOutcome outcome;  // its job has the GPUs, the layout, the pools and the load that were found
  bool meets_targets = false;
  std::vector<LoadPoint> curve = {};  // by rising load
  double users = 0;                   // a closed loop's clients, or the mean number of requests under way
};

struct ServingPlan {
  ServingQuestion question = ServingQuestion::best_layout;
  LatencyTargets targets;
  // The best of each kind, or else the one that comes closest; nothing if none fits or runs.
  std::optional<ServingChoice> pooled;
  std::optional<ServingChoice> separate;
  std::vector<ServingChoice> others;  // the next best layouts, without curves
  // Beside the best layout under targets, where they can be met, and without curves.
  std::optional<ServingChoice> fewest_gpus;  // for the same load; they may be more than the scenario's
  std::optional<ServingChoice> most_load;    // on the same GPUs
  std::vector<std::string> notes;            // among them, why no deployment meets the targets

  bool prefers_separate = false;

  /// Where nothing fits, it is the worker that comes closest, with no queue. Null if there is not even that.
  const ServingChoice* best() const;
};

/// Searches what the scenario leaves open. Each choice is a simulation of its own job.
ServingPlan plan_serving(const Scenario& scenario, const LatencyTargets& targets, const Runtime& runtime = {});

/// The outcome's deployment, from a light load to all that it can take, with its own load among them. Each is
/// sustained. The other loads get short runs, in which a few workers stand for many that are alike.
std::vector<LoadPoint> load_curve(const ServingOutcome& outcome, ServingSimulator& simulator,
                                  const Runtime& runtime = {});

}  // namespace ringsim
