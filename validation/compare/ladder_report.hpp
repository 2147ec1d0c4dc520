#pragma once

#include <string>
#include <vector>

#include "sim/report/text/table.hpp"
#include "validation/compare/ladder.hpp"

namespace ringsim {

/// One sentence, on the held-out rungs alone.
std::string ladder_verdict(const Ladder& ladder, double tolerance);
/// "8 x NVIDIA H200 in 1 node", as the first rung ran; the cluster's name if there is none.
std::string ladder_machine(const Ladder& ladder);

inline constexpr const char* ladder_alignment = "lrrrllrrr";
/// A header, and a row for each rung.
std::vector<TableRow> ladder_rows(const Ladder& ladder);

std::string ladder_text(const Ladder& ladder, double tolerance);
std::string ladder_json(const Ladder& ladder, double tolerance);
/// `command` is the line that reproduces it.
std::string ladder_page(const Ladder& ladder, double tolerance, const std::string& command);

}  // namespace ringsim
