#pragma once

#include <vector>

#include "ringsim/inputs.hpp"
#include "sim/commands/command.hpp"

namespace ringsim {

/// Adds --tokens with its prices and power, and --gpu-mtbf with its checkpoint and restart times.
void add_budget_options(std::vector<Option>& options);
/// The same, for a command whose cases may each have a price. `repeated_for` says what it goes by.
void add_priced_budget_options(std::vector<Option>& options, const std::string& repeated_for);

BudgetTerms budget_terms_of(const Arguments& arguments);
std::optional<double> price_of(const Arguments& arguments);
/// Each --gpu-hour-price; empty unless it is repeated.
std::vector<double> repeated_prices_of(const Arguments& arguments);

// Of a plan: each --stage, and --max-days and --max-cost or else infinity.
std::vector<PlanStage> stages_of(const Arguments& arguments);
double max_days_of(const Arguments& arguments);
double max_cost_of(const Arguments& arguments);

}  // namespace ringsim
