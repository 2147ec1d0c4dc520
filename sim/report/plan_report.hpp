#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>

#include "sim/plan/study/study.hpp"
#include "sim/report/text/table.hpp"

namespace ringsim {

/// The answer for one model on one cluster, where no budget is ranked.
std::string case_answer(const CasePlans& one);
/// In sentences, of which the first can stand alone.
std::vector<std::string> study_answer(const Study& study);
/// The same on one line.
std::string study_answer_line(const Study& study);

/// "60 s a sequence"
std::string usable_pace_phrase(WorkloadKind kind);
/// Whether the step keeps the limit at the slow end of its range. Nothing if there is no limit, or no range.
std::optional<bool> keeps_step_at_slow_end(const Prediction& prediction, double max_step_s);

/// Of the rows that have one.
std::vector<const Prediction*> predictions_of(const Plan& plan);

/// Why a row has no prediction.
std::string why_empty(const PlanRow& row);
inline constexpr const char* plan_table_alignment = "rrlrrrrrr";
/// A header, and then a row for each GPU count. The last two columns are the layout in short and in full.
std::vector<TableRow> plan_table(const Plan& plan, const std::string& context_header);
/// Of a case's only table, or of the longest contexts that fit.
std::string context_header_of(const Plan& plan);
/// Each distinct note once, with the GPU counts that it concerns unless that is all of them.
std::vector<std::string> plan_notes(const Plan& plan);
/// Those of the leading plan, and then any more that the longest contexts have.
std::vector<std::string> case_notes(const CasePlans& one);

std::string study_text(const Presets& presets, const Study& study);
std::string study_csv(const Study& study);
nlohmann::ordered_json study_json(const Presets& presets, const Study& study);

}  // namespace ringsim
