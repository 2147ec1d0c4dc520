#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "sim/plan/planner.hpp"
#include "sim/report/text/table.hpp"

namespace ringsim {

/// The answer in a sentence.
std::string plan_answer(const Plan& plan);

/// Of the rows that have one.
std::vector<const Prediction*> predictions_of(const Plan& plan);
std::vector<const Prediction*> predictions_of(const std::vector<NamedPlan>& plans);

/// A header, and then a row for each GPU count.
std::vector<TableRow> plan_table(const Plan& plan);
/// Each distinct note once, with the GPU counts that it concerns unless that is all of them.
std::vector<std::string> plan_notes(const Plan& plan);

std::string plan_text(const Presets& presets, const Plan& plan);
nlohmann::ordered_json plan_json(const Presets& presets, const Plan& plan);

// Plans that answer one request for several models or clusters. One plan alone is reported as above.

/// The best answer first; those where nothing fits last.
std::vector<const NamedPlan*> ranked_plans(const std::vector<NamedPlan>& plans);
std::string plans_answer(const std::vector<NamedPlan>& plans);
std::string plans_text(const Presets& presets, const std::vector<NamedPlan>& plans);
nlohmann::ordered_json plans_json(const Presets& presets, const std::vector<NamedPlan>& plans);

}  // namespace ringsim
