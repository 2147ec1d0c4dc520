#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/core/names.hpp"
#include "sim/serving/queue/queue.hpp"

namespace ringsim {

/// The figure of a latency that a target bounds.
enum class LatencyFigure { mean, p50, p90, p99 };
template <>
inline constexpr auto enum_names<LatencyFigure> = std::array{"mean", "p50", "p90", "p99"};

inline double figure_of(const LatencySpread& spread, LatencyFigure figure) {
  return std::array{spread.mean, spread.p50, spread.p90, spread.p99}[static_cast<int>(figure)];
}

struct LatencyTargets {
  double max_ttft_s = HUGE_VAL;
  double max_tpot_s = HUGE_VAL;
  /// A closed loop's opening burst is a tenth of its requests. It decides the mean and p99 TTFT, but not p90.
  LatencyFigure figure = LatencyFigure::p90;

  bool any() const { return std::isfinite(max_ttft_s) || std::isfinite(max_tpot_s); }
  /// The larger of the two latencies, as a multiple of its target.
  double excess(double ttft_s, double tpot_s) const { return std::max(ttft_s / max_ttft_s, tpot_s / max_tpot_s); }
  double excess(const RequestLatencies& latencies) const {
    return excess(figure_of(latencies.ttft_s, figure), figure_of(latencies.tpot_s, figure));
  }
};

/// `fewest_gpus` for the traffic's load, `most_load` for the scenario's GPUs, or the `best_layout` for both.
enum class ServingQuestion { fewest_gpus, most_load, best_layout };
template <>
inline constexpr auto enum_names<ServingQuestion> = std::array{"fewest_gpus", "most_load", "best_layout"};

}  // namespace ringsim
