#pragma once

#include <vector>

#include "sim/plan/study/study.hpp"

namespace ringsim {

// The alternatives around a plan's answer. Each is empty where nothing in the plan fits.

/// On the answer's GPUs, at its context and at the powers of two near it that fit, shortest first.
struct ContextCurves {
  std::vector<Prediction> same_layout;     // and the same batch, whatever the step time
  std::vector<Prediction> fastest_layout;  // of each of the nearer contexts
};

struct TradeOffs {
  struct OfPlan {
    std::optional<PlanRow> answer;  // with its page's timeline
    ContextCurves curves;
    std::vector<Prediction> rivals;  // the fastest layout of several GPU counts at `context`, and its closest rivals
  };

  std::int64_t context = 0;     // the one that was asked for, or a power of two that most GPU counts of every plan hold
  std::vector<OfPlan> by_case;  // of each one's leading plan
};

/// This takes further searches.
TradeOffs trade_offs_of(const Study& study, const Runtime& runtime);

/// In any units, the same for all points.
struct TimeAndCost {
  double time = 0;
  double cost = 0;
};

/// The indices of the points that no other beats in both, quickest first.
std::vector<int> frontier_of(const std::vector<TimeAndCost>& points);

}  // namespace ringsim
