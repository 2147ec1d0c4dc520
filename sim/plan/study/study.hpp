// All that the plan command asks: plans for several cases and stages, and what follows from them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/plan/planner.hpp"
#include "sim/plan/study/ranking.hpp"

namespace ringsim {

struct StudyCase {
  std::string name;
  const Scenario* scenario = nullptr;
  PlanRequest request;  // completed
};

struct CasePlans {
  std::string name;
  std::vector<Plan> stages;    // one unless the request has stages; without the counts that miss its days or cost
  std::optional<Plan> usable;  // where the request has neither a context nor a limit on the step

  /// The stage with the longest context.
  const Plan& longest() const;
  /// The longest contexts at a usable pace, or within the user's own limit. Null where there is neither, or a context.
  const Plan* within_pace() const;
  /// At a usable pace if any row is.
  const Plan& leading() const { return usable && usable->answer() != nullptr ? *usable : longest(); }
};

struct Study {
  PlanRequest request;  // the first case's: all share it, other than its counts and prices
  std::vector<CasePlans> cases;
  std::vector<Ranking> rankings;  // one for each model, if there is a context, a budget and any run that ends

  /// Null unless there is exactly one, since two models are not the same purchase.
  const Ranking* only_ranking() const { return rankings.size() == 1 ? &rankings.front() : nullptr; }
  /// The recommended one if it is that case's, or else the case's first within the limits, or null.
  const Quote* best_quote_of(const CasePlans& one) const;
  /// The row that answers the question for that case, or null.
  const PlanRow* answer_of(const CasePlans& one) const;
  /// The recommended or best answer first; those without one last.
  std::vector<const CasePlans*> cases_in_order() const;
  /// Some case fits, within every limit.
  bool succeeds() const;
};

/// The cases run side by side.
Study make_study(const std::vector<StudyCase>& cases, const Runtime& runtime = {});

}  // namespace ringsim
