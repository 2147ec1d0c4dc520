#pragma once

#include <numeric>
#include <optional>
#include <vector>

#include "sim/workload/step/step.hpp"

namespace ringsim {

/// One micro-batch's forward and backward time in each part of a model.
struct ModelSeconds {
  double before = 0;  // the embedding and any vision tower
  std::vector<double> layers;
  double after = 0;  // multi-token prediction, the head and the loss

  double total() const { return std::accumulate(layers.begin(), layers.end(), before + after); }
};

/// Of a training job, from its sketch.
ModelSeconds model_seconds(const Job& job, const Partition& partition, Machine& machine);

struct BalancedStages {
  std::vector<int> stage_layers;
  double share = 1;  // of the pipeline's time before, by a closed form
};

/// Moves layers away from the busiest stage's longest chunk for as long as that helps. Only the stages from
/// `first_taker` on get more. Nothing if the pipeline ends no quicker.
std::optional<BalancedStages> balance_stages(const ModelSeconds& model, const PipelineSchedule& schedule,
                                             std::vector<int> stage_layers, int first_taker = 0);

/// A bound on 1F1B: no stage starts before the first micro-batch reaches it, or ends before that of the last can
/// return.
double least_pipeline_seconds(const ModelSeconds& model, const PipelineSchedule& schedule,
                              std::vector<int> stage_layers);

}  // namespace ringsim
