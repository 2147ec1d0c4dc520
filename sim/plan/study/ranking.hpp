#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "sim/plan/planner.hpp"
#include "sim/plan/ties.hpp"

namespace ringsim {

/// With no limit on days, a run that takes no longer than this is soon enough.
inline constexpr double default_horizon_days = 30;

/// A whole run on one count of one cluster.
struct Quote {
  int case_index = 0;
  std::string plan;             // the case's name
  int gpus = 0;                 // the most that any stage uses; they are paid for throughout
  std::vector<PlanRow> stages;  // each has a prediction with totals
  Totals totals;
  std::optional<std::array<double, 2>> days_range;
  std::optional<std::array<double, 2>> cost_range;

  // Once it is ranked.
  int rank = 0;  // from 1; 0 if it misses a limit
  bool ties_with_best = false;
  bool ties_with_fastest = false;

  double days() const { return totals.seconds / seconds_a_day; }
  /// Of the stage with the longest context.
  const Prediction& longest() const;
  const std::string& cluster() const { return longest().job.cluster.name; }
  std::vector<std::string> outside_validation() const;
  /// In training with the batch left open, where it grows with the GPUs.
  bool has_larger_batch_than(const Quote& other) const;
};

/// A figure over its limit; 0 where there is no limit.
struct LimitShares {
  double days = 0;
  double cost = 0;
  double step = 0;

  double largest() const;
  bool are_met() const { return largest() <= 1; }
};

LimitShares shares_of(const Quote& quote, const PlanRequest& request);
/// Nothing if there is no limit, or no range.
std::optional<LimitShares> slow_end_shares_of(const Quote& quote, const PlanRequest& request);

/// Charges each stage's row for the GPUs that the busiest stage uses. The plans must have the same counts.
void charge_for_booked_gpus(std::vector<Plan>& stages);

/// Nothing unless that row of every stage fits and ends.
std::optional<Quote> quote_of(const std::vector<Plan>& stages, std::size_t row);

/// The quotes for one model.
struct Ranking {
  std::string model;
  bool is_priced = false;
  std::vector<Quote> quotes;  // within the limits: the cheapest first, or without prices the fewest GPUs
  std::vector<Quote> missed;  // the closest first
  int recommended_rank = 0;

  const Quote* best() const { return quotes.empty() ? nullptr : &quotes.front(); }
  const Quote* fastest() const;
  /// The soonest of the best and those that tie with it on cost. docs/planning.md gives the exceptions.
  const Quote* recommended() const { return quotes.empty() ? nullptr : &quotes[recommended_rank - 1]; }
  /// Only where nothing is within the limits.
  const Quote* closest() const { return quotes.empty() && !missed.empty() ? &missed.front() : nullptr; }
};

Ranking rank_quotes(std::string model, std::vector<Quote> quotes, const PlanRequest& request);

}  // namespace ringsim
