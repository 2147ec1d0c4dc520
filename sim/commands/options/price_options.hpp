#pragma once

#include <vector>

#include "sim/commands/command.hpp"

namespace ringsim {

/// The budget's options, for a command whose cases may each have a price. `repeated_for` says what it goes by.
void add_priced_budget_options(std::vector<Option>& options, const std::string& repeated_for);

/// Each --gpu-hour-price; empty unless it is repeated.
std::vector<double> repeated_prices_of(const Arguments& arguments);

}  // namespace ringsim
