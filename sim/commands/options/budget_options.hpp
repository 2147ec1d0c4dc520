#pragma once

#include <vector>

#include "ringsim/inputs.hpp"
#include "sim/commands/command.hpp"

namespace ringsim {

/// Adds --tokens with its prices and power, and --gpu-mtbf with its checkpoint and restart times.
void add_budget_options(std::vector<Option>& options);

BudgetTerms budget_terms_of(const Arguments& arguments);

}  // namespace ringsim
