#pragma once

#include "sim/plan/study/study.hpp"
#include "sim/report/html/page.hpp"

namespace ringsim {

/// What follows the headline, for a reader who will not scroll: the recommendation, its days and its cost, the rest of
/// the answer, and any ranking.
void add_plan_opening(Page& page, const Study& study);

/// The time and cost of its budget, if it has one.
void add_budget_tiles(std::vector<Page::Tile>& tiles, const Prediction& prediction);

}  // namespace ringsim
