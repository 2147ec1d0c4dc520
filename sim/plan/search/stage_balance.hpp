#pragma once

#include <optional>
#include <vector>

#include "sim/workload/step/step.hpp"

namespace ringsim {

/// One micro-batch's forward and backward time in each part of a model.
struct ModelSeconds {
  double before = 0;  // the embedding and any vision tower
  std::vector<double> layers;
  double after = 0;  // multi-token prediction, the head and the loss
};

/// Of a training job, from its sketch.
ModelSeconds model_seconds(const Job& job, const Partition& partition, Machine& machine);

struct BalancedStages {
  std::vector<int> stage_layers;
  double share = 1;  // of the busiest stage's time before
};

/// Moves layers away from the busiest stage for as long as that helps. Nothing if it ends no less busy.
std::optional<BalancedStages> balance_stages(const ModelSeconds& model, const PipelineSchedule& schedule,
                                             std::vector<int> stage_layers);

}  // namespace ringsim
