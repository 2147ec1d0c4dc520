#pragma once

#include <functional>
#include <optional>

#include "sim/explain/profiled_step.hpp"
#include "sim/predict/simulator.hpp"

namespace ringsim {

/// How a real job differs from its prediction, in any layout. Each factor is how many times as long something takes.
struct Slowdowns {
  double attention = 1;
  double products = 1;
  double other_kernels = 1;
  double host = 1;
  double stalls = 1;  // the framework's own waits for the host
  double scale_up = 1;
  double network = 1;
  double routing = 1;  // on the spread of the experts' loads
  double one_gpu = 1;  // on the kernels of `slow_gpu`
  int slow_gpu = 0;
  double stall_s = 0;  // in each step, with every GPU idle

  double& of_kernels(TracePart part) {
    if (part == TracePart::attention) return attention;
    return part == TracePart::products ? products : other_kernels;
  }
};

/// All but the stall, which is no part of a job.
Job slowed(Job job, const Slowdowns& slowdowns);

/// Times variations of a predicted job, on its cluster and GPUs. None is simulated exactly, so all times are scaled to
/// make the job's own that of the prediction.
class WhatIfs {
 public:
  /// The prediction must outlive it.
  WhatIfs(const Prediction& prediction, const Runtime& runtime);

  const Prediction& prediction() const { return *prediction_; }
  const Job& job() const { return prediction_->job; }
  const Runtime& runtime() const { return simulator_.runtime(); }

  /// Nothing if the job is not legal.
  std::optional<double> seconds(const Job& job, const Slowdowns& slowdowns = {});
  /// Nothing also if its step has no timeline.
  std::optional<ProfiledStep> profile(const Job& job, const Slowdowns& slowdowns = {});

 private:
  using Reader = std::function<void(const BlockTimes&, double step_s)>;
  /// Before scaling, and without the stall.
  std::optional<double> simulate(const Job& job, const Slowdowns& slowdowns, const Reader& read_kernels);

  const Prediction* prediction_;
  Simulator simulator_;
  double scale_ = 1;
};

struct Solution {
  double size = 0;
  double step_s = 0;
  bool reaches = false;  // otherwise the size is the limit
};

/// The size between `start` and `limit` at which a step takes `target_s`. The time must move one way with the size.
Solution solve_for(double target_s, const Solution& start, double limit,
                   const std::function<std::optional<double>(double size)>& seconds_at);

}  // namespace ringsim
