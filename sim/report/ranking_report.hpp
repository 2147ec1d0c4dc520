#pragma once

#include <string>
#include <vector>

#include "sim/plan/study/study.hpp"
#include "sim/report/text/table.hpp"

namespace ringsim {

// These take a study that has rankings.

/// "256 GPUs of dgx-h100"
std::string quote_name(const Study& study, const Quote& quote);
/// "recommended plan" or, where that is the best too, "cheapest plan", "smallest plan" or "only plan"
std::string recommended_name(const Ranking& ranking);

/// What was asked, and the answer to it, which starts in lower case.
std::string rankings_question(const Study& study);
std::string rankings_verdict(const Study& study);
/// In sentences, of which the first is those two.
std::vector<std::string> rankings_answer(const Study& study);
/// The best that one case offers.
std::string ranked_case_answer(const Study& study, const CasePlans& one);

struct AlignedTable {
  std::vector<TableRow> rows;  // the first is the header
  std::string alignment;
};

/// The quotes within the limits, or else the closest.
AlignedTable ranking_table(const Study& study, const Ranking& ranking);
/// A row for each stage, and their total.
AlignedTable stage_table(const Quote& quote);
/// How to read the tables, and which counts they leave out.
std::vector<std::string> ranking_notes(const Study& study);

std::string rankings_text(const Presets& presets, const Study& study);

}  // namespace ringsim
