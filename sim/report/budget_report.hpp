#pragma once

#include <nlohmann/json_fwd.hpp>

#include <array>
#include <optional>
#include <string>

#include "sim/plan/planner.hpp"

namespace ringsim {

// Days and costs are as uncertain as the step time, by tens of per cent, so people get two digits of them.

/// As likely_seconds gives it, for any amount that is in proportion to the time.
using LikelyRange = std::optional<std::array<double, 2>>;

/// "9.2", "140,000"
std::string format_estimate(double amount);
/// "140,000 (120,000 to 210,000)"
std::string format_estimate(double amount, const LikelyRange& range);
/// "9.2 days (8.1 to 14)", or in hours or minutes if it is less than one
std::string format_days(double days, const LikelyRange& range = {});
/// "300B", "15T"; in full if it is under a billion
std::string format_token_budget(double tokens);

// These three take a prediction that has a budget.

/// Labels and their values. Every prediction under the same terms gives the same labels.
std::vector<std::pair<std::string, std::string>> budget_cells(const Prediction& prediction);
std::string budget_title(const Prediction& prediction);
/// An indented line, or nothing.
std::string energy_note(const Prediction& prediction);

/// A table with a column for each prediction that has a budget, after an empty line; empty if none has.
std::string budget_text(const std::vector<const Prediction*>& predictions);
nlohmann::ordered_json budget_json(const Prediction& prediction);

}  // namespace ringsim
